"""MJPEG: finding the pictures in a stream of bytes, and decoding each no further than it is looked at."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import av

from edgeface.cameras.packets import Coding, Packet
from edgeface.errors import UserError
from edgeface.vision.align import Array
from edgeface.vision.decoded import DecodedPicture, as_shown
from edgeface.vision.motion import COLUMNS
from edgeface.vision.pictures import Picture, Resize, Size

START = b"\xff\xd8\xff"
MOST_IMAGE_BYTES = 32_000_000  # more than any camera's picture, and a bound on one that never ends
_END = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_MOST_HALVINGS = 3  # at an eighth, each block of 8 x 8 is one pixel, and needs no transform


class JpegSplitter:
    """Goes by JPEG's own markers alone, since cameras get the boundaries and lengths between pictures wrong."""

    def __init__(self) -> None:
        self._coding = Coding(av.CodecContext.create("mjpeg", "r"))
        self._buffer = bytearray()
        self._searched = 0  # how far the first picture is known not to end; 0 until its headers are passed

    def feed(self, chunk: bytes) -> list[Packet]:
        """The pictures that these bytes complete, as of now."""
        self._buffer += chunk
        packets = []
        while content := self._cut():
            data = av.Packet(content)
            data.is_keyframe = True
            packets.append(Packet(data, time.monotonic(), self._coding))
        if len(self._buffer) > MOST_IMAGE_BYTES:
            raise UserError("it sends a picture that never ends; check the path")
        return packets

    def _cut(self) -> bytes | None:
        self._searched = self._searched or self._start_of_scan()
        if not self._searched:
            return None
        buffer = self._buffer
        end = buffer.find(_END, self._searched)
        next_start = buffer.find(START, self._searched, len(buffer) if end < 0 else end)
        if next_start >= 0:  # it was cut short, or the camera writes no end marker
            length = next_start
        elif end >= 0:
            length = end + len(_END)
        else:
            self._searched = max(self._searched, len(buffer) - len(START))
            return None
        content = bytes(buffer[:length])
        del buffer[:length]
        self._searched = 0
        return content

    def _start_of_scan(self) -> int:
        """Drops what precedes the first picture, and passes its headers, which may hold a thumbnail. 0 for not yet."""
        buffer = self._buffer
        start = buffer.find(START)
        if start < 0:
            del buffer[: -len(START)]
            return 0
        del buffer[:start]
        position = 2
        while position + 4 <= len(buffer):
            prefix, kind = buffer[position : position + 2]
            if prefix != 0xFF or kind == _START_OF_SCAN:  # damaged headers are the decoder's to refuse
                return position
            is_padding = kind == 0xFF
            position += 1 if is_padding else 2 + int.from_bytes(buffer[position + 2 : position + 4])
        return 0


def _context(**options: str) -> av.VideoCodecContext:
    context = av.CodecContext.create("mjpeg", "r")
    context.thread_count = 1
    context.options = dict(options)
    return context


class JpegDecoder:
    """Decodes each picture small for the gate, and in full only if its pixels are asked for, as any thread may do."""

    def __init__(self, sample_aspect: float) -> None:
        self._sample_aspect = sample_aspect
        self._halvings = _MOST_HALVINGS
        self._small = _small_context(self._halvings)
        self._full = _context()
        self._full_lock = threading.Lock()

    def picture(self, data: "av.Packet[Any]") -> Picture | None:
        """None if nothing of it can be read."""
        small = _decode(self._small, data)
        if small is None:
            guessed = self._decode_in_full(data)
            return None if guessed is None else self._as_shown(DecodedPicture(guessed, is_damaged=True))
        size = self._small.coded_width, self._small.coded_height
        if _halvings_for(size) != self._halvings:
            self._halvings = _halvings_for(size)
            self._small = _small_context(self._halvings)
            small = _decode(self._small, data) or small
        return self._as_shown(_JpegPicture(size, small, partial(self._decode_in_full, data)))

    def _as_shown(self, picture: Picture) -> Picture:
        return as_shown(picture, self._sample_aspect or float(self._small.sample_aspect_ratio or 0), 0)

    def _decode_in_full(self, data: "av.Packet[Any]") -> av.VideoFrame | None:
        with self._full_lock:
            return _decode(self._full, data)


class _JpegPicture(Picture):
    def __init__(self, size: Size, small: av.VideoFrame, decode_in_full: Callable[[], av.VideoFrame | None]) -> None:
        super().__init__(size)
        self._small = small
        self._decode_in_full = decode_in_full

    def grey(self, size: Size, resize: Resize) -> Array:
        return DecodedPicture(self._small).grey(size, resize)

    def _convert(self) -> Array:
        return DecodedPicture(self._decode_in_full() or self._small.reformat(*self.size)).bgr()


def _small_context(halvings: int) -> av.VideoCodecContext:
    """Without `explode`, a picture that is cut short passes for whole."""
    return _context(lowres=str(halvings), err_detect="explode")


def _decode(context: av.VideoCodecContext, data: "av.Packet[Any]") -> av.VideoFrame | None:
    try:
        return next(iter(context.decode(data)), None)
    except av.FFmpegError:
        return None


def _halvings_for(size: Size) -> int:
    """As many as leave a pixel for each of the gate's cells."""
    width, _ = size
    return max((halvings for halvings in range(_MOST_HALVINGS + 1) if width >> halvings >= COLUMNS), default=0)
