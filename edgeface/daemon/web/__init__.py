"""The review page, its API, /healthz and /metrics."""

import os

# As it is imported, aiohttp loads every root certificate twice, for a client that we never use: 2 MB and 70 ms.
if "SSL_CERT_FILE" not in os.environ:
    os.environ["SSL_CERT_FILE"] = os.devnull
    import aiohttp  # noqa: F401

    del os.environ["SSL_CERT_FILE"]
