"""Past visits with their best picture, bounded by age and size."""

import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from edgeface.recognition.gallery import Person
from edgeface.store.database import Database
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice

ALIKE = 0.68  # two portraits' learned features, from which they are taken for one person
RECENT_STRANGERS = 500
MIGRATIONS = [
    """
    CREATE TABLE visits (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, started REAL, duration REAL, camera TEXT,
        outcome TEXT, person TEXT, name TEXT,  -- as announced, or as corrected
        announced TEXT, announced_person TEXT, correction TEXT,
        closest TEXT, score REAL, threshold REAL, runner_up TEXT, runner_up_score REAL, quality REAL, lookalikes TEXT
    );
    CREATE TABLE portraits (number INTEGER PRIMARY KEY, likeness BLOB, points BLOB, jpeg BLOB);
    CREATE TRIGGER tidy AFTER DELETE ON visits BEGIN DELETE FROM portraits WHERE number = old.number; END;
    CREATE INDEX by_time ON visits (started);
    CREATE INDEX by_person ON visits (person, started);
    CREATE INDEX by_outcome ON visits (outcome, started);
    CREATE INDEX by_camera ON visits (camera, started);
    CREATE INDEX by_lookalikes ON visits (lookalikes, started)
    """
]
FILTERS = ("id", "person", "outcome", "camera", "lookalikes")


def _vectors(rows: list[sqlite3.Row]) -> Array:
    return np.array([np.frombuffer(row["likeness"], np.float16) for row in rows], np.float32)


class History:
    def __init__(self, state: Path, days: float, megabytes: float) -> None:
        self.database = Database(state / "history.db", MIGRATIONS)
        self._keep_s, self._most_bytes = days * 86400, megabytes * 1e6 - 400_000  # room for the journal

    def add(self, notice: Notice, likeness: Array) -> None:
        """Record a visit that has ended. `likeness` is its portrait's learned features, which outlive a retraining."""
        event, match, portrait = notice.event, notice.match, notice.portrait
        assert portrait is not None
        assert event.duration is not None
        row = {
            "id": event.visit,
            "started": event.time_s - event.duration,
            "duration": event.duration,
            "camera": event.camera,
            "outcome": notice.verdict,
            "person": event.person,
            "name": event.name,
            "announced": notice.verdict,
            "announced_person": event.person,
            "closest": match.closest and match.closest.id,
            "score": match.score,
            "threshold": match.threshold,
            "runner_up": match.runner_up and match.runner_up.id,
            "runner_up_score": match.runner_up_score,
            "quality": portrait.quality,
            "lookalikes": (self._group_of(likeness) or event.visit) if notice.verdict == "stranger" else None,
        }
        with self.database.transaction() as connection:
            # A visit that spans a restart comes twice, and keeps its first row.
            insert = f"INSERT OR IGNORE INTO visits ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            if (cursor := connection.execute(insert, list(row.values()))).rowcount:
                arrays = likeness.astype(np.float16).tobytes(), portrait.points.astype(np.float32).tobytes()
                connection.execute(
                    "INSERT INTO portraits VALUES (?, ?, ?, ?)", (cursor.lastrowid, *arrays, jpeg(portrait.image))
                )
            else:
                connection.execute("UPDATE visits SET duration = ? WHERE id = ?", (event.duration, event.visit))
        self.prune(event.time_s)

    def _group_of(self, likeness: Array) -> str | None:
        rows = self.database.query(
            "SELECT lookalikes, likeness FROM visits JOIN portraits USING (number)"
            " WHERE outcome = 'stranger' AND lookalikes IS NOT NULL ORDER BY started DESC LIMIT ?",
            RECENT_STRANGERS,
        )
        scores = _vectors(rows) @ likeness if rows else np.zeros(1)
        return rows[scores.argmax()]["lookalikes"] if scores.max() >= ALIKE else None

    def prune(self, now_s: float) -> None:
        self.database.query("DELETE FROM visits WHERE started < ?", now_s - self._keep_s)
        most = min(self._most_bytes, 5e6) if self.database.in_memory else self._most_bytes
        while (
            self.database.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0] > most
        ):
            oldest = "SELECT number FROM visits ORDER BY started LIMIT 8"
            if not self.database.query(f"DELETE FROM visits WHERE number IN ({oldest}) RETURNING number"):
                break

    def visits(self, limit: int = 60, before: float = np.inf, **filters: str) -> list[dict[str, Any]]:
        """Newest first. `repeats` counts the visits of the same stranger."""
        chosen = [key for key in FILTERS if filters.get(key)]
        conditions = "".join(f" AND {key} = ?" for key in chosen)
        rows = self.database.query(
            "SELECT *, (SELECT count(*) FROM visits AS other WHERE other.lookalikes = visits.lookalikes) AS repeats"
            f" FROM visits WHERE started < ?{conditions} ORDER BY started DESC LIMIT ?",
            before,
            *(filters[key] for key in chosen),
            limit,
        )
        return [dict(row) for row in rows]

    def portrait(self, visit: str) -> tuple[bytes, Array] | None:
        """The JPEG and the face's five points in it."""
        rows = self.database.query("SELECT jpeg, points FROM visits JOIN portraits USING (number) WHERE id = ?", visit)
        return (rows[0]["jpeg"], np.frombuffer(rows[0]["points"], np.float32).reshape(5, 2)) if rows else None

    def last_seen(self) -> dict[str, tuple[str, float]]:
        """Each person's latest camera and time."""
        latest = "SELECT person, camera, max(started) + duration FROM visits WHERE person IS NOT NULL GROUP BY person"
        return {person: (camera, time_s) for person, camera, time_s in self.database.query(latest)}

    def relabel(self, visit: str, outcome: str, person: Person | None, correction: str | None) -> None:
        values = outcome, person and person.id, person and person.name, correction, visit
        self.database.query("UPDATE visits SET outcome = ?, person = ?, name = ?, correction = ? WHERE id = ?", *values)

    def rename(self, person: Person) -> None:
        self.database.query("UPDATE visits SET name = ? WHERE person = ?", person.name, person.id)

    def forget(self, person: str, likeness: Array | None) -> int:
        """Delete their visits, and nameless ones that look like them or like `likeness`. Returns how many."""
        faces = "SELECT number, likeness FROM visits JOIN portraits USING (number) WHERE"
        theirs = self.database.query(f"{faces} person = ?", person)
        nameless = self.database.query(f"{faces} person IS NULL")
        known = [*_vectors(theirs[-200:]), *([] if likeness is None else [likeness])]
        if known and nameless:
            alike = (_vectors(nameless) @ np.array(known).T).max(axis=1) >= ALIKE
            theirs += [row for row, chosen in zip(nameless, alike, strict=True) if chosen]
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM visits WHERE number = ?", [(row["number"],) for row in theirs])
            for column in ("closest", "runner_up", "announced_person"):
                connection.execute(f"UPDATE visits SET {column} = NULL WHERE {column} = ?", (person,))
        self.database.scrub()
        return len(theirs)
