"""Past visits, each with its best picture if the owner allows that."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.store.database import Database
from edgeface.store.forgettings import LAST_FORGETTING, Forgettings
from edgeface.store.history_schema import MIGRATIONS as MIGRATIONS
from edgeface.store.likenesses import Likenesses, packed, unpacked
from edgeface.store.retention import RUNNING_S, Limits, Pictures, allows_picture
from edgeface.store.selection import FILTERS as FILTERS
from edgeface.store.selection import Filter, Visit, as_visit, select
from edgeface.store.sightings import Sighting, latest_by_person, stored_sightings
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice, Portrait

ALIKE = EMBEDDER.likeness.same_visitor
RECENT_STRANGERS = 500  # a new stranger is compared with this many, so a long history does not slow the recorder
RECENT_OWN = 200  # and nameless visits with this many of a person who is being forgotten
BATCH_VISITS = 500  # read at a time for an export, which so holds neither much memory nor the file
# It steps from person to person in the index, and so reads one visit of each.
_LATEST_NAMES = """
    WITH RECURSIVE named (who) AS (
        SELECT min(person) FROM visits
        UNION ALL SELECT (SELECT min(person) FROM visits WHERE person > who) FROM named WHERE who IS NOT NULL
    )
    SELECT who, (SELECT name FROM visits WHERE person = who ORDER BY started DESC LIMIT 1) FROM named
        WHERE who IS NOT NULL
"""


class StoredFace(NamedTuple):
    """A row of the table `portraits`, without its number."""

    likeness: bytes
    points: bytes
    jpeg: bytes
    embedder: str


def _id_of(person: Person | None) -> str | None:
    return person.id if person else None


def _row_of(notice: Notice) -> dict[str, object]:
    """The columns that follow from a visit's end alone."""
    event = notice.event
    match = notice.match
    assert event.duration is not None
    row: dict[str, object] = {
        "id": event.visit,
        "started": notice.last_seen_s - event.duration,
        "duration": event.duration,
        "camera": event.camera,
        "outcome": notice.verdict,
        "person": event.person,
        "name": event.name,
        "announced": notice.verdict,
        "announced_person": event.person,
        "reason": event.reason,
        "live": event.live,
    }
    if notice.portrait is None:  # a crash has left only its announcement
        return row | {"closest": event.person, "score": event.score, "threshold": event.threshold or 0, "quality": 0}
    return row | {
        "closest": _id_of(match.closest),
        "score": match.score,
        "threshold": match.threshold,
        "runner_up": _id_of(match.runner_up),
        "runner_up_score": match.runner_up_score,
        "quality": notice.portrait.quality,
        "held_back": notice.held_back,
    }


def _face_of(portrait: Portrait, likeness: Array | None) -> StoredFace:
    if likeness is None:
        likeness = EMBEDDER.describe(portrait.image, portrait.points)
    points = portrait.points.astype(np.float32).tobytes()
    return StoredFace(packed(likeness), points, jpeg(portrait.image), EMBEDDER.id)


