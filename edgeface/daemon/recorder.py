"""Writes finished visits to the history on its own thread, so that a slow or full disk holds nothing up."""

import contextlib
import logging
import queue
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edgeface.household.forgetting import finish_forgetting
from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.visits.events import Notice
from edgeface.workers import Worker

log = logging.getLogger(__name__)
Job = Callable[[], None]
MOST_WAITING = 64  # each visit holds a picture; beyond this, a stalled disk costs visits and not memory
PRUNE_S = 600  # old visits expire even if nobody comes


class Recorder(Worker):
    title = "The history"
    stop_timeout_s = 0.5  # a visit takes milliseconds to write, unless the disk has stalled

    def __init__(self, history: History, outbox: Outbox, state: Path) -> None:
        super().__init__()
        self._history = history
        self._outbox = outbox
        self._state = state
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()

    def record(self, notice: Notice) -> None:
        """Any notice; those that end a visit are kept."""
        if notice.event.event == "left" and notice.portrait and self._jobs.qsize() < MOST_WAITING:
            self._jobs.put(partial(self._add, notice))

    def model_changed(self, people: frozenset[str]) -> None:
        """From now on only these ids are named."""
        self._jobs.put(partial(finish_forgetting, self._state, self._history, self._outbox, people))

    def interrupt(self) -> None:
        self._jobs.put(None)  # behind the visits that still wait

    def work(self) -> None:
        self._jobs.put(self._renew_likenesses)
        job: Job | None = self._prune
        while job:
            self._attempt(job)
            job = self._prune
            with contextlib.suppress(queue.Empty):
                job = self._jobs.get(timeout=PRUNE_S)

    def _attempt(self, job: Job) -> None:
        try:
            job()
        except (sqlite3.Error, OSError) as error:
            if str(error) != self.problem:
                log.error("cannot write the history (%s); recognition goes on", error)
            self.problem = str(error)

    def _add(self, notice: Notice) -> None:
        assert notice.portrait is not None
        self._history.add(notice, EMBEDDER.describe(notice.portrait.image, notice.portrait.points))
        self.problem = ""

    def _renew_likenesses(self) -> None:
        """A few at a time, behind the visits that wait."""
        if self._history.likenesses.renew_some():
            self._jobs.put(self._renew_likenesses)
        else:
            self._history.database.drop_backups()

    def _prune(self) -> None:
        self._history.prune(time.time())
