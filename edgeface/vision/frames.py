"""A frame, and a quick look at one."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from edgeface.vision.align import Array
from edgeface.vision.pictures import Picture, Size, picture_of

BLACK_LEVEL = 12  # a frame with a lower mean holds little but the sensor's noise...
LIT_LEVEL = 4 * BLACK_LEVEL  # ...unless some part is this bright, as a lit face in the night is
GLANCE_SIZE = (24, 16)  # width and height: few enough pixels to cost nothing on every frame


class Frame(NamedTuple):
    pixels: Array | Picture  # an array is BGR
    time_s: float  # the monotonic clock live, the file's own time in a replay
    still: bool = False  # a lone picture: no next frame will add to it
    black: bool = False  # too dark to show anything
    detail: Picture | None = None  # the same view in more pixels, if that was asked for and a new one has come

    @property
    def picture(self) -> Picture:
        return picture_of(self.pixels)

    @property
    def image(self) -> Array:
        """BGR. A decoded frame is converted when this is first asked for."""
        return self.picture.bgr()


Wanted = Callable[[float], bool]  # whether a frame of this time would be looked at


def always(_: float) -> bool:
    """Wants every frame."""
    return True


def glance(pixels: Array | Picture) -> Array:
    """A few hundred grey pixels, enough to judge brightness or to notice that nothing changed."""
    return picture_of(pixels).grey(GLANCE_SIZE, _pick)


def is_black(pixels: Array | Picture) -> bool:
    """Whether a picture is dark all over."""
    grey = glance(pixels)
    return cv2.mean(grey)[0] < BLACK_LEVEL and bool(grey.max() < LIT_LEVEL)


def _pick(image: Array, size: Size) -> Array:
    """Single pixels, which keep the noise that shows a camera to be alive."""
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
