"""Logs a vision loop that is stuck, since the loop cannot."""

import logging
import time

from edgeface.control import STUCK, Control
from edgeface.workers import Worker

log = logging.getLogger(__name__)
LOOK_S = 5  # in time to precede systemd's watchdog


class Sentry(Worker):
    title = "The sentry"

    def __init__(self, control: Control) -> None:
        super().__init__()
        self._control = control

    def work(self) -> None:
        was_stuck = False
        while not self.stopping.wait(LOOK_S):
            is_stuck = self._control.status.is_stuck(time.monotonic())
            if is_stuck and not was_stuck:
                log.error("%s", STUCK)
            was_stuck = is_stuck
