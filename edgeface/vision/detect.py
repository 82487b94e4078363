"""Candidate faces from any network in YuNet's format, run by OpenCV."""

import contextlib
import threading
from collections.abc import Iterator

import cv2
import numpy as np

from edgeface.errors import OptionError
from edgeface.vision.align import Array, colour_of

SMALLEST_PX = 20  # the face widths that one pass finds
LARGEST_PX = 140
PASS_FACTOR = 4  # each further pass shrinks the image by this; it is under the ratio of those widths, so none is missed
STRIDE_PX = 32  # the network's coarsest grid; an image must be larger than one cell of it
DUPLICATE_OVERLAP = 0.3  # of two candidates whose intersection over union is more, the weaker is dropped
MOST_CANDIDATES = 500  # bounds the work in a scene full of face-like texture

# The columns of a candidate's row. Its box comes before the points.
_POINTS = slice(4, 14)
_SCORE = 14
_ROW_LENGTH = 15


_LOG_LEVEL_LOCK = threading.Lock()


@contextlib.contextmanager
def _opencv_silenced() -> Iterator[None]:
    """Every new FaceDetectorYN prints a warning about a setting that OpenCV itself has made."""
    with _LOG_LEVEL_LOCK:
        before = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(before)


class Detector(threading.local):
    """Each thread that uses it gets a network of its own."""

    def __init__(self, graph: bytes, threshold: float = 0.2) -> None:
        """`graph` is an ONNX file's contents. `threshold` is low, since the landmark network checks each candidate."""
        weights = np.frombuffer(graph, np.uint8)
        no_config = np.empty(0, np.uint8)
        side_px = 2 * STRIDE_PX
        try:
            with _opencv_silenced():
                self._network = cv2.FaceDetectorYN.create(
                    "onnx", weights, no_config, (side_px, side_px), threshold, DUPLICATE_OVERLAP, MOST_CANDIDATES
                )
            self._network.detect(np.zeros((side_px, side_px, 3), np.uint8))  # a wrong network fails only when run
        except cv2.error as error:
            raise OptionError("the detector is not an ONNX network in YuNet's format; use the shipped one") from error

    def once(self, image: Array, scale: float = 1.0) -> Array:
        """One pass over the image resized by `scale`: rows of box (4), points (10) and score, in image pixels."""
        if scale != 1:
            width = max(round(image.shape[1] * scale), 1)
            height = max(round(image.shape[0] * scale), 1)
            image = shrink(image, (width, height))
        if min(image.shape[:2]) <= STRIDE_PX:
            image = cv2.copyMakeBorder(image, 0, STRIDE_PX, 0, STRIDE_PX, cv2.BORDER_CONSTANT)
        self._network.setInputSize((image.shape[1], image.shape[0]))
        rows: Array | None = self._network.detect(colour_of(image))[1]
        if rows is None:
            return np.empty((0, _ROW_LENGTH), np.float32)
        rows[:, :_SCORE] /= scale
        return rows

    def __call__(self, image: Array, smallest_px: float = SMALLEST_PX) -> list[tuple[Array, float]]:
        """Five rough points and a score for each face from `smallest_px` wide to the whole image, likeliest first."""
        scale = min(SMALLEST_PX / smallest_px, 1.0)
        passes = [self.once(image, scale)]
        while LARGEST_PX / scale < min(image.shape[:2]):
            scale /= PASS_FACTOR
            passes.append(self.once(image, scale))
        rows = np.concatenate(passes).astype(float)
        likeliest_first = sorted(rows, key=lambda row: -row[_SCORE])
        return [(row[_POINTS].reshape(5, 2), row[_SCORE]) for row in likeliest_first]


def shrink(image: Array, size: tuple[int, int]) -> Array:
    """Resize to (width, height) without aliasing. Halving is several times faster than INTER_AREA at an odd ratio."""
    width, height = size
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)
