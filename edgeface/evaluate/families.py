"""Real families: their members, their children, their other relatives, and strangers."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.evaluate.bench import Bench
from edgeface.evaluate.datasets import Item, family_of
from edgeface.evaluate.households import Enroller, Split, Trials, as_trained, by_cosine, play
from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Cell, Table
from edgeface.recognition.manifest import FEATURES
from edgeface.recognition.model import networks
from edgeface.recognition.recipe import Recipe
from edgeface.training.background import UNKNOWN_NETWORK, background_for, name_of
from edgeface.training.reading import Reader
from edgeface.vision.align import Array

MOST_MEMBERS, FEWEST_MEMBERS, FEWEST_PEOPLE = 4, 2, 3
FEWEST_PHOTOS, ENROLLED_PHOTOS, MOST_PHOTOS = 7, 5, 12
PEER_RATE = 0.002  # a bare network has no default threshold, so it gets the one that names this share of strangers


@cache
def _children() -> frozenset[str]:
    """Model-labelled, by tools/features/ages.py."""
    return frozenset(Path(__file__).with_name("children.txt").read_text().split())


class Families(NamedTuple):
    """Who is in each row of the set."""

    photos: dict[str, Array]  # each person's first rows
    family: Array
    is_child: Array

    @classmethod
    def of(cls, items: list[Item]) -> "Families":
        rows = defaultdict(list)
        for row, item in enumerate(items):
            rows[item.person].append(row)
        photos = {person: np.array(theirs[:MOST_PHOTOS]) for person, theirs in rows.items()}
        family = np.array([family_of(item.person) for item in items])
        return cls(photos, family, np.array([item.person in _children() for item in items]))

    def households(self) -> list[Split]:
        """A family's first people who have enough photos. Its others are among the strangers."""
        everyone, by_family, splits = np.concatenate(list(self.photos.values())), defaultdict(list), []
        for person, rows in self.photos.items():
            by_family[family_of(person)].append(rows)
        for people in by_family.values():
            members = [rows for rows in people if len(rows) >= FEWEST_PHOTOS][:MOST_MEMBERS]
            if len(members) >= FEWEST_MEMBERS and len(people) >= FEWEST_PEOPLE:
                enrolled = np.concatenate([rows[:ENROLLED_PHOTOS] for rows in members])
                probes = np.concatenate([rows[ENROLLED_PHOTOS:] for rows in members])
                splits.append(Split(enrolled, probes, np.setdiff1d(everyone, np.r_[enrolled, probes])))
        return splits

    def children(self) -> list[Array]:
        """The photos to enrol, of each child who has enough."""
        theirs = [rows for rows in self.photos.values() if self.is_child[rows[0]] and len(rows) >= ENROLLED_PHOTOS]
        return [rows[:ENROLLED_PHOTOS] for rows in theirs]

    def related(self, trials: Trials, splits: list[Split]) -> Array:
        """Which trials are of the household's own family."""
        hosts = np.array([self.family[split.enrolled[0]] for split in splits])
        return self.family[trials.row] == hosts[trials.household]


def _figures(people: Families, subjects: Subjects, enroller: Enroller) -> list[Cell]:
    splits = people.households()
    trials = play(subjects, splits, enroller)
    related = people.related(trials, splits)
    return [
        trials.members_named(),
        trials.members_named(people.is_child[trials.row]),
        trials.members_misnamed(),
        trials.strangers_named(related),
        trials.strangers_named(~related),
        trials.named_at(0.001, ~related),
    ]


def _figures_by_cosine(people: Families, subjects: Subjects, projected_as: Enroller | None = None) -> list[Cell]:
    splits = people.households()
    trials = play(subjects, splits, by_cosine(0, projected_as))
    threshold = trials.shift_for(PEER_RATE, ~people.related(trials, splits))
    return _figures(people, subjects, by_cosine(threshold, projected_as))


def _peer_rows(bench: Bench, people: Families, name: str, network: bytes) -> Iterator[list[Cell]]:
    recipe = Recipe(features="arcface")
    reader = Reader(recipe.features, networks(recipe.features, {FEATURES: network}))
    subjects = bench.subjects("families", reader.front)
    if name_of(recipe, reader.front) != UNKNOWN_NETWORK:
        enroller = as_trained(recipe, background_for(recipe, reader))
        yield [f"edgeface with {name}", *_figures(people, subjects, enroller)]
    yield [f"{name}, by cosine", *_figures_by_cosine(people, subjects)]


def families(bench: Bench) -> Iterator[Table]:
    people, subjects = Families.of(bench.items["families"]), bench.subjects("families")
    rows: list[list[Cell]] = [
        ["edgeface", *_figures(people, subjects, bench.enroller())],
        ["Its projection, by cosine", *_figures_by_cosine(people, subjects, bench.enroller())],
        ["Its features, by cosine", *_figures_by_cosine(people, subjects)],
    ]
    for name, network in bench.peers.items():
        rows += _peer_rows(bench, people, name, network)
    method = (
        f"{len(people.households())} households of Families in the Wild, with {ENROLLED_PHOTOS} photos enrolled of "
        f"each member. Rows by cosine have the one threshold that names {PEER_RATE:.1%} of these strangers. Who is a "
        "child is model-labelled. Brackets hold counts and a 95% interval."
    )
    columns = ["Members named", "Their children", "As another member", "Relatives", "Strangers", "Members at 0.1%"]
    yield Table("Families", method, ["Recogniser", *columns], rows)
