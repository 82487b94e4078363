"""Packets to pictures, through PyAV: upright, with square pixels, and marked if they are damaged."""

from typing import Any

import cv2
import numpy as np
from av import FFmpegError, Packet, VideoCodecContext, VideoFrame, VideoStream
from av.video.reformatter import ColorRange

from edgeface.vision.align import Array, Box, grey_of
from edgeface.vision.pictures import Picture, Resize, Size, stretched, turned

MOST_SAMPLE_ASPECT = 4  # no camera's pixels are further from square; a wrong flag must not make a huge picture
USUAL_RATE = 25  # frames a second, which FFmpeg too assumes of a video that does not say
MOST_TAINTED = 100  # frames that damage spoils if no keyframe comes; by then the encoder has painted anew what moves
_HALF_CHROMA = {"yuv420p", "yuvj420p"}
_LUMA_FIRST = {*_HALF_CHROMA, "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "nv21", "gray"}  # in 8 bits
_TO_FULL_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)  # video's black is 16


class DecodedPicture(Picture):
    """Its grey is the frame's own luma plane, which needs no conversion."""

    def __init__(self, frame: VideoFrame, *, is_damaged: bool = False) -> None:
        super().__init__((frame.width, frame.height), is_damaged=is_damaged)
        self._frame = frame

    def grey(self, size: Size, resize: Resize) -> Array:
        layout = self._frame.format.name
        if layout not in _LUMA_FIRST:
            return grey_of(resize(self.bgr(), size))
        luma = resize(self._plane(0), size)
        is_full_range = self._frame.color_range == ColorRange.JPEG or layout.startswith(("yuvj", "gray"))
        return luma if is_full_range else cv2.LUT(luma, _TO_FULL_RANGE)

    def region(self, box: Box) -> Array:
        """Converts no more than the box, since a face is a hundredth of a main stream's picture."""
        has_even_sides = self._frame.width % 2 == 0 and self._frame.height % 2 == 0
        if self._frame.format.name not in _HALF_CHROMA or not has_even_sides:
            return super().region(box)
        x, y, width, height = box
        # Four pixels share their colour, so the edges move out to even places.
        left, top = x - x % 2, y - y % 2
        right, bottom = x + width + (x + width) % 2, y + height + (y + height) % 2
        luma = self._plane(0)[top:bottom, left:right]
        colours = [self._plane(index)[top // 2 : bottom // 2, left // 2 : right // 2] for index in (1, 2)]
        planes = np.concatenate([luma, *colours], axis=None).reshape(-1, right - left)
        part = VideoFrame.from_ndarray(planes, self._frame.format.name)
        part.colorspace = self._frame.colorspace
        part.color_range = self._frame.color_range
        return _bgr_of(part)[y - top : y - top + height, x - left : x - left + width]

    def _convert(self) -> Array:
        return _bgr_of(self._frame)

    def _plane(self, index: int) -> Array:
        plane = self._frame.planes[index]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
        return rows[:, : plane.width]


class PictureMaker:
    """One video's decoder, on the calling thread alone."""

    def __init__(self, context: VideoCodecContext, sample_aspect: float) -> None:
        """`sample_aspect` is the container's, which overrules the codec's for as long as the size stays."""
        if not context.is_open:
            context.thread_count = 1
        self.has_failed = False  # at the last packet
        self._context = context
        self._sample_aspect = sample_aspect
        self._first_size: Size | None = None
        self._tainted = 0  # how many more frames build on a damaged one

    def decode(self, packet: "Packet[Any] | None") -> list[tuple[VideoFrame, Picture]]:
        """The frames that this packet releases, which may be none. None or an empty packet releases the last."""
        try:
            frames = self._context.decode(packet)
            self.has_failed = False
        except FFmpegError:
            frames = []
            self.has_failed = True
        is_cut = packet is not None and packet.is_corrupt
        pictures = [(frame, self._picture(frame, is_cut)) for frame in frames]
        if self.has_failed or is_cut:
            self._tainted = MOST_TAINTED
        return pictures

    def start_afresh(self) -> None:
        """Before a keyframe that does not follow the last packet."""
        if self._context.is_open:
            self._context.flush_buffers()

    def _picture(self, frame: VideoFrame, is_cut: bool) -> Picture:
        if is_cut or frame.is_corrupt or frame.decode_error_flags:
            self._tainted = MOST_TAINTED
        elif frame.key_frame:
            self._tainted = 0
        else:
            self._tainted = max(self._tainted - 1, 0)
        picture = DecodedPicture(frame, is_damaged=self._tainted > 0)
        return as_shown(picture, self._sample_aspect_at(picture.size), frame.rotation)

    def _sample_aspect_at(self, size: Size) -> float:
        self._first_size = self._first_size or size
        if self._sample_aspect and size == self._first_size:
            return self._sample_aspect
        return float(self._context.sample_aspect_ratio or 0)


def _bgr_of(frame: VideoFrame) -> Array:
    return frame.to_ndarray(format="bgr24", threads=1)


def sample_aspect_of(stream: VideoStream) -> float:
    """A pixel's width over its height, or 0 if the stream does not say."""
    aspect = stream.sample_aspect_ratio
    return float(aspect) if aspect else 0.0


def rate_of(stream: VideoStream) -> float:
    """Frames a second, as far as the stream says."""
    return max(float(stream.guessed_rate or stream.average_rate or USUAL_RATE), 1)


def as_shown(picture: Picture, sample_aspect: float, degrees_anticlockwise: int) -> Picture:
    """As a player shows it, by what the video says of itself."""
    if sample_aspect != 1 and 1 / MOST_SAMPLE_ASPECT <= sample_aspect <= MOST_SAMPLE_ASPECT:
        width, height = picture.size
        picture = stretched(picture, sample_aspect * width / height)
    return turned(picture, -degrees_anticlockwise)
