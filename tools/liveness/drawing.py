"""Shapes, paints and light on a composite's canvas. Draws come from the seeded `random` module.

Places are in face widths from the canvas's middle, where the face is. A *cover* says how much of each pixel a thing
takes, from 0 to 255.
"""

import math
from random import choice, gauss, randint, random, uniform
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.vision.align import Array, colour_of, grey_of
from tools.liveness.gather import CANVAS_PX, MIDDLE_PX, WIDTH_PX
from tools.networks.augment import noise

SIZE = (CANVAS_PX, CANVAS_PX)
AXIS = ((np.arange(CANVAS_PX) - MIDDLE_PX) / WIDTH_PX).astype(np.float32)  # the place of each row, or column
ACROSS, DOWN = np.meshgrid(AXIS, AXIS)
_FRACTION_BITS = 4  # of the coordinates that OpenCV draws with
_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255

Colour = tuple[float, float, float]


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def grown(self, across: float, down: float | None = None) -> "Rectangle":
        down = across if down is None else down
        return Rectangle(self.left - across, self.top - down, self.right + across, self.bottom + down)

    @property
    def shorter_side(self) -> float:
        return min(self.right - self.left, self.bottom - self.top)

    def outline(self, radius: float = 0) -> Array:
        """Clockwise, with corners of this radius."""
        left, top, right, bottom = self.grown(-radius)
        middles = np.repeat([(right, bottom), (left, bottom), (left, top), (right, top)], 4, axis=0)
        return middles + radius * _CORNER_DIRECTIONS


_CORNER_ANGLES = np.radians([quarter + step for quarter in (0, 90, 180, 270) for step in (0, 30, 60, 90)])
_CORNER_DIRECTIONS = np.c_[np.cos(_CORNER_ANGLES), np.sin(_CORNER_ANGLES)]


def log_uniform(least: float, most: float) -> float:
    return math.exp(uniform(math.log(least), math.log(most)))


def any_colour(darkest: float = 0, lightest: float = 255) -> Colour:
    """Most things are nearly grey."""
    grey = uniform(darkest, lightest)
    tint = choice([0.02, 0.05, 0.12, 0.35]) * (grey + 20)
    blue, green, red = (min(max(gauss(grey, tint), 0), 255) for _ in range(3))
    return blue, green, red


def _fixed_point(places: Array) -> Array:
    return ((places * WIDTH_PX + MIDDLE_PX) * 2**_FRACTION_BITS).astype(np.int32)


def fill(image: Array, outline: Array, colour: Colour) -> None:
    cv2.fillPoly(image, [_fixed_point(outline)], colour, cv2.LINE_AA, _FRACTION_BITS)


def stroke(image: Array, path: Array, colour: Colour, thickness: float, closed: bool = False) -> None:
    thickness_px = max(round(thickness * WIDTH_PX), 1)
    cv2.polylines(image, [_fixed_point(path)], closed, colour, thickness_px, cv2.LINE_AA, _FRACTION_BITS)


def cover_of(outline: Array) -> Array:
    cover = np.zeros(SIZE, np.uint8)
    fill(cover, outline, (255, 255, 255))
    return cover


def plain(colour: Colour) -> Array:
    return cv2.rectangle(np.empty((*SIZE, 3), np.uint8), (0, 0), SIZE, colour, cv2.FILLED)


def over(below: Array, above: Array, cover: Array) -> Array:
    share = cover * np.float32(1 / 255)
    return cv2.blendLinear(above, below, share, 1 - share)


def clouds(cells: int) -> Array:
    """Smooth noise of deviation 1."""
    return cv2.resize(noise((cells, cells)), SIZE, interpolation=cv2.INTER_CUBIC)


def shaded(image: Array, depth: float, cells: int = 3) -> Array:
    """Under uneven light, or with folds."""
    return cv2.multiply(image, colour_of(1 + depth * clouds(cells)), dtype=cv2.CV_8U)


def toned(image: Array, gain: float = 1, gamma: float = 1, veil: float = 0, cast: Colour = (1, 1, 1)) -> Array:
    """Through a response curve. `veil` is the share of white that is mixed in."""
    curve = (_LEVELS**gamma * gain * (1 - veil) + veil) * np.array(cast, np.float32) * 255
    return cv2.LUT(image, cv2.convertScaleAbs(curve)[:, None, :])


def any_cast(strength: float) -> Colour:
    """An error of white balance: mostly between warm and cold."""
    warmth = gauss(0, strength)
    return 1 - warmth, gauss(1, strength / 3), 1 + warmth


def saturated(image: Array, share: float) -> Array:
    return cv2.addWeighted(image, share, colour_of(grey_of(image)), 1 - share, 0)


def placement(x: float = 0, y: float = 0, scale: float = 1, degrees: float = 0, side_px: int = CANVAS_PX) -> Array:
    """The 2 x 3 matrix that turns and scales a square image about its middle, and puts that at (x, y)."""
    middle_px = (side_px - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle_px, middle_px), degrees, scale)
    matrix[:, 2] += np.array([x, y]) * WIDTH_PX + MIDDLE_PX - middle_px
    return matrix


def moved(image: Array, matrix: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
    return cv2.warpAffine(image, matrix, SIZE, borderMode=border)


def scribble(image: Array, area: Rectangle, colour: Colour) -> None:
    """A row of marks, such as words or icons."""
    y = uniform(area.top, area.bottom)
    thickness = uniform(0.02, 0.1)
    pitch = (area.right - area.left) / randint(3, 9)
    for x in np.arange(area.left + pitch / 3, area.right - pitch / 2, pitch):
        if random() < 0.75:
            stroke(image, np.array([(x, y), (x + pitch * uniform(0.05, 0.6), y)]), colour, thickness)
