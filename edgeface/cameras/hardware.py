"""FFmpeg's hardware decoders, where one works."""

from collections.abc import Iterator
from typing import Any

import av

from edgeface.cameras.packets import Coding
from edgeface.vision.decoded import PictureMaker
from edgeface.vision.pictures import Picture

KINDS = ("v4l2m2m", "qsv", "cuvid")  # of a Raspberry Pi and its like, Intel and NVIDIA
TRIAL_PACKETS = 30  # one that has given no frame after so many never will


def names_for(codec: str) -> list[str]:
    return [name for kind in KINDS if (name := f"{codec}_{kind}") in av.codecs_available]


def _opened(coding: Coding) -> Iterator[av.VideoCodecContext]:
    for name in names_for(coding.context.name):
        context = av.CodecContext.create(name, "r", None)
        assert isinstance(context, av.VideoCodecContext)
        context.extradata = coding.context.extradata
        context.width, context.height = coding.size
        context.thread_count = 1
        try:
            context.open()
        except av.FFmpegError:
            continue
        yield context


class HardwareMaker:
    """Decodes as a PictureMaker does, with each hardware decoder in turn until one works, and at last in software.

    Some open on any machine, and fail only at the first packet. The packets of such a trial go to the next one.
    """

    def __init__(self, coding: Coding) -> None:
        self._coding = coding
        self._candidates = _opened(coding)
        self._unanswered: list[av.Packet[Any] | None] = []  # since the last frame
        self._has_keyframe = False
        self._take_next()

    def decode(self, packet: "av.Packet[Any] | None") -> list[tuple[av.VideoFrame, Picture]]:
        if not self._is_hardware:
            return self._maker.decode(packet)
        self._has_keyframe = self._has_keyframe or packet is None or packet.is_keyframe
        if not self._has_keyframe:  # failing on these would be no fault of the hardware's
            return []
        self._unanswered.append(packet)
        pictures = self._maker.decode(packet)
        if pictures:
            self._unanswered = []
        elif self._maker.has_failed or len(self._unanswered) > TRIAL_PACKETS:
            again, self._unanswered = self._unanswered, []
            self._take_next()
            pictures = [picture for earlier in again for picture in self.decode(earlier)]
        return pictures

    def start_afresh(self) -> None:
        self._unanswered = []
        self._maker.start_afresh()

    def _take_next(self) -> None:
        context = next(self._candidates, None)
        self._is_hardware = context is not None
        self._maker = PictureMaker(context or self._coding.context, self._coding.sample_aspect)
