"""Packets to frames, for cameras and recordings alike."""

import contextlib
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av

from edgeface.cameras.hardware import HardwareMaker
from edgeface.cameras.jpegs import JpegDecoder
from edgeface.cameras.pacer import Frames, LazyFrame, paced
from edgeface.cameras.packets import TICKS_PER_S, Coding, Packet, file_packets, not_a_video
from edgeface.vision.decoded import PictureMaker
from edgeface.vision.frames import Wanted, always
from edgeface.vision.pictures import Picture, picture_of


class Decoder:
    """Of one connection, for one thread. Its frames' times never go back."""

    def __init__(self, coding: Coding, *, hardware: bool = False) -> None:
        self.coding = coding
        self._time_s = -math.inf
        self._maker: JpegDecoder | HardwareMaker | PictureMaker
        if coding.context.name == "mjpeg":
            self._maker = JpegDecoder(coding.sample_aspect)
        elif hardware:
            self._maker = HardwareMaker(coding)
        else:
            self._maker = PictureMaker(coding.context, coding.sample_aspect)

    def decode(self, packet: Packet) -> list[LazyFrame]:
        """A JPEG depends on no other, so even its decoding waits until the frame is converted."""
        if isinstance(self._maker, JpegDecoder):
            return [LazyFrame(self._advance(packet.time_s), partial(self._maker.picture, packet.data))]
        return [self._lazy(frame, picture, packet.time_s) for frame, picture in self._maker.decode(packet.data)]

    def finish(self) -> list[LazyFrame]:
        """The frames that waited for later ones."""
        if isinstance(self._maker, JpegDecoder):
            return []
        return [self._lazy(frame, picture, self._time_s) for frame, picture in self._maker.decode(None)]

    def start_afresh(self) -> None:
        """Before a keyframe that does not follow the last packet."""
        if not isinstance(self._maker, JpegDecoder):
            self._maker.start_afresh()

    def _lazy(self, frame: av.VideoFrame, picture: Picture, released_s: float) -> LazyFrame:
        """A bare H.264 stream has no timestamps; its frames get the time of the packet that released them."""
        time_s = released_s if frame.pts is None else frame.pts / TICKS_PER_S
        return LazyFrame(self._advance(time_s), partial(picture_of, picture))

    def _advance(self, time_s: float) -> float:
        self._time_s = max(self._time_s, time_s)
        return self._time_s


def _decoded(path: Path) -> Iterator[LazyFrame]:
    decoder = None
    with contextlib.closing(file_packets(path)) as packets:
        for packet in packets:
            decoder = decoder or Decoder(packet.coding)
            yield from decoder.decode(packet)
    if decoder:
        yield from decoder.finish()


def video_frames(path: Path, wanted: Wanted = always) -> Frames:
    """The paced frames of a file, stamped with its own time, as fast as they can be read."""
    is_empty = True
    for frame in paced(_decoded(path), wanted):
        is_empty = False
        yield frame
    if is_empty:
        raise not_a_video(path)
