"""A short video file of a person, to some of its frames, upright as the phone's metadata says."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from edgeface.errors import ImageError
from edgeface.vision.align import Array

SUFFIXES = {".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi"}
LONGEST_S = 60  # every frame is decoded, and a few seconds of a turning head are enough
MOST_PIXELS = 4096 * 2304  # 4K: the decoder holds a dozen frames
MOST_FRAMES = 120 * LONGEST_S  # also bounds a file that does not state its length
MOST_SAMPLES = 40  # each is searched for faces
SHORTEST_GAP_S = 0.25  # closer frames show the same view
_STILL_BRANDS = {b"heic", b"heix", b"hevc", b"mif1", b"msf1", b"avif", b"avis"}  # photos in MP4's container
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


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise ImageError(f"cannot be read: {error.strerror}") from error
    with file:
        if suffix_for(file.read(12)) is None:
            raise ImageError("damaged, or not a video; save it again as MP4")
        file.seek(0)
        # By descriptor, since OpenCV crashes on a name that is not UTF-8
        capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        try:
            _check_header(capture)
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


def _check_header(capture: cv2.VideoCapture) -> None:
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if not capture.isOpened() or width <= 0:
        raise ImageError("a damaged video, or one of an unknown kind; save it again as H.264 in MP4")
    if width * height > MOST_PIXELS:
        raise ImageError(f"too large: {width:.0f}x{height:.0f}, and the limit for a video is 4K; shrink it")
    length_s = round(capture.get(cv2.CAP_PROP_FRAME_COUNT) / _rate_of(capture))
    if length_s > LONGEST_S:
        raise ImageError(f"too long: {length_s} s, and {_TOO_LONG}")


def _rate_of(capture: cv2.VideoCapture) -> float:
    return max(capture.get(cv2.CAP_PROP_FPS), 1)


def check(path: Path) -> None:
    """Refuses a video that is damaged or over a limit, from its header alone."""
    with _opened(path):
        pass


def samples(path: Path) -> Iterator[tuple[float, Array]]:
    """Frames spread evenly over the video, each after its time in seconds."""
    with _opened(path) as capture:
        frame_count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        step = math.ceil(max(frame_count / MOST_SAMPLES, SHORTEST_GAP_S * _rate_of(capture)))
        for number in itertools.count():
            if not capture.grab():
                return
            time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if number > MOST_FRAMES or round(time_s) > LONGEST_S:
                raise ImageError(f"too long: {_TOO_LONG}")
            if number % step == 0:
                is_read, image = capture.retrieve()
                if is_read:
                    yield time_s, image


def frame_at(path: Path, time_s: float) -> Array:
    with _opened(path) as capture:
        capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * time_s)
        is_read, image = capture.read()
    if not is_read:
        raise ImageError("a damaged video; copy it again")
    return image
