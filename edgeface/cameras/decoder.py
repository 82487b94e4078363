"""Reading a camera or a recording through OpenCV."""

import contextlib
import time
from collections.abc import Generator
from pathlib import Path

import cv2

from edgeface.cameras.pacer import Frames, LazyFrame, paced
from edgeface.errors import UserError
from edgeface.vision.align import Array
from edgeface.vision.frames import Wanted, always

TIMEOUT_S = 5  # to open a camera or read from it: longer than the usual wait for a keyframe
STALLED_S = 0.9 * TIMEOUT_S  # a read that took this long has timed out, whatever it reports


def open_stream(address: str) -> cv2.VideoCapture:
    """Anything that FFmpeg can read, decoded on the calling thread alone."""
    timeout_ms = TIMEOUT_S * 1000
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),
        *(cv2.CAP_PROP_N_THREADS, 1),
    ]
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, options)


class Decoder:
    """An opened video, to be read once and by one thread."""

    def __init__(self, capture: cv2.VideoCapture, *, live: bool) -> None:
        """Frames are stamped with the monotonic clock if they are `live`, and otherwise with the video's own time."""
        self._capture = capture
        self._live = live

    @classmethod
    def of_stream(cls, address: str) -> "Decoder":
        return cls(open_stream(address), live=True)

    @classmethod
    def of_device(cls, address: str) -> "Decoder":
        """A USB camera, by its number or its path."""
        device = int(address) if address.isdecimal() else address
        return cls(cv2.VideoCapture(device), live=True)

    @classmethod
    def of_pipe(cls, descriptor: int) -> "Decoder":
        return cls(open_stream(f"pipe:{descriptor}"), live=True)

    @classmethod
    def of_file(cls, descriptor: int) -> "Decoder":
        """By descriptor, since OpenCV crashes on a name that is not UTF-8, and reads "%d" or ":" in one."""
        return cls(open_stream(f"/dev/fd/{descriptor}"), live=False)

    @property
    def is_open(self) -> bool:
        return self._capture.isOpened()

    def frames(self, wanted: Wanted) -> Frames:
        """The frames that the pacer picks, until the video ends. The video is then closed, on the reading thread."""
        try:
            yield from paced(self._decode(), wanted)
        finally:
            self._capture.release()

    def _decode(self) -> Generator[LazyFrame, None, None]:
        """Every frame, since each depends on those before it."""
        if not self._capture.get(cv2.CAP_PROP_FRAME_WIDTH):  # it opened before a picture came, and will never give one
            return
        while True:
            asked_s = time.monotonic()
            if not self._capture.grab():
                return
            if self._live:
                time_s = time.monotonic()
                if time_s - asked_s > STALLED_S:  # OpenCV reports success then, with an old frame
                    raise UserError("the stream stalled")
            else:
                time_s = self._position_s()
            yield LazyFrame(time_s, self._convert)

    def _convert(self) -> Array | None:
        _, image = self._capture.retrieve()
        return image

    def _position_s(self) -> float:
        stamped_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if stamped_s:
            return stamped_s
        # A bare H.264 file, as a Pi's camera records it, has no timestamps.
        frames_before = self._capture.get(cv2.CAP_PROP_POS_FRAMES) - 1
        rate = max(self._capture.get(cv2.CAP_PROP_FPS), 1)
        return frames_before / rate


def video_frames(path: Path, wanted: Wanted = always) -> Frames:
    """The paced frames of a file, stamped with its own time, as fast as they can be read."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"cannot read the video {path}: {error.strerror}; check the path") from error
    with file, contextlib.closing(Decoder.of_file(file.fileno()).frames(wanted)) as frames:
        first = next(frames, None)
        if first is None:
            raise UserError(f"{path} is not a video that OpenCV can decode; convert it to H.264 in MP4")
        yield first
        yield from frames
