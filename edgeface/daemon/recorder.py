"""The history's own thread, so that a slow, full or locked disk holds nothing up.

It writes finished visits, and keeps in memory what the vision loop needs to know of earlier ones.
"""

import logging
import sqlite3
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from edgeface.errors import UserError
from edgeface.household.forgetting import finish_forgetting
from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.store.sightings import Sighting, stored_sightings
from edgeface.store.visitors import Visitors
from edgeface.visits.events import Notice, Portrait
from edgeface.workers import Worker

log = logging.getLogger(__name__)
MOST_WAITING = 256  # each visit holds a picture; beyond this, a stalled disk costs visits and not memory
TIDY_S = 600  # old visits expire even if nobody comes
RETRY_S = 2  # after a failure that may pass
LOOK_S = 1  # between looks for a change that someone else made, such as a correction


class Recorded(NamedTuple):
    """The history at one moment."""

    sightings: list[Sighting]
    visits_taken: int  # how many of those given to `record` it had been through


class Recorder(Worker):
    title = "The history"
    cause = "storage"
    stop_timeout_s = 1.0  # a visit takes milliseconds to write, unless the disk has stalled

    def __init__(self, history: History, outbox: Outbox, state: Path) -> None:
        super().__init__()
        self.recorded: Recorded | None = None  # replaced whole after each change, for any thread to read
        self.visits_given = 0  # to `record`
        self._visits_taken = 0
        self._visitors: Visitors | None = None
        self._revision: int | None = None  # of the history, as those were read
        self._history = history
        self._outbox = outbox
        self._state = state
        self._visits: deque[Notice] = deque()
        self._named: frozenset[str] | None = None  # by the model in use
        self._forgotten_for: frozenset[str] | None = None  # the value of `_named` that was last acted on
        self._has_old_likenesses = True
        self._has_unwanted_pictures = history.limits.pictures != "all"  # they may date from another setting
        self._tidy_s = 0.0

    def record(self, notice: Notice) -> None:
        """Any notice; those that end a visit are kept."""
        is_of_someone_removed = notice.verdict == "identified" and notice.event.person is None
        if notice.event.event != "left" or is_of_someone_removed:
            return
        if len(self._visits) >= MOST_WAITING:
            log.error("a visit is left out of the history, since %d already wait to be written", MOST_WAITING)
            return
        self.visits_given += 1
        self._visits.append(notice)
        self.woken.set()

    def seen_before(self, portrait: Portrait) -> int | None:
        """How many visits in the history show this face, if that is known. It never touches the disk."""
        visitors = self._visitors
        if visitors is None:
            return None
        return visitors.visits_showing(EMBEDDER.describe(portrait.image, portrait.points))

    def model_changed(self, people: frozenset[str]) -> None:
        """From now on only these ids are named."""
        self._named = people
        self.woken.set()

    def stop(self) -> None:
        super().stop()
        if self._visits:
            log.error("%d visits could not be written to the history", len(self._visits))

    def work(self) -> None:
        while True:
            self.woken.clear()
            is_last_round = self.stopping.is_set()
            self._attempt_round()
            if is_last_round:
                return
            if self.problem:
                self.woken.wait(RETRY_S)
            elif not self._has_old_likenesses and not self._has_unwanted_pictures:
                self.woken.wait(LOOK_S)

    def _attempt_round(self) -> None:
        try:
            self._do_round()
        except (sqlite3.OperationalError, OSError, UserError) as error:
            problem = f"cannot write it ({error}); visits wait in memory"
            if problem != self.problem:
                log.error("cannot write the history (%s); visits wait in memory, and recognition goes on", error)
            self.problem = problem
            return
        if self.problem:
            log.info("the history can be written again")
        self.problem = ""

    def _do_round(self) -> None:
        named = self._named  # read first: whatever was seen with earlier models is then among the visits
        while self._visits:
            self._write_oldest_visit()
        if named is not None:  # in every round, since a mark may be written after its model has been taken up
            finish_forgetting(self._state, self._history, self._outbox, named)
        if named is not None and named is not self._forgotten_for:
            self._history.limits.keep_last_seen_of(named)
            self._forgotten_for = named
        self._read_if_changed()
        if self._has_unwanted_pictures:
            self._drop_some_pictures()
        if time.monotonic() >= self._tidy_s:
            self._tidy()
            self._tidy_s = time.monotonic() + TIDY_S
        if self._has_old_likenesses:
            self._renew_some_likenesses()

    def _write_oldest_visit(self) -> None:
        """It keeps its place only if the disk is at fault: any other error would hold up all the others for good."""
        notice = self._visits.popleft()
        self._visits_taken += 1
        try:
            self._history.add(notice)
        except (sqlite3.OperationalError, OSError):
            self._visits_taken -= 1
            self._visits.appendleft(notice)
            raise

    def _read_if_changed(self) -> None:
        revision = self._history.revision()
        if revision == self._revision:
            return
        self.recorded = Recorded(stored_sightings(self._history.database, time.time()), self._visits_taken)
        if self._history.limits.pictures == "all":  # otherwise no stranger's face is kept to compare with
            self._visitors = Visitors.read(self._history)
        self._revision = revision

    def _drop_some_pictures(self) -> None:
        if self._history.limits.drop_some_pictures():
            return
        self._has_unwanted_pictures = False
        try:
            self._history.database.scrub()
        except UserError as error:
            log.warning("%s", error)

    def _renew_some_likenesses(self) -> None:
        self._has_old_likenesses = self._history.likenesses.renew_some()
        if not self._has_old_likenesses:
            self._history.database.drop_backups()

    def _tidy(self) -> None:
        self._history.prune(time.time())
        self._outbox.database.drop_backups()
        for database in (self._history.database, self._outbox.database):
            database.empty_journal(wait_s=0)  # in case a reader kept someone's forgetting from doing so
