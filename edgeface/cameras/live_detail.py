"""A live camera's large stream."""

import contextlib
import math
import threading
import time

from edgeface.cameras import failures
from edgeface.cameras.detail import Detail
from edgeface.cameras.health import SILENCE, SILENT_S
from edgeface.cameras.sources import VIDEO_SOURCES
from edgeface.config_camera import CameraSettings
from edgeface.errors import UserError
from edgeface.vision.pictures import Picture

CATCH_UP_S = 0.25  # the longest that decoding it holds up the source at a time
SLOW_S = 0.1  # after decoding that took longer than a frame lasts, the source catches up first


class LiveDetail(Detail):
    """It is read on a thread of its own, and its failures stay here."""

    def __init__(self, settings: CameraSettings) -> None:
        super().__init__(hardware=settings.hardware_decoding)
        self._source = VIDEO_SOURCES[settings.kind](settings)
        self._failure = ""
        self._heard_s = -math.inf
        self._resume_s = -math.inf

    def problem(self, now_s: float) -> str:
        if self._failure:
            return self._failure
        if now_s - self._heard_s > SILENT_S:
            return SILENCE
        return "its keyframes are too far apart; set one every 2 s" if self.has_overflowed else ""

    def start(self, stop: threading.Event) -> None:
        self._failure = ""
        self._heard_s = time.monotonic()
        threading.Thread(target=self._run, args=(stop,), daemon=True).start()

    def picture_for(self, time_s: float) -> Picture | None:
        """For the source's frame of this time. A slow processor shares itself between the two streams."""
        if time_s < self._resume_s:
            return None
        started_s = time.monotonic()
        picture = self.picture(time_s, started_s + CATCH_UP_S)
        self._resume_s = time_s + time.monotonic() - started_s - SLOW_S
        return picture

    def _run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._read(stop)
            except Exception as error:  # whatever a camera sends, its reader must live to try again
                if not stop.is_set():
                    self._failure = failures.cause_of(error)
                stop.wait(failures.pause_after(error))
            if self._source.is_recording:
                return

    def _read(self, stop: threading.Event) -> None:
        with contextlib.closing(self._source.packets(stop)) as packets:
            for packet in packets:
                if stop.is_set():
                    return
                self.hold(packet)
                self._heard_s = time.monotonic()
                self._failure = ""
        if not self._source.is_recording:
            raise UserError(failures.ENDED)
