"""Reading video through OpenCV."""

import time
from collections.abc import Generator
from pathlib import Path

import cv2

from edgeface.errors import UserError
from edgeface.vision.frames import Frame, Wanted, always, is_black

TIMEOUT_S = 5
FRAME_GAP_S = 0.095  # about ten frames a second are looked at; the others are decoded but never converted


def open_stream(address: str) -> cv2.VideoCapture:
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_S * 1000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_S * 1000]
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])


def _position_s(capture: cv2.VideoCapture) -> float:
    """A bare H.264 file, as a Pi's camera records it, has no timestamps."""
    counted_s = (capture.get(cv2.CAP_PROP_POS_FRAMES) - 1) / max(capture.get(cv2.CAP_PROP_FPS), 1)
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or counted_s


def frames_of(capture: cv2.VideoCapture, wanted: Wanted, *, live: bool) -> Generator[Frame, None, None]:
    """Frames until the capture ends or stalls. It is released here, because another thread must not do that.

    Every other frame comes even if it is not `wanted`, for the camera's health and the live view.
    """
    due_s, skipped = -1.0, False
    try:
        if not capture.get(cv2.CAP_PROP_FRAME_WIDTH):  # it opened before a picture came, and will never give one
            return
        while True:
            asked_s = time.monotonic()
            if not capture.grab():
                return
            now_s = time.monotonic() if live else _position_s(capture)
            if live and now_s - asked_s > 0.9 * TIMEOUT_S:  # a read that timed out reports success, with an old frame
                raise UserError("the stream stalled")
            if now_s < due_s - FRAME_GAP_S / 3:
                continue
            next_s = max(due_s, now_s - FRAME_GAP_S / 3) + FRAME_GAP_S
            if skipped := not (skipped or wanted(now_s)):
                due_s = next_s
            elif (image := capture.retrieve()[1]) is not None:
                if not (black := is_black(image)):  # some infrared cameras light only every other frame
                    due_s = next_s
                yield Frame(image, now_s, black=black)
    finally:
        capture.release()


def video_frames(path: Path, wanted: Wanted = always) -> Generator[Frame, None, None]:
    """The frames of a file, stamped with its own time."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"cannot read the video {path}: {error.strerror}; check the path") from error
    with file:  # by descriptor, since OpenCV crashes on a name that is not UTF-8 and reads "%d" or ":" in one
        frames = frames_of(open_stream(f"/dev/fd/{file.fileno()}"), wanted, live=False)
        if (first := next(frames, None)) is None:
            raise UserError(f"{path} is not a video that OpenCV can decode; convert it to H.264 in MP4")
        yield first
        yield from frames
