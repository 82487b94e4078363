"""Photo files as people keep them, to upright BGR pixels and the faces in them."""

import contextlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import cv2
import numpy as np

from edgeface import process
from edgeface.errors import ImageError
from edgeface.vision.align import Array, Box, colour_of
from edgeface.vision.finder import Finder
from edgeface.vision.landmarks import Face

if TYPE_CHECKING:  # a daemon that only watches video never loads Pillow
    from PIL import Image

MOST_PIXELS = 250_000_000
QUICK_PX, THOROUGH_PX = 960, 3000  # the least that the long side is reduced to
SMALL_FACE_PX = 64  # a narrower face gains from more pixels
SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".avif",
    ".heic",
    ".heif",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".pgm",
}
_FORMATS = ["JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF"]
_HEIC_BRANDS = {b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1"}


class NotAnImageError(ImageError):
    """The file is of no image format that edgeface reads."""


class Photo(NamedTuple):
    image: Array
    scale: float  # the file's pixels for each one of `image`
    faces: list[Face]

    def box_in_file(self, face: Face) -> Box:
        x, y, width, height = (round(side * self.scale) for side in face.box)
        return x, y, width, height


@cache
def _heif() -> list[str]:
    """Its format, if the extra is installed. Its libraries take 4 MB, so they wait for the first such file."""
    try:
        import pillow_heif
    except ImportError:
        return []
    pillow_heif.register_heif_opener()
    return ["HEIF"]


@contextlib.contextmanager
def opened(source: Path | BinaryIO) -> Iterator["Image.Image"]:
    """The image with only its header read. Whatever goes wrong inside becomes an ImageError with the cause."""
    from PIL import Image, UnidentifiedImageError

    if process.is_claimed():
        Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit refuses 200 MP phone photos; ours is checked below
    try:
        file = source.open("rb") if isinstance(source, Path) else source
    except OSError as error:
        raise ImageError(f"cannot be read: {error.strerror}") from error
    with file:
        start = file.read(12)
        formats = _FORMATS + (_heif() if start[4:8] == b"ftyp" else [])
        try:
            image = Image.open(file, formats=formats)
            if image.width * image.height > MOST_PIXELS:
                megapixels = image.width * image.height // 10**6
                raise ImageError(f"too large: {megapixels} MP, and the limit is {MOST_PIXELS // 10**6} MP; shrink it")
            yield image
        except Image.DecompressionBombError as error:
            raise ImageError("too large for Pillow; shrink it, or raise PIL.Image.MAX_IMAGE_PIXELS") from error
        except UnidentifiedImageError as error:
            if start[4:] in _HEIC_BRANDS and not _heif():
                raise ImageError('HEIC needs the heic extra: pip install ".[heic]", or save it as JPEG') from error
            raise NotAnImageError("damaged, or not a photo; save it again as JPEG or PNG") from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
            raise ImageError(f"damaged: {error}; copy it again") from error


def read(source: Path | BinaryIO, long_side_px: int = THOROUGH_PX) -> tuple[Array, float]:
    """The pixels, reduced by a whole factor but not below `long_side_px`, and that factor."""
    from PIL import Image, ImageOps

    with opened(source) as image:
        full = max(image.size)
        factor = max(full // long_side_px, 1)
        image.draft("RGB", (max(image.width // factor, 1), max(image.height // factor, 1)))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):  # convert() would clip these to white
            image = Image.fromarray(cv2.normalize(np.asarray(image, "f"), np.empty(0), 0, 255, cv2.NORM_MINMAX, 0))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
        factor_left = max(image.size) // long_side_px  # `draft` reduces only a JPEG
        if factor_left > 1:
            image = image.reduce(factor_left)
        pixels = np.asarray(image)
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else colour_of(pixels)
    return bgr, full / max(pixels.shape[:2])


def _reduced(source: Path | Array, long_side_px: int) -> tuple[Array, float]:
    """What `read` gives, also of an array."""
    if isinstance(source, Path):
        return read(source, long_side_px)
    factor = min(max(source.shape[:2]) // long_side_px, *source.shape[:2])
    if factor <= 1:
        return source, 1
    return cv2.resize(source, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA), factor


def scan(source: Path | Array, find: Finder) -> Photo:
    """Search it small, which is quick, and again larger only if that showed no face or a small one."""
    image, scale = _reduced(source, QUICK_PX)
    faces = find(image)
    if scale > 1 and (not faces or faces[-1].box[2] < SMALL_FACE_PX):
        image, scale = _reduced(source, THOROUGH_PX)
        faces = find(image)
    return Photo(image, scale, faces)


def portrait(image: Array, box: Box, most_px: int = 256) -> tuple[Array, Array]:
    """A square around a face with enough room to find it again, and the matrix from image pixels to its own."""
    x, y, width, height = box
    side = min(round(1.45 * height), *image.shape[:2])
    left = min(max(x + (width - side) // 2, 0), image.shape[1] - side)
    top = min(max(y + (height - side) // 2 - height // 16, 0), image.shape[0] - side)
    size = min(side, most_px)
    square = image[top : top + side, left : left + side]
    matrix = np.array([[1, 0, -left], [0, 1, -top]]) * (size / side)
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA), matrix


def thumbnail(path: Path, box_in_file: Box | None) -> Array:
    """The face in a photo, or the middle of it."""
    image, scale = read(path, 480)
    x, y, width, height = (round(side / scale) for side in box_in_file or (0, 0, 0, 0))
    return portrait(image, (x, y, width, height) if height > 8 else (0, 0, image.shape[1], image.shape[0]), 160)[0]


def jpeg(image: Array, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
