"""The programs that make models/, and the benchmarks. Run them as `python -m tools.NAME`."""

import edgeface  # noqa: F401  (turns telemetry and thread pools off before any library loads)
