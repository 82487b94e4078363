"""Candidate faces from any network in YuNet's format, run by OpenCV."""

import threading

import cv2
import numpy as np

from edgeface.errors import UserError
from edgeface.vision.align import Array, colour_of

SMALLEST_PX = 24  # the face widths that one pass finds
LARGEST_PX = 140
STRIDE_PX = 32


class Detector(threading.local):
    """Each thread that uses it gets a network of its own."""

    def __init__(self, graph: bytes, threshold: float = 0.2) -> None:
        try:
            weights, nothing = np.frombuffer(graph, np.uint8), np.empty(0, np.uint8)
            self._network = cv2.FaceDetectorYN.create("onnx", weights, nothing, (64, 64), threshold, 0.3, 500)
            self._network.detect(np.zeros((64, 64, 3), np.uint8))
        except cv2.error as error:
            raise UserError("the detector is not an ONNX network in YuNet's format; leave out --detector") from error

    def once(self, image: Array, scale: float = 1.0) -> Array:
        """One pass over the image resized by `scale`: rows of box (4), points (10) and score, in image pixels."""
        if scale != 1:
            size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
            image = shrink(image, size)
        if min(image.shape[:2]) <= STRIDE_PX:
            image = cv2.copyMakeBorder(image, 0, STRIDE_PX, 0, STRIDE_PX, cv2.BORDER_CONSTANT)
        self._network.setInputSize((image.shape[1], image.shape[0]))
        rows: Array | None = self._network.detect(colour_of(image))[1]
        if rows is None:
            return np.empty((0, 15), np.float32)
        rows[:, :14] /= scale
        return rows

    def __call__(self, image: Array, smallest_px: float = SMALLEST_PX) -> list[tuple[Array, float]]:
        """Five rough points and a score for each face from `smallest_px` wide to the whole image, likeliest first."""
        scale = min(SMALLEST_PX / smallest_px, 1.0)
        passes = [self.once(image, scale)]
        while LARGEST_PX / scale < min(image.shape[:2]):
            scale /= 4
            passes.append(self.once(image, scale))
        rows = sorted(np.concatenate(passes).astype(float), key=lambda row: -row[14])
        return [(row[4:14].reshape(5, 2), row[14]) for row in rows]


def shrink(image: Array, size: tuple[int, int]) -> Array:
    """Resize without aliasing. Halving first is several times faster than INTER_AREA at an odd ratio."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)
