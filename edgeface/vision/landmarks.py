"""The second look at a face: it confirms a detection, sharpens its points and follows it to the next frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.vision.align import MIRRORED, Array, Box, Framing, box_of, grey_of, standardise, to_image, transform, warp
from edgeface.vision.network import Network

FRAMING = Framing(48, 48, -8, 0, 128)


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
        outputs = self._network(np.stack([crop, crop[:, ::-1]])[:, None] if both_ways else crop[None, None])
        points, logits = outputs[0, :10].reshape(5, 2), outputs[0, 10:]
        if both_ways:
            mirrored = outputs[1, :10].reshape(5, 2)[MIRRORED] * (-1, 1) + (FRAMING.width - 1, 0)
            points, logits = (points + mirrored) / 2, (logits + outputs[1, 10:]) / 2
        score, hidden, clarity = (0.5 + 0.5 * math.tanh(logit / 2) for logit in logits.tolist())
        points = transform(points, matrix)
        return Face(
            points, box_of(points), score, hidden, clarity, float(cv2.meanStdDev(pixels[14:38, 14:34])[1][0, 0])
        )
