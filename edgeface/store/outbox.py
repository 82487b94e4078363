"""Events that the broker has not yet taken, and visits that have not yet ended."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from edgeface.store.database import BUSY_TIMEOUT_S, Database
from edgeface.uptime import UNKNOWN, Moment
from edgeface.visits.events import Event

log = logging.getLogger(__name__)
MOST_EVENTS = 50_000  # about 20 MB, and weeks of a busy door
BRIEF_WAIT_S = 0.05  # for another process's lock, since the vision loop waits too
RETRY_S = 1  # between tries of a file that cannot be written
MOST_AHEAD_S = 1  # an event dated further ahead than rounding explains was dated by a clock that has been set since
MIGRATIONS = [
    """
    CREATE TABLE waiting (number INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT, person TEXT, event BLOB);
    CREATE TABLE unfinished (visit TEXT PRIMARY KEY, node TEXT, person TEXT, event BLOB, alive REAL)
    """,
    """
    ALTER TABLE waiting ADD COLUMN id TEXT;
    UPDATE waiting SET id = json_extract(CAST(event AS TEXT), '$.id');
    CREATE INDEX by_id ON waiting (id);
    ALTER TABLE waiting ADD COLUMN boot TEXT NOT NULL DEFAULT '';  -- with `uptime`, the moment of the event
    ALTER TABLE waiting ADD COLUMN uptime REAL NOT NULL DEFAULT 0;
    CREATE INDEX by_moment ON waiting (boot, uptime);
    ALTER TABLE unfinished ADD COLUMN boot TEXT NOT NULL DEFAULT '';  -- with `uptime`, the moment of `alive`
    ALTER TABLE unfinished ADD COLUMN uptime REAL NOT NULL DEFAULT 0
    """,
    """
    UPDATE waiting SET event = CAST(json_insert(CAST(event AS TEXT), '$.threshold', NULL, '$.live', NULL) AS BLOB);
    UPDATE unfinished SET event = CAST(json_insert(CAST(event AS TEXT), '$.threshold', NULL, '$.live', NULL) AS BLOB)
    """,
]
_UNDELIVERED = "FROM waiting WHERE node = ? AND id NOT IN (SELECT value FROM json_each(?))"


class Waiting(NamedTuple):
    happened: Moment
    event: Event


class LastRun(NamedTuple):
    """The visits that it left open, and when it was last known to be running."""

    unfinished: list[Event]
    stopped_s: float  # since the epoch, by its own clock
    stopped: Moment


@dataclass
class _Changes:
    """What the file has yet to get."""

    added: dict[str, Waiting] = field(default_factory=dict)  # by the event's id, oldest first
    delivered: set[str] = field(default_factory=set)  # events' ids
    announced: dict[str, Event] = field(default_factory=dict)  # by visit
    ended: set[str] = field(default_factory=set)  # visits
    alive: set[str] = field(default_factory=set)  # visits


class Outbox:
    """For any thread. While its file is full or locked, changes wait in memory, and only `forget` fails."""

    def __init__(self, state: Path, node: str, most: int = MOST_EVENTS) -> None:
        self.database = Database(state / "outbox.db", MIGRATIONS)
        self.problem = ""  # why the file cannot be written
        self.is_overflowing = False
        self._node = node
        self._most = most
        self._changes = _Changes()
        self._open_visits: set[str] = set()
        self._retry_s = 0.0
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._save_now(BUSY_TIMEOUT_S)
            if self._changes.added:
                log.error("%d events are lost, since %s", len(self._changes.added), self.problem)
            self.database.close()

    def put(self, event: Event, happened: Moment | None = None) -> None:
        """Without `happened`, the event must have been dated by the clock as it is now."""
        with self._lock:
            added = self._changes.added
            added[event.id] = Waiting(happened or _moment_of(event), event)
            if len(added) > self._most:
                del added[next(iter(added))]
                self._note_overflow()
            self.save()

    def oldest(self, count: int) -> list[Waiting]:
        return self._select(count, "TRUE", (), lambda _: True)

    def since(self, moment: Moment, count: int) -> list[Waiting]:
        """The oldest of those known to have happened since then."""
        condition = "boot = ? AND uptime >= ?"
        return self._select(count, condition, moment, lambda happened: _is_since(happened, moment))

    def before(self, moment: Moment, count: int) -> list[Waiting]:
        """The oldest of all the others."""
        condition = "NOT (boot = ? AND uptime >= ?)"
        return self._select(count, condition, moment, lambda happened: not _is_since(happened, moment))

    def delivered(self, event: Event) -> None:
        with self._lock:
            self._changes.added.pop(event.id, None)
            self._changes.delivered.add(event.id)
            self.is_overflowing = False
            self.save()

    def __len__(self) -> int:
        with self._lock:
            rows = self._read(f"SELECT count(*) {_UNDELIVERED}", self._node, self._delivered_as_json())
            in_file = rows[0][0] if rows else 0
            return in_file + len(self._changes.added)

    def track(self, event: Event) -> None:
        """Remember a visit from its announcement to its end."""
        with self._lock:
            if event.event == "left":
                self._open_visits.discard(event.visit)
                self._changes.announced.pop(event.visit, None)
                self._changes.ended.add(event.visit)
            else:
                self._open_visits.add(event.visit)
                self._changes.announced[event.visit] = event
                self._changes.alive.add(event.visit)
            self.save()

    def still_running(self) -> None:
        with self._lock:
            self._changes.alive = set(self._open_visits)
            self.save()

    def resume(self) -> LastRun:
        """Take over the visits that the last run left open."""
        with self._lock:
            rows = self._read("SELECT * FROM unfinished WHERE node = ? ORDER BY rowid", self._node)
            self._open_visits = {row["visit"] for row in rows}
        if not rows:
            return LastRun([], 0, UNKNOWN)
        latest = max(rows, key=lambda row: row["alive"])
        return LastRun([_event_in(row) for row in rows], latest["alive"], _moment_in(latest))

    def people(self) -> set[str]:
        """The ids that its events name."""
        rows = self.database.query("SELECT person FROM waiting UNION SELECT person FROM unfinished")
        named = {row["person"] for row in rows}
        with self._lock:
            named |= {waiting.event.person for waiting in self._changes.added.values()}
            named |= {event.person for event in self._changes.announced.values()}
        return named - {None}

    def forget(self, person: str) -> None:
        with self._lock:
            changes = self._changes
            changes.added = {key: waiting for key, waiting in changes.added.items() if waiting.event.person != person}
            changes.announced = {key: event for key, event in changes.announced.items() if event.person != person}
        self.database.query("DELETE FROM waiting WHERE person = ?", person)
        self.database.query("DELETE FROM unfinished WHERE person = ?", person)
        self.database.scrub()

    def save(self) -> None:
        """Write what waits in memory, unless that failed a moment ago."""
        with self._lock:
            if time.monotonic() >= self._retry_s:
                self._save_now(BRIEF_WAIT_S)

    def _save_now(self, wait_s: float) -> None:
        if self._changes == _Changes() and not self.problem:
            return
        try:
            with self.database.transaction(wait_s) as connection:
                self._write_events(connection)
                self._write_visits(connection)
        except sqlite3.OperationalError as error:
            self._note_failure(error)
            self._retry_s = time.monotonic() + RETRY_S
            return
        self._changes = _Changes()
        if self.problem:
            log.info("%s can be written again", self.database.path)
        self.problem = ""

    def _write_events(self, connection: sqlite3.Connection) -> None:
        connection.executemany("DELETE FROM waiting WHERE id = ?", [(key,) for key in self._changes.delivered])
        for happened, event in self._changes.added.values():
            row = self._node, event.person, msgspec.json.encode(event), event.id, *happened
            number = connection.execute("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            if connection.execute("DELETE FROM waiting WHERE number <= ? - ?", (number, self._most)).rowcount:
                self._note_overflow()

    def _write_visits(self, connection: sqlite3.Connection) -> None:
        connection.executemany("DELETE FROM unfinished WHERE visit = ?", [(key,) for key in self._changes.ended])
        for event in self._changes.announced.values():
            row = event.visit, self._node, event.person, msgspec.json.encode(event), event.time_s
            connection.execute(
                "REPLACE INTO unfinished (visit, node, person, event, alive) VALUES (?, ?, ?, ?, ?)", row
            )
        for visit in self._changes.alive:
            values = time.time(), *Moment.now(), visit
            connection.execute("UPDATE unfinished SET alive = ?, boot = ?, uptime = ? WHERE visit = ?", values)

    def _note_failure(self, error: sqlite3.Error) -> None:
        problem = f"cannot write {self.database.path} ({error})"
        if problem != self.problem:
            log.error("%s; events stay in memory for now", problem)
        self.problem = problem

    def _note_overflow(self) -> None:
        if not self.is_overflowing:
            log.error("the outbox holds its limit of %d events; the oldest are dropped", self._most)
        self.is_overflowing = True

    def _select(
        self, count: int, condition: str, values: tuple[object, ...], wanted: Callable[[Moment], bool]
    ) -> list[Waiting]:
        """`condition` picks among the events in the file, and `wanted` among those in memory."""
        with self._lock:
            sql = f"SELECT event, boot, uptime {_UNDELIVERED} AND {condition} ORDER BY number LIMIT ?"
            rows = self._read(sql, self._node, self._delivered_as_json(), *values, count)
            in_memory = [waiting for waiting in self._changes.added.values() if wanted(waiting.happened)]
        in_file = [Waiting(_moment_in(row), _event_in(row)) for row in rows]
        return (in_file + in_memory)[:count]

    def _delivered_as_json(self) -> str:
        return msgspec.json.encode(self._changes.delivered).decode()

    def _read(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Nothing, while the file cannot be read. Its rows show again once it can."""
        try:
            with self.database.transaction(BRIEF_WAIT_S) as connection:
                return connection.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            self._note_failure(error)
            return []


def _moment_of(event: Event) -> Moment:
    age_s = time.time() - event.time_s
    return Moment.ago(age_s) if age_s > -MOST_AHEAD_S else UNKNOWN


def _is_since(happened: Moment, moment: Moment) -> bool:
    return happened.boot == moment.boot and happened.uptime_s >= moment.uptime_s


def _moment_in(row: sqlite3.Row) -> Moment:
    return Moment(row["boot"], row["uptime"])


def _event_in(row: sqlite3.Row) -> Event:
    return msgspec.json.decode(row["event"], type=Event)