class History:
    def __init__(self, state: Path, days: float, megabytes: float, pictures: Pictures = "all") -> None:
        self.database = Database(state / "history.db", MIGRATIONS)
        self.likenesses = Likenesses(self.database)
        self.forgettings = Forgettings(self.database)
        self.limits = Limits(self.database, days, megabytes, pictures)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def add(self, notice: Notice, likeness: Array | None = None) -> None:
        """Record a visit that has ended. `likeness` is the embedder's features of its portrait, if they are at hand.

        A vector tells who a face is as well as its picture does, so a visit keeps both or neither.
        """
        event = notice.event
        portrait = notice.portrait if allows_picture(self.limits.pictures, event.person) else None
        face = _face_of(portrait, likeness) if portrait else None
        self.limits.count_running_time()
        self.store(_row_of(notice), face)
        self.limits.delete_expired(event.time_s)

    def store(
        self, row: dict[str, Any], face: StoredFace | None, age_s: float = 0, forgotten_to: str | None = None
    ) -> None:
        """A visit that comes twice, as one does that spans a restart, keeps its first row and its longest duration.

        With `forgotten_to`, it is stored only if that is still the last forgetting. One statement checks and stores,
        since another process may be forgetting its person.
        """
        row = row | {"name": self._name_of(row["person"]) or row["name"]}
        if face and face.embedder == EMBEDDER.id and row["outcome"] == "stranger":
            row["lookalikes"] = self._group_of(unpacked(face.likeness)) or row["id"]
        columns = ", ".join(row)
        values = ", ".join(f":{column}" for column in row)
        insert = (
            f"INSERT OR IGNORE INTO visits ({columns}, recorded) SELECT {values}, {RUNNING_S} - :age_s"
            f" WHERE :forgotten_to IS NULL OR :forgotten_to = {LAST_FORGETTING}"
        )
        duration = "round(:started + :duration - started, 2)"
        lengthen = (
            f"UPDATE visits SET duration = {duration}, handed_over = FALSE WHERE id = :id AND duration < {duration}"
        )
        with self.database.transaction() as connection:
            inserted = connection.execute(insert, row | {"age_s": age_s, "forgotten_to": forgotten_to})
            if not inserted.rowcount:
                connection.execute(lengthen, row)
            elif face:
                connection.execute("INSERT INTO portraits VALUES (?, ?, ?, ?, ?)", (inserted.lastrowid, *face))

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
        without_picture = "SELECT id FROM visits WHERE person = ? AND number NOT IN (SELECT number FROM portraits)"
        theirs += self.database.query(without_picture, person)
        return [row["id"] for row in theirs]

    def forget(self, person: str, likeness: Array | None, also: Iterable[str] = ()) -> int:
        """Delete the visits that show them, those in `also`, and every other mention. Returns how many visits."""
        theirs = {*self.visits_showing(person, likeness), *also}
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM visits WHERE id = ?", [(visit,) for visit in theirs])
            for table in ("names", "expired", "dismissals"):
                connection.execute(f"DELETE FROM {table} WHERE person = ?", (person,))
            for column in ("closest", "runner_up", "announced_person"):
                connection.execute(f"UPDATE visits SET {column} = NULL WHERE {column} = ?", (person,))
        self.database.scrub()
        return len(theirs)

    def prune(self, now_s: float) -> None:
        """Visits age only while the daemon runs, on a steady clock, so no step of the date can expire one."""
        self.limits.count_running_time()
        self.limits.delete_expired(now_s)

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
        return [Person(*row) for row in self.database.query(_LATEST_NAMES)]

    def ids(self) -> set[str]:
        """Of everyone whom a visit names, or named before it was corrected or expired."""
        rows = self.database.query(
            "SELECT person FROM visits UNION SELECT announced_person FROM visits UNION SELECT person FROM expired"
        )
        return {row["person"] for row in rows if row["person"]}

    def mentioned(self) -> set[str]:
        """The `ids`, with those of everyone whom a visit only resembled."""
        others = "SELECT closest FROM visits UNION SELECT runner_up FROM visits UNION SELECT person FROM names"
        return self.ids() | {person for (person,) in self.database.query(others) if person}

    def last_seen(self) -> dict[str, Sighting]:
        """By person's id. It outlasts the expiry of their last visit."""
        now_s = time.time()
        return latest_by_person(stored_sightings(self.database, now_s), now_s)

    def relabel(self, visit: str, outcome: str, person: Person | None, correction: str | None) -> None:
        """`correction` is the name of the picture's copy among the photos."""
        name = person.name if person else None
        update = "UPDATE visits SET outcome = ?, person = ?, name = ?, correction = ? WHERE id = ?"
        drop_picture = "DELETE FROM portraits WHERE number = (SELECT number FROM visits WHERE id = ?)"
        may_keep_picture = allows_picture(self.limits.pictures, _id_of(person))
        with self.database.transaction() as connection:
            connection.execute(update, (outcome, _id_of(person), name, correction, visit))
            if not may_keep_picture:
                connection.execute(drop_picture, (visit,))
        if not may_keep_picture:
            self.database.empty_journal(wait_s=0)  # if a reader prevents it, the daemon does it later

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
