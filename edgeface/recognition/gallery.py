"""Open-set matching: who a face is, if anybody."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

LEAD = 0.6  # how far the runner-up must trail, in spreads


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


@dataclass(frozen=True)
class Gallery:
    """A score is the product of a face's vector with a template. A person has one template or more."""

    people: list[Person]
    templates: Array  # (T, D), ordered by owner
    owners: Array  # (T,) indexes into people
    thresholds: Array  # (T,)
    strangers: Array  # (S, D): faces known to be nobody
    spread: float  # the deviation of strangers' scores: the unit of every margin, whatever the method

    @classmethod
    def empty(cls) -> "Gallery":
        nothing = np.zeros((0, 0), np.float32)
        return cls([], nothing, np.zeros(0, int), np.zeros(0), nothing, spread=0.1)

    @cached_property
    def _starts(self) -> Array:
        return np.searchsorted(self.owners, np.arange(len(self.people) + 1))

    def match(self, vector: Array) -> Match:
        if not self.people:
            return Match()
        scores = self.templates @ vector
        best = int(scores.argmax())
        owner, score, threshold = self.owners[best], float(scores[best]), float(self.thresholds[best])
        bar = max(threshold, float((self.strangers @ vector).max())) if len(self.strangers) else threshold
        match = Match(self.people[owner], score, threshold, margin=(score - bar) / self.spread, ahead=True)
        if len(self.people) == 1:
            return match
        scores[self._starts[owner] : self._starts[owner + 1]] = -np.inf
        second = int(scores.argmax())
        return match._replace(
            runner_up=self.people[self.owners[second]],
            runner_up_score=float(scores[second]),
            ahead=bool(score - scores[second] >= LEAD * self.spread),
        )

    def match_together(self, vectors: list[Array], qualities: list[float]) -> list[Match]:
        """The faces of one picture. A poor face gets no name, and a name goes only to its best claimant."""
        matches, taken = [self.match(vector) for vector in vectors], set()
        for i in sorted(range(len(matches)), key=lambda i: -matches[i].score):
            if qualities[i] < USABLE or matches[i].closest in taken:
                matches[i] = matches[i]._replace(ahead=False)
            taken.add(matches[i].person)
        return matches

    def without(self, person_id: str) -> "Gallery":
        stays = np.array([person.id != person_id for person in self.people], bool)
        rows = stays[self.owners]
        return replace(
            self,
            people=[person for person in self.people if person.id != person_id],
            templates=self.templates[rows],
            owners=(np.cumsum(stays) - 1)[self.owners[rows]],
            thresholds=self.thresholds[rows],
        )
