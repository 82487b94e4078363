"""The `learned` front end of a model in format 1, whose network is in the model's folder."""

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


class GreyNetwork:
    """Takes the crop and its contrast against the local light, and the mirror image of both."""

    framing = Framing(64, 64, 8, 16, 96)

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, pixels: Array) -> Array:
        lifted = _lift_shade(grey_of(pixels))
        light = cv2.blur(lifted, (7, 7))
        contrast = 7 * (lifted - light) / (light + 4)
        planes = np.stack([standardise(lifted), contrast])
        both_ways = np.stack([planes, planes[..., ::-1]])
        return unit(self._network(both_ways).sum(axis=0))
