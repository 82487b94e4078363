"""A camera's large stream, whose packets are held undecoded until its picture is wanted."""

import math
import time
from collections import deque
from pathlib import Path

from edgeface.cameras.backlog import Backlog
from edgeface.cameras.decoder import Decoder
from edgeface.cameras.pacer import LazyFrame
from edgeface.cameras.packets import Packet, file_packets, not_a_video
from edgeface.cameras.turns import DECODING
from edgeface.vision.pictures import Picture

STALE_S = 1.0  # an older picture no longer shows what the source does
KEPT_KEYFRAMES = 3  # for a source that overload has left some seconds behind


class Detail:
    """One thread may `hold` while another asks for a `picture`."""

    def __init__(self, *, hardware: bool = False) -> None:
        self.aspect = 0.0  # its pictures' width over their height, or 0 while that is not known
        self._hardware = hardware
        self._backlog = Backlog(patience_s=0)
        self._keyframes = deque[Packet](maxlen=KEPT_KEYFRAMES)
        self._decoder: Decoder | None = None
        self._needs_keyframe = False

    @property
    def has_overflowed(self) -> bool:
        return self._backlog.has_overflowed

    def hold(self, packet: Packet) -> None:
        width, height = packet.coding.size
        if not self.aspect and height:
            self.aspect = (packet.coding.sample_aspect or 1) * width / height
        self._backlog.put(packet)
        if packet.data.is_keyframe:
            self._keyframes.append(packet)

    def picture(self, now_s: float, deadline_s: float = math.inf) -> Picture | None:
        """The newest one, once, unless it is old or damaged. Decoding stops at a deadline on the monotonic clock."""
        newest = None
        while self._backlog and time.monotonic() < deadline_s:
            newest = self._decode_next() or newest
        return self._usable(newest, now_s - STALE_S)

    def keyframe(self, since_s: float, now_s: float) -> Picture | None:
        """The first that goes with the source between these times, once. It costs a small part of catching up."""
        while self._keyframes and self._keyframes[0].time_s <= now_s + STALE_S:
            packet = self._keyframes.popleft()
            if packet.time_s >= since_s - STALE_S:
                return self._usable(self._decode_alone(packet), since_s - STALE_S)
        return None

    def _usable(self, frame: LazyFrame | None, earliest_s: float) -> Picture | None:
        if frame is None or frame.time_s < earliest_s:
            return None
        picture = frame.convert()
        if not isinstance(picture, Picture) or picture.is_damaged:
            return None
        width, height = picture.size
        self.aspect = width / height
        return picture

    def _decode_next(self) -> LazyFrame | None:
        with DECODING:
            waiting = self._backlog.take()
            if waiting is None:
                return None
            if self._needs_keyframe and not waiting.packet.data.is_keyframe:
                return None
            self._needs_keyframe = False
            decoder = self._decoder_for(waiting.packet)
            if waiting.follows_gap:
                decoder.start_afresh()
            frames = decoder.decode(waiting.packet)
        return frames[-1] if frames else None

    def _decode_alone(self, keyframe: Packet) -> LazyFrame | None:
        with DECODING:
            decoder = self._decoder_for(keyframe)
            decoder.start_afresh()
            frames = decoder.decode(keyframe) + decoder.finish()
            decoder.start_afresh()
        self._needs_keyframe = True
        return frames[-1] if frames else None

    def _decoder_for(self, packet: Packet) -> Decoder:
        if self._decoder is None or self._decoder.coding is not packet.coding:
            self._decoder = Decoder(packet.coding, hardware=self._hardware)
        return self._decoder


class RecordedDetail(Detail):
    """A file beside the one that is replayed. Both count their time from their start."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._packets = file_packets(path)
        self._next = next(self._packets, None)
        if self._next is None:
            raise not_a_video(path)

    def read_until(self, time_s: float) -> None:
        while self._next and self._next.time_s <= time_s + 1e-6:  # the two files round their times differently
            self.hold(self._next)
            self._next = next(self._packets, None)

    def close(self) -> None:
        self._packets.close()
