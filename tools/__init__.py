"""The programs that make models/ and the figures in docs/."""

import edgeface  # noqa: F401  # it switches telemetry and thread pools off, which must precede their libraries
