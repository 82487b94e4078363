"""Finding and following faces in a larger picture of a frame's view, with every place given in the frame's pixels."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from edgeface.vision.align import Array, Box, box_of
from edgeface.vision.detect import SMALLEST_PX
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.pictures import Picture

LOOK_WIDTHS = 1.0  # around a face's box, for the landmark network's crop at any tilt
CLOSE_UP_WIDTHS = 2.5  # for its portrait, and the surroundings that the observer judges
TILE_PX = 560  # as the detector sees it. Its memory grows with the area, and a whole main stream would take 200 MB.
TILE_OVERLAP_PX = 80  # a face that is cut all the same is large enough for the search of the small stream
_UNMOVED = np.eye(2, 3)


class Finding(Protocol):
    """What the tracker needs of a finder."""

    def __call__(self, image: Array, smallest_px: float, area: Box, known: Sequence[Box], /) -> list[Face]: ...

    def look(self, image: Array, near: Array, /) -> Face: ...


class Sighting(NamedTuple):
    """A face in the pixels that it is to be described from, with the boxes of the other faces there."""

    frame: Frame
    face: Face
    neighbours: Sequence[Box]
    from_camera: Array = _UNMOVED  # the 2 x 3 matrix that takes the pixels of the camera's own frame to these


class _Window(NamedTuple):
    """A part of the larger picture, and where it lies."""

    image: Array
    zoom: Array  # (2,): the larger picture's pixels for each of the frame's, across and down
    corner: Array  # (2,): in the larger picture

    @property
    def matrix(self) -> Array:
        """What `points_in` does, as 2 x 3."""
        return np.c_[np.diag(self.zoom), self.points_in(np.zeros(2))]

    def points_in(self, points: Array) -> Array:
        return (points + 0.5) * self.zoom - 0.5 - self.corner  # coordinates name a pixel's middle

    def box_in(self, box: Box) -> Box:
        x, y = np.multiply(box[:2], self.zoom) - self.corner
        width, height = np.multiply(box[2:], self.zoom)
        return round(x), round(y), round(width), round(height)

    def face_in(self, face: Face) -> Face:
        return with_points(face, self.points_in(face.points))

    def face_out(self, face: Face) -> Face:
        return with_points(face, (face.points + self.corner + 0.5) / self.zoom - 0.5)


def with_points(face: Face, points: Array) -> Face:
    return dataclasses.replace(face, points=points, box=box_of(points))


def around(box: Box, widths: float) -> Box:
    x, y, width, height = box
    margin = math.ceil(widths * width)
    return x - margin, y - margin, width + 2 * margin, height + 2 * margin


class Lens:
    """Stands in for the finder. It converts only the parts of the larger picture that it looks at."""

    def __init__(self, find: Finding, frame: Frame, larger: Picture) -> None:
        self._find = find
        self._frame = frame
        self._larger = larger
        self._zoom = np.divide(larger.size, frame.picture.size)

    def __call__(self, _: Array, smallest_px: float, area: Box, known: Sequence[Box]) -> list[Face]:
        window = self._window(area)
        smallest_px *= self._zoom[0]
        taken = [window.box_in(box) for box in known]
        faces = []
        for tile in _tiles(window.image, shrinkage=max(smallest_px / SMALLEST_PX, 1)):
            for face in self._find(window.image, smallest_px, tile, taken):
                taken.append(face.box)
                faces.append(window.face_out(face))
        return faces

    def look(self, _: Array, near: Array) -> Face:
        window = self._window(around(box_of(near), LOOK_WIDTHS))
        return window.face_out(self._find.look(window.image, window.points_in(near)))

    def close_up(self, face: Face, neighbours: Sequence[Box]) -> Sighting:
        window = self._window(around(face.box, CLOSE_UP_WIDTHS))
        frame = Frame(window.image, self._frame.time_s, self._frame.still)
        return Sighting(frame, window.face_in(face), [window.box_in(box) for box in neighbours], window.matrix)

    def _window(self, box: Box) -> _Window:
        """As much of the box as is in view, and a pixel at least."""
        size = np.array(self._larger.size)
        corner = np.floor(np.multiply(box[:2], self._zoom)).clip(0, size - 1).astype(int)
        far_corner = np.ceil(np.add(box[:2], box[2:]) * self._zoom).clip(corner + 1, size).astype(int)
        x, y = corner.tolist()
        width, height = (far_corner - corner).tolist()
        return _Window(self._larger.region((x, y, width, height)), self._zoom, corner)


def _tiles(image: Array, shrinkage: float) -> list[Box]:
    """Overlapping boxes that cover an image which the detector will shrink by this much."""
    height, width = image.shape[:2]
    spans = itertools.product(_spans(width, shrinkage), _spans(height, shrinkage))
    return [(x, y, across, down) for (x, across), (y, down) in spans]


def _spans(length_px: int, shrinkage: float) -> list[tuple[int, int]]:
    """The start and length of each."""
    overlap_px = round(TILE_OVERLAP_PX * shrinkage)
    count = max(math.ceil((length_px - overlap_px) / (TILE_PX * shrinkage - overlap_px)), 1)
    step_px = math.ceil((length_px - overlap_px) / count)
    return [(number * step_px, step_px + overlap_px) for number in range(count)]
