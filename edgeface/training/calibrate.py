"""Thresholds that keep strangers out, with nothing asked of the user. docs/accuracy.md explains the rule."""

from functools import cache

import msgspec
import numpy as np
from scipy import special

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import surcharges
from edgeface.recognition.recipe import Recipe
from edgeface.vision.align import Array
from edgeface.vision.network import SHIPPED

FEWEST_TEMPLATES = 4  # a smaller household has as many relatives, so it gets no lower threshold
ONE_CAMERA = 0.9  # the usual length of a mean of one person's photos from one camera
MOST_VARIETY = 0.15  # a mean that is shorter still may be of several people, and earns no more
VARIETY_SPREADS = 3.5  # off the threshold, for each unit by which a mean is shorter
USUAL_TEMPLATE_STEP = 20  # every so many of the cohort stand for the templates of any household
ALL_SETS = "none"  # as the set that a margin was fitted without
UNFITTED = "all"  # likewise: no margin, for the program that fits it


def spread_of(templates: Array, cohort: Array) -> float:
    """The deviation of strangers' scores. It is least when they lie in every direction alike.

    So a projection with few dimensions, in which every stranger lands on somebody, gets thresholds that none reaches.
    """
    least = float(templates.shape[1] ** -0.5)
    if not len(cohort):
        return least
    deviations = (cohort @ templates.T).std(axis=0)
    return max(float(np.median(deviations)), least)


def thresholds(means: Array, cohort: Array, rate: float, margin: float) -> Array:
    """One for each template. `means` are the templates as means of unit vectors, before they are scaled to length 1.

    Photos from one camera carry its look into their mean, and strangers at that camera share it. Varied photos, whose
    mean is shorter, average it out, and so need less.
    """
    templates = unit(means)
    rate_each = rate / max(len(templates), FEWEST_TEMPLATES)
    tail = -special.ndtri(rate_each)
    variety = np.clip(ONE_CAMERA - np.linalg.norm(means, axis=1), 0, MOST_VARIETY)
    spreads = tail - VARIETY_SPREADS * variety
    # Not the household's own spread: children's is wider for the very reason that their surcharge is higher.
    usual_spread = spread_of(cohort[::USUAL_TEMPLATE_STEP], cohort)
    return surcharges(templates, cohort).astype(float) + spreads * usual_spread + margin


def kind_of(background: str, recipe: Recipe) -> str:
    """The key in calibration.json."""
    if recipe.method == "ebgm":
        return "ebgm"
    return f"{background} pca" if recipe.method == "eigen" else f"{background} fld"


@cache
def _margins() -> dict[str, dict[str, float]]:
    return msgspec.json.decode((SHIPPED / "calibration.json").read_bytes(), type=dict[str, dict[str, float]])


def margin_for(kind: str, left_out: str = ALL_SETS) -> float:
    """`left_out` is the public set that the margin was fitted without."""
    return 0.0 if left_out == UNFITTED else _margins()[kind][left_out]
