"""The motion gate: which part of a frame is worth searching for faces, and how soon."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.vision.align import Array, Box, grey_of
from edgeface.vision.frames import Frame

COLUMNS = 80
LEAST_CHANGE = 7  # grey levels of a cell; less in a dim scene, more in a noisy one
SWEEP_S = 10  # the whole frame is searched this often even if nothing moves
SEARCHED_PX_PER_S = 900_000  # the pause after a search grows with its area...
PAUSE_S = (0.15, 0.8)  # ...between these limits
QUICK_PX, THOROUGH_S = 48, 1.5  # smaller faces, and those in front of a known body, are sought only this often
CHECK_S = 0.19  # how often a still scene is compared

Area = tuple[float, float, float, float]  # x, y, width and height as shares of the frame


class Search(NamedTuple):
    area: Box
    smallest_px: float


class Gate:
    """Compares each frame with the one last searched, so slow movement adds up and a change of light passes."""

    def __init__(self, smallest_px: int, ignore: Sequence[Area] = ()) -> None:
        self._smallest_px, self._ignore = smallest_px, ignore
        self._searched: Array | None = None
        self._shape: tuple[int, ...] = ()
        self._next_s = self._sweep_s = self._thorough_s = 0.0

    def ignores(self, box: Box) -> bool:
        x, y = (box[0] + box[2] / 2) / self._shape[1], (box[1] + box[3] / 2) / self._shape[0]
        return any(0 <= x - left <= width and 0 <= y - top <= height for left, top, width, height in self._ignore)

    def hurry(self, time_s: float) -> None:
        """A face was lost: do not wait out a long pause before looking for it."""
        self._next_s = min(self._next_s, time_s + PAUSE_S[0])

    @property
    def due_s(self) -> float:
        """Before this time, `search` does not look at a video's frames."""
        return min(self._next_s, self._sweep_s)

    def is_due(self, time_s: float) -> bool:
        return time_s >= self.due_s

    def search(self, frame: Frame, followed: Sequence[Box]) -> Search | None:
        """None while there is nothing new, apart from the faces already `followed`, or while it is too soon."""
        sweep = frame.still or frame.image.shape != self._shape or frame.time_s >= self._sweep_s
        if frame.time_s < self._next_s and not sweep:
            return None
        self._shape, cells = frame.image.shape, _cells(frame.image)
        thorough = sweep or frame.time_s >= self._thorough_s
        if sweep:
            area: Box | None = (0, 0, self._shape[1], self._shape[0])
        else:
            area = self._changed(cells, followed if thorough else [part for box in followed for part in _body(box)])
        if area is None:
            self._next_s = frame.time_s + CHECK_S
            return None
        pause_s = max(area[2] * area[3] / SEARCHED_PX_PER_S, PAUSE_S[0]) * (3 if followed else 1)
        self._searched, self._next_s = cells, frame.time_s + min(pause_s, PAUSE_S[1])
        if thorough and area[2:] == self._shape[1::-1]:
            self._sweep_s = frame.time_s + SWEEP_S
        if thorough:
            self._thorough_s = frame.time_s + THOROUGH_S * (2 if followed else 1)
            return Search(area, self._smallest_px)
        return Search(area, max(self._smallest_px, QUICK_PX * max(len(frame.image) / 540, 1)))

    def _changed(self, cells: Array, followed: Sequence[Box]) -> Box | None:
        assert self._searched is not None
        change = cv2.absdiff(cells, self._searched)
        least = min(LEAST_CHANGE, 2 + cv2.mean(cells)[0] / 8)
        noise = cv2.mean(np.minimum(change, LEAST_CHANGE // 2))[0]
        moved = (change > max(least, 4 * noise)).astype(np.uint8)
        rows, cell_px = len(cells), self._shape[1] / COLUMNS
        ignored = [np.multiply(area, (COLUMNS, rows, COLUMNS, rows)) for area in self._ignore]
        for left, top, width, height in [*ignored, *(np.divide(box, cell_px) for box in followed)]:
            cv2.rectangle(moved, (round(left), round(top), round(width), round(height)), 0, cv2.FILLED)
        moved &= cv2.boxFilter(moved, -1, (3, 3), normalize=False) >= 3  # lone cells are noise
        x, y, width, height = (side * cell_px for side in cv2.boundingRect(moved))
        if not width:
            return None
        margin = max(48, 0.3 * min(width, height))  # a face may have moved only in part
        left, top = max(round(x - margin), 0), max(round(y - margin), 0)
        right, bottom = min(round(x + width + margin), self._shape[1]), min(round(y + height + margin), self._shape[0])
        return left, top, right - left, bottom - top


def _body(face: Box) -> list[Box]:
    """The head, and the trunk with its arms: they move all the time, and seldom bring a new face."""
    x, y, width, height = face
    return [
        (x - width // 2, y - height // 2, 2 * width, 2 * height),
        (x - 2 * width, y + height, 5 * width, 6 * height),
    ]


def _cells(image: Array) -> Array:
    rows = max(round(COLUMNS * image.shape[0] / image.shape[1]), 1)
    return cv2.resize(grey_of(cv2.resize(image, (2 * COLUMNS, 2 * rows))), (COLUMNS, rows))
