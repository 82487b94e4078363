"""Past visits with their best picture, bounded by age and size."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.store.database import Database
from edgeface.store.history_schema import MIGRATIONS as MIGRATIONS
from edgeface.store.likenesses import Likenesses, packed
from edgeface.store.selection import FILTERS as FILTERS
from edgeface.store.selection import Filter, Visit, as_visit, select
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice

ALIKE = EMBEDDER.likeness.same_visitor
RECENT_STRANGERS = 500  # a new stranger is compared with this many, so a long history does not slow the recorder
RECENT_OWN = 200  # and nameless visits with this many of a person who is being forgotten
JOURNAL_BYTES = 400_000  # of the size limit, kept free for SQLite's journal
PRUNE_VISITS = 8  # deleted between two looks at the size: about 100 kB
BATCH_VISITS = 500  # read at a time for an export, which so holds neither much memory nor the file
DAY_S = 86400
_RUNNING_S = "coalesce((SELECT running FROM clock), 0)"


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
        self._counted_s = time.monotonic()  # up to when the running time has been stored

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
        seen_s = notice.last_seen_s
        self._count_running_time()
        lookalikes = None
        if notice.verdict == "stranger":
            lookalikes = self._group_of(likeness) or event.visit
        row = {
            "id": event.visit,
            "started": seen_s - event.duration,
            "duration": event.duration,
            "camera": event.camera,
            "outcome": notice.verdict,
            "person": event.person,
            "name": self._name_of(event.person) or event.name,
            "announced": notice.verdict,
            "announced_person": event.person,
            "closest": _id_of(match.closest),
            "score": match.score,
            "threshold": match.threshold,
            "runner_up": _id_of(match.runner_up),
            "runner_up_score": match.runner_up_score,
            "quality": portrait.quality,
            "lookalikes": lookalikes,
            "reason": event.reason,
            "live": event.live,
            "held_back": notice.held_back,
        }
        columns = ", ".join(row)
        values = ", ".join(f":{column}" for column in row)
        with self.database.transaction() as connection:
            insert = f"INSERT OR IGNORE INTO visits ({columns}, recorded) VALUES ({values}, {_RUNNING_S})"
            inserted = connection.execute(insert, row)
            if inserted.rowcount:
                points = portrait.points.astype(np.float32).tobytes()
                connection.execute(
                    "INSERT INTO portraits VALUES (?, ?, ?, ?, ?)",
                    (inserted.lastrowid, packed(likeness), points, jpeg(portrait.image), EMBEDDER.id),
                )
            else:  # a visit that spans a restart comes twice, and keeps its first row
                lengthen = "UPDATE visits SET duration = max(duration, round(? - started, 2)) WHERE id = ?"
                connection.execute(lengthen, (seen_s, event.visit))
        self._delete_expired(event.time_s)

    def _name_of(self, person: str | None) -> str | None:
        rows = self.database.query("SELECT name FROM names WHERE person = ?", person)
        return rows[0]["name"] if rows else None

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

    def visits_showing(self, person: str, likeness: Array | None) -> list[str]:
        """The ids of their visits, and of nameless ones that look like those or like `likeness`."""
        faces = "SELECT id, number, likeness, embedder FROM visits JOIN portraits USING (number) WHERE"
        theirs = self.database.query(f"{faces} person = ?", person)
        nameless = self.database.query(f"{faces} person IS NULL")
        known = list(self.likenesses.of(theirs[-RECENT_OWN:]))
        if likeness is not None:
            known.append(likeness)
        if known and nameless:
            best_scores = (self.likenesses.of(nameless) @ np.array(known).T).max(axis=1)
            theirs += [row for row, score in zip(nameless, best_scores, strict=True) if score >= ALIKE]
        return [row["id"] for row in theirs]

    def forget(self, person: str, likeness: Array | None) -> int:
        """Delete the visits that show them, and every other mention. Returns how many visits went."""
        theirs = self.visits_showing(person, likeness)
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM visits WHERE id = ?", [(visit,) for visit in theirs])
            connection.execute("DELETE FROM names WHERE person = ?", (person,))
            for column in ("closest", "runner_up", "announced_person"):
                connection.execute(f"UPDATE visits SET {column} = NULL WHERE {column} = ?", (person,))
        self.database.scrub()
        return len(theirs)

    def prune(self, now_s: float) -> None:
        """Visits age only while the daemon runs, on a steady clock, so no step of the date can expire one."""
        self._count_running_time()
        self._delete_expired(now_s)

    def _count_running_time(self) -> None:
        now_s = time.monotonic()
        self.database.query(f"REPLACE INTO clock VALUES (1, {_RUNNING_S} + ?)", now_s - self._counted_s)
        self._counted_s = now_s

    def _delete_expired(self, now_s: float) -> None:
        """A visit that is recent by the date `now_s` stays in any case, so that the page shows no gap."""
        expired = f"DELETE FROM visits WHERE recorded < {_RUNNING_S} - ? AND started NOT BETWEEN ? AND ?"
        self.database.query(expired, self._keep_s, now_s - self._keep_s, now_s)
        oldest = f"SELECT number FROM visits ORDER BY number LIMIT {PRUNE_VISITS}"
        while self._size_bytes() > self._most_bytes:
            deleted = self.database.query(f"DELETE FROM visits WHERE number IN ({oldest}) RETURNING number")
            if not deleted:
                break

    def _size_bytes(self) -> int:
        [(size,)] = self.database.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(size)

    def revision(self) -> int:
        """Differs from before once any process has added, changed or deleted a visit or its picture."""
        [(number,)] = self.database.query("SELECT number FROM revision")
        return int(number)

    def visits(
        self, limit: int = 60, before: float | None = None, *, cursor: str | None = None, **filters: Filter
    ) -> list[Visit]:
        """Newest first. With the `cursor` of a visit, those that follow it in this order.

        The filters are `FILTERS`, and `since` and `until` for the start, in seconds since the epoch. `before` is
        another name for `until`. A visit's `repeats` counts the visits of the same stranger.
        """
        repeats = "(SELECT count(*) FROM visits AS other WHERE other.lookalikes = visits.lookalikes) AS repeats"
        statement, values = select(f"*, {repeats}", {"until": before, **filters}, cursor, limit)
        return [as_visit(row) for row in self.database.query(statement, *values)]

    def every_visit(self, **filters: Filter) -> Iterator[Visit]:
        """As `visits`, without a limit and without `repeats`. The history may change meanwhile."""
        cursor = None
        while True:
            statement, values = select("*", filters, cursor, BATCH_VISITS)
            visits = [as_visit(row) for row in self.database.query(statement, *values)]
            yield from visits
            if len(visits) < BATCH_VISITS:
                return
            cursor = visits[-1]["cursor"]

    def cameras(self) -> list[str]:
        """Every camera that has a visit, whether or not it is still configured."""
        return [camera for (camera,) in self.database.query("SELECT DISTINCT camera FROM visits ORDER BY camera")]

    def portrait(self, visit: str) -> tuple[bytes, Array] | None:
        """The JPEG and the face's five points in it."""
        rows = self.database.query("SELECT jpeg, points FROM visits JOIN portraits USING (number) WHERE id = ?", visit)
        if not rows:
            return None
        points = np.frombuffer(rows[0]["points"], np.float32).reshape(5, 2)
        return rows[0]["jpeg"], points

    def people(self) -> list[Person]:
        """Everyone whom a visit names."""
        latest = "SELECT person, name, max(started) FROM visits WHERE person IS NOT NULL GROUP BY person"
        rows = self.database.query(latest)
        return [Person(row["person"], row["name"]) for row in rows]

    def ids(self) -> set[str]:
        """Of everyone whom a visit names, or named before it was corrected."""
        rows = self.database.query("SELECT person FROM visits UNION SELECT announced_person FROM visits")
        return {row["person"] for row in rows if row["person"]}

    def last_seen(self) -> dict[str, LastSeen]:
        """By person's id."""
        latest = "SELECT person, camera, max(started) + duration FROM visits WHERE person IS NOT NULL GROUP BY person"
        return {person: LastSeen(camera, time_s) for person, camera, time_s in self.database.query(latest)}

    def relabel(self, visit: str, outcome: str, person: Person | None, correction: str | None) -> None:
        """`correction` is the name of the picture's copy among the photos."""
        name = person.name if person else None
        update = "UPDATE visits SET outcome = ?, person = ?, name = ?, correction = ? WHERE id = ?"
        self.database.query(update, outcome, _id_of(person), name, correction, visit)

    def use_names(self, people: Iterable[Person]) -> None:
        """For past visits, and for those that end before the model has learned of a new name."""
        known = {Person(*row) for row in self.database.query("SELECT person, name FROM names")}
        current = set(people)
        with self.database.transaction() as connection:
            for person in known - current:
                connection.execute("DELETE FROM names WHERE person = ?", (person.id,))
            for person in current - known:
                connection.execute("REPLACE INTO names VALUES (?, ?)", (person.id, person.name))
                connection.execute("UPDATE visits SET name = ? WHERE person = ?", (person.name, person.id))
