"""Front ends: each turns an aligned crop into a vector."""

from typing import Protocol

import cv2
import numpy as np

from edgeface.errors import OptionError
from edgeface.recognition.gabor import ORIENTATIONS, FilterBank
from edgeface.vision.align import ARCFACE, Array, Framing, colour_of, crop, grey_of, standardise
from edgeface.vision.network import Network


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
        pooled, phase = self._pooled(magnitudes), self._phase(responses, magnitudes)
        return unit(np.r_[unit(pooled.ravel()), self.PHASE_WEIGHT * unit(phase.ravel())])

    def _pooled(self, magnitudes: Array) -> Array:
        """(kernel, y, x) to (row of cells, half as many columns, frequency, orientation)."""
        stacked = magnitudes.reshape(-1, self.framing.width)
        means = cv2.resize(stacked, (self.CELLS, self.CELLS * len(magnitudes)), interpolation=cv2.INTER_AREA)
        jets = unit(np.sqrt(means).reshape(-1, self.CELLS**2).T)
        cells = jets.reshape(self.CELLS, self.CELLS, -1, ORIENTATIONS)
        mirrored = cells[:, ::-1][..., -np.arange(ORIENTATIONS)]
        return (cells + mirrored)[:, : self.CELLS // 2]

    def _phase(self, responses: Array, magnitudes: Array) -> Array:
        """The finest waves' real part, freed of their strength."""
        strength = np.linalg.norm(magnitudes[:ORIENTATIONS], axis=0) + 1e-3
        phase = responses[:ORIENTATIONS].real.sum(axis=0) / strength
        return cv2.resize(phase, (self.PHASE_PX, self.PHASE_PX), interpolation=cv2.INTER_AREA)


class ArcFace:
    """A user's network: 112 x 112 RGB scaled to -1..1, channels first, and one vector out."""

    framing = ARCFACE

    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)
        shape = self._network.input_shape
        sizes = zip(shape, (1, 3, 112, 112), strict=False)
        if len(shape) != 4 or any(isinstance(size, int) and size != wanted for size, wanted in sizes):
            raise OptionError(f"the feature network takes {shape}; give one that takes [1, 3, 112, 112]")

    def __call__(self, pixels: Array) -> Array:
        blob = cv2.dnn.blobFromImage(colour_of(pixels), 1 / 128, mean=(127.5, 127.5, 127.5), swapRB=True)
        return unit(self._network(blob).ravel())
