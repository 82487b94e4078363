"""Telling a newcomer from leaves and rain: each cell learns how far it usually strays from its mean."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edgeface.vision.align import Array, Box
from edgeface.vision.frames import Frame
from edgeface.vision.motion import COLUMNS, LEAST_CHANGE, Area, cells_of, changed_cells, clear, clumps

MEAN_S = 3  # over which a cell's mean is taken; whatever stays longer becomes part of the scene
STRAYING_S = 8  # and its straying: a tree is learned in 5 s, and a walker leaves little trace
STRAYING_FACTOR = 4  # a cell is new when it is this many times as far from its mean as usual
MARGIN_CELLS = 3  # around a change, since a face may have moved only in part


class Novelty:
    """Keeps when each cell last moved, and when it last moved in a way that is new to it."""

    def __init__(self, ignore: Sequence[Area]) -> None:
        self._ignore = ignore
        self._size = (0, 0)
        self._time_s = 0.0
        self.stirred_s = 0.0  # when anything last moved
        nothing: Array = np.empty((0, COLUMNS))
        self._cells = self._mean = self._straying = self._moved_s = self._new_s = nothing

    def note(self, frame: Frame, accounted_for: Sequence[Box]) -> None:
        """What moves in `accounted_for` is not new, nor is what has lately moved there."""
        cells = cells_of(frame.picture)
        if frame.picture.size != self._size:
            self._begin(frame, cells)
            return
        moved = changed_cells(cells, self._cells)
        is_far = self._learn(cells, frame.time_s - self._time_s)
        self._cells = cells
        self._time_s = frame.time_s
        if cv2.countNonZero(moved):
            clear(moved, self._ignore, (), self._cell_px)
            moved = clumps(moved)
        if cv2.countNonZero(moved):
            self.stirred_s = frame.time_s
            self._moved_s[moved > 0] = frame.time_s
            self._new_s[clumps(moved & is_far) > 0] = frame.time_s
        if accounted_for:
            elsewhere = np.ones_like(cells)
            clear(elsewhere, (), accounted_for, self._cell_px)
            self._new_s[elsewhere == 0] = -math.inf

    def forget_new(self) -> None:
        """What has moved so far is explained."""
        self._new_s.fill(-math.inf)

    def new_since(self, time_s: float) -> list[Box]:
        return self._areas_since(time_s, self._new_s)

    def moved_since(self, time_s: float) -> list[Box]:
        return self._areas_since(time_s, self._moved_s)

    @property
    def _cell_px(self) -> float:
        return self._size[0] / COLUMNS

    def _begin(self, frame: Frame, cells: Array) -> None:
        """All of a first frame has just come, but nothing is known yet to be new."""
        self._size = frame.picture.size
        self.stirred_s = frame.time_s
        self._time_s = frame.time_s
        self._cells = cells
        self._mean = cells.astype(np.float32)
        self._straying = np.zeros_like(self._mean)
        self._moved_s = np.full(cells.shape, frame.time_s, float)
        self._new_s = np.full(cells.shape, -math.inf)

    def _learn(self, cells: Array, elapsed_s: float) -> Array:
        """Returns which cells were unusually far from their mean."""
        distance = np.abs(cells - self._mean)
        limit = STRAYING_FACTOR * self._straying
        capped = np.minimum(distance, limit + LEAST_CHANGE)  # so that one passer-by does not hide the next
        cv2.accumulateWeighted(capped, self._straying, min(elapsed_s / STRAYING_S, 1))
        cv2.accumulateWeighted(cells, self._mean, min(elapsed_s / MEAN_S, 1))
        return distance > limit

    def _areas_since(self, time_s: float, times_s: Array) -> list[Box]:
        """The pixels around each group of cells whose time is that late."""
        if self.stirred_s < time_s:
            return []
        marked = times_s >= time_s
        side = 2 * MARGIN_CELLS + 1
        widened = cv2.dilate(marked.astype(np.uint8), np.ones((side, side), np.uint8))
        outlines, _ = cv2.findContours(widened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = (np.multiply(cv2.boundingRect(outline), self._cell_px) for outline in outlines)
        return [(round(x), round(y), round(width), round(height)) for x, y, width, height in boxes]
