"""A frame, and a quick look at one."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from edgeface.vision.align import Array

BLACK_LEVEL = 12  # a frame with a lower mean holds little but the sensor's noise...
LIT_LEVEL = 4 * BLACK_LEVEL  # ...unless some part is this bright, as a lit face in the night is
GLANCE_SIZE = (24, 16)  # width and height: few enough pixels to cost nothing on every frame


class Frame(NamedTuple):
    image: Array  # BGR
    time_s: float  # the monotonic clock live, the file's own time in a replay
    still: bool = False  # a lone picture: no next frame will add to it
    black: bool = False  # too dark to show anything


Wanted = Callable[[float], bool]  # whether a frame of this time would be looked at


def always(_: float) -> bool:
    """Wants every frame."""
    return True


def glance(image: Array) -> Array:
    """A few hundred pixels, enough to judge brightness or to notice that nothing changed."""
    return cv2.resize(image, GLANCE_SIZE, interpolation=cv2.INTER_NEAREST)


def is_black(image: Array) -> bool:
    """Whether a BGR image is dark all over. Green stands for its brightness."""
    pixels = glance(image)
    mean_green = cv2.mean(pixels)[1]
    return mean_green < BLACK_LEVEL and bool(pixels.max() < LIT_LEVEL)
