"""How far a face can be trusted to show who it is."""

import math

from edgeface.vision.align import turn_of
from edgeface.vision.landmarks import Face

USABLE = 0.1  # below this a face is no evidence at all
GOOD = 0.5  # from here a face that matches nobody is a stranger's


def _ramp(value: float, worst: float, best: float) -> float:
    """0 at `worst` and beyond, 1 at `best` and beyond, and a straight line between."""
    share = (value - worst) / (best - worst)
    return min(max(share, 0.0), 1.0)


def aspects(face: Face, shape: tuple[int, ...]) -> dict[str, float]:
    """Each thing that can be wrong with a face in an image of `shape`, from 0 (hopeless) to 1 (no trouble)."""
    height_px, width_px = shape[:2]
    to_edge_px = min(min(x, y, width_px - x, height_px - y) for x, y in face.points.tolist())
    aside_units, down_units = turn_of(face.points)
    nines = -math.log10(1.000001 - face.score)  # a score of 0.99 has two; the millionth keeps that of 1 finite
    return {
        # A sharp face of 24 px can still be named, and from 34 px it can be called a stranger's.
        "too small": _ramp(face.width_px, worst=16, best=48),
        "blurred or noisy": _ramp(face.clarity, worst=0.3, best=0.95),
        # From a profile to about 20 degrees.
        "turned away": _ramp(math.hypot(aside_units, down_units), worst=34, best=8),
        # The points show little of a bow: 4 units are about 55 degrees. Such a face is usable, but never good.
        "seen from far above": max(_ramp(down_units, worst=4.7, best=3), 0.4),
        # Crops are standardised, so contrast matters only once few grey levels are left.
        "too dark or washed out": _ramp(face.contrast, worst=1, best=6),
        # A probability never reaches the worst, so a covered face is poor but still usable.
        "partly hidden": _ramp(face.hidden, worst=1.15, best=0.3),
        # From a point just outside the image to one with its cheek or brow inside.
        "cut off by the edge": _ramp(to_edge_px / face.width_px, worst=-0.05, best=0.12),
        # The landmark network is less sure of a drawn or printed pattern than of a face.
        "doubtful, perhaps a print": _ramp(nines, worst=0.5, best=2.2),
    }


def quality_of(face: Face, shape: tuple[int, ...]) -> float:
    """From 0 to 1. It is the product of the aspects, so that a single hopeless one spoils the face."""
    return math.prod(aspects(face, shape).values())


def worst_aspect(face: Face, shape: tuple[int, ...]) -> str:
    """What is most wrong with a face, in words that follow "the face is"."""
    grades = aspects(face, shape)
    return min(grades, key=lambda aspect: grades[aspect])
