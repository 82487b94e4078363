"""The shipped feature network, with everything that depends on which network it is."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.recognition.features import FrontEnd, features_of
from edgeface.recognition.grey_network import GreyNetwork
from edgeface.vision.align import Array
from edgeface.vision.network import SHIPPED, shared


class SameFace(NamedTuple):
    """The least product of two views of one face, as a pair: for views of quality 0, and of quality 1.

    Clear views of one face agree more than poor ones, so more is asked of them. More is also asked where a name would
    pass from one view to the other, since a wrong name is worse than a second visit.
    """

    unnamed: tuple[float, float]
    named: tuple[float, float]

    def least_product(self, quality: float, *, named: bool) -> float:
        limits = self.named if named else self.unnamed
        return float(np.interp(quality, (0, 1), limits))


class Likeness(NamedTuple):
    """Levels of the product of two faces' features. They sort faces; only a gallery names one."""

    unlike: float  # below this a photo is hardly of the person whose other photos it is compared with
    same_person: float  # from here it plainly is
    clear_lead: float  # a difference that chance does not make
    same_visitor: float  # from here the best pictures of two visits show one person
    same_face: SameFace  # within one visit


@dataclass(frozen=True)
class Embedder:
    """It sorts photos, follows faces and groups visits whatever the method, and is the `learned` front end."""

    weights: Path
    preprocessing: Callable[[bytes], FrontEnd]
    likeness: Likeness
    cohort: str  # names its cohort and its calibration in models/

    @cached_property
    def id(self) -> str:
        """Stands beside every stored vector, since those of two networks cannot be compared."""
        return hashlib.sha256(self.weights.read_bytes()).hexdigest()[:12]

    @cached_property
    def front(self) -> FrontEnd:
        return shared(self.preprocessing, self.weights.read_bytes())

    def describe(self, image: Array, points: Array) -> Array:
        """A unit vector for the face with these five points."""
        return features_of(self.front, image, points)


EMBEDDER = Embedder(
    weights=SHIPPED / "features.onnx",
    preprocessing=GreyNetwork,
    likeness=Likeness(
        unlike=0.26,
        same_person=0.55,
        clear_lead=0.15,
        same_visitor=0.62,
        same_face=SameFace(unnamed=(0.26, 0.37), named=(0.39, 0.62)),
    ),
    cohort="learned",
)
