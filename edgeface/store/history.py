"""Past visits with their best picture, bounded by age and size."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.store.database import Database
from edgeface.store.likenesses import Likenesses, packed
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice

ALIKE = EMBEDDER.likeness.same_visitor
RECENT_STRANGERS = 500  # a new stranger is compared with this many, so a long history does not slow the recorder
RECENT_OWN = 200  # and nameless visits with this many of a person who is being forgotten
JOURNAL_BYTES = 400_000  # of the size limit, kept free for SQLite's journal
MOST_IN_MEMORY_BYTES = 5e6  # while the disk cannot be written
PRUNE_VISITS = 8  # deleted between two looks at the size: about 100 kB
DAY_S = 86400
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
    """,
    """
    ALTER TABLE portraits ADD COLUMN embedder TEXT NOT NULL DEFAULT '';  -- the id of the one that made `likeness`
    CREATE INDEX by_embedder ON portraits (embedder)
    """,
]
FILTERS = ("id", "person", "outcome", "camera", "lookalikes")


class LastSeen(NamedTuple):
    camera: str
    time_s: float


def _id_of(person: Person | None) -> str | None:
    return person.id if person else None


class History:
    def __init__(self, state: Path, days: float, megabytes: float) -> None:
        self.database = Database(state / "history.db", MIGRATIONS)
        self.likenesses = Likenesses(self.database)
        self._keep_s = days * DAY_S
        self._most_bytes = megabytes * 1e6 - JOURNAL_BYTES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def add(self, notice: Notice, likeness: Array) -> None:
        """Record a visit that has ended. `likeness` is the embedder's features of its portrait."""
        event = notice.event
        match = notice.match
        portrait = notice.portrait
        assert portrait is not None
        assert event.duration is not None
        lookalikes = None
        if notice.verdict == "stranger":
            lookalikes = self._group_of(likeness) or event.visit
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
            "closest": _id_of(match.closest),
            "score": match.score,
            "threshold": match.threshold,
            "runner_up": _id_of(match.runner_up),
            "runner_up_score": match.runner_up_score,
            "quality": portrait.quality,
            "lookalikes": lookalikes,
        }
        columns = ", ".join(row)
        values = ", ".join(f":{column}" for column in row)
        with self.database.transaction() as connection:
            inserted = connection.execute(f"INSERT OR IGNORE INTO visits ({columns}) VALUES ({values})", row)
            if inserted.rowcount:
                points = portrait.points.astype(np.float32).tobytes()
                connection.execute(
                    "INSERT INTO portraits VALUES (?, ?, ?, ?, ?)",
                    (inserted.lastrowid, packed(likeness), points, jpeg(portrait.image), EMBEDDER.id),
                )
            else:  # a visit that spans a restart comes twice, and keeps its first row
                connection.execute("UPDATE visits SET duration = ? WHERE id = ?", (event.duration, event.visit))
        self.prune(event.time_s)

    def _group_of(self, likeness: Array) -> str | None:
        """The group of the recent stranger who looks most like this, if any does."""
        rows = self.database.query(
            "SELECT lookalikes, number, likeness, embedder FROM visits JOIN portraits USING (number)"
            " WHERE outcome = 'stranger' AND lookalikes IS NOT NULL ORDER BY started DESC LIMIT ?",
            RECENT_STRANGERS,
        )
        if not rows:
            return None
        scores = self.likenesses.of(rows) @ likeness
        return rows[scores.argmax()]["lookalikes"] if scores.max() >= ALIKE else None

    def forget(self, person: str, likeness: Array | None) -> int:
        """Delete their visits, and nameless ones that look like them or like `likeness`. Returns how many."""
        faces = "SELECT number, likeness, embedder FROM visits JOIN portraits USING (number) WHERE"
        theirs = self.database.query(f"{faces} person = ?", person)
        nameless = self.database.query(f"{faces} person IS NULL")
        known = list(self.likenesses.of(theirs[-RECENT_OWN:]))
        if likeness is not None:
            known.append(likeness)
        if known and nameless:
            best_scores = (self.likenesses.of(nameless) @ np.array(known).T).max(axis=1)
            theirs += [row for row, score in zip(nameless, best_scores, strict=True) if score >= ALIKE]
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM visits WHERE number = ?", [(row["number"],) for row in theirs])
            for column in ("closest", "runner_up", "announced_person"):
                connection.execute(f"UPDATE visits SET {column} = NULL WHERE {column} = ?", (person,))
        self.database.scrub()
        return len(theirs)

    def prune(self, now_s: float) -> None:
        self.database.query("DELETE FROM visits WHERE started < ?", now_s - self._keep_s)
        most_bytes = self._most_bytes
        if self.database.in_memory:
            most_bytes = min(most_bytes, MOST_IN_MEMORY_BYTES)
        oldest = f"SELECT number FROM visits ORDER BY started LIMIT {PRUNE_VISITS}"
        while self._size_bytes() > most_bytes:
            deleted = self.database.query(f"DELETE FROM visits WHERE number IN ({oldest}) RETURNING number")
            if not deleted:
                break

    def _size_bytes(self) -> int:
        [(size,)] = self.database.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(size)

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
        if not rows:
            return None
        points = np.frombuffer(rows[0]["points"], np.float32).reshape(5, 2)
        return rows[0]["jpeg"], points

    def people(self) -> list[Person]:
        """Everyone whom a visit names."""
        rows = self.database.query("SELECT DISTINCT person, name FROM visits WHERE person IS NOT NULL")
        return [Person(row["person"], row["name"]) for row in rows]

    def last_seen(self) -> dict[str, LastSeen]:
        """By person's id."""
        latest = "SELECT person, camera, max(started) + duration FROM visits WHERE person IS NOT NULL GROUP BY person"
        return {person: LastSeen(camera, time_s) for person, camera, time_s in self.database.query(latest)}

    def relabel(self, visit: str, outcome: str, person: Person | None, correction: str | None) -> None:
        """`correction` is the name of the picture's copy among the photos."""
        name = person.name if person else None
        update = "UPDATE visits SET outcome = ?, person = ?, name = ?, correction = ? WHERE id = ?"
        self.database.query(update, outcome, _id_of(person), name, correction, visit)

    def rename(self, person: Person) -> None:
        self.database.query("UPDATE visits SET name = ? WHERE person = ?", person.name, person.id)
