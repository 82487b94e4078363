"""Draw households from a set, enrol each as the trainer would, and score its members and its strangers."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Rate
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.manifest import Recipe
from edgeface.recognition.model import project
from edgeface.train.enrol import Enrolled, Faces, enrol
from edgeface.train.subspace import Scatter, class_means
from edgeface.vision.align import Array
from edgeface.vision.network import Network
from edgeface.vision.quality import USABLE

Enroller = Callable[[Faces], tuple[Network | None, Gallery]]


class Split(NamedTuple):
    """Rows of a set."""

    enrolled: Array
    members: Array
    strangers: Array


class Trials(NamedTuple):
    """One row for each probe of each household."""

    household: Array
    row: Array
    is_member: Array
    score: Array
    right: Array  # the closest person is the one in the photo
    named: Array  # at the gallery's own threshold
    closest: Array  # a label of the set; -1 for a face that was not found

    def members(self, hits: Array, rows: Array | bool = True) -> Rate:
        return Rate.among(hits[self.is_member & rows], self.household[self.is_member & rows])

    def members_named(self, rows: Array | bool = True) -> Rate:
        return self.members(self.named & self.right, rows)

    def strangers_named(self, rows: Array | bool = True) -> Rate:
        return Rate.among(self.named[~self.is_member & rows], self.household[~self.is_member & rows])

    def threshold_for(self, rate: float) -> float:
        return float(np.quantile(self.score[~self.is_member], 1 - rate, method="higher"))

    def named_at(self, rate: float) -> Rate:
        """Members named rightly at the one threshold that names this share of strangers."""
        return Rate.among((self.right & (self.score > self.threshold_for(rate)))[self.is_member])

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


def as_trained(recipe: Recipe, cohort: Scatter | None = None, left_out: str = "none") -> Enroller:
    def enroller(faces: Faces) -> tuple[Network | None, Gallery]:
        enrolled: Enrolled = enrol(numbered(faces.labels), faces, recipe, cohort, left_out)
        return enrolled.network, enrolled.gallery

    return enroller


def unprojected(threshold: float = 1.0) -> Enroller:
    """The usual way with a deep network: the cosine to each person's mean, against one threshold."""

    def enroller(faces: Faces) -> tuple[None, Gallery]:
        means = unit(class_means(faces.features, faces.labels))
        owners, thresholds = np.arange(len(means)), np.full(len(means), threshold)
        return None, Gallery(numbered(faces.labels), means, owners, thresholds, means[:0], 1e-9)

    return enroller


def faces_in(subjects: Subjects, rows: Array) -> tuple[Faces, Array]:
    """The usable ones, and the set's label for each of their classes."""
    rows = rows[subjects.quality[rows] >= USABLE]
    known, classes = np.unique(subjects.labels[rows], return_inverse=True)
    return Faces(subjects.features[rows], classes), known


def play(subjects: Subjects, splits: Iterable[Split], enroller: Enroller, probes: Subjects | None = None) -> Trials:
    """`probes` are the same photos, spoiled. A face that was not found is a miss."""
    probes, records = probes or subjects, []
    for household, split in enumerate(splits):
        (faces, known), rows = faces_in(subjects, split.enrolled), np.r_[split.members, split.strangers]
        network, gallery = enroller(faces) if len(known) else (None, Gallery.empty())
        for place, (row, vector) in enumerate(zip(rows, project(network, probes.features[rows]), strict=True)):
            [match] = gallery.match_together([vector], [probes.quality[row]])
            closest = known[int(match.closest.id)] if match.closest and probes.quality[row] else -1
            score = match.score if closest >= 0 else -1.0
            right = closest == probes.labels[row]
            records.append((household, row, place < len(split.members), score, right, bool(match.person), closest))
    return Trials(*map(np.array, zip(*records, strict=True)))


def closed_set(subjects: Subjects, enrolled: Array, recipe: Recipe, probes: Subjects | None = None) -> Trials:
    """Everyone is a member: the rows of the mask are enrolled, and the others are probes."""
    split = Split(np.flatnonzero(enrolled), np.flatnonzero(~enrolled), np.zeros(0, int))
    return play(subjects, [split], as_trained(recipe), probes)
