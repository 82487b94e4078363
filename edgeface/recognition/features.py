"""Front ends: each turns an aligned crop into a vector."""

import math
from typing import Protocol

import cv2
import numpy as np

from edgeface.errors import UserError
from edgeface.recognition.gabor import ORIENTATIONS, FilterBank
from edgeface.vision.align import ARCFACE, Array, Framing, colour_of, crop, grey_of, standardise
from edgeface.vision.network import Network

LEARNED = Framing(64, 64, 8, 16, 96)


class FrontEnd(Protocol):
    @property
    def framing(self) -> Framing: ...

    def __call__(self, pixels: Array) -> Array:
        """A float32 vector from a grey or BGR crop."""


def features_of(front: FrontEnd, image: Array, points: Array) -> Array:
    return front(crop(image, points, front.framing))


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def even_light(grey: Array) -> Array:
    """Tan and Triggs: gamma 0.2, a difference of Gaussians, then contrast equalisation."""
    image = (grey.astype(np.float32) + 1) ** 0.2
    image = cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
    image /= np.mean(np.abs(image) ** 0.1) ** 10 + 1e-9
    image /= np.mean(np.minimum(np.abs(image), 10) ** 0.1) ** 10 + 1e-9
    return np.tanh(image / 10)


class Pixels:
    """The papers' input: 40 x 50 grey levels, here with the histogram equalised."""

    framing = Framing(40, 50, 20, 24, 72)

    def __call__(self, pixels: Array) -> Array:
        return unit(standardise(cv2.equalizeHist(grey_of(pixels))).ravel())


class Gabor:
    """Gabor magnitudes pooled in cells and added to their mirror image, then the phase of the finest waves.

    The magnitudes bear with pose and misalignment; the phase is what survives hard shadows.
    """

    framing = Framing(72, 72, 18, 30, 76)
    FREQUENCIES, CELLS, PHASE_PX, PHASE_WEIGHT = 4, 12, 48, 0.12

    def __init__(self) -> None:
        self._bank = FilterBank(self.framing.width, self.FREQUENCIES, np.pi)

    def __call__(self, pixels: Array) -> Array:
        responses = self._bank(even_light(grey_of(pixels)))
        magnitudes = np.abs(responses)
        stacked = magnitudes.reshape(-1, self.framing.width)
        pooled = cv2.resize(stacked, (self.CELLS, self.CELLS * len(magnitudes)), interpolation=cv2.INTER_AREA)
        cells = unit(np.sqrt(pooled).reshape(-1, self.CELLS**2).T).reshape(self.CELLS, self.CELLS, -1, ORIENTATIONS)
        both_ways = (cells + cells[:, ::-1][..., -np.arange(ORIENTATIONS)])[:, : self.CELLS // 2]
        phase = responses[:ORIENTATIONS].real.sum(axis=0) / (np.linalg.norm(magnitudes[:ORIENTATIONS], axis=0) + 1e-3)
        phase = cv2.resize(phase, (self.PHASE_PX, self.PHASE_PX), interpolation=cv2.INTER_AREA)
        return unit(np.r_[unit(both_ways.ravel()), self.PHASE_WEIGHT * unit(phase.ravel())])


def planes(grey: Array) -> Array:
    """The network's input: the crop, and its contrast against the local light, which shows what is in shadow."""
    middle = np.sort(grey[12:56:2, 14:50:2], axis=None)
    shade, shine = (int(middle[round(share * len(middle))]) + 1 for share in (0.3, 0.98))
    gamma = min(max(math.log(0.6) / math.log(min(shade / shine, 0.95)), 0.3), 1)  # lifts deep shade to 0.6 of the light
    light = cv2.blur(pixels := cv2.pow(grey.astype(np.float32), gamma) * shine ** (1 - gamma), (7, 7))
    return np.stack([standardise(pixels), 7 * (pixels - light) / (light + 4)])


class Learned:
    """The shipped network, on the crop and its mirror image."""

    framing = LEARNED

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, pixels: Array) -> Array:
        face = planes(grey_of(pixels))
        return unit(self._network(np.stack([face, face[..., ::-1]])).sum(axis=0))


class ArcFace:
    """A user's network: 112 x 112 RGB scaled to -1..1, channels first, and one vector out."""

    framing = ARCFACE

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)
        shape = self._network.input_shape
        if len(shape) != 4 or any(isinstance(a, int) and a != b for a, b in zip(shape, (1, 3, 112, 112), strict=True)):
            raise UserError(f"the feature network takes {shape}; give an ArcFace-style one that takes [1, 3, 112, 112]")

    def __call__(self, pixels: Array) -> Array:
        blob = cv2.dnn.blobFromImage(colour_of(pixels), 1 / 128, mean=(127.5, 127.5, 127.5), swapRB=True)
        return unit(self._network(blob).ravel())
