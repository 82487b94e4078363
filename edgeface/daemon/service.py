"""The daemon as a process: signals, reloading, and a prompt exit."""

import contextlib
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from edgeface.config import Config
from edgeface.daemon import systemd
from edgeface.daemon.app import Daemon, check, open_daemon
from edgeface.errors import UserError
from edgeface.mqtt.connection import tls_context

log = logging.getLogger(__name__)


class _Service:
    def __init__(self, configure: Callable[[], Config]) -> None:
        self._configure = configure
        self._config = configure()
        self._last_working: Config | None = None
        self._stop_asked = False
        self._reload_asked = False
        signal.signal(signal.SIGTERM, self._ask_to_stop)
        signal.signal(signal.SIGINT, self._ask_to_stop)
        signal.signal(signal.SIGHUP, self._ask_to_reload)

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _ask_to_reload(self, *_: object) -> None:
        self._reload_asked = True

    def run(self) -> None:
        """One daemon for each configuration in turn."""
        while not self._stop_asked:
            with contextlib.ExitStack() as stack:
                daemon = self._open(stack)
                self._last_working = self._config
                daemon.run(self._keep_going)
            if daemon.loop.finished:
                return

    def _open(self, stack: contextlib.ExitStack) -> Daemon:
        try:
            return stack.enter_context(open_daemon(self._config))
        except UserError as error:
            if self._last_working is None:
                raise
            log.error("%s; going back to the old configuration", error)
            self._config = self._last_working
            return stack.enter_context(open_daemon(self._config))

    def _keep_going(self) -> bool:
        if self._stop_asked:
            return False
        if self._reload_asked:
            self._reload_asked = False
            return not self._take_new_configuration()
        return True

    def _take_new_configuration(self) -> bool:
        """Only a changed and valid one is worth interrupting the cameras for."""
        try:
            config = self._configure()
            check(config)
            tls_context(config.mqtt)
        except UserError as error:
            log.error("%s; the old configuration stays in use", error)
            return False
        if config == self._config:
            log.info("the configuration is unchanged")
            return False
        log.info("the configuration has changed; applying it")
        systemd.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        self._config = config
        return True


def serve(configure: Callable[[], Config]) -> NoReturn:
    _Service(configure).run()
    systemd.notify("STOPPING=1")
    sys.stdout.flush()
    os._exit(0)  # a reader may be inside FFmpeg, waiting for a dead camera, and a normal exit would crash there
