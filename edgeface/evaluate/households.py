"""Draw households from a set, enrol each as the trainer would, and score its members and its strangers."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Rate
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.model import project
from edgeface.recognition.recipe import Recipe
from edgeface.training.background import Background
from edgeface.training.calibrate import ALL_SETS
from edgeface.training.enrol import Faces, enrol
from edgeface.training.subspace import class_means
from edgeface.vision.align import Array
from edgeface.vision.network import Network
from edgeface.vision.quality import USABLE

Enroller = Callable[[Faces], tuple[Network | None, Gallery]]
NO_ROWS = np.zeros(0, int)
NOBODY = -1
HOPELESS = -9.0  # the excess of a face that no threshold would name


class Split(NamedTuple):
    """Rows of a set."""

    enrolled: Array
    members: Array
    strangers: Array


class Trials(NamedTuple):
    """One row for each probe of each household. A method's `rows` is a mask over these."""

    household: Array
    row: Array
    is_member: Array
    score: Array
    excess: Array  # of the score over its threshold
    right: Array  # the closest person is the one in the photo
    named: Array  # at the gallery's own threshold
    closest: Array  # a label of the set, or NOBODY

    def _rate(self, hits: Array, rows: Array) -> Rate:
        return Rate.among(hits[rows], self.household[rows])

    def members_named(self, rows: Array | bool = True) -> Rate:
        return self._rate(self.named & self.right, self.is_member & rows)

    def members_misnamed(self) -> Rate:
        return self._rate(self.named & ~self.right, self.is_member)

    def strangers_named(self, rows: Array | bool = True) -> Rate:
        return self._rate(self.named, ~self.is_member & rows)

    def shift_for(self, rate: float, rows: Array | bool = True) -> float:
        """What must be added to every threshold for this share of the strangers to pass."""
        return float(np.quantile(self.excess[~self.is_member & rows], 1 - rate, method="higher"))

    def named_at(self, rate: float, strangers: Array | bool = True) -> Rate:
        """Members named rightly once the thresholds are shifted to name this share of strangers."""
        passed = self.excess > self.shift_for(rate, strangers)
        return Rate.among((self.right & passed)[self.is_member])

    def rank_one(self, rows: Array | bool = True) -> Rate:
        return Rate.among(self.right[self.is_member & rows])


def draws(
    labels: Array, size: int, photos: int, count: int, probes: int | None = None, fewest: int = 2
) -> Iterator[Split]:
    """Members have at least `fewest` photos. Strangers are all the others; with `probes`, those who have fewer."""
    random, sizes = np.random.default_rng(size), np.bincount(labels)
    for _ in range(count):
        people = random.choice(np.flatnonzero(sizes >= fewest), size, replace=False)
        shuffled = [random.permutation(np.flatnonzero(labels == person)) for person in people]
        parts = [np.split(rows, [min(photos, len(rows) - 1)]) for rows in shuffled]
        outside = sizes[labels] < fewest if probes else ~np.isin(labels, people)
        yield Split(
            np.concatenate([known for known, _ in parts]),
            np.concatenate([rest[:probes] for _, rest in parts]),
            np.flatnonzero(outside),
        )


def numbered(labels: Array) -> list[Person]:
    return [Person(str(index), str(index)) for index in range(labels.max() + 1)]


def as_trained(recipe: Recipe, background: Background, left_out: str = ALL_SETS) -> Enroller:
    def enroller(faces: Faces) -> tuple[Network | None, Gallery]:
        enrolled = enrol(numbered(faces.labels), faces, recipe, background, left_out)
        return enrolled.network, enrolled.gallery

    return enroller


def by_cosine(threshold: float = 0.0, projected_as: Enroller | None = None) -> Enroller:
    """The usual way with a deep network: the cosine to each person's mean, against one threshold."""

    def enroller(faces: Faces) -> tuple[Network | None, Gallery]:
        network = projected_as(faces)[0] if projected_as else None
        means = unit(class_means(project(network, faces.features), faces.labels))
        owners, thresholds, nobody = np.arange(len(means)), np.full(len(means), threshold), means[:0]
        return network, Gallery(numbered(faces.labels), means, owners, thresholds, nobody, nobody, spread=1e-9)

    return enroller


def faces_in(subjects: Subjects, rows: Array) -> tuple[Faces, Array]:
    """The usable ones, and the set's label for each of their classes."""
    rows = rows[subjects.quality[rows] >= USABLE]
    known, classes = np.unique(subjects.labels[rows], return_inverse=True)
    return Faces(subjects.features[rows], classes), known


def _trials(household: int, split: Split, subjects: Subjects, probes: Subjects, enroller: Enroller) -> Trials:
    rows = np.r_[split.members, split.strangers]
    households, is_member = np.full(len(rows), household), np.arange(len(rows)) < len(split.members)
    faces, known = faces_in(subjects, split.enrolled)
    if not len(known):
        low, never = np.full(len(rows), HOPELESS), np.zeros(len(rows), bool)
        return Trials(households, rows, is_member, low, low, never, never, np.full(len(rows), NOBODY))
    network, gallery = enroller(faces)
    matches = gallery.match_all(gallery.probes(project(network, probes.features[rows])))
    found, usable = probes.quality[rows] > 0, probes.quality[rows] >= USABLE
    closest = np.where(found, known[matches.closest], NOBODY)
    return Trials(
        households,
        rows,
        is_member,
        score=np.where(found, matches.score, -1.0),
        excess=np.where(usable, matches.score - matches.threshold, HOPELESS),
        right=closest == probes.labels[rows],
        named=matches.named & usable,
        closest=closest,
    )


def play(subjects: Subjects, splits: Iterable[Split], enroller: Enroller, probes: Subjects | None = None) -> Trials:
    """`probes` are the same photos, spoiled. A face that was not found is a miss."""
    parts = [_trials(number, split, subjects, probes or subjects, enroller) for number, split in enumerate(splits)]
    return Trials(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def closed_set(subjects: Subjects, enrolled: Array, enroller: Enroller, probes: Subjects | None = None) -> Trials:
    """Everyone is a member: the rows of the mask are enrolled, and the others are probes."""
    split = Split(np.flatnonzero(enrolled), np.flatnonzero(~enrolled), NO_ROWS)
    return play(subjects, [split], enroller, probes)
