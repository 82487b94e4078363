"""Packets that wait to be decoded, in bounded memory."""

import threading
import time
from collections import deque
from typing import NamedTuple

from edgeface.cameras.packets import Packet

MOST_BYTES = 16_000_000  # half a minute of a main stream
MOST_PACKETS = 3000  # bounds a stream of tiny ones


class Waiting(NamedTuple):
    packet: Packet
    arrived_s: float
    follows_gap: bool = False  # packets before it were dropped


class Backlog:
    """One thread puts, and another takes. Packets are dropped only up to a keyframe, since the rest need them."""

    def __init__(self, patience_s: float) -> None:
        """Once a packet has waited `patience_s`, a later keyframe takes the place of all before it."""
        self.has_overflowed = False  # and no keyframe has come since
        self._patience_s = patience_s
        self._lock = threading.Lock()
        self._waiting = deque[Waiting]()
        self._bytes = 0
        self._keyframes = 0
        self._has_gap = False

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, packet: Packet) -> None:
        with self._lock:
            if self.has_overflowed and not packet.data.is_keyframe:
                return
            self.has_overflowed = False
            self._waiting.append(Waiting(packet, time.monotonic()))
            self._bytes += packet.data.size
            self._keyframes += packet.data.is_keyframe
            if self._is_stale() or self._is_full():
                self._skip_to_last_keyframe()
            if self._is_full():
                self._drop_all()

    def take(self) -> Waiting | None:
        with self._lock:
            if not self._waiting:
                return None
            if self._is_stale():
                self._skip_to_last_keyframe()
            waiting = self._pop()
            if self._has_gap:
                self._has_gap = False
                return waiting._replace(follows_gap=True)
            return waiting

    def _is_stale(self) -> bool:
        return time.monotonic() - self._waiting[0].arrived_s >= self._patience_s

    def _is_full(self) -> bool:
        is_large = self._bytes > MOST_BYTES and len(self._waiting) > 1
        return is_large or len(self._waiting) > MOST_PACKETS

    def _skip_to_last_keyframe(self) -> None:
        while self._keyframes > self._waiting[0].packet.data.is_keyframe:
            self._pop()
            self._has_gap = True

    def _drop_all(self) -> None:
        while self._waiting:
            self._pop()
        self._has_gap = True
        self.has_overflowed = True

    def _pop(self) -> Waiting:
        waiting = self._waiting.popleft()
        self._bytes -= waiting.packet.data.size
        self._keyframes -= waiting.packet.data.is_keyframe
        return waiting
