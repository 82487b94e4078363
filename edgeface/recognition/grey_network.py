"""The `learned` front end: a small network on a grey crop, so that it sees the same by day and under infrared."""

import math

import cv2
import numpy as np

from edgeface.recognition.features import unit
from edgeface.vision.align import Array, Framing, grey_of, standardise
from edgeface.vision.network import Network

LIFTED_SHADE = 0.6  # as a share of the brightest light on the face


def _lift_shade(grey: Array) -> Array:
    middle = np.sort(grey[12:56:2, 14:50:2], axis=None)
    shade = int(middle[round(0.3 * len(middle))]) + 1
    shine = int(middle[round(0.98 * len(middle))]) + 1
    gamma = math.log(LIFTED_SHADE) / math.log(min(shade / shine, 0.95))
    gamma = min(max(gamma, 0.3), 1)
    return cv2.pow(grey.astype(np.float32), gamma) * shine ** (1 - gamma)


def planes_of(grey: Array) -> Array:
    """(2, 64, 64): the crop, and its contrast against the local light, which shows what is in shadow."""
    lifted = _lift_shade(grey)
    light = cv2.blur(lifted, (7, 7))
    contrast = 7 * (lifted - light) / (light + 4)
    return np.stack([standardise(lifted), contrast])


class GreyNetwork:
    """Its features are the sum of those of the crop and of its mirror image."""

    framing = Framing(64, 64, 8, 16, 96)

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, pixels: Array) -> Array:
        planes = planes_of(grey_of(pixels))
        both_ways = np.stack([planes, planes[..., ::-1]])
        return unit(self._network(both_ways).sum(axis=0))
