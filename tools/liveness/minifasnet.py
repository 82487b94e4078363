"""MiniFASNet, the open model that the check is measured beside. It teaches nothing, and is not shipped."""

from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax

from edgeface.vision.align import Array, Box
from edgeface.vision.network import Network

SCALES = (2.7, 4.0)  # one network for each, on a crop of so many times the face's box
SIDE_PX = 80
LIVE_CLASS = 1


class MiniFasNet:
    def __init__(self, folder: Path) -> None:
        """`folder` holds the two networks as 2.7.onnx and 4.0.onnx."""
        self._networks = {scale: Network((folder / f"{scale}.onnx").read_bytes()) for scale in SCALES}

    def __call__(self, image: Array, box: Box) -> float:
        """The probability that the face is live."""
        probabilities = []
        for scale, network in self._networks.items():
            planes = _crop(image, box, scale).transpose(2, 0, 1).astype(np.float32)
            probabilities.append(softmax(network(planes[None])[0])[LIVE_CLASS])
        return float(np.mean(probabilities))


def _crop(image: Array, box: Box, scale: float) -> Array:
    """As its makers cut it: made smaller and moved until it lies within the image."""
    x, y, width, height = box
    last_y, last_x = image.shape[0] - 1, image.shape[1] - 1
    scale = min(scale, last_x / width, last_y / height)
    left = min(max(x + width * (1 - scale) / 2, 0), last_x - width * scale)
    top = min(max(y + height * (1 - scale) / 2, 0), last_y - height * scale)
    part = image[int(top) : int(top + height * scale) + 1, int(left) : int(left + width * scale) + 1]
    return cv2.resize(part, (SIDE_PX, SIDE_PX))
