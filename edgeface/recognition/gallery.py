"""Open-set matching: who a face is, if anybody.

A score is the product of a face's unit vector with a template. Some faces, such as children's or those in the dark,
score high against everybody. A face's *crowding* is the mean of its best scores against the cohort, and a name needs
more the more crowded the face and the template are.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

LEAD = 0.6  # how far the runner-up must trail, in spreads
NEAREST_SHARE = 0.02  # of the cohort, whose scores make the crowding
CROWDING_WEIGHT = 0.3  # of each side's crowding in the threshold


class Person(msgspec.Struct, frozen=True):
    id: str
    name: str


class Match(NamedTuple):
    closest: Person | None = None
    score: float = 0.0
    threshold: float = 1.0
    runner_up: Person | None = None
    runner_up_score: float = 0.0
    margin: float = -np.inf  # spreads above the threshold; below zero also when a known stranger is closer
    ahead: bool = False  # the runner-up is clearly behind

    @property
    def person(self) -> Person | None:
        return self.closest if self.margin >= 0 and self.ahead else None


class Matches(NamedTuple):
    """What `Match` holds, as columns for many faces. People are indexes."""

    closest: Array
    score: Array
    threshold: Array
    runner_up: Array
    runner_up_score: Array  # minus infinity in a household of one
    margin: Array
    ahead: Array

    @property
    def named(self) -> Array:
        return (self.margin >= 0) & self.ahead


def surcharges(vectors: Array, cohort: Array) -> Array:
    """What the crowding of each unit vector, (N, D), adds to a threshold."""
    if not len(cohort):
        return np.zeros(len(vectors), np.float32)
    nearest = max(round(NEAREST_SHARE * len(cohort)), 1)
    best_scores = np.partition(vectors @ cohort.T, -nearest, axis=1)[:, -nearest:]
    return CROWDING_WEIGHT * best_scores.mean(axis=1)


def length_of(probe: Array) -> float:
    """Of its vector, without the surcharge."""
    return float(np.linalg.norm(probe[:-1]))


@dataclass(frozen=True)
class Gallery:
    people: list[Person]
    templates: Array  # (T, D), one or more for each person
    owners: Array  # (T,) indexes into people
    thresholds: Array  # (T,), with each template's own surcharge
    strangers: Array  # (S, D): faces known to be nobody
    cohort: Array  # (C, D): averages of background people
    spread: float  # the deviation of strangers' scores: the unit of every margin, whatever the method

    @classmethod
    def empty(cls) -> "Gallery":
        nothing = np.zeros((0, 0), np.float32)
        return cls([], nothing, np.zeros(0, int), np.zeros(0), nothing, nothing, spread=0.1)

    def probes(self, vectors: Array) -> Array:
        """Unit vectors, (N, D), each with its surcharge as one more column. A weighted mean of probes is a probe."""
        return np.column_stack([vectors, surcharges(vectors, self.cohort)])

    def match_all(self, probes: Array) -> Matches:
        """The gallery must hold somebody."""
        vectors, surcharge = probes[:, :-1], probes[:, -1]
        scores = vectors @ self.templates.T
        best, score = scores.argmax(axis=1), scores.max(axis=1)
        closest, threshold = self.owners[best], self.thresholds[best] + surcharge
        nearest_stranger = (vectors @ self.strangers.T).max(axis=1, initial=-np.inf)
        margin = (score - np.maximum(threshold, nearest_stranger)) / self.spread
        rivals = np.where(self.owners == closest[:, None], -np.inf, scores)
        runner_up, runner_up_score = self.owners[rivals.argmax(axis=1)], rivals.max(axis=1)
        ahead = score - runner_up_score >= LEAD * self.spread
        return Matches(closest, score, threshold, runner_up, runner_up_score, margin, ahead)

    def match(self, probe: Array) -> Match:
        if not self.people:
            return Match()
        found = self.match_all(probe[None])
        match = Match(
            closest=self.people[found.closest.item()],
            score=found.score.item(),
            threshold=found.threshold.item(),
            margin=found.margin.item(),
            ahead=found.ahead.item(),
        )
        if len(self.people) == 1:
            return match
        runner_up = self.people[found.runner_up.item()]
        return match._replace(runner_up=runner_up, runner_up_score=found.runner_up_score.item())

    def match_together(self, probes: list[Array], qualities: list[float]) -> list[Match]:
        """The faces of one picture. A poor face gets no name, and a name goes only to its best claimant."""
        matches = [self.match(probe) for probe in probes]
        taken: set[Person | None] = set()
        for index in sorted(range(len(matches)), key=lambda index: -matches[index].score):
            if qualities[index] < USABLE or matches[index].closest in taken:
                matches[index] = matches[index]._replace(ahead=False)
            taken.add(matches[index].person)
        return matches

    def without(self, person_id: str) -> "Gallery":
        stays = np.array([person.id != person_id for person in self.people], bool)
        new_indexes = np.cumsum(stays) - 1
        rows = stays[self.owners]
        return replace(
            self,
            people=[person for person in self.people if person.id != person_id],
            templates=self.templates[rows],
            owners=new_indexes[self.owners[rows]],
            thresholds=self.thresholds[rows],
        )
