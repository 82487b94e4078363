"""Events that the broker has not yet acknowledged, and visits that have not yet ended."""

import logging
import sqlite3
from pathlib import Path
from typing import Self

import msgspec

from edgeface.store.database import Database
from edgeface.visits.events import Event

log = logging.getLogger(__name__)
MOST_EVENTS = 50_000  # about 15 MB, and weeks of a busy door
MIGRATIONS = [
    """
    CREATE TABLE waiting (number INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT, person TEXT, event BLOB);
    CREATE TABLE unfinished (visit TEXT PRIMARY KEY, node TEXT, person TEXT, event BLOB, alive REAL)
    """
]


class Outbox:
    """Never fails: on a full disk it carries on in memory."""

    def __init__(self, state: Path, node: str, most: int = MOST_EVENTS) -> None:
        self.database = Database(state / "outbox.db", MIGRATIONS)
        self._node = node
        self._most = most
        self._overflowed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def _run(self, sql: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self.database.query(sql, *values)
        except sqlite3.ProgrammingError:  # it has been closed; the disk is not at fault
            raise
        except sqlite3.Error as error:
            self.database.move_to_memory(error)
            return self.database.query(sql, *values)

    def put(self, event: Event) -> None:
        payload = msgspec.json.encode(event)
        [(number,)] = self._run(
            "INSERT INTO waiting VALUES (NULL, ?, ?, ?) RETURNING number", self._node, event.person, payload
        )
        dropped = self._run("DELETE FROM waiting WHERE number <= ? RETURNING number", number - self._most)
        if dropped and not self._overflowed:
            log.error("the outbox holds its limit of %d events; the oldest are dropped", self._most)
        self._overflowed = bool(dropped)

    def oldest(self, count: int) -> list[tuple[int, Event]]:
        rows = self._run("SELECT number, event FROM waiting WHERE node = ? ORDER BY number LIMIT ?", self._node, count)
        return [(number, msgspec.json.decode(payload, type=Event)) for number, payload in rows]

    def delivered(self, number: int) -> None:
        self._run("DELETE FROM waiting WHERE number = ?", number)

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM waiting WHERE node = ?", self._node)[0][0])

    def track(self, event: Event) -> None:
        """Remember a visit from its announcement to its end."""
        if event.event in ("unclear", "left"):
            self._run("DELETE FROM unfinished WHERE visit = ?", event.visit)
        else:
            row = event.visit, self._node, event.person, msgspec.json.encode(event), event.time_s
            self._run("REPLACE INTO unfinished VALUES (?, ?, ?, ?, ?)", *row)

    def still_running(self, now_s: float) -> None:
        self.database.return_to_disk()
        self._run("UPDATE unfinished SET alive = ? WHERE node = ?", now_s, self._node)

    def unfinished(self) -> tuple[list[Event], float]:
        """The visits that the last run left open, and when it was last known to be running."""
        rows = self._run("SELECT event, alive FROM unfinished WHERE node = ?", self._node)
        events = [msgspec.json.decode(row["event"], type=Event) for row in rows]
        alive_s = max((row["alive"] for row in rows), default=0)
        return events, alive_s

    def people(self) -> set[str]:
        """The ids that its events name."""
        rows = self._run("SELECT person FROM waiting UNION SELECT person FROM unfinished")
        return {row["person"] for row in rows if row["person"]}

    def forget(self, person: str) -> None:
        self.database.query("DELETE FROM waiting WHERE person = ?", person)
        self.database.query("DELETE FROM unfinished WHERE person = ?", person)
        self.database.scrub()
