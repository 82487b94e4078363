"""One face's views to measures."""

from collections import deque
from functools import cache
from typing import NamedTuple

from edgeface.liveness.appearance import Appearance
from edgeface.liveness.geometry import Geometry, Motion, Shape
from edgeface.liveness.surroundings import Surroundings, surroundings_of
from edgeface.vision.align import Box
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.network import SHIPPED

BASELINE_S = 0.65  # a view is compared with the oldest within this time: a head has turned by then, but not too far


class Measure(NamedTuple):
    """All that the tally learns from a view's pixels."""

    time_s: float
    box: Box
    look: float  # the log of the odds that it is live, by its appearance
    motion: Motion | None  # since an earlier view, if there is one


@cache
def shipped_appearance() -> Appearance:
    return Appearance((SHIPPED / "liveness.onnx").read_bytes())


class Examiner:
    """It keeps the last few views of one face, so each face needs its own."""

    def __init__(self, appearance: Appearance | None = None) -> None:
        self._appearance = appearance or shipped_appearance()
        self._geometry = Geometry()
        self._earlier = deque[tuple[float, Shape]]()

    def __call__(self, frame: Frame, face: Face) -> Measure:
        return self.measure(surroundings_of(frame.image, face.points), face.box, frame.time_s)

    def measure(self, surroundings: Surroundings, box: Box, time_s: float) -> Measure:
        return Measure(time_s, box, self._appearance(surroundings), self._motion(Shape.of(surroundings), time_s))

    def _motion(self, shape: Shape, time_s: float) -> Motion | None:
        while len(self._earlier) > 1 and time_s - self._earlier[0][0] > BASELINE_S:  # a slow camera keeps its last
            self._earlier.popleft()
        motion = self._geometry(self._earlier[0][1], shape) if self._earlier else None
        self._earlier.append((time_s, shape))
        return motion
