"""One connection to a camera: its packets are read as they come, and decoded as far as the processor allows."""

import contextlib
import threading
import time
from collections.abc import Callable

from edgeface.cameras import failures
from edgeface.cameras.backlog import Backlog
from edgeface.cameras.decoder import Decoder
from edgeface.cameras.pacer import Frames, LazyFrame, Pacer
from edgeface.cameras.packets import Packets
from edgeface.cameras.turns import DECODING
from edgeface.errors import UserError
from edgeface.vision.frames import Frame, Wanted

BEHIND_S = 1.0  # a packet that waits longer shows that decoding does not keep up
CLOSE_S = 1.0  # for the reader to let go of a device; one that waits for a dead camera is left to its timeout
CHECK_STOP_S = 0.5


class Connection:
    """Reading costs next to nothing and has a thread of its own, so packets get true times however busy decoding is."""

    def __init__(self, packets: Packets, wanted: Wanted, *, hardware: bool, on_behind: Callable[[], None]) -> None:
        self._hardware = hardware
        self._on_behind = on_behind
        self._pacer = Pacer(wanted)
        self._backlog = Backlog(BEHIND_S)
        self._decoder: Decoder | None = None
        self._attention = threading.Event()
        self._is_closed = False
        self._has_ended = False
        self._error: Exception | None = None
        self._opened_s = time.monotonic()
        self._heard_s = self._opened_s
        self._picture_s: float | None = None  # when the last one came
        self._reader = threading.Thread(target=self._read, args=(packets,), daemon=True)
        self._reader.start()

    def frames(self, stop: threading.Event, *, may_pause: bool) -> Frames:
        """Until the packets end, or the failure that ends them. A recording `may_pause` for as long as it likes."""
        while not stop.is_set():
            has_ended = self._has_ended  # read first, so that no packet is left behind
            while self._backlog and not stop.is_set():
                yield from self._decode_next()
            if has_ended:
                yield from self._picked(self._decoder.finish() if self._decoder else [])
                break
            if not may_pause:
                self._check_alive()
            self._attention.wait(CHECK_STOP_S)
            self._attention.clear()
        if self._error:
            raise self._error

    def close(self) -> None:
        self._is_closed = True
        self._reader.join(CLOSE_S)

    def _read(self, packets: Packets) -> None:
        try:
            with contextlib.closing(packets):
                for packet in packets:
                    if self._is_closed:
                        return
                    self._heard_s = time.monotonic()
                    self._backlog.put(packet)
                    if self._pacer.is_due(packet.time_s):  # the others wait for this one, which saves waking for each
                        self._attention.set()
        except Exception as error:  # it is raised again on the camera's thread
            self._error = error
        finally:
            self._has_ended = True
            self._attention.set()

    def _decode_next(self) -> list[Frame]:
        with DECODING:
            waiting = self._backlog.take()
            if waiting is None:
                return []
            packet, arrived_s, follows_gap = waiting
            self._decoder = self._decoder or Decoder(packet.coding, hardware=self._hardware)
            if follows_gap:
                self._decoder.start_afresh()
            if follows_gap or time.monotonic() - arrived_s > BEHIND_S:
                self._on_behind()
            return self._picked(self._decoder.decode(packet))

    def _picked(self, decoded: list[LazyFrame]) -> list[Frame]:
        frames = [frame for offered in decoded if (frame := self._pacer.offer(offered))]
        if frames:
            self._picture_s = time.monotonic()
        return frames

    def _check_alive(self) -> None:
        """A pipe and a device have no timeout of their own."""
        now_s = time.monotonic()
        if now_s - (self._picture_s or self._opened_s) > failures.FIRST_PICTURE_S:
            raise failures.no_picture()
        if self._picture_s and now_s - self._heard_s > failures.TIMEOUT_S:
            raise UserError(failures.STALLED)
