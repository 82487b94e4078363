"""Undecoded video, with true times."""

import contextlib
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from edgeface.cameras import failures
from edgeface.cameras.clock import StreamClock
from edgeface.errors import UserError
from edgeface.vision.decoded import rate_of, sample_aspect_of

TICKS_PER_S = 1_000_000  # a packet's time passes through the decoder as its `pts`, in this unit
RESTART_S = 1.0  # timestamps that go back by more have begun anew
_MADE_UP_TIMES = {"h264", "hevc", "m4v", "mjpeg", "mpjpeg", "jpeg_pipe"}  # FFmpeg counts their frames at a guessed rate


@dataclass(frozen=True, eq=False)
class Coding:
    """How one connection's packets are decoded. It outlasts the connection."""

    context: av.VideoCodecContext
    sample_aspect: float = 0.0  # a pixel's width over its height, or 0 if that is not known
    size: tuple[int, int] = (0, 0)  # likewise


class Packet(NamedTuple):
    data: "av.Packet[Any]"
    time_s: float  # of its place in the stream, which with B-frames is a little before that of its picture
    coding: Coding


Packets = Generator[Packet, None, None]


class _Stamped(NamedTuple):
    """A packet with the stream's own times, which never begin anew."""

    data: "av.Packet[Any]"
    decoded_s: float
    shown_s: float | None

    def at(self, offset_s: float, coding: Coding) -> Packet:
        self.data.pts = None if self.shown_s is None else round((self.shown_s + offset_s) * TICKS_PER_S)
        self.data.dts = None
        return Packet(self.data, self.decoded_s + offset_s, coding)


def _video_of(container: InputContainer) -> tuple[av.VideoStream, Coding]:
    for stream in container.streams.video:
        context = stream.codec_context
        if context is not None:
            return stream, Coding(context, sample_aspect_of(stream), (context.width, context.height))
    raise UserError("it holds no video that can be decoded; set it to H.264, H.265 or MJPEG")


def _demuxed(container: InputContainer, stream: av.VideoStream, copied: bool) -> Iterator["av.Packet[Any]"]:
    """A container has one timeout for all its reads, and the first packet may take several."""
    deadline_s = time.monotonic() + failures.FIRST_PICTURE_S
    has_begun = False
    while True:
        try:
            # No name may hold an original: an error's traceback would keep it until after its device is closed.
            for data in map(_copy_of, container.demux(stream)) if copied else container.demux(stream):
                has_begun = True
                if data.size:
                    yield data
            return
        except av.ExitError:
            if has_begun:
                raise UserError(failures.STALLED) from None
            if time.monotonic() > deadline_s:
                raise failures.no_picture() from None


def _stamped(
    container: InputContainer, stream: av.VideoStream, copied: bool = False
) -> Generator[_Stamped, None, None]:
    """Times count from the first picture."""
    tick_s = float(stream.time_base)
    frame_s = 1 / rate_of(stream)
    shift_s = None if stream.start_time is None else -stream.start_time * tick_s
    decoded_s = -frame_s
    last_dts = None
    for data in _demuxed(container, stream, copied):
        tick = data.pts if data.dts is None else data.dts
        if tick is None:
            decoded_s += frame_s
            yield _Stamped(data, decoded_s, None)
            continue
        has_restarted = last_dts is not None and (last_dts - tick) * tick_s > RESTART_S
        last_dts = data.dts
        if shift_s is None or has_restarted:
            shift_s = decoded_s + frame_s - tick * tick_s
        decoded_s = tick * tick_s + shift_s
        yield _Stamped(data, decoded_s, None if data.pts is None else data.pts * tick_s + shift_s)


def file_packets(path: Path) -> Packets:
    """With the file's own times, as fast as they can be read, up to the end or to where the file is cut."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise UserError(f"cannot read the video {path}: {error.strerror}; check the path") from error
    with contextlib.ExitStack() as stack:
        try:
            container = stack.enter_context(av.open(path, "r"))
            stream, coding = _video_of(container)
        except (av.FFmpegError, UserError) as error:
            raise not_a_video(path) from error
        with contextlib.suppress(av.FFmpegError):
            for stamped in _stamped(container, stream):
                yield stamped.at(0.0, coding)


def not_a_video(path: Path) -> UserError:
    return UserError(f"{path} is not a video that FFmpeg can decode; convert it to H.264 in MP4")


def live_packets(container: InputContainer, *, copied: bool = False) -> Packets:
    """On the monotonic clock, until the stream ends. `copied` is for packets that lie in a device's own buffers."""
    stream, coding = _video_of(container)
    container.flags &= ~av.container.Flags.gen_pts.value  # it would hold packets back to guess their times
    has_times = container.format.name not in _MADE_UP_TIMES
    clock = StreamClock()
    try:
        with contextlib.closing(_stamped(container, stream, copied)) as packets:
            for stamped in packets:
                if has_times:
                    yield stamped.at(clock.offset_s(stamped.decoded_s, time.monotonic()), coding)
                else:
                    yield _Stamped(stamped.data, time.monotonic(), None).at(0.0, coding)
    except av.FFmpegError as error:
        raise UserError(f"the stream broke off ({error.strerror})") from None


def _copy_of(data: "av.Packet[Any]") -> "av.Packet[Any]":
    copy = av.Packet(bytes(data))
    copy.pts = data.pts
    copy.dts = data.dts
    copy.is_keyframe = data.is_keyframe
    copy.is_corrupt = data.is_corrupt
    return copy
