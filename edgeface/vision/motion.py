"""The motion gate: which part of a frame is worth searching for faces, and how soon.

Frames are compared as a coarse grid of grey *cells*. A search is one of three kinds:

- quick: of the area that changed, for large faces only, leaving out the bodies of those already followed;
- thorough: of the area that changed, for faces of any size, leaving out only the followed faces;
- a sweep: a thorough search of the whole frame, whether or not anything changed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.vision.align import Array, Box
from edgeface.vision.frames import Frame
from edgeface.vision.pictures import Picture, Size

# What counts as a change
COLUMNS = 80  # of cells; in a 640 px frame the smallest face is then four cells wide
LEAST_CHANGE = 7  # grey levels of a cell in a lit scene; less is flicker and compression
DIM_CHANGE = 2  # the same in a black scene, where a visitor makes little contrast...
DIM_CHANGE_PER_LEVEL = 1 / 8  # ...and how it grows with the scene's mean grey level
NOISE_CAP = LEAST_CHANGE // 2  # noise is the mean change with each cell capped at this, so that motion adds little
NOISE_FACTOR = 4  # a change must be this many times the noise, which is the stricter limit in a dim scene
LEAST_CELLS = 3  # that changed among the nine around a cell; lone cells are noise

# What is searched
LEAST_MARGIN_PX = 48  # around the change, since a face may have moved only in part...
MARGIN_SHARE = 0.3  # ...and more around a large change, whose face is large too
QUICK_PX = 48  # the smallest face of a quick search; the detector can then work at half size
QUICK_HEIGHT_PX = 540  # in a taller frame that size grows in step, so that the cost does not

# When
CHECK_S = 0.19  # how often a still scene is compared: every other frame...
CALM_CHECK_S = 0.39  # ...or every fourth, since waking for a frame costs more than comparing it...
CALM_AFTER_S = 3  # ...once nothing has changed and nobody has been in view for this long
THOROUGH_S = 1.5  # between thorough searches; a small face is far away, and can wait
SWEEP_S = 10  # between sweeps, which find a face that was missed and then kept still
SEARCHED_PX_PER_S = 900_000  # the pause after a search grows with its area, which bounds the detector's load...
PAUSE_S = (0.15, 0.8)  # ...between these limits: a frame is left out at least, and a walker is not missed
RESTLESS_AFTER_S = 5  # a scene that has moved for so long with no face, as trees do, gets the longest pause
FOLLOWING_PAUSE_FACTOR = 3  # while a face is followed, most motion is that person's, so pauses are longer...
FOLLOWING_THOROUGH_FACTOR = 2  # ...and thorough searches rarer

Area = tuple[float, float, float, float]  # x, y, width and height as shares of the frame


class Search(NamedTuple):
    area: Box
    smallest_px: float


class Gate:
    """Compares each frame with the one last searched, so slow movement adds up and a change of light passes."""

    def __init__(self, smallest_px: int, ignore: Sequence[Area] = ()) -> None:
        self._smallest_px = smallest_px
        self._ignore = ignore
        self._searched: Array | None = None  # the cells of the frame last searched
        self._width_px = 0
        self._height_px = 0
        self._stirred_s = 0.0  # when something last changed, or a face was in view
        self._unexplained_since_s = 0.0  # since when every comparison has shown a change, and no face
        # When each is next due
        self._check_s = 0.0
        self._thorough_s = 0.0
        self._sweep_s = 0.0

    def ignores(self, box: Box) -> bool:
        """Whether the middle of a box, in the frame last given to `search`, is in an ignored area."""
        x, y, width, height = box
        across = (x + width / 2) / self._width_px
        down = (y + height / 2) / self._height_px
        return any(_contains(area, across, down) for area in self._ignore)

    def hurry(self, time_s: float) -> None:
        """A face was lost: do not wait out a long pause before looking for it."""
        shortest_pause_s, _ = PAUSE_S
        self._check_s = min(self._check_s, time_s + shortest_pause_s)

    @property
    def due_s(self) -> float:
        """Before this time, `search` does not look at a video's frames."""
        return min(self._check_s, self._sweep_s)

    def is_due(self, time_s: float) -> bool:
        return time_s >= self.due_s

    def search(self, frame: Frame, followed: Sequence[Box]) -> Search | None:
        """None while there is nothing new, apart from the faces already `followed`, or while it is too soon."""
        width_px, height_px = frame.picture.size
        is_resized = (width_px, height_px) != (self._width_px, self._height_px)
        sweep = frame.still or is_resized or frame.time_s >= self._sweep_s
        if not sweep and not self.is_due(frame.time_s):
            return None
        self._width_px = width_px
        self._height_px = height_px

        cells = cells_of(frame.picture)
        thorough = sweep or frame.time_s >= self._thorough_s
        area: Box | None
        if sweep:
            area = self._whole_frame
        elif thorough:
            area = self._changed_area(cells, left_out=followed)
        else:
            area = self._changed_area(cells, left_out=bodies(followed))
        if followed or is_resized or (area and not sweep):
            self._stirred_s = frame.time_s
        if followed or is_resized or area is None:
            self._unexplained_since_s = frame.time_s
        if area is None:
            self._check_s = frame.time_s + check_pause_s(frame.time_s - self._stirred_s)
            return None

        self._searched = cells
        self._plan_next(frame.time_s, area, thorough=thorough, following=bool(followed))
        if thorough:
            return Search(area, self._smallest_px)
        quick_px = QUICK_PX * max(height_px / QUICK_HEIGHT_PX, 1)
        return Search(area, max(self._smallest_px, quick_px))

    @property
    def _whole_frame(self) -> Box:
        return 0, 0, self._width_px, self._height_px

    def _plan_next(self, now_s: float, searched: Box, *, thorough: bool, following: bool) -> None:
        _, _, width, height = searched
        shortest_pause_s, longest_pause_s = PAUSE_S
        pause_s = max(width * height / SEARCHED_PX_PER_S, shortest_pause_s)
        until_thorough_s = THOROUGH_S
        if now_s - self._unexplained_since_s > RESTLESS_AFTER_S:
            pause_s = longest_pause_s
        if following:
            pause_s *= FOLLOWING_PAUSE_FACTOR
            until_thorough_s *= FOLLOWING_THOROUGH_FACTOR

        self._check_s = now_s + min(pause_s, longest_pause_s)
        if thorough:
            self._thorough_s = now_s + until_thorough_s
        if thorough and searched == self._whole_frame:  # as good as a sweep
            self._sweep_s = now_s + SWEEP_S

    def _changed_area(self, cells: Array, left_out: Sequence[Box]) -> Box | None:
        """The pixels around all that changed since the last search, outside `left_out` and the ignored areas."""
        assert self._searched is not None  # the first frame is a sweep
        changed = changed_cells(cells, self._searched)
        if cv2.countNonZero(changed) < LEAST_CELLS:
            return None
        cell_px = self._width_px / COLUMNS
        clear(changed, self._ignore, left_out, cell_px)

        x, y, width, height = (side * cell_px for side in cv2.boundingRect(clumps(changed)))
        if width == 0:
            return None
        margin = max(LEAST_MARGIN_PX, MARGIN_SHARE * min(width, height))
        left = max(round(x - margin), 0)
        top = max(round(y - margin), 0)
        right = min(round(x + width + margin), self._width_px)
        bottom = min(round(y + height + margin), self._height_px)
        return left, top, right - left, bottom - top


