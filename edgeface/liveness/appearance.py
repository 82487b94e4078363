"""What a face's surroundings look like: a bezel, a sheet's edge, fingers and glare, or a body in a room."""

import cv2
import numpy as np

from edgeface.liveness.surroundings import OUTSIDE, Surroundings
from edgeface.vision.align import Array
from edgeface.vision.network import Network

INPUT_PX = 96  # the face is 22 px wide in it, so the smallest face at a door looks like the largest
PLANES = 5
FLAT_LEVELS = 4.0  # grey levels added to a deviation, so that the noise on a plain wall is not blown up
NEIGHBOURHOOD_PX = (11, 11)
COLOUR_GAIN = 1 / 16  # brings chroma to about the range of the other planes
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Appearance:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, surroundings: Surroundings) -> float:
        """The log of the odds that the face is live."""
        pixels = cv2.resize(surroundings.pixels, (INPUT_PX, INPUT_PX))
        planes = planes_of(pixels, inside_of(pixels))
        return float(self._network(planes[None])[0, 0])


def inside_of(pixels: Array) -> Array:
    """255 within the frame, and 0 beyond it. Resizing blurs the edge, so the pixels along it count as beyond."""
    _, inside = cv2.threshold(cv2.extractChannel(pixels, 1), OUTSIDE, 255, cv2.THRESH_BINARY)
    return cv2.erode(inside, _NEIGHBOURS)


def planes_of(pixels: Array, inside: Array) -> Array:
    """BGR pixels to (PLANES, height, width): brightness, local contrast, two of colour, and where the frame is.

    Local contrast shows a black phone in a dark room, and a dark face against the sky.
    """
    grey, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb).astype(np.float32))
    mean, deviation = (float(moment[0, 0]) for moment in cv2.meanStdDev(grey, mask=inside))
    weight = inside * np.float32(1 / 255)
    centred = (grey - mean) * weight
    share_inside = cv2.blur(weight, NEIGHBOURHOOD_PX) + 1e-3
    detail = (centred - cv2.blur(centred, NEIGHBOURHOOD_PX) / share_inside) * weight
    local_deviation = cv2.blur(np.abs(detail), NEIGHBOURHOOD_PX)
    colour_weight = weight * COLOUR_GAIN
    return np.stack(
        [
            centred / (deviation + FLAT_LEVELS),
            detail / (local_deviation + FLAT_LEVELS),
            (red - 128) * colour_weight,
            (blue - 128) * colour_weight,
            1 - weight,
        ]
    )
