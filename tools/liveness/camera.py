"""What a camera does to a composite, whether that shows a person or a picture."""

from random import choice, gauss, randint, random, uniform

import cv2
import numpy as np

from edgeface.liveness.appearance import INPUT_PX
from edgeface.liveness.surroundings import OUTSIDE
from edgeface.vision.align import Array, colour_of
from tools.liveness import drawing
from tools.liveness.drawing import ACROSS, DOWN, Rectangle, any_cast, log_uniform, toned
from tools.liveness.gather import CANVAS_PX
from tools.networks.augment import noise

SMALLEST_SIDE_PX = 84  # of the canvas in the camera's own pixels: that of a face of 19 px


def any_frame() -> Rectangle:
    """The frame's edges around a face: far off at a door, and near at a desk."""
    if random() < 0.4:
        return Rectangle(-9, -choice([9, 9, uniform(0.8, 2.2)]), 9, choice([9, 9, 9, uniform(0.8, 2.2)]))
    height = uniform(2, 5)
    width = height * choice([4 / 3, 4 / 3, 16 / 9])
    left = -0.55 - (width - 1.1) * (random() + random()) / 2
    top = -0.65 - (height - 1.3) * (random() + random()) / 2
    return Rectangle(left, top, left + width, top + height)


def _lit(image: Array) -> Array:
    if random() < 0.6:  # automatic exposure
        image = toned(image, min(uniform(105, 150) / (cv2.mean(image)[1] + 1), 2.2) ** 0.8)
    kind = random()
    if kind < 0.14:  # infrared: skin is pale, and the lamp reaches only what is near
        falloff = 1 - uniform(0, 0.17) * (ACROSS**2 + DOWN**2).clip(0, 5)
        return colour_of(cv2.convertScaleAbs(image[..., 2] * falloff, alpha=uniform(0.35, 1.2)))
    if kind < 0.26:  # against the light: a veil over all, and sky from some sides
        reach = uniform(0.9, 1.9)
        beyond = choice([np.abs(ACROSS), np.abs(ACROSS), ACROSS, -ACROSS, -DOWN, np.maximum(np.abs(ACROSS), -DOWN)])
        sky = ((beyond - reach) / uniform(0.15, 1)).clip(0, 1) * uniform(120, 255) + uniform(5, 45)
        return cv2.addWeighted(image, uniform(0.18, 0.6), colour_of(sky), 1, 0, dtype=cv2.CV_8U)
    veil = choice([0, 0, 0, uniform(0, 0.25)])
    image = toned(image, log_uniform(0.65, 1.35), log_uniform(0.7, 1.5), veil, any_cast(0.06))
    return drawing.saturated(image, uniform(0.65, 1.25))


def _sensed(image: Array) -> Array:
    """Shake, few pixels, noise and compression."""
    if random() < 0.15:
        image = cv2.blur(image, choice([(randint(2, 6), 1), (1, randint(2, 5)), (3, 3)]))
    side_px = randint(SMALLEST_SIDE_PX, CANVAS_PX) if random() < 0.5 else CANVAS_PX
    image = cv2.resize(image, (side_px, side_px))
    if random() < 0.5:
        grain = colour_of(noise((side_px, side_px)) * abs(gauss(0, 5)))
        image = cv2.add(image, grain, dtype=cv2.CV_8U)
    if random() < 0.35:
        _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, round(log_uniform(14, 80))])
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image


def as_input(image: Array) -> Array:
    """At the network's size, by way of twice that, as the product comes to it."""
    return cv2.resize(cv2.resize(image, (2 * INPUT_PX, 2 * INPUT_PX)), (INPUT_PX, INPUT_PX))


def filmed(image: Array, in_frame: Array, relit: bool = True) -> Array:
    """A canvas as the network's input. `in_frame` is the cover of the camera's frame."""
    pixels = np.maximum(as_input(_sensed(_lit(image) if relit else image)), OUTSIDE + 1)
    pixels[cv2.resize(in_frame, (INPUT_PX, INPUT_PX)) < 255] = OUTSIDE
    return pixels
