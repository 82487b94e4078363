"""Threads that cannot die unseen."""

import abc
import logging
import math
import threading
import time
from dataclasses import dataclass
from typing import Self

log = logging.getLogger(__name__)
RESTART_S = 1.0  # so that a fault that comes back at once does not take a core
RECOVERED_S = 30.0  # a crash stays on show this long, which a monitor that asks every 15 s cannot miss


@dataclass(frozen=True)
class Problem:
    """Something wrong with a part of the daemon."""

    title: str  # the part as the owner knows it, such as "The broker"
    cause: str  # one of a few fixed words, which docs/service.md lists
    text: str  # with the remedy
    is_grave: bool = False  # it stops recognition or delivery
    is_public: bool = False  # the text holds no name and no path, so it needs no login

    @property
    def part(self) -> str:
        return self.title.removeprefix("The ").lower()

    def __str__(self) -> str:
        return f"{self.title}: {self.text}"


class Worker(abc.ABC):
    """A thread that does `work` until it is stopped. If `work` raises, that is logged and shown, and it begins again.

    Leaving its context stops it, whether or not it was started.
    """

    title: str  # what the owner knows it as, such as "The broker"
    cause = "failed"  # of its `problem`
    stop_timeout_s = 1.0  # systemd gives the whole daemon 5 s to stop

    def __init__(self) -> None:
        self.problem = ""  # a foreseen trouble, which `work` sets and clears
        self.stopping = threading.Event()
        self.woken = threading.Event()  # there is something to do, or it is time to stop
        self._crash = ""
        self._crashed_s = -math.inf
        self._thread = threading.Thread(target=self._supervise, name=self.title, daemon=True)

    @abc.abstractmethod
    def work(self) -> None:
        """Return soon after `stopping` is set, and not before."""

    def interrupt(self) -> None:
        """End whatever `work` waits for."""
        self.woken.set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self.interrupt()
        if self._thread.is_alive():
            self._thread.join(self.stop_timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def crash(self) -> str:
        """The unforeseen error that lately ended `work`, if any."""
        if time.monotonic() - self._crashed_s < RECOVERED_S:
            return self._crash
        return ""

    def foreseen_problems(self) -> list[Problem]:
        problem = self.problem  # read once, since the worker may clear it meanwhile
        return [Problem(self.title, self.cause, problem)] if problem else []

    def problems(self) -> list[Problem]:
        """From any thread."""
        crash = self.crash
        if crash:
            return [Problem(self.title, "crashed", crash, is_grave=True)]
        return self.foreseen_problems()

    def _supervise(self) -> None:
        while True:
            try:
                self.work()
                return
            except Exception as error:
                if self.stopping.is_set():  # it outlasted its timeout, and what it used has been closed
                    return
                self._note_crash(error)
            if self.stopping.wait(RESTART_S):
                return

    def _note_crash(self, error: Exception) -> None:
        crash = f"its thread failed and was started again ({type(error).__name__}: {error})"
        if crash != self.crash:
            log.error("%s: %s", self.title, crash, exc_info=error)
        self._crash = crash
        self._crashed_s = time.monotonic()
