"""A face's surroundings to a measure. It keeps nothing from one frame to the next."""

from typing import NamedTuple

from edgeface.liveness.appearance import Appearance
from edgeface.liveness.geometry import Geometry, Motion, Shape
from edgeface.liveness.surroundings import Surroundings
from edgeface.vision.align import Box
from edgeface.vision.network import SHIPPED, shared


class Measure(NamedTuple):
    """All that a check learns from a view's pixels."""

    time_s: float
    box: Box
    look: float  # the log of the odds that it is live, by its appearance
    motion: Motion | None  # since an earlier view, if there is one
    shape: Shape  # for later views to be compared with


class Examiner:
    """One thread drives it, for any number of faces."""

    def __init__(self, graph: bytes | None = None) -> None:
        """`graph` is the contents of an ONNX file, in place of the shipped network."""
        self._appearance: Appearance = shared(Appearance, graph or (SHIPPED / "liveness.onnx").read_bytes())
        self._geometry = Geometry()

    def __call__(self, surroundings: Surroundings, box: Box, time_s: float, earlier: Measure | None) -> Measure:
        """`box` is in the frame. `earlier` is of the same face: `Check.earlier` picks it."""
        shape = Shape.of(surroundings)
        motion = self._geometry(earlier.shape, shape) if earlier else None
        return Measure(time_s, box, self._appearance(surroundings), motion, shape)
