"""A video file in a known container, as pictures with their times."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import av

from edgeface.errors import ImageError
from edgeface.vision.decoded import PictureMaker, rate_of, sample_aspect_of
from edgeface.vision.pictures import Picture

_UNREADABLE = "a damaged video, or one of an unknown kind; save it again as H.264 in MP4"


class VideoFile:
    def __init__(self, path: Path, demuxer: str) -> None:
        try:
            self._container = av.open(path, "r", format=demuxer)
        except av.FFmpegError as error:
            raise ImageError(_UNREADABLE) from error
        streams = self._container.streams.video
        if not streams or streams[0].codec_context is None or streams[0].codec_context.width <= 0:
            self.close()
            raise ImageError(_UNREADABLE)
        self._stream = streams[0]
        self.size = self._stream.codec_context.width, self._stream.codec_context.height
        self.rate = rate_of(self._stream)
        self.length_s = (self._container.duration or 0) / av.time_base  # 0 if it does not say

    def pictures(self, from_s: float = 0.0) -> Iterator[tuple[float, Picture]]:
        """From the last keyframe before `from_s`, up to the end or to where the file is cut."""
        stream = self._stream
        maker = PictureMaker(stream.codec_context, sample_aspect_of(stream))
        tick_s = float(stream.time_base)
        first_tick = stream.start_time or 0
        time_s = -1 / self.rate
        if from_s:
            with contextlib.suppress(av.FFmpegError):  # one without an index is read from its start
                self._container.seek(first_tick + round(from_s / tick_s), stream=stream)
        with contextlib.suppress(av.FFmpegError):
            for packet in self._container.demux(stream):
                for frame, picture in maker.decode(packet):
                    tick = frame.best_effort_timestamp
                    time_s = time_s + 1 / self.rate if tick is None else (tick - first_tick) * tick_s
                    yield time_s, picture

    def close(self) -> None:
        self._container.close()
