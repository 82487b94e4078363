"""Frames from a user's program in, events out."""

import math

from edgeface.cameras.pacer import LazyFrame, Pacer
from edgeface.errors import UserError
from edgeface.library.images import checked_image
from edgeface.vision.align import Array
from edgeface.visits.events import Event, FaceInView, Notice
from edgeface.visits.watcher import Watcher

LATEST_S = 1e11  # the year 5138: a larger time is in milliseconds or finer


def _events(notices: list[Notice]) -> list[Event]:
    return [notice.event for notice in notices]


class Feed:
    """One camera's visits. Made by `Recogniser.feed`, and for one thread at a time."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._pacer = Pacer(watcher.wants)
        self._time_s = 0.0

    def update(self, frame: Array, time_s: float) -> list[Event]:
        """The events that this BGR uint8 frame brings. Give every frame: about ten a second are looked at."""
        image = checked_image(frame)
        self._advance(time_s)
        chosen = self._pacer.offer(LazyFrame(time_s, lambda: image))
        return [] if chosen is None else _events(self._watcher.step(chosen))

    def finish(self) -> list[Event]:
        """End the visits that are still open."""
        return _events(self._watcher.finish(self._time_s))

    @property
    def faces(self) -> tuple[FaceInView, ...]:
        """Those in view now, to draw."""
        return self._watcher.faces_in_view()

    def _advance(self, time_s: float) -> None:
        if not (math.isfinite(time_s) and 0 <= time_s < LATEST_S):
            raise UserError(f"{time_s} is no time in seconds; count them from 1970, or from the first frame")
        if time_s < self._time_s:
            raise UserError(f"the time went back from {self._time_s} to {time_s}; use a steady clock, or a new feed")
        self._time_s = time_s
