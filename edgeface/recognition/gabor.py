"""Gabor wavelets, shared by the `gabor` front end and by bunch graph matching."""

import cv2
import numpy as np

from edgeface.vision.align import Array

ORIENTATIONS = 8


def wave_vectors(frequencies: int) -> Array:
    """k_j for j = mu + 8 nu, as (x, y) rows, from the finest wave to the coarsest."""
    lengths = np.pi * 2 ** (-(np.arange(frequencies) + 2) / 2)
    waves = np.outer(lengths, np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)).ravel()
    return np.c_[waves.real, waves.imag].astype(np.float32)


class FilterBank:
    """The kernels k²/s² exp(-k²x²/2s²) [exp(ikx) - exp(-s²/2)], applied to square images by FFT.

    A kernel's spectrum is a Gaussian at k less one at the origin, which cancels its response to a constant.
    """

    def __init__(self, size: int, frequencies: int = 5, sigma: float = 2 * np.pi) -> None:
        omega = 2 * np.pi * np.fft.fftfreq(size)
        kx, ky = wave_vectors(frequencies).astype(float).T[:, :, None, None]
        u, v, k2 = omega[None, :], omega[:, None], kx**2 + ky**2
        wave, constant = (
            np.exp(-(sigma**2) * d2 / (2 * k2)) for d2 in ((u - kx) ** 2 + (v - ky) ** 2, u**2 + v**2 + k2)
        )
        spectra = 2 * np.pi * (wave - constant)
        self.spectra = np.where(np.abs(spectra) < 1e-9, 0, spectra).astype(np.float32)  # denormals are slow

    def __call__(self, image: Array) -> Array:
        """Complex responses, (kernel, y, x). The image wraps around at its edges."""
        spectrum = cv2.dft(image.astype(np.float32) / image.size, flags=cv2.DFT_COMPLEX_OUTPUT)
        responses = self.spectra * spectrum.view(np.complex64)[..., 0]
        for response in responses.view(np.float32).reshape(*responses.shape, 2):
            cv2.idft(response, response)  # several times faster than numpy's
        return responses
