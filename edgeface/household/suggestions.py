"""Visits that probably show a member, for the owner to confirm. Nothing here names or enrols anybody.

Faces are compared by the embedder's stored features, so no network runs, whatever the model's method.
"""

import sqlite3
from collections.abc import Iterable

import msgspec
import numpy as np

from edgeface.household.album import Album
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model
from edgeface.store.history import History
from edgeface.vision.align import Array
from edgeface.vision.quality import GOOD, USABLE

RECENT_NAMELESS = 2000  # visits that are looked through, so that a long history answers as quickly as a short one
RECENT_NAMED = 20  # of each person's visits, which show how they look at the door
GROUP_VISITS = 6  # as many faces as the owner checks at a glance
ENOUGH_PHOTOS = 5  # more add little
LIKENESS = EMBEDDER.likeness
PROBABLE = (LIKENESS.unlike + LIKENESS.same_person) / 2  # from here a visit may share a tap with others
POSSIBLE = (LIKENESS.unlike + PROBABLE) / 2  # from here it is worth a tap of its own
_FACES = "SELECT id, number, likeness, embedder FROM visits JOIN portraits USING (number)"
_NEWEST = "ORDER BY started DESC LIMIT ?"
_OF_A_LIVE_FACE = "live IS NOT 0"  # or of one that may be
_DISMISSED = "number IN (SELECT number FROM dismissals WHERE person = ?1)"


class Suggestion(msgspec.Struct, frozen=True):
    person: Person
    visits: tuple[str, ...]  # ids
    is_named: bool = False  # they already bear this name, and are offered only for their pictures


class Suggestions:
    """For any thread."""

    def __init__(self, history: History, album: Album) -> None:
        self._history = history
        self._album = album

    def offers(self, model: Model) -> list[Suggestion]:
        """Of nameless visits: at most one group for each person, the most promising first. No visit is in two."""
        nameless = self._faces(
            f"person IS NULL AND correction IS NULL AND quality >= ? AND {_OF_A_LIVE_FACE} {_NEWEST}",
            USABLE,
            RECENT_NAMELESS,
        )
        looks = self._looks_of(model.gallery.people) if nameless else {}
        if not looks:
            return []
        faces = self._history.likenesses.of(nameless)
        scores = faces @ np.array(list(looks.values())).T  # (visits, people)
        like_a_stranger = self._likeness_to(
            faces, f"person IS NULL AND correction IS NOT NULL {_NEWEST}", RECENT_NAMELESS
        )
        for column, person in enumerate(looks):
            like_a_refusal = np.maximum(like_a_stranger, self._likeness_to_dismissed(faces, person))
            is_refused = like_a_refusal >= np.maximum(scores[:, column], LIKENESS.same_person)
            is_refused |= np.isin([row["number"] for row in nameless], self._dismissed(person))
            scores[is_refused, column] = -1

        leads = _leads(scores)
        ranked = []
        for column, person in enumerate(looks):
            rows = _group(scores[:, column], leads[:, column])
            if rows:
                promise = float((scores[rows, column] - POSSIBLE).sum())
                ranked.append((promise, Suggestion(person, tuple(nameless[row]["id"] for row in rows))))
        return [suggestion for _, suggestion in sorted(ranked, key=lambda pair: -pair[0])]

    def top_ups(self, model: Model) -> list[Suggestion]:
        """For when there are no `offers`: named visits of those who still have few photos, whoever has fewest first.

        Someone who was mostly recognised leaves few nameless visits, and would stay with too few photos. Those that
        were named most narrowly teach most.
        """
        photos = {person: self._photos_of(person) for person in model.gallery.people}
        groups = []
        for person in sorted(photos, key=photos.__getitem__):
            if photos[person] >= ENOUGH_PHOTOS:
                break
            named = self._faces(
                f"person = ?1 AND correction IS NULL AND quality >= ?2 AND {_OF_A_LIVE_FACE} AND NOT {_DISMISSED}"
                " ORDER BY score - threshold LIMIT ?3",
                person.id,
                GOOD,
                GROUP_VISITS,
            )
            if named:
                groups.append(Suggestion(person, tuple(row["id"] for row in named), is_named=True))
        return groups

    def dismiss(self, person_id: str, visit_ids: Iterable[str]) -> None:
        """These visits are not of that person. Neither they nor others of their face are offered as theirs again."""
        insert = "INSERT OR IGNORE INTO dismissals SELECT number, ? FROM visits WHERE id = ?"
        with self._history.database.transaction() as connection:
            connection.executemany(insert, [(person_id, visit) for visit in visit_ids])

    def _photos_of(self, person: Person) -> int:
        """Visits that were confirmed a moment ago count, though the trainer's report does not list them yet."""
        used = [outcome for outcome in self._album.report.outcomes if outcome.status == "used"]
        learned = sum(outcome.views or 1 for outcome in used if outcome.person == person.id)
        corrected = "SELECT count(*) FROM visits WHERE person = ? AND correction IS NOT NULL"
        [(confirmed,)] = self._history.database.query(corrected, person.id)
        return max(learned, int(confirmed))

    def _looks_of(self, people: list[Person]) -> dict[Person, Array]:
        """A unit vector for each, from their photos and their named visits. One photo alone would find too few."""
        report = self._album.report
        of_photos = report.likeness if report.embedder == EMBEDDER.id else {}
        looks = {}
        for person in people:
            named = self._faces(f"person = ? AND {_OF_A_LIVE_FACE} {_NEWEST}", person.id, RECENT_NAMED)
            vectors = list(self._history.likenesses.of(named))
            if person.id in of_photos:
                vectors.append(np.array(of_photos[person.id], np.float32))
            if vectors:
                looks[person] = unit(np.sum(vectors, axis=0))
        return looks

    def _faces(self, condition: str, *values: object) -> list[sqlite3.Row]:
        return self._history.database.query(f"{_FACES} WHERE {condition}", *values)

    def _dismissed(self, person: Person) -> list[int]:
        rows = self._history.database.query("SELECT number FROM dismissals WHERE person = ?", person.id)
        return [row["number"] for row in rows]

    def _likeness_to_dismissed(self, faces: Array, person: Person) -> Array:
        """A visit that the owner has since given to this person counts no more."""
        return self._likeness_to(faces, f"{_DISMISSED} AND person IS NOT ?1", person.id)

    def _likeness_to(self, faces: Array, condition: str, *values: object) -> Array:
        """For each face, its product with the most alike of the visits that meet the condition."""
        others = self._faces(condition, *values)
        if not others:
            return np.full(len(faces), -1.0)
        return (faces @ self._history.likenesses.of(others).T).max(axis=1)


def _leads(scores: Array) -> Array:
    """By how much each score, (visits, people), is above the visit's best for anyone else."""
    with_nobody = np.column_stack([scores, np.full(len(scores), -1.0)])
    second, best = np.sort(with_nobody, axis=1)[:, -2:].T
    rivals = np.where(scores == best[:, None], second[:, None], best[:, None])
    return scores - rivals


def _group(scores: Array, leads: Array) -> list[int]:
    """The rows of the visits to offer as one person. A doubtful one comes alone, since it would spoil a group."""
    best_first = [int(row) for row in np.argsort(-scores) if scores[row] >= POSSIBLE and leads[row] > 0]
    probable = [row for row in best_first if scores[row] >= PROBABLE and leads[row] >= LIKENESS.clear_lead / 2]
    return probable[:GROUP_VISITS] or best_first[:1]
