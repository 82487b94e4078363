"""Alignment on five points: eyes, nose tip and mouth corners, left to right in the image.

Lengths called *units* are pixels of the 112 x 112 ArcFace crop, in which the eyes are 35 apart. Points are
arrays of shape (5, 2). Inside this module a point is the complex number x + iy, so that a product turns and scales it.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[int, int, int, int]  # x, y, width, height

# Where the ArcFace crop has the five points, in units
TEMPLATE = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])
MIRRORED = [1, 0, 2, 4, 3]  # the points' order in a mirror image, where left and right change places
FACE_WIDTH = 80  # units, from cheek to cheek
FACE_HEIGHT = 106  # units, from brow to chin
MOST_OVERSAMPLING = 4  # samples a side for each pixel of a crop; the cost grows with its square
FLAT_DEVIATION = 0.5  # grey levels added to a crop's deviation, so that a flat one is not divided by zero

_TEMPLATE = TEMPLATE @ [1, 1j]
_NOSE = 2
_BOX_CENTRE = 56 + 63j  # units
_CENTRE = complex(_TEMPLATE.mean())
_CENTRED = _TEMPLATE - _CENTRE
# The least-squares similarity is linear in the points: one set of weights gives its turn and scale, another their mean.
_SCALE_WEIGHTS = _CENTRED.conj() / np.sum(np.abs(_CENTRED) ** 2)
_MEAN_WEIGHTS = np.full(5, 1 / 5)
_FIT = np.stack([_SCALE_WEIGHTS, _MEAN_WEIGHTS], axis=1)


class Framing(NamedTuple):
    """A crop of `width` x `height` pixels that shows `span` units from (`left`, `top`) across."""

    width: int
    height: int
    left: float
    top: float
    span: float


ARCFACE = Framing(112, 112, 0, 0, 112)


def _similarity(points: Array) -> tuple[complex, complex]:
    """(scale, shift) such that scale * position in units + shift is the position in the image. `scale` also turns."""
    positions = points[:, 0] + 1j * points[:, 1]
    scale, centre = (positions @ _FIT).tolist()
    return scale, centre - scale * _CENTRE


def to_image(points: Array, framing: Framing) -> Array:
    """The 2 x 3 matrix that takes crop pixels to image pixels."""
    scale, shift = _similarity(points)
    units_per_px = framing.span / framing.width
    # Coordinates name a pixel's middle, which moves as the pixel grows.
    first_pixel = complex(framing.left, framing.top) + (units_per_px - 1) * (0.5 + 0.5j)
    origin = shift + scale * first_pixel
    step = scale * units_per_px
    return np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])


def to_crop(points: Array, framing: Framing) -> Array:
    """The 2 x 3 matrix that takes image pixels to crop pixels."""
    return cv2.invertAffineTransform(to_image(points, framing))


def transform(points: Array, matrix: Array) -> Array:
    """(N, 2) points through a 2 x 3 matrix."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(image: Array, matrix: Array, width: int, height: int) -> Array:
    """Sample `image` at `matrix` @ (x, y, 1), averaging where it shrinks so that nothing aliases."""
    shrinkage = math.hypot(matrix[0, 0], matrix[1, 0])
    oversampling = round(shrinkage + 0.1)  # rounds up a little early, since aliasing harms more than blur
    oversampling = min(max(oversampling, 1), MOST_OVERSAMPLING)

    fine_matrix = matrix / (oversampling, oversampling, 1)
    diagonal_step = fine_matrix[:, 0] + fine_matrix[:, 1]
    fine_matrix[:, 2] -= diagonal_step * ((oversampling - 1) / 2)  # centres each pixel's samples on it
    fine_size = (width * oversampling, height * oversampling)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(image, fine_matrix, fine_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    if oversampling == 1:
        return fine
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


def crop(image: Array, points: Array, framing: Framing) -> Array:
    """The face at `points`, upright, as (framing.height, framing.width) pixels with the image's channels."""
    return warp(image, to_image(points, framing), framing.width, framing.height)


def box_of(points: Array) -> Box:
    """The upright box from brow to chin."""
    scale, shift = _similarity(points)
    centre = scale * _BOX_CENTRE + shift
    width = abs(scale) * FACE_WIDTH
    height = abs(scale) * FACE_HEIGHT
    return round(centre.real - width / 2), round(centre.imag - height / 2), round(width), round(height)


def turn_of(points: Array) -> tuple[float, float]:
    """How far the nose tip is from where a frontal face has it, sideways and down, in units.

    One unit is roughly 2.5 degrees of yaw or pitch.
    """
    scale, shift = _similarity(points)
    nose_in_units = (complex(*points[_NOSE]) - shift) / scale
    offset = nose_in_units - _TEMPLATE[_NOSE]
    return float(offset.real), float(offset.imag)


def overlap(one: Box, other: Box) -> float:
    """The intersection as a share of the smaller box."""
    x, y, width, height = one
    other_x, other_y, other_width, other_height = other
    across = min(x + width, other_x + other_width) - max(x, other_x)
    down = min(y + height, other_y + other_height) - max(y, other_y)
    if across <= 0 or down <= 0:
        return 0.0
    smaller_area = min(width * height, other_width * other_height)
    return across * down / max(smaller_area, 1)


def standardise(pixels: Array) -> Array:
    """Grey pixels with zero mean and unit deviation, as float32."""
    mean, deviation = cv2.meanStdDev(pixels)
    centred = pixels.astype(np.float32) - float(mean[0, 0])
    gain = 1 / (float(deviation[0, 0]) + FLAT_DEVIATION)
    return centred * gain


def grey_of(image: Array) -> Array:
    """A BGR or grey image as (height, width)."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def colour_of(image: Array) -> Array:
    """A BGR or grey image as (height, width, 3)."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
