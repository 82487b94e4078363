"""Pictures whose pixels are made on demand, so that one which is only glanced at costs little."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import cv2

from edgeface.vision.align import Array, Box, grey_of

Size = tuple[int, int]  # width and height
Resize = Callable[[Array, Size], Array]
LEAST_STRETCH = 1.03  # less does not change a score, and comes of sizes rounded to whole blocks
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Picture(ABC):
    """Any thread may use one. Two that ask for its pixels at once may both make them."""

    def __init__(self, size: Size, *, stored_size: Size | None = None, is_damaged: bool = False) -> None:
        self.size = size
        self.stored_size = stored_size or size  # in the camera's own pixels, which need not be square
        self.is_damaged = is_damaged  # part of it was lost on the way, and the decoder has guessed
        self._bgr: Array | None = None

    @abstractmethod
    def grey(self, size: Size, resize: Resize) -> Array:
        """A small copy, made by `resize`, in grey levels from 0 to 255."""

    @abstractmethod
    def _convert(self) -> Array: ...

    def bgr(self) -> Array:
        if self._bgr is None:
            self._bgr = self._convert()
        return self._bgr

    def region(self, box: Box) -> Array:
        """The BGR pixels of a box that lies inside the picture."""
        x, y, width, height = box
        return self.bgr()[y : y + height, x : x + width]


class ArrayPicture(Picture):
    """Pixels that are already there."""

    def __init__(self, image: Array) -> None:
        super().__init__((image.shape[1], image.shape[0]))
        self._image = image

    def grey(self, size: Size, resize: Resize) -> Array:
        return grey_of(resize(self._image, size))

    def _convert(self) -> Array:
        return self._image


class _Stretched(Picture):
    def __init__(self, stored: Picture, size: Size) -> None:
        super().__init__(size, stored_size=stored.stored_size, is_damaged=stored.is_damaged)
        self.stored = stored

    def grey(self, size: Size, resize: Resize) -> Array:
        return self.stored.grey(size, resize)

    def _convert(self) -> Array:
        return cv2.resize(self.stored.bgr(), self.size, interpolation=cv2.INTER_CUBIC)  # linear would blur it


class _Turned(Picture):
    def __init__(self, stored: Picture, degrees_clockwise: int) -> None:
        self._stored = stored
        self._degrees = degrees_clockwise
        size, stored_size = self._swapped(stored.size), self._swapped(stored.stored_size)
        super().__init__(size, stored_size=stored_size, is_damaged=stored.is_damaged)

    def grey(self, size: Size, resize: Resize) -> Array:
        return self._turn(self._stored.grey(self._swapped(size), resize))

    def region(self, box: Box) -> Array:
        x, y, width, height = box
        to_right = self.size[0] - x - width
        to_bottom = self.size[1] - y - height
        stored_boxes = {
            90: (y, to_right, height, width),
            180: (to_right, to_bottom, width, height),
            270: (to_bottom, x, height, width),
        }
        return self._turn(self._stored.region(stored_boxes[self._degrees]))

    def _convert(self) -> Array:
        return self._turn(self._stored.bgr())

    def _turn(self, image: Array) -> Array:
        return cv2.rotate(image, _ROTATIONS[self._degrees])

    def _swapped(self, size: Size) -> Size:
        width, height = size
        return size if self._degrees == 180 else (height, width)


def picture_of(pixels: Array | Picture) -> Picture:
    return pixels if isinstance(pixels, Picture) else ArrayPicture(pixels)


def stretched(picture: Picture, aspect: float) -> Picture:
    """To this width over height, in place of any earlier stretch. One side grows, so no pixel is lost."""
    if isinstance(picture, _Stretched):
        picture = picture.stored
    width, height = picture.size
    widening = aspect * height / width
    if widening > LEAST_STRETCH:
        return _Stretched(picture, (round(height * aspect), height))
    if widening < 1 / LEAST_STRETCH:
        return _Stretched(picture, (width, round(width / aspect)))
    return picture


def stretched_to(picture: Picture, size: Size) -> Picture:
    return _Stretched(picture, size)


def turned(picture: Picture, degrees_clockwise: int) -> Picture:
    """By a multiple of 90 degrees. Any other angle leaves it as it is."""
    degrees = degrees_clockwise % 360
    return _Turned(picture, degrees) if degrees in _ROTATIONS else picture
