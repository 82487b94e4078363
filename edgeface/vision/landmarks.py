"""The second look at a face: it confirms a detection, sharpens its points and follows it to the next frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.vision.align import MIRRORED, Array, Box, Framing, box_of, grey_of, standardise, to_image, transform, warp
from edgeface.vision.network import Network

# What the network was trained on: wider than a face, so that one which has moved is still inside.
FRAMING = Framing(48, 48, -8, 0, 128)
_INNER_FACE = np.s_[14:38, 14:34]  # that crop from brows to mouth, with no hair or background to add contrast
_COORDINATES = 10  # an output row holds five points, then the logits of score, hidden and clarity


@dataclass(frozen=True, slots=True)
class Face:
    points: Array  # (5, 2), in image pixels
    box: Box
    score: float  # the probability that this is a face
    hidden: float  # the probability that a mask, dark glasses or a hand covers part of it
    clarity: float  # the share of its fine detail that blur and noise have left
    contrast: float  # the standard deviation of its grey levels

    @property
    def width_px(self) -> int:
        return self.box[2]


class Landmarker:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, image: Array, near: Array, both_ways: bool = False) -> Face:
        """The face near the five points `near`. `both_ways` averages with the mirror image, for twice the work."""
        matrix = to_image(near, FRAMING)
        pixels = grey_of(warp(image, matrix, FRAMING.width, FRAMING.height))
        crop = standardise(pixels)
        if both_ways:
            points_in_crop, logits = self._run_both_ways(crop)
        else:
            points_in_crop, logits = self._run(crop)

        points = transform(points_in_crop, matrix)
        score, hidden, clarity = (_probability(logit) for logit in logits.tolist())
        _, deviation = cv2.meanStdDev(pixels[_INNER_FACE])
        return Face(points, box_of(points), score, hidden, clarity, contrast=float(deviation[0, 0]))

    def _run(self, crop: Array) -> tuple[Array, Array]:
        """A (48, 48) crop to (5, 2) points in its pixels, and three logits."""
        outputs = self._network(crop[None, None])
        return _points_and_logits(outputs[0])

    def _run_both_ways(self, crop: Array) -> tuple[Array, Array]:
        """The same, as the mean of the crop's answer and its mirror image's."""
        batch = np.stack([crop, crop[:, ::-1]])
        outputs = self._network(batch[:, None])
        points, logits = _points_and_logits(outputs[0])
        mirror_points, mirror_logits = _points_and_logits(outputs[1])
        mirrored_back = mirror_points[MIRRORED] * (-1, 1) + (FRAMING.width - 1, 0)
        return (points + mirrored_back) / 2, (logits + mirror_logits) / 2


def _points_and_logits(row: Array) -> tuple[Array, Array]:
    return row[:_COORDINATES].reshape(5, 2), row[_COORDINATES:]


def _probability(logit: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * math.tanh(logit / 2)
