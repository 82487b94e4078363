"""Which cohort and which calibration go with a recipe."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.errors import OptionError
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import FrontEnd
from edgeface.recognition.recipe import Recipe
from edgeface.training import cohort
from edgeface.training.cohort import Cohort
from edgeface.training.reading import Reader
from edgeface.training.subspace import Scatter
from edgeface.vision.align import Array
from edgeface.vision.network import SHIPPED

KNOWN_NETWORKS = ("edgeface-xs",)  # other makers' networks, for which a cohort and a calibration ship
UNKNOWN_NETWORK = "arcface"
# Exports of one network differ in their bytes, and by rounding in their features. Other networks score near zero.
SAME_NETWORK = 0.97


class Background(NamedTuple):
    name: str  # in calibration.json
    scatter: Scatter | None  # of the people who join the household in fitting the projection
    averages: Array | None  # of those against whom crowding is measured


def _computes_as(front: FrontEnd, network: str) -> bool:
    signature = np.load(SHIPPED / f"signature-{network}.npz")
    features, expected = front(signature["face"]), signature["features"]
    return features.shape == expected.shape and bool(features @ expected >= SAME_NETWORK)


def name_of(recipe: Recipe, front: FrontEnd) -> str:
    if recipe.features == "learned":
        return EMBEDDER.cohort
    if recipe.features == "arcface":
        return next((network for network in KNOWN_NETWORKS if _computes_as(front, network)), UNKNOWN_NETWORK)
    return recipe.features


@cache
def _shipped(name: str) -> Cohort:
    return Cohort.load(SHIPPED / f"cohort-{name}.npz")


def background_for(recipe: Recipe, read: Reader) -> Background:
    """Crowding is measured against the shipped cohort wherever there is one, since a user's may hold no children."""
    name = name_of(recipe, read.front)
    shipped = None if name == UNKNOWN_NETWORK else _shipped(name)
    if recipe.cohort == "none":
        company = None
    elif recipe.cohort != "shipped":
        company = cohort.from_folder(Path(recipe.cohort), read)
    elif shipped:
        company = shipped
    else:
        raise OptionError(
            "no cohort ships for this feature network; give as the cohort a folder of other people's photos"
        )
    reference = shipped or company
    return Background(name, company.scatter if company else None, reference.averages if reference else None)
