"""A recording to its events."""

from collections.abc import Iterator
from pathlib import Path

from edgeface.cameras.recording import recorded_frames
from edgeface.config_camera import CameraSettings
from edgeface.errors import UserError
from edgeface.library.annotate import annotated
from edgeface.recognition.model import Model
from edgeface.vision.frames import always
from edgeface.visits.events import Event
from edgeface.visits.watcher import Watcher


def events_of(model: Model, settings: CameraSettings, annotate: Path | None = None) -> Iterator[Event]:
    """Of a camera whose `source` and `detail` are files."""
    watcher = Watcher(
        model,
        "replay",
        settings.name,
        smallest_px=settings.min_face_px,
        ignore=settings.ignore,
        has_detail=settings.detail is not None,
        liveness=settings.liveness,
    )
    if annotate is None:
        frames = recorded_frames(settings, watcher.wants, watcher.wants_detail)
    else:
        _check_is_no_input(annotate, settings)
        frames = annotated(recorded_frames(settings, always, watcher.wants_detail), watcher, annotate)
    for notice in watcher.play(frames):
        yield notice.event


def _check_is_no_input(output: Path, settings: CameraSettings) -> None:
    videos = [Path(name) for name in (settings.address, settings.detail) if name]
    if output.exists() and any(video.exists() and output.samefile(video) for video in videos):
        raise UserError("the annotated copy would overwrite the video; name another file")
