"""The doctor's look at one camera: whether it works, and what the faces in it are like."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from edgeface.cameras import failures, tls
from edgeface.cameras.camera import Camera
from edgeface.config_camera import CameraSettings
from edgeface.daemon.doctor_faces import Sample, better_aspect, sample_of
from edgeface.errors import UserError
from edgeface.recognition.model import Model
from edgeface.vision.frames import Frame
from edgeface.vision.photos import jpeg
from edgeface.vision.pictures import Picture
from edgeface.vision.quality import GOOD, worst_aspect

Finding = tuple[Literal["ok", "warn", "fail"], str, str]
LARGE_FRAME_PX = 1280 * 960  # beyond this, decoding costs more than recognition
DARK_LEVEL = 30  # the mean of a frame, out of 255
ENOUGH_PX = 48  # a face this wide loses nothing by its size
MOST_SAMPLES = 12  # each holds a picture
CLOSE_S = 2
REMEDIES = {
    "blurred or noisy": "clean or focus the lens, add light, or raise the stream's bit rate",
    "turned away": "mount the camera at head height, facing the way people come",
    "seen from far above": "mount the camera lower, or aim it further along the path",
    "too dark or washed out": "add light on the face, and avoid a bright background",
    "partly hidden": "try again without a mask or dark glasses",
    "doubtful, perhaps a print": "stand in view yourself, and put pictures of faces under `ignore`",
    "cut off by the edge": "aim the camera so that whole heads are in view",
}


class _Trial(NamedTuple):
    """What watching a stream has shown."""

    picture: Picture | None  # the last
    samples: list[Sample]
    problem: str
    is_untrusted: bool


def examine_camera(settings: CameraSettings, model: Model, folder: Path, seconds: float) -> Iterator[Finding]:
    """Faces are judged in the detail if that works, since they are then taken from it."""
    subject = f"camera {settings.name}"
    if settings.kind == "mqtt":
        yield "warn", subject, "pictures on a topic come only when something happens; watch them on the review page"
        return
    stem = folder / f"doctor-{settings.name}"
    source = _try(settings.without_detail, model, seconds)
    yield _connection(subject, settings, source, stem)
    if source.picture is None:
        return
    width, height = source.picture.stored_size
    if width * height > LARGE_FRAME_PX:
        remedy = "give the camera's sub-stream as `source`, and this one as `detail`"
        yield "warn", subject, f"decoding frames this large is most of the work; {remedy}"

    judged = source
    if settings.of_detail:
        detail = _try(settings.of_detail, model, seconds)
        yield _connection(f"{subject}, detail", settings.of_detail, detail, folder / f"{stem.name}.detail")
        if detail.picture:
            judged = detail
            if detail.picture.stored_size[0] <= width:
                yield "warn", subject, "`detail` has no more pixels than `source`; it should be the main stream"
    yield from _faces(subject, settings, judged, model)


def _try(settings: CameraSettings, model: Model, seconds: float) -> _Trial:
    arrived = threading.Event()
    camera = Camera(settings, arrived)
    camera.start()
    samples = []
    due_s = 0.0
    for frame in _watch(camera, arrived, seconds):
        if frame.time_s >= due_s and (sample := sample_of(frame, model)):
            samples.append(sample)
            due_s = frame.time_s + seconds / MOST_SAMPLES
    picture = camera.latest.picture if camera.latest else None
    health, cause = camera.health(time.monotonic())
    camera.stop()
    camera.join(CLOSE_S)
    problem = cause if picture is None or health in ("offline", "degraded") else ""
    return _Trial(picture, samples, problem, isinstance(camera.failure, tls.CertificateError))


def _watch(camera: Camera, arrived: threading.Event, seconds: float) -> Iterator[Frame]:
    """Frames for `seconds` from the first, unless the camera fails."""
    end_s = time.monotonic() + failures.FIRST_PICTURE_S + CLOSE_S
    has_begun = False
    while time.monotonic() < end_s and not camera.finished and camera.failure is None:
        arrived.wait(0.2)
        arrived.clear()
        if camera.latest and not has_begun:
            has_begun = True
            end_s = time.monotonic() + seconds
        frame = camera.take()
        if frame:
            yield frame


def _connection(subject: str, settings: CameraSettings, trial: _Trial, stem: Path) -> Finding:
    if trial.picture is None:
        problem = trial.problem or "no frames are coming; check the source"
        saved = _save_certificate(settings.address, stem) if trial.is_untrusted else ""
        return "fail", subject, f"{settings.shown}: {problem}{saved}"
    best = max(trial.samples, key=lambda sample: sample.quality, default=None)
    picture = best.picture if best else trial.picture
    file = _save(jpeg(picture.bgr()), stem.with_name(f"{stem.name}.jpg"))
    size = "{}x{}".format(*picture.stored_size)
    if picture.size != picture.stored_size:
        size += ", stretched to {}x{}".format(*picture.size)
    text = f"{size}; a frame is saved as {file}"
    return ("warn", subject, f"{text}; {trial.problem}") if trial.problem else ("ok", subject, text)


def _save_certificate(address: str, stem: Path) -> str:
    """What to tell the user of it."""
    try:
        file = _save(tls.certificate_of(address).encode(), stem.with_name(f"{stem.name}.pem"))
    except UserError:
        return ""
    return f'. If you are sure that this is your camera, set ca_file = "{file.absolute()}"'


def _save(content: bytes, path: Path) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_bytes(content)
    return path


def _faces(subject: str, settings: CameraSettings, trial: _Trial, model: Model) -> Iterator[Finding]:
    assert trial.picture is not None
    best = max(trial.samples, key=lambda sample: (sample.quality, sample.face.width_px), default=None)
    if (best.picture if best else trial.picture).bgr().mean() < DARK_LEVEL:
        yield "warn", subject, "the scene is too dark; add light, or use a camera with infrared"
    elif best is None:
        yield "warn", subject, "no face was seen; stand where visitors do and run this again, or check `rotate`"
    else:
        aspect = None if settings.aspect else better_aspect(trial.samples, model, settings.rotate)
        if aspect:
            remedy = f'if people look too thin in the saved frame, set aspect = "{aspect}"'
            yield "warn", subject, f"the picture seems squeezed, which turns members into strangers; {remedy}"
        yield _size_and_quality(subject, settings, trial.samples, best)


def _size_and_quality(subject: str, settings: CameraSettings, samples: list[Sample], best: Sample) -> Finding:
    widths_px = [sample.face.width_px for sample in samples]
    usual_px = round(float(np.median(widths_px)))
    sizes = f"faces were {min(widths_px)} to {max(widths_px)} px wide, mostly {usual_px}"
    if usual_px < ENOUGH_PX:
        outcome = "too small to make a visit" if usual_px < settings.min_face_px else "too small to be named reliably"
        closer = f"get {ENOUGH_PX / usual_px:.1f} times as close, or narrow the view by as much"
        larger = "raise the resolution of `detail`" if settings.detail else _more_pixels(settings)
        return "warn", subject, f"{sizes}: {outcome}; {larger}, or {closer}"
    if usual_px < settings.min_face_px:
        return "warn", subject, f"{sizes}: too small to make a visit; lower `min_face_px`"
    if best.quality < GOOD:
        width, height = best.picture.size
        fault = worst_aspect(best.face, (height, width))
        return "warn", subject, f"{sizes}, and the best is {fault}; {REMEDIES.get(fault, 'move the camera closer')}"
    return "ok", subject, f"{sizes}: large, bright and sharp enough"


def _more_pixels(settings: CameraSettings) -> str:
    if settings.kind == "usb":
        return "ask for a larger `size`"
    if settings.kind == "command":
        return "have the command write a larger picture"
    return "give the camera's main stream as `detail`"
