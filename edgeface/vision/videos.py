"""A short video file of a person, to some of its frames, upright as the phone's metadata says.

`video_file` does the reading. It is imported at the first video, since FFmpeg's 15 MB are wasted on photos.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.errors import ImageError
from edgeface.vision.align import Array
from edgeface.vision.pictures import Size

if TYPE_CHECKING:
    from edgeface.vision.video_file import VideoFile

SUFFIXES = {".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi"}
LONGEST_S = 60  # every frame is decoded, and a few seconds of a turning head are enough
MOST_PIXELS = 4096 * 2304  # 4K: the decoder holds a dozen frames
MOST_FRAMES = 120 * LONGEST_S  # also bounds a file that does not state its length
MOST_SAMPLES = 40  # each is searched for faces
SHORTEST_GAP_S = 0.25  # closer frames show the same view
_STILL_BRANDS = {b"heic", b"heix", b"hevc", b"mif1", b"msf1", b"avif", b"avis"}  # photos in MP4's container
_DEMUXERS = {".mp4": "mov", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_TOO_LONG = f"the limit for a video is {LONGEST_S} s; trim it"


def suffix_for(start: bytes) -> str | None:
    """By a file's first 12 bytes. FFmpeg gets no other kind, since a playlist could make it open other files."""
    if start[4:8] == b"ftyp" and start[8:12] not in _STILL_BRANDS:
        return ".mp4"
    if start[4:8] in (b"moov", b"mdat", b"wide"):
        return ".mov"
    if start[:4] == b"\x1a\x45\xdf\xa3":
        return ".mkv"
    if start[:4] == b"RIFF" and start[8:12] == b"AVI ":
        return ".avi"
    return None


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def check(path: Path) -> None:
    """Refuses a video that is damaged or over a limit, from its header alone."""
    with _open(path):
        pass


def samples(path: Path) -> Iterator[tuple[float, Array]]:
    """Frames spread evenly over the video, each after its time in seconds. Damaged ones are left out."""
    with _open(path) as video:
        step = math.ceil(max(video.length_s / MOST_SAMPLES, SHORTEST_GAP_S) * video.rate)
        for number, (time_s, picture) in enumerate(video.pictures()):
            if number > MOST_FRAMES or round(time_s) > LONGEST_S:
                raise ImageError(f"too long: {_TOO_LONG}")
            _check_size(picture.stored_size)  # it may change on the way
            if number % step == 0 and not picture.is_damaged:
                yield time_s, picture.bgr()


def frame_at(path: Path, time_s: float) -> Array:
    with _open(path) as video:
        half_a_frame_s = 0.5 / video.rate
        for shown_s, picture in video.pictures(from_s=time_s):
            if shown_s >= time_s - half_a_frame_s:
                return picture.bgr()
    raise ImageError("a damaged video; copy it again")


@contextlib.contextmanager
def _open(path: Path) -> Iterator["VideoFile"]:
    from edgeface.vision.video_file import VideoFile

    try:
        with path.open("rb") as file:
            suffix = suffix_for(file.read(12))
    except OSError as error:
        raise ImageError(f"cannot be read: {error.strerror}") from error
    if suffix is None:
        raise ImageError("damaged, or not a video; save it again as MP4")
    with contextlib.closing(VideoFile(path, _DEMUXERS[suffix])) as video:
        _check_size(video.size)
        if round(video.length_s) > LONGEST_S:
            raise ImageError(f"too long: {video.length_s:.0f} s, and {_TOO_LONG}")
        yield video


def _check_size(size: Size) -> None:
    width, height = size
    if width * height > MOST_PIXELS:
        raise ImageError(f"too large: {width}x{height}, and the limit for a video is 4K; shrink it")
