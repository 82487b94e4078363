"""Thresholds that keep strangers out, with nothing asked of the user. docs/accuracy.md explains the rule.

The cohort says how web photos of strangers would score against each template. Strangers who share the household's
camera score higher: the household's own photos hint by how much, and tools/calibrate.py fits what remains on public
same-camera sets. Sums are taken over atanh of the scores, where their spread hardly depends on their level.
"""

from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import special

from edgeface.recognition.features import unit
from edgeface.recognition.manifest import Recipe
from edgeface.train.projection import Projection
from edgeface.train.subspace import Scatter
from edgeface.vision.align import Array
from edgeface.vision.network import SHIPPED

NEVER = 1.01  # a threshold that no score reaches
BAD_CAMERA = 1.5  # deviations by which one raises its strangers' scores
STEADY = ((0.55, 0.8), (0, 1.1))  # the likeness of a person's photos to each other, and the deviations that it adds
MANY = 20  # members, from which they say something about strangers' best scores
NARROW = 60  # a projection with fewer dimensions is treated as if it had no cohort


class Rule(NamedTuple):
    """What is added to a template's level, if it is made of several photos or of a lone one."""

    several: float
    lone: float


class Statistics(NamedTuple):
    """For each template."""

    centre: Array  # the mean and the deviation of the cohort's scores
    deviation: Array
    camera: Array  # how much higher the household's camera seems to put them
    lone: Array
    nearest: Array  # in a large household: for some templates, the best score of another member

    @property
    def spread(self) -> float:
        """The deviation on the scale of the scores."""
        return float(np.median(self.deviation / np.cosh(self.centre) ** 2))

    def expected(self, rate: float) -> Array:
        """What this share of strangers exceeds: the tail of a cosine, in as many dimensions as give the deviation."""
        freedom = np.maximum(self.deviation**-2 - 1, 0.05)
        tail = np.arcsinh(-special.stdtrit(freedom, rate / len(self.centre)) / np.sqrt(freedom))
        return self.centre + self.camera + tail

    def observed(self, rate: float) -> float:
        """The same from the members, each a stranger to the rest. Best scores follow Gumbel's law."""
        if not len(self.nearest):
            return -np.inf
        low, median, high = np.quantile(self.nearest, [0.25, 0.5, 0.75])
        return float(median + (high - low) / 1.573 * (-np.log(rate) - 0.367) + np.median(self.deviation))


def stretched(scores: Array) -> Array:
    return np.arctanh(np.clip(scores, -0.999999, 0.999999, dtype=float))


def _cohort_scores(templates: Array, fitted: Projection | None, cohort: Scatter | None) -> tuple[Array, Array]:
    """Their mean and deviation. With no cohort, strangers are taken to lie in every direction alike."""
    size = len(fitted.mean) if fitted else templates.shape[1]
    mean = cohort.mean if cohort else np.zeros(size)
    factor = cohort.total / cohort.count**0.5 if cohort else np.eye(size) / size**0.5
    if fitted:
        mean, factor = (mean - fitted.mean) @ fitted.weight, factor @ fitted.weight
        length = np.sqrt(np.sum(mean**2) + np.sum(factor**2)) + 1e-12
        mean, factor = mean / length, factor / length
    centre = stretched(templates @ mean)
    return centre, (np.linalg.norm(factor @ templates.T, axis=0) * np.cosh(centre) ** 2).clip(1e-3, 1)


def _shared_look(templates: Array, owners: Array, centre: Array, deviation: Array) -> Array:
    """By how much members look more alike than the cohort. A few say little, so it starts from a bad camera."""
    sizes = np.bincount(owners)
    people, pairs = (
        np.add.reduceat(templates, np.cumsum(sizes) - sizes) / sizes[:, None],
        len(sizes) * (len(sizes) - 1) / 2,
    )
    among = np.sum(templates * (people.sum(axis=0) - people[owners]), axis=1) / max(len(sizes) - 1, 1)
    look = (pairs * max(np.mean(stretched(among) - centre), 0) + BAD_CAMERA * deviation) / (pairs + 1)
    return look - np.maximum(look - deviation, 0) / 2  # a large shared part also narrows the scores


def measure(
    means: Array, owners: Array, counts: Array, fitted: Projection | None, cohort: Scatter | None
) -> Statistics:
    """`means` are the templates before they are scaled to length 1, each a mean of `counts` unit vectors."""
    templates = unit(means)
    centre, deviation = _cohort_scores(templates, fitted, cohort)
    within = (counts * np.sum(means**2, axis=1) - 1) / np.maximum(counts - 1, 1)  # the mean score between two photos
    steady = np.interp((within - np.tanh(centre)) / (1 - np.tanh(centre)), *STEADY) * (counts > 1)
    camera = _shared_look(templates, owners, centre, deviation) + steady * deviation
    sample = range(0, len(owners), 1 + len(owners) // 500) if owners[-1] + 1 >= MANY else ()
    nearest = np.array([(templates @ templates[row])[owners != owners[row]].max() for row in sample])
    return Statistics(centre, deviation, camera, counts == 1, stretched(nearest))


def thresholds(statistics: Statistics, rule: Rule, rate: float) -> Array:
    expected = statistics.expected(rate) + np.where(statistics.lone, rule.lone, rule.several)
    levels = np.tanh(np.maximum(expected, statistics.observed(rate)))
    return np.where(levels < 0.999, levels, NEVER)


def kind_of(recipe: Recipe, dimensions: int) -> str:
    if recipe.method == "ebgm":
        return "ebgm"
    plain = recipe.cohort == "none" or dimensions < NARROW
    return f"{recipe.features} {'pca' if recipe.method == 'eigen' else 'fld'}{' plain' * plain}"


@cache
def _rules() -> dict[str, dict[str, Rule]]:
    return msgspec.json.decode((SHIPPED / "calibration.json").read_bytes(), type=dict[str, dict[str, Rule]])


def rule_for(kind: str, left_out: str = "none") -> Rule:
    """`left_out` is the public set that the rule was fitted without."""
    return _rules()[kind][left_out]
