"""One reader thread for each camera: it keeps the newest frame, reconnects, and knows its health."""

import contextlib
import threading
import time
from collections import deque
from pathlib import Path

import cv2

from edgeface.cameras import sources
from edgeface.cameras.health import SILENT_S, Health, Vitals
from edgeface.config import CameraSettings
from edgeface.errors import UserError
from edgeface.vision.frames import Frame, Wanted, always

__all__ = ["SILENT_S", "Camera", "Health"]

RETRY_S = 2  # after a failure: soon enough to miss little, and no burden on a camera that is starting
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Camera:
    def __init__(self, settings: CameraSettings, arrived: threading.Event, wanted: Wanted = always) -> None:
        """`arrived` is set whenever there is a frame to `take`, and when a file ends."""
        self.settings = settings
        self.source = _source_for(settings)
        self.latest: Frame | None = None  # for the live view, whether or not it was taken
        self.finished = False  # a file has played to its end
        self._arrived = arrived
        self._wanted = wanted
        self._slot = deque[Frame](maxlen=1)  # a new frame pushes out one that was not taken
        self._stop = threading.Event()
        self._thread = threading.Thread()
        is_live_video = not (self.source.is_recording or self.source.is_occasional)
        self._vitals = Vitals(can_freeze=is_live_video, may_be_silent=self.source.is_occasional)

    def start(self) -> None:
        """Also after `stop`: the new reader waits for the old one to let go of the device."""
        self._discard_pictures()  # any that slipped in as it was being stopped
        self._stop = threading.Event()
        self._vitals.note_start(time.monotonic())
        self._thread = threading.Thread(target=self._run, args=(self._stop, self._thread), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Returns at once, though the reader may be in a read that has yet to time out."""
        self._stop.set()
        self._discard_pictures()

    def offer(self, image: bytes) -> None:
        """From any thread: a picture for a source that does not fetch its own. A stopped camera drops it."""
        if not self._stop.is_set():
            self.source.offer(image)

    def join(self, timeout_s: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def take(self) -> Frame | None:
        """The newest frame that is not black, once."""
        if self._stop.is_set() or not self._slot:
            return None
        return self._slot.pop()

    def health(self, now_s: float) -> tuple[Health, str]:
        """The state and its cause. Ask about once a second, since asking also ends a command that has gone silent."""
        if self._stop.is_set():
            return "paused", ""
        if self._vitals.is_silent(now_s, self.source.pause_s):
            self.source.interrupt()
            self._vitals.note_silence()
        return self._vitals.health(now_s)

    def _discard_pictures(self) -> None:
        self.source.interrupt()
        self._slot.clear()
        self.latest = None

    def _run(self, stop: threading.Event, previous: threading.Thread) -> None:
        if previous.is_alive():
            previous.join()
        while not stop.is_set():
            try:
                self._read(stop)
            except Exception as error:  # whatever a camera sends, its reader must live to try again
                if not stop.is_set():  # stopping can make a source fail, and that is no fault
                    self._vitals.note_problem(_cause_of(error))
                stop.wait(RETRY_S)
            if self.source.is_recording and not stop.is_set():
                self.finished = True
                self._arrived.set()
                return

    def _read(self, stop: threading.Event) -> None:
        """One connection, until it ends, stays frozen or is stopped."""
        self._vitals.note_opening(time.monotonic())
        with contextlib.closing(self.source.frames(stop, self._wanted)) as frames:
            for frame in frames:
                if stop.is_set():
                    return
                self._accept(_upright(frame, self.settings.rotate))
                if self._vitals.needs_reconnecting():
                    return

    def _accept(self, frame: Frame) -> None:
        self._vitals.note_frame(frame)
        self.latest = frame
        if not frame.black:
            self._slot.append(frame)
            self._arrived.set()


def _cause_of(error: Exception) -> str:
    """An unforeseen error's text is left out, since it may quote an address with its password."""
    if isinstance(error, UserError | cv2.error):
        return str(error)
    return f"reading it failed unexpectedly, with a {type(error).__name__}"


def _source_for(settings: CameraSettings) -> sources.Source:
    match settings.kind:
        case "file":
            return sources.FileSource(Path(settings.address))
        case "usb":
            return sources.UsbSource(settings.address)
        case "stream":
            return sources.StreamSource(settings.address)
        case "http":
            return sources.HttpSource(settings.address, settings.poll_s)
        case "command":
            assert settings.command is not None
            return sources.CommandSource(settings.command)
        case "mqtt":
            return sources.TopicSource()


def _upright(frame: Frame, degrees_clockwise: int) -> Frame:
    if degrees_clockwise == 0:
        return frame
    return frame._replace(image=cv2.rotate(frame.image, _ROTATIONS[degrees_clockwise]))
