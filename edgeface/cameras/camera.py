"""One thread for each camera: it keeps the newest frame, reconnects, and knows its health."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from edgeface.cameras import failures, sources
from edgeface.cameras.health import SILENT_S, Health, Vitals
from edgeface.cameras.live_detail import LiveDetail
from edgeface.cameras.view import corrected
from edgeface.config_camera import CameraSettings
from edgeface.vision.frames import Frame, Wanted, always

__all__ = ["SILENT_S", "Camera", "Health"]

SPARSE_S = 0.6  # frames further apart are too few to follow a face through
STARVED_TAKES = 2  # sparse ones in a row, with frames left untaken between them; one alone is a hiccup
MISSED_PICTURES = 2.5  # a visit outlasts one picture without the face
TOPIC_PAUSE_S = 15.0  # Frigate sends a person's picture anew only when it has a better one
WAITING_STRAYS = 16


class Camera:
    def __init__(
        self,
        settings: CameraSettings,
        arrived: threading.Event,
        wanted: Wanted = always,
        wants_detail: Callable[[], bool] = lambda: True,
    ) -> None:
        """`arrived` is set whenever there is a frame to `take`, and when a file ends."""
        self.settings = settings
        self.source = self._source_for(settings)
        self.latest: Frame | None = None  # for the live view, whether or not it was taken
        self.finished = False  # a file has played to its end
        self.failure: Exception | None = None  # of the last connection
        self.strays = deque[tuple[str, bytes]](maxlen=WAITING_STRAYS)  # topics and pictures, if its topic has a +
        detail = settings.of_detail
        self._detail = LiveDetail(detail) if detail else None
        self._arrived = arrived
        self._wanted = wanted
        self._wants_detail = wants_detail
        self._slot = deque[Frame](maxlen=1)  # a new frame pushes out one that was not taken
        self._taken_s = math.inf
        self._gap_s = 0.0  # between the last two frames taken
        self._has_displaced = False
        self._starved_takes = 0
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
        if self._detail:
            self._detail.start(self._stop)

    def stop(self) -> None:
        """Returns at once, though the reader may be in a read that has yet to time out."""
        self._stop.set()
        self._discard_pictures()

    def offer(self, image: bytes, topic: str = "") -> None:
        """From any thread: a picture for a source that does not fetch its own. A stopped camera drops it."""
        if self._stop.is_set():
            return
        if topic and "+" in self.settings.address:
            self.strays.append((topic, image))
            self._arrived.set()
        else:
            self.source.offer(image)

    def join(self, timeout_s: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def take(self) -> Frame | None:
        """The newest frame that is not black, once. Where overload has left it on its own, it is a lone picture."""
        if self._stop.is_set() or not self._slot:
            return None
        frame = self._slot.pop()
        self._gap_s = frame.time_s - self._taken_s
        self._taken_s = frame.time_s
        is_sparse = self._gap_s > SPARSE_S
        self._starved_takes = self._starved_takes + 1 if is_sparse and self._has_displaced else 0
        self._has_displaced = False
        if self._starved_takes >= STARVED_TAKES:
            self._note_behind()
        is_alone = self.is_overloaded and (is_sparse or frame.detail is not None)
        return frame._replace(still=True) if is_alone else frame

    @property
    def is_overloaded(self) -> bool:
        """Its frames are then few, and may be seconds old."""
        return self._vitals.is_overloaded(time.monotonic())

    @property
    def blind_s(self) -> float:
        """How long a face may stay unseen for want of pictures."""
        if self.source.is_occasional:
            return TOPIC_PAUSE_S
        return MISSED_PICTURES * max(self.source.pause_s, self._gap_s if self.is_overloaded else 0)

    def health(self, now_s: float) -> tuple[Health, str]:
        """The state and its cause."""
        if self._stop.is_set():
            return "paused", ""
        if self._vitals.is_silent(now_s, self.source.pause_s):
            self._vitals.note_silence()
        return self._vitals.health(now_s, self._detail.problem(now_s) if self._detail else "")

    def _source_for(self, settings: CameraSettings) -> sources.Source:
        if settings.kind == "mqtt":
            return sources.TopicSource()
        return sources.VIDEO_SOURCES[settings.kind](settings, self._note_behind)

    def _note_behind(self) -> None:
        self._vitals.note_behind(time.monotonic())

    def _discard_pictures(self) -> None:
        self.source.interrupt()
        self.strays.clear()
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
                    self.failure = error.with_traceback(None)
                    self._vitals.note_problem(failures.cause_of(error))
                stop.wait(failures.pause_after(error))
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
                self._accept(self._completed(frame))
                if self._vitals.needs_reconnecting():
                    return

    def _completed(self, frame: Frame) -> Frame:
        if self._detail is None:
            return corrected(frame, self.settings)
        if self._wants_detail() and self.is_overloaded:
            asked_at = self.latest or frame
            frame = frame._replace(detail=self._detail.keyframe(asked_at.time_s, frame.time_s))
        elif self._wants_detail():
            frame = frame._replace(detail=self._detail.picture_for(frame.time_s))
        return corrected(frame, self.settings, self._detail.aspect)

    def _accept(self, frame: Frame) -> None:
        self._vitals.note_frame(frame)
        self.latest = frame._replace(detail=None)
        if frame.black:
            return
        for displaced in list(self._slot):
            self._has_displaced = True
            frame = frame._replace(detail=frame.detail or displaced.detail)  # it cost too much to be lost
        self._slot.append(frame)
        self._arrived.set()
