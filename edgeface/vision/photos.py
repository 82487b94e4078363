"""Photo files as people keep them, to upright BGR pixels and the faces in them."""

import contextlib
import io
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import cv2
import numpy as np

from edgeface import process
from edgeface.errors import ImageError
from edgeface.vision import videos
from edgeface.vision.align import Array, Box, colour_of
from edgeface.vision.finder import Finder
from edgeface.vision.jpeg_end import with_clean_ends
from edgeface.vision.landmarks import Face

if TYPE_CHECKING:  # a daemon that only watches video never loads Pillow
    from PIL import Image

MOST_PIXELS = 250_000_000  # of a baseline JPEG, which is reduced as it is decoded
MOST_PIXELS_IN_MEMORY = 64_000_000  # any other kind is decoded whole, at 4 bytes a pixel; a phone's HEIC fits
BAND_ROWS = 64  # of the reduced image, made at a time, so that the whole one is never copied
THUMBNAIL_SOURCE_PX, THUMBNAIL_PX = 480, 160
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
_JPEG_FORMATS = ("JPEG", "MPO")
_HEIC_BRANDS = {b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1"}


class NotAnImageError(ImageError):
    """The file is of no image format that edgeface reads."""


class _BrokenJpegError(ImageError):
    """Its pixels may be whole all the same."""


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
            _check_size(image)
            yield image
        except Image.DecompressionBombError as error:
            raise ImageError("too large for Pillow; shrink it, or raise PIL.Image.MAX_IMAGE_PIXELS") from error
        except UnidentifiedImageError as error:
            if start[4:] in _HEIC_BRANDS and not _heif():
                raise ImageError('HEIC needs the heic extra: pip install ".[heic]", or save it as JPEG') from error
            raise NotAnImageError("damaged, or not a photo; save it again as JPEG or PNG") from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
            kind = _BrokenJpegError if start.startswith(b"\xff\xd8") else ImageError
            raise kind(f"damaged: {error}; copy it again") from error


def _check_size(image: "Image.Image") -> None:
    pixels = image.width * image.height
    too_large = f"too large: {pixels // 10**6} MP, and the limit is"
    if pixels > MOST_PIXELS:
        raise ImageError(f"{too_large} {MOST_PIXELS // 10**6} MP; shrink it")
    is_baseline_jpeg = image.format in _JPEG_FORMATS and not image.info.get("progressive")
    if pixels > MOST_PIXELS_IN_MEMORY and not is_baseline_jpeg:
        raise ImageError(f"{too_large} {MOST_PIXELS_IN_MEMORY // 10**6} MP for all but a baseline JPEG; shrink it")


def read(source: Path | io.BytesIO, long_side_px: int = THOROUGH_PX) -> tuple[Array, float]:
    """The pixels, reduced by a whole factor but not below `long_side_px`, and that factor."""
    content = source if isinstance(source, Path) else source.getvalue()
    try:
        return _decoded(source, long_side_px)
    except _BrokenJpegError:
        mended = _mended(content, long_side_px)
        if mended is None:
            raise
        return mended


def _mended(jpeg_file: Path | bytes, long_side_px: int) -> tuple[Array, float] | None:
    """None unless its pixels are whole."""
    try:
        candidates = with_clean_ends(jpeg_file.read_bytes() if isinstance(jpeg_file, Path) else jpeg_file)
    except (OSError, ValueError):
        return None
    results = [_decoded(io.BytesIO(candidate), long_side_px) for candidate in candidates]
    if results and all(np.array_equal(pixels, results[0][0]) for pixels, _ in results):
        return results[0]
    return None


def _decoded(source: Path | BinaryIO, long_side_px: int) -> tuple[Array, float]:
    from PIL import ExifTags, Image, ImageOps

    with opened(source) as image:
        full = max(image.size)
        factor = max(full // long_side_px, 1)
        image.draft("RGB", (max(image.width // factor, 1), max(image.height // factor, 1)))
        image.load()
        factor_left = max(max(image.size) // long_side_px, 1)  # `draft` reduces only a JPEG
        small = _flat_and_reduced(image, factor_left)
        if small.mode == "F":
            small = Image.fromarray(cv2.normalize(np.asarray(small), np.empty(0), 0, 255, cv2.NORM_MINMAX, 0))
        small.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
        ImageOps.exif_transpose(small, in_place=True)
        pixels = np.asarray(small)
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else colour_of(pixels)
    return bgr, full / max(pixels.shape[:2])


def _flat_and_reduced(image: "Image.Image", factor: int) -> "Image.Image":
    """Grey, RGB or, for more than 8 bits, floating point. What was transparent is white."""
    from PIL import Image

    mode = "L" if image.mode == "L" else "RGB"
    if image.mode.startswith(("I", "F")):  # as RGB these would be clipped to white
        mode = "F"
    small = Image.new(mode, (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    for top in range(0, image.height, BAND_ROWS * factor):
        band = image.crop((0, top, image.width, min(top + BAND_ROWS * factor, image.height)))
        if band.has_transparency_data and mode != "F":
            band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band.convert("RGBA"))
        small.paste(band.convert(mode).reduce(factor), (0, top // factor))
    return small


def _reduced(source: Path | Array, long_side_px: int, turns: int) -> tuple[Array, float]:
    """What `read` gives, also of an array, after some quarter turns to the left."""
    if isinstance(source, Path):
        image, scale = read(source, long_side_px)
    else:
        image = source
        scale = max(min(max(source.shape[:2]) // long_side_px, *source.shape[:2]), 1)
        if scale > 1:
            image = cv2.resize(source, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.rot90(image, turns)), scale


def scan(source: Path | Array, find: Finder, turns: int = 0) -> Photo:
    """Search it small, which is quick, and again larger only if that showed no face or a small one."""
    image, scale = _reduced(source, QUICK_PX, turns)
    faces = find(image)
    if scale > 1 and (not faces or faces[-1].box[2] < SMALL_FACE_PX):
        image, scale = _reduced(source, THOROUGH_PX, turns)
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


def thumbnail(path: Path, box_in_file: Box | None, turns: int = 0, time_s: float = 0.0) -> Array:
    """The face in a photo or in a video's frame, or the middle of it. The box is where it lies after the `turns`."""
    source = videos.frame_at(path, time_s) if videos.is_video(path) else path
    image, scale = _reduced(source, THUMBNAIL_SOURCE_PX, turns)
    box = 0, 0, image.shape[1], image.shape[0]
    if box_in_file:
        x, y, width, height = (round(side / scale) for side in box_in_file)
        if height > 8:
            box = x, y, width, height
    return portrait(image, box, THUMBNAIL_PX)[0]


def jpeg(image: Array, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
