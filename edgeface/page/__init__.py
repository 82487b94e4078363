"""The review page, its API, /healthz and /metrics.

`server` passes each request through the `guard` to the routes of `live`, `visits` or `people`. They read the daemon's
status, send it commands, and leave every change to the household service.
"""
