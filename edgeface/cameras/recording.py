"""A recording, as a camera with given settings would have shown it."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from edgeface.cameras.decoder import video_frames
from edgeface.cameras.detail import RecordedDetail
from edgeface.cameras.pacer import Frames
from edgeface.cameras.view import corrected
from edgeface.config_camera import CameraSettings
from edgeface.vision.frames import Wanted


def recorded_frames(settings: CameraSettings, wanted: Wanted, wants_detail: Callable[[], bool]) -> Frames:
    """`source` and `detail` are files. The frames are the same on every run."""
    frames = video_frames(Path(settings.address), wanted)
    if settings.detail is None:
        yield from (corrected(frame, settings) for frame in frames)
        return
    with contextlib.closing(RecordedDetail(Path(settings.detail))) as detail:
        for frame in frames:
            detail.read_until(frame.time_s)
            picture = detail.picture(frame.time_s) if wants_detail() else None
            yield corrected(frame._replace(detail=picture), settings, detail.aspect)
