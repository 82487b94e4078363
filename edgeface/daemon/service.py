"""The daemon as a process: signals, reloading, the page beside it, and a prompt exit."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from edgeface.config import Config
from edgeface.daemon import mqtt, systemd
from edgeface.daemon.app import Daemon, check
from edgeface.daemon.web import server
from edgeface.errors import UserError

log = logging.getLogger(__name__)


class _Service:
    def __init__(self, configure: Callable[[], Config]) -> None:
        self._configure, self._config = configure, configure()
        self._signals: set[int] = set()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, _: self._signals.add(number))

    def run(self) -> None:
        earlier = None
        while not self._stopping():
            try:
                daemon, page = _start(self._config)
            except UserError as error:
                if earlier is None:
                    raise
                log.error("%s; going back to the old configuration", error)
                self._config, earlier = earlier, None
                continue
            daemon.run(lambda: not self._stopping() and not self._reconfigured())
            if page:
                page.stop()
            if daemon.finished:
                return
            earlier = daemon.config

    def _stopping(self) -> bool:
        return bool(self._signals - {signal.SIGHUP})

    def _reconfigured(self) -> bool:
        """Only a changed and valid configuration is worth interrupting the cameras for."""
        if signal.SIGHUP not in self._signals:
            return False
        self._signals.discard(signal.SIGHUP)
        try:
            check(config := self._configure())
            mqtt.tls_context(config.mqtt)
        except UserError as error:
            log.error("%s; the old configuration stays in use", error)
            return False
        changed, self._config = config != self._config, config
        log.info("the configuration %s", "has changed; applying it" if changed else "is unchanged")
        if changed:
            systemd.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        return changed


def _start(config: Config) -> tuple[Daemon, server.Server | None]:
    daemon = Daemon(config)
    try:
        return daemon, None if config.web.listen == "off" else server.Server(daemon)
    except UserError as error:
        if config.web.listen or config.web.cert_file:
            raise
        log.warning("%s; going on without it", error)  # a second node on this machine has the default address
        return daemon, None


def serve(configure: Callable[[], Config]) -> NoReturn:
    _Service(configure).run()
    systemd.notify("STOPPING=1")
    sys.stdout.flush()
    os._exit(0)  # a reader may be inside OpenCV, waiting for a dead camera, and a normal exit would crash there
