"""Visits on their way from a satellite's history to the hub's.

The satellite's history is their outbox. So a visit is in both or in neither, and forgetting has one place to clear.
"""

import logging
import sqlite3
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.history import History, StoredFace
from edgeface.store.likenesses import likeness_bytes
from edgeface.store.retention import RUNNING_S, Pictures, allows_picture
from edgeface.store.sightings import camera_at

log = logging.getLogger(__name__)
MOST_VISITS = 100  # at a time
ROW_BYTES = 500  # about what a visit takes without its picture
POINTS_BYTES = 40  # five points of two float32
LAST_DATE_S = 1e11  # in the year 5138: a date can be written for any time before
Label = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,100}\Z")]  # a visit's id becomes part of a photo's name
Words = Annotated[str, Meta(max_length=255)]
Seconds = Annotated[float, Meta(ge=-LAST_DATE_S, le=LAST_DATE_S)]
Score = Annotated[float, Meta(ge=-100, le=100)]
Outcome = Literal["identified", "stranger", "unclear"]


class Row(msgspec.Struct, frozen=True):
    """The columns that mean the same on every device."""

    id: Label
    started: Annotated[float, Meta(ge=0, le=LAST_DATE_S)]
    duration: Annotated[float, Meta(ge=0, le=LAST_DATE_S)]
    camera: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_/-]{1,200}\Z")]
    outcome: Outcome
    announced: Outcome
    score: Score
    threshold: Score
    quality: Score
    person: Label | None = None
    name: Words | None = None
    announced_person: Label | None = None
    closest: Label | None = None
    runner_up: Label | None = None
    runner_up_score: float | None = None
    reason: Words | None = None
    live: Literal[0, 1] | None = None
    held_back: Words | None = None


class Face(msgspec.Struct, frozen=True):
    likeness: Annotated[bytes, Meta(max_length=10_000)]
    points: Annotated[bytes, Meta(min_length=POINTS_BYTES, max_length=POINTS_BYTES)]
    jpeg: Annotated[bytes, Meta(max_length=500_000)]
    embedder: Words


class PassedVisit(msgspec.Struct, frozen=True):
    row: Row
    age_s: Seconds  # in the satellite's running time, by which visits expire
    face: Face | None = None


class Handover:
    """The satellite's side."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._database = history.database

    def count(self) -> int:
        [(count,)] = self._database.query("SELECT count(*) FROM visits WHERE NOT handed_over")
        return int(count)

    def oldest(self, most_bytes: int, hub_pictures: Pictures) -> list[PassedVisit]:
        """At least one, if any waits. A picture goes only if both devices may keep it."""
        select = f"SELECT *, {RUNNING_S} - recorded AS age_s FROM visits WHERE NOT handed_over ORDER BY number LIMIT ?"
        visits: list[PassedVisit] = []
        size_bytes = 0
        for stored in self._database.query(select, MOST_VISITS):
            try:
                visit = self._passed(stored, hub_pictures)
            except msgspec.ValidationError as error:  # the hub would refuse it, and all that wait behind it
                log.error("a damaged visit is not sent to the hub (%s)", error)
                self._database.query("UPDATE visits SET handed_over = TRUE WHERE number = ?", stored["number"])
                continue
            size_bytes += ROW_BYTES + (len(visit.face.jpeg) if visit.face else 0)
            if visits and size_bytes > most_bytes:
                break
            visits.append(visit)
        return visits

    def note_taken(self, visits: list[PassedVisit]) -> None:
        """One that has grown longer since it was read goes again."""
        update = "UPDATE visits SET handed_over = TRUE WHERE id = ? AND duration = ?"
        with self._database.transaction() as connection:
            connection.executemany(update, [(visit.row.id, visit.row.duration) for visit in visits])
        self._history.limits.has_dropped_waiting = False

    def begin_again(self) -> None:
        """For a hub that may lack what an earlier one took."""
        self._database.query("UPDATE visits SET handed_over = FALSE WHERE handed_over")

    def _passed(self, stored: sqlite3.Row, hub_pictures: Pictures) -> PassedVisit:
        fields = {"row": dict(stored), "age_s": stored["age_s"]}
        settings = (self._history.limits.pictures, hub_pictures)
        if all(allows_picture(pictures, stored["person"]) for pictures in settings):
            for portrait in self._database.query("SELECT * FROM portraits WHERE number = ?", stored["number"]):
                fields["face"] = dict(portrait)
        return msgspec.convert(fields, PassedVisit)


def take_over(history: History, node: str, visits: list[PassedVisit], forgotten_to: str) -> bool:
    """The hub's side. False if they must come again, since that satellite has yet to forget someone."""
    for visit in visits:
        row = msgspec.structs.asdict(visit.row) | {"camera": camera_at(node, visit.row.camera)}
        may_keep_face = allows_picture(history.limits.pictures, visit.row.person)
        face = _stored(visit.face) if visit.face and may_keep_face else None
        history.store(row, face, max(visit.age_s, 0), forgotten_to)
    return history.forgettings.last() == forgotten_to


def _stored(face: Face) -> StoredFace:
    """A vector that cannot be compared with ours is marked as no embedder's, and so is computed again."""
    is_comparable = face.embedder == EMBEDDER.id and len(face.likeness) == likeness_bytes()
    return StoredFace(face.likeness, face.points, face.jpeg, EMBEDDER.id if is_comparable else "")
