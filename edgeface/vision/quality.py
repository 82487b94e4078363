"""How far a face can be trusted to show who it is."""

import math

from edgeface.vision.align import turn_of
from edgeface.vision.landmarks import Face

USABLE = 0.1  # below this a face is no evidence at all
GOOD = 0.5  # from here a face that matches nobody is a stranger's


def _ramp(value: float, worst: float, best: float) -> float:
    return min(max((value - worst) / (best - worst), 0.0), 1.0)


def aspects(face: Face, shape: tuple[int, ...]) -> dict[str, float]:
    """Each thing that can be wrong with a face in an image of `shape`, from 0 (hopeless) to 1 (no trouble)."""
    sideways, down = turn_of(face.points)
    points = face.points.tolist()
    margin_px = min(min(x, y, shape[1] - x, shape[0] - y) for x, y in points)
    return {
        "too small": _ramp(face.box[2], 24, 48),
        "blurred or noisy": _ramp(face.clarity, 0.3, 0.95),
        "turned away": _ramp(math.hypot(sideways, down), 34, 8),
        "too dark or washed out": _ramp(face.contrast, 1, 6),
        "partly hidden": _ramp(face.hidden, 1.15, 0.3),
        "cut off by the edge": _ramp(margin_px / face.box[2], -0.05, 0.12),
        "doubtful, perhaps a print": _ramp(-math.log10(1.000001 - face.score), 0.5, 2.2),
    }


def quality_of(face: Face, shape: tuple[int, ...]) -> float:
    return math.prod(aspects(face, shape).values())


def worst_aspect(face: Face, shape: tuple[int, ...]) -> str:
    return min(aspects(face, shape).items(), key=lambda aspect: aspect[1])[0]
