"""The review page, its API, /healthz and /metrics."""