def check_pause_s(still_for_s: float) -> float:
    """Until the next comparison."""
    return CALM_CHECK_S if still_for_s > CALM_AFTER_S else CHECK_S


def _contains(area: Area, across: float, down: float) -> bool:
    left, top, width, height = area
    return 0 <= across - left <= width and 0 <= down - top <= height


def cells_of(picture: Picture) -> Array:
    """(rows, COLUMNS) grey levels."""
    width_px, height_px = picture.size
    rows = max(round(COLUMNS * height_px / width_px), 1)
    return picture.grey((COLUMNS, rows), _average)


def _average(image: Array, size: Size) -> Array:
    """Each step averages four pixels, so a cell is the mean of up to 64, and has an eighth of their noise."""
    width, height = size
    for factor in (4, 2):
        if image.shape[1] > factor * width:
            image = cv2.resize(image, (factor * width, factor * height))
    return cv2.resize(image, size)


def changed_cells(cells: Array, before: Array) -> Array:
    """1 for each cell that changed by more than this scene's light and noise explain, and 0 for the others."""
    change = cv2.absdiff(cells, before)
    brightness = cv2.mean(cells)[0]
    least_for_light = min(LEAST_CHANGE, DIM_CHANGE + DIM_CHANGE_PER_LEVEL * brightness)
    noise = cv2.mean(np.minimum(change, NOISE_CAP))[0]
    least = max(least_for_light, NOISE_FACTOR * noise)
    return (change > least).astype(np.uint8)


def clumps(changed: Array) -> Array:
    """The changed cells that are not alone."""
    changed_nearby = cv2.boxFilter(changed, -1, (3, 3), normalize=False)
    return changed & (changed_nearby >= LEAST_CELLS)


def clear(changed: Array, areas: Sequence[Area], boxes: Sequence[Box], cell_px: float) -> None:
    """Set the cells of these parts of the frame to 0."""
    rows = len(changed)
    in_cells = [(x * COLUMNS, y * rows, width * COLUMNS, height * rows) for x, y, width, height in areas]
    in_cells += [(x / cell_px, y / cell_px, width / cell_px, height / cell_px) for x, y, width, height in boxes]
    for box in in_cells:
        cv2.rectangle(changed, [round(side) for side in box], 0, cv2.FILLED)


def bodies(faces: Sequence[Box]) -> list[Box]:
    """Each head, and the trunk with its arms: they move all the time, and seldom bring a new face."""
    parts = []
    for x, y, width, height in faces:
        head = (x - width // 2, y - height // 2, 2 * width, 2 * height)
        trunk = (x - 2 * width, y + height, 5 * width, 6 * height)
        parts += [head, trunk]
    return parts
