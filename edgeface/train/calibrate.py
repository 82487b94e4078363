"""Thresholds that keep strangers out, with nothing asked of the user. docs/accuracy.md explains the rule.

The cohort says how web photos of strangers would score against each template. Strangers who share the household's
camera score higher, by an allowance that tools/calibrate.py fits on public same-camera sets. The sums are taken
over atanh of the scores, where their spread hardly depends on their level.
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
NARROW = 60  # a projection with fewer dimensions is treated as if it had no cohort
SAME_FACE_RATE = 0.01


class Rule(NamedTuple):
    """The allowance for a shared camera: `offset`, plus a weight on each of the two signs of one."""

    offset: float = 0.0
    likeness: float = 0.0
    steadiness: float = 0.0


class Statistics(NamedTuple):
    """For each template."""

    centre: Array  # the mean and the deviation of the cohort's scores
    deviation: Array
    likeness: Array  # how much higher than the cohort the other members score
    steadiness: Array  # how alike the photos behind it are

    @property
    def spread(self) -> float:
        """The deviation on the scale of the scores."""
        return float(np.median(self.deviation / np.cosh(self.centre) ** 2))

    def cohort_level(self, rate: float) -> Array:
        """What this share of the cohort exceeds: the tail of a cosine in as many dimensions as give this deviation."""
        freedom = np.maximum(self.deviation**-2 - 1, 0.05)
        return self.centre + np.arcsinh(-special.stdtrit(freedom, rate) / np.sqrt(freedom))

    def level(self, rule: Rule, rate: float) -> Array:
        allowance = rule.offset + rule.likeness * self.likeness + rule.steadiness * self.steadiness
        return self.cohort_level(rate / len(self.centre)) + np.maximum(allowance, 0)


def stretched(scores: Array) -> Array:
    return np.arctanh(np.clip(scores, -0.999999, 0.999999, dtype=float))


def measure(
    means: Array, owners: Array, counts: Array, fitted: Projection | None, cohort: Scatter | None
) -> Statistics:
    """`means` are the templates before they are scaled to length 1, each a mean of `counts` unit vectors."""
    templates, size = unit(means), len(fitted.mean) if fitted else means.shape[1]
    mean, factor = (
        (cohort.mean, cohort.total / cohort.count**0.5) if cohort else (np.zeros(size), np.eye(size) / size**0.5)
    )
    if fitted:
        mean, factor = (mean - fitted.mean) @ fitted.weight, factor @ fitted.weight
        length = np.sqrt(np.sum(mean**2) + np.sum(factor**2)) + 1e-12
        mean, factor = mean / length, factor / length
    centre = stretched(templates @ mean)
    deviation = (np.linalg.norm(factor @ templates.T, axis=0) * np.cosh(centre) ** 2).clip(1e-3, 1)

    sizes = np.bincount(owners)
    people = np.add.reduceat(templates, np.cumsum(sizes) - sizes) / sizes[:, None]
    others = len(people) - 1
    among = np.sum(templates * (people.sum(axis=0) - people[owners]), axis=1) / max(others, 1)
    # A few members say little about a camera, so the estimate starts from a typical one, of one deviation.
    pairs = others * len(people) / 2
    likeness = (pairs * max(np.mean(stretched(among) - centre), 0) + 2 * deviation) / (pairs + 2)

    within = (counts * np.sum(means**2, axis=1) - 1) / np.maximum(counts - 1, 1)  # the mean score between two photos
    steadiness = np.where(counts > 1, ((within - np.tanh(centre)) / (1 - np.tanh(centre))).clip(0.4, 0.8), 0.7)
    return Statistics(centre, deviation, likeness, steadiness)


def thresholds(statistics: Statistics, rule: Rule, rate: float) -> tuple[Array, float]:
    """For each template; and the score from which two views are taken for one face."""
    levels = np.tanh(statistics.level(rule, rate))
    same_face = np.tanh(np.median(statistics.cohort_level(SAME_FACE_RATE) + 2 * statistics.deviation))
    return np.where(levels < 0.999, levels, NEVER), float(min(same_face, 0.99))


def kind_of(recipe: Recipe, dimensions: int) -> str:
    if recipe.method == "ebgm":
        return "ebgm"
    plain = recipe.cohort == "none" or dimensions < NARROW
    return f"{recipe.features} {'pca' if recipe.method == 'eigen' else 'fld'}{' plain' * plain}"


@cache
def shipped_rules() -> dict[str, dict[str, Rule]]:
    """By kind, then by the public set that was left out of the fit. The product uses the one with none left out."""
    return msgspec.json.decode((SHIPPED / "calibration.json").read_bytes(), type=dict[str, dict[str, Rule]])


def rule_for(kind: str, left_out: str = "none") -> Rule:
    rules = shipped_rules()[kind]
    return rules.get(left_out, rules["none"])
