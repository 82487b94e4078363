"""The review page, its API, /healthz and /metrics.

`server` passes each request through the `guard` to the routes of one of the other modules. They read the daemon's
status, send it commands, and leave every change to the household service. `feed` tells open pages what has changed.
The browser's side is in `static/`, and begins at `app.js`.
"""
