"""Where each event goes: to the broker or standard output, the roster, the history and the metrics."""

import logging
import math
import sqlite3
import sys
import time
from collections.abc import Callable

import msgspec

from edgeface.daemon.metrics import Metrics
from edgeface.daemon.recorder import Recorder
from edgeface.daemon.roster import Roster
from edgeface.mqtt.publisher import Publisher
from edgeface.recognition.gallery import Person
from edgeface.store.history import History
from edgeface.store.outbox import LastRun, Outbox
from edgeface.store.sightings import Elsewhere, Sighting, stored_sightings
from edgeface.uptime import Moment
from edgeface.visits.events import Notice
from edgeface.visits.presence import Presence
from edgeface.workers import Problem

log = logging.getLogger(__name__)
NOTE_ALIVE_S = 10  # after a kill, open visits end at the last such note; each one is a write to the disk


class Dispatcher:
    """For the vision loop alone."""

    def __init__(
        self,
        history: History,
        outbox: Outbox,
        recorder: Recorder,
        publisher: Publisher | None,
        metrics: Metrics,
        elsewhere: Callable[[], Elsewhere] = Elsewhere,
    ) -> None:
        self._elsewhere = elsewhere
        self._outbox = outbox
        self._recorder = recorder
        self._publisher = publisher
        self._metrics = metrics
        self._noted_alive_s = -math.inf
        self._last_run = outbox.resume()
        resumed_s = _time_after(self._last_run)
        self._monotonic_to_presence_s = resumed_s - time.monotonic()  # a step of the clock must not move its deadlines
        self._presence = Presence(self._last_run.unfinished, self._last_run.stopped_s, resumed_s)
        self.roster = Roster(self._presence, _sightings_in(history), publisher)

    def use(self, people: list[Person]) -> None:
        self.roster.use(people)
        self._recorder.model_changed(frozenset(self.roster.people))

    def emit(self, notices: list[Notice], happened: Moment | None = None) -> None:
        """`happened` is for events that an earlier run dated."""
        for seen in notices:
            notice = self._presence.note(seen)
            if notice is None:  # it was announced before a restart
                continue
            notice = self._with_seen_before(notice)
            if self._publisher:
                self._publisher.publish(notice, happened)
            else:
                _print_event(notice)
            self._recorder.record(notice)
            self.roster.note(notice, self._recorder.visits_given)
            self._outbox.track(notice.event)
            self._metrics.events.labels(notice.event.camera, notice.event.event).inc()

    def tick(self, now_s: float) -> None:
        self._end_carried_visits(now_s + self._monotonic_to_presence_s)
        self.roster.follow(self._recorder.recorded, self._elsewhere())
        self._outbox.save()
        if now_s - self._noted_alive_s > NOTE_ALIVE_S:
            self._noted_alive_s = now_s
            self._outbox.still_running()

    def finish(self, last_notices: list[Notice], for_good: bool) -> None:
        """Unless `for_good`, a named visit stays open for the next run, so that a restart is not a second arrival."""
        for notice in last_notices:
            ends_named_visit = notice.event.event == "left" and notice.event.person is not None
            if ends_named_visit and not for_good:
                self._recorder.record(self._presence.as_announced(notice))
            else:
                self.emit([notice])
        if for_good:
            self._end_carried_visits(math.inf)
        self._outbox.still_running()

    def problems(self) -> list[Problem]:
        problems = []
        failure = self._outbox.problem
        if failure:
            problems.append(Problem("The outbox", "storage", f"{failure}; events wait in memory"))
        if self._outbox.is_overflowing:
            problems.append(Problem("The outbox", "full", "it drops its oldest events", is_grave=True, is_public=True))
        return problems

    def _with_seen_before(self, notice: Notice) -> Notice:
        if notice.event.event != "stranger" or notice.portrait is None:
            return notice
        seen_before = self._recorder.seen_before(notice.portrait)
        return notice._replace(event=msgspec.structs.replace(notice.event, seen_before=seen_before))

    def _end_carried_visits(self, now_s: float) -> None:
        self.emit(self._presence.tick(now_s), self._last_run.stopped)


def _time_after(last_run: LastRun) -> float:
    """Now, as the last run's clock would have it. Only after a reboot must the date be trusted."""
    age_s = last_run.stopped.age_s()
    return last_run.stopped_s + age_s if math.isfinite(age_s) else time.time()


def _print_event(notice: Notice) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(notice.event) + b"\n")
    sys.stdout.buffer.flush()


def _sightings_in(history: History) -> list[Sighting]:
    try:
        return stored_sightings(history.database, time.time())
    except sqlite3.Error as error:
        log.error("cannot read the history (%s); recognition goes on", error)
        return []
