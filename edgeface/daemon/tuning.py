"""Settings for a process that is the daemon and nothing else. Only `edgeface run` applies them."""

import importlib
import os
import sys

from edgeface.daemon import heap

SWITCH_INTERVAL_S = 0.0005  # the vision loop asks for the interpreter back dozens of times a frame


def tune_process() -> None:
    """Before the rest of the daemon is imported."""
    os.umask(0o077)  # all that it and its trainer write is the owner's alone, as under systemd
    heap.share_between_threads()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    _import_aiohttp_without_certificates()


def _import_aiohttp_without_certificates() -> None:
    """As it is imported, it loads every root certificate twice: 2 MB and 70 ms. A camera brings its own."""
    if "SSL_CERT_FILE" in os.environ:
        return
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        importlib.import_module("aiohttp")
    finally:
        del os.environ["SSL_CERT_FILE"]
