"""Jets, the 40 Gabor responses at one point, and how two of them compare. Leading axes broadcast."""

from typing import NamedTuple

import numpy as np

from edgeface.recognition.features import unit
from edgeface.recognition.gabor import ORIENTATIONS, wave_vectors
from edgeface.vision.align import Array

FREQUENCIES = 5
WAVES = wave_vectors(FREQUENCIES)
_OUTER = np.stack([WAVES[:, 0] ** 2, WAVES[:, 0] * WAVES[:, 1], WAVES[:, 1] ** 2], axis=1)
_TURN = np.float32(2 * np.pi)


class Jets(NamedTuple):
    amplitudes: Array  # (..., 40), of length 1
    phases: Array

    @classmethod
    def at(cls, responses: Array, points: Array) -> "Jets":
        """Read from (40, y, x) responses at the nearest pixel, with the phase advanced over the remainder."""
        nearest = np.rint(points).clip(0, responses.shape[-1] - 1).astype(int)
        values = np.moveaxis(responses, 0, -1)[nearest[..., 1], nearest[..., 0]]
        return cls(unit(np.abs(values)), np.angle(values) + (points - nearest).astype(np.float32) @ WAVES.T)


def amplitude_similarity(one: Array, other: Array) -> Array:
    """S_a of two sets of amplitudes. It changes slowly with position."""
    return np.einsum("...j,...j->...", one, other)


def phase_similarity(one: Jets, other: Jets, focus: int = FREQUENCIES) -> tuple[Array, Array]:
    """S_phi, and the displacement d, as (x, y), from where `other` was taken to where `one` was.

    d maximises the Taylor expansion of S_phi. It starts from the coarsest frequency, which sees up to 8 pixels,
    and takes in finer ones up to `focus`, each time unwrapping the phases around the estimate so far.
    """
    weights, differences = one.amplitudes * other.amplitudes, one.phases - other.phases
    shape = weights.shape[:-1]
    weights, differences = weights.reshape(-1, len(WAVES)), differences.reshape(-1, len(WAVES))
    shift = np.zeros((len(weights), 2), np.float32)
    gamma, phi = np.zeros((3, len(weights)), np.float32), np.zeros((2, len(weights)), np.float32)
    for level in range(focus):
        band = slice((FREQUENCIES - 1 - level) * ORIENTATIONS, (FREQUENCIES - level) * ORIENTATIONS)
        unwrapped = differences[:, band] - _TURN * np.rint((differences[:, band] - shift @ WAVES[band].T) / _TURN)
        gamma += (weights[:, band] @ _OUTER[band]).T
        phi += ((weights[:, band] * unwrapped) @ WAVES[band]).T
        (xx, xy, yy), (x, y) = gamma, phi
        shift = np.stack([yy * x - xy * y, xx * y - xy * x], axis=1) / (xx * yy - xy**2 + 1e-12)[:, None]
    similarity = np.einsum("ij,ij->i", weights, np.cos(differences - shift @ WAVES.T))
    return similarity.reshape(shape), shift.reshape(*shape, 2)
