"""Alignment on five points: eyes, nose tip and mouth corners, left to right in the image.

Lengths called *units* are pixels of the 112 x 112 ArcFace crop, in which the eyes are 35 apart.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[int, int, int, int]  # x, y, width, height

TEMPLATE = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])
MIRRORED = [1, 0, 2, 4, 3]
FACE_WIDTH, FACE_HEIGHT = 80, 106  # units

_TEMPLATE = TEMPLATE @ [1, 1j]
_CENTRE = complex(_TEMPLATE.mean())
_SPREAD = (_TEMPLATE - _CENTRE).conj() / np.sum(np.abs(_TEMPLATE - _CENTRE) ** 2)
# The least-squares similarity is linear in the points: columns give its rotation-and-scale and its centre.
_FIT = np.stack([_SPREAD, np.full(5, 0.2)], axis=1)


class Framing(NamedTuple):
    """A crop of `width` x `height` pixels that shows `span` units from (`left`, `top`) across."""

    width: int
    height: int
    left: float
    top: float
    span: float


ARCFACE = Framing(112, 112, 0, 0, 112)


def _similarity(points: Array) -> tuple[complex, complex]:
    """(a, b) such that a * unit + b is the image position, both as complex numbers."""
    a, centre = ((points[:, 0] + 1j * points[:, 1]) @ _FIT).tolist()
    return a, centre - a * _CENTRE


def to_image(points: Array, framing: Framing) -> Array:
    """The 2 x 3 matrix that takes crop pixels to image pixels."""
    a, b = _similarity(points)
    step = framing.span / framing.width
    b += a * (complex(framing.left, framing.top) + (step - 1) * (0.5 + 0.5j))
    a *= step
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def to_crop(points: Array, framing: Framing) -> Array:
    return cv2.invertAffineTransform(to_image(points, framing))


def transform(points: Array, matrix: Array) -> Array:
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(image: Array, matrix: Array, width: int, height: int) -> Array:
    """Sample `image` at `matrix` @ (x, y, 1), averaging where it shrinks so that nothing aliases."""
    over = min(max(round(math.hypot(matrix[0, 0], matrix[1, 0]) + 0.1), 1), 4)
    fine = matrix / (over, over, 1)
    fine[:, 2] -= (fine[:, 0] + fine[:, 1]) * ((over - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(image, fine, (width * over, height * over), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return large if over == 1 else cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def crop(image: Array, points: Array, framing: Framing) -> Array:
    return warp(image, to_image(points, framing), framing.width, framing.height)


def box_of(points: Array) -> Box:
    """The upright box from brow to chin."""
    a, b = _similarity(points)
    centre, width, height = a * (56 + 63j) + b, abs(a) * FACE_WIDTH, abs(a) * FACE_HEIGHT
    return round(centre.real - width / 2), round(centre.imag - height / 2), round(width), round(height)


def turn_of(points: Array) -> tuple[float, float]:
    """How far the nose tip is from where a frontal face has it, sideways and down, in units.

    One unit is roughly 2.5 degrees of yaw or pitch.
    """
    a, b = _similarity(points)
    offset = (complex(*points[2]) - b) / a - _TEMPLATE[2]
    return float(offset.real), float(offset.imag)


def overlap(one: Box, other: Box) -> float:
    """The intersection as a share of the smaller box."""
    across = min(one[0] + one[2], other[0] + other[2]) - max(one[0], other[0])
    down = min(one[1] + one[3], other[1] + other[3]) - max(one[1], other[1])
    return max(across, 0) * max(down, 0) / max(min(one[2] * one[3], other[2] * other[3]), 1)


def standardise(pixels: Array) -> Array:
    """Zero mean and unit deviation, as float32."""
    mean, deviation = cv2.meanStdDev(pixels)
    return (pixels.astype(np.float32) - float(mean[0, 0])) * (1 / (float(deviation[0, 0]) + 0.5))


def grey_of(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def colour_of(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
