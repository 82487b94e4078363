"""One reader thread for each camera: it keeps the newest frame, reconnects, and knows its health."""

import threading
import time
from collections import deque
from typing import Literal

import cv2
import numpy as np

from edgeface import config
from edgeface.cameras.sources import Source
from edgeface.errors import UserError
from edgeface.vision.frames import Frame, Wanted, always, glance

Health = Literal["starting", "ok", "offline", "frozen", "dark", "resized", "paused"]
SILENT_S, FROZEN_S, DARK_S, RESIZED_S, RETRY_S = 8, 12, 3, 5, 2
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright(frame: Frame, settings: config.CameraSettings) -> Frame:
    return frame._replace(image=cv2.rotate(frame.image, _ROTATIONS[settings.rotate])) if settings.rotate else frame


class Camera:
    def __init__(self, settings: config.CameraSettings, arrived: threading.Event, wanted: Wanted = always) -> None:
        self.settings, self.source = settings, Source(settings, wanted)
        self.latest: Frame | None = None  # for the live view
        self.finished = False  # a file has played to its end
        self._arrived, self._slot = arrived, deque[Frame](maxlen=1)
        self._stop = threading.Event()
        self._thread = threading.Thread()
        self._problem = ""
        self._look = b""
        self._opened_s = self._frame_s = self._changed_s = self._lit_s = self._resized_s = -np.inf

    def start(self) -> None:
        """Also after `stop`: the new reader waits for the old one to let go of the device."""
        self._stop = threading.Event()
        self._problem, self._opened_s, self._frame_s = "", time.monotonic(), -np.inf
        self._thread = threading.Thread(target=self._run, args=(self._stop, self._thread), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self.source.interrupt()
        self._slot.clear()
        self.latest = None

    def join(self, timeout_s: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def take(self) -> Frame | None:
        return self._slot.pop() if self._slot and not self._stop.is_set() else None

    def health(self, now_s: float) -> tuple[Health, str]:
        """Asked about once a second, which is also what ends a command that has gone silent."""
        if self._stop.is_set():
            return "paused", ""
        patience_s = SILENT_S + self.settings.poll_s * self.source.sparse
        if self.settings.kind != "mqtt" and now_s - max(self._frame_s, self._opened_s) > patience_s:
            self.source.interrupt()
            self._problem = self._problem or "no frames are coming"
        if self._problem:
            return "offline", self._problem
        if self._frame_s < 0:
            return "ok" if self.settings.kind == "mqtt" else "starting", ""
        if self._frame_s - self._lit_s > DARK_S:
            return "dark", "the scene is too dark to see a face"
        if self._is_frozen():
            return "frozen", "the picture has stopped changing"
        return ("resized", "the frame size changed") if now_s - self._resized_s < RESIZED_S else ("ok", "")

    def _is_frozen(self) -> bool:
        return self.settings.kind not in ("file", "mqtt") and self._frame_s - self._changed_s > FROZEN_S

    def _run(self, stop: threading.Event, previous: threading.Thread) -> None:
        if previous.is_alive():
            previous.join()
        while not stop.is_set():
            self._opened_s = time.monotonic()
            try:
                for frame in self.source.frames(stop):
                    self._accept(upright(frame, self.settings))
                    if self._is_frozen() and frame.time_s - max(self._opened_s, self._changed_s) > 2 * FROZEN_S:
                        break  # a new connection often cures it
            except (UserError, cv2.error) as error:
                self._problem = "" if stop.is_set() else str(error)
                stop.wait(RETRY_S)
            if self.settings.kind == "file" and not stop.is_set():
                self.finished = True
                self._arrived.set()
                return

    def _accept(self, frame: Frame) -> None:
        look = glance(frame.image).tobytes()
        if self._frame_s < 0:
            self._lit_s = self._changed_s = frame.time_s
        if self.latest and self.latest.image.shape != frame.image.shape and not frame.still:
            self._resized_s = frame.time_s
        if look != self._look:
            self._changed_s = frame.time_s
        self._look, self._frame_s, self._problem, self.latest = look, frame.time_s, "", frame
        if not frame.black:
            self._lit_s = frame.time_s
            self._slot.append(frame)
            self._arrived.set()
