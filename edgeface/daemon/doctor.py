"""The checks behind `edgeface doctor`. Each finding says what to change."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from edgeface import config as settings
from edgeface import people
from edgeface.cameras.camera import SILENT_S, Camera
from edgeface.daemon.app import check
from edgeface.daemon.mqtt import Connection
from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.recognition.model import Model
from edgeface.vision.align import TEMPLATE, Array
from edgeface.vision.photos import jpeg
from edgeface.vision.quality import GOOD, quality_of, worst_aspect

Finding = tuple[Literal["ok", "warn", "fail"], str, str]
REMEDIES = {
    "too small": "move the camera closer, or use a larger stream; aim for faces 50 px wide",
    "blurred or noisy": "clean or focus the lens, add light, or raise the stream's bit rate",
    "turned away": "mount the camera at head height, facing the way people come",
    "too dark or washed out": "add light on the face, and avoid a bright background",
    "partly hidden": "try again without a mask or dark glasses",
    "doubtful, perhaps a print": "stand in view yourself, and put pictures of faces under `ignore`",
    "cut off by the edge": "aim the camera so that whole heads are in view",
}


def examine(config: settings.Config, frames: Path, seconds: float) -> Iterator[Finding]:
    try:
        check(config)
        yield "ok", "configuration", f"node {config.node}, with its state in {config.state}"
    except UserError as error:
        yield "fail", "configuration", str(error)
    if config.state.exists() and not os.access(config.state, os.W_OK):
        yield "fail", "state", f"this user cannot write {config.state}; run the doctor as the service's user"
    model = Model.empty()
    try:
        model = Model.load(config.model_folder)
        yield "ok", "model", f"{len(model.gallery.people)} people, {model.recipe.method} on {model.recipe.features}"
        for warning in people.read_report(config.model_folder).warnings:
            yield "warn", "model", warning
    except UserError as error:
        yield "fail" if disk.locate(config.model_folder).exists() else "warn", "model", str(error)
    yield _broker(config.mqtt)
    for camera in config.camera:
        yield from _camera(camera, model, frames, seconds)
    yield _speed(model, len(config.camera))


def _broker(mqtt: settings.Mqtt) -> Finding:
    if mqtt.url is None:
        return "warn", "broker", "none is set, so events go to standard output; set `url` in [mqtt]"
    where = "{}:{}".format(*mqtt.address)
    try:
        connection = Connection(mqtt, f"edgeface-doctor-{os.getpid()}")
        try:
            connection.open()
        finally:
            connection.close()
    except (OSError, UnicodeError, UserError) as error:
        return "fail", "broker", f"{where}: {error}; check [mqtt], and that the broker is running"
    return "ok", "broker", f"{where} accepts the connection"


def _watch(camera: Camera, arrived: threading.Event, seconds: float) -> Iterator[Array]:
    """Images for `seconds` from the first, unless the camera fails."""
    end_s, first = time.monotonic() + SILENT_S + 1, True
    while time.monotonic() < end_s and not camera.finished and camera.health(time.monotonic())[0] != "offline":
        arrived.wait(0.2)
        arrived.clear()
        if camera.latest and first:
            end_s, first = time.monotonic() + seconds, False
        if frame := camera.take():
            yield frame.image


def _camera(chosen: settings.Camera, model: Model, frames: Path, seconds: float) -> Iterator[Finding]:
    subject = f"camera {chosen.name}"
    if chosen.kind == "mqtt":
        yield "warn", subject, "pictures on a topic come only when something happens; watch them on the review page"
        return
    camera = Camera(chosen, arrived := threading.Event())
    camera.start()
    views = [
        (quality_of(face, image.shape), face, image)
        for image in _watch(camera, arrived, seconds)
        for face in model.find(image, 24)[:1]
    ]
    latest, (_, problem) = camera.latest, camera.health(time.monotonic())
    camera.stop()
    camera.join(6)
    if latest is None:
        yield "fail", subject, f"{chosen.shown}: {problem or 'no frames are coming; check the source'}"
        return
    quality, face, image = max(views, key=lambda view: view[0], default=(0.0, None, latest.image))
    frames.mkdir(parents=True, exist_ok=True)
    (saved := frames / f"doctor-{chosen.name}.jpg").touch(mode=0o600)
    saved.write_bytes(jpeg(image))
    yield "ok", subject, f"{image.shape[1]}x{image.shape[0]}; a frame is saved as {saved}"
    if image.shape[0] * image.shape[1] > 1280 * 960:
        yield "warn", subject, "decoding frames this large is most of the work; use the camera's sub-stream"
    if image.mean() < 30:
        yield "warn", subject, "the scene is too dark; add light, or use a camera with infrared"
    elif face is None:
        yield "warn", subject, "no face was seen; stand where visitors do and run this again, or check `rotate`"
    elif quality >= GOOD and face.box[2] >= chosen.min_face_px:
        yield "ok", subject, f"a face {face.box[2]} px wide is large, bright and sharp enough"
    else:
        aspect = "too small" if face.box[2] < chosen.min_face_px else worst_aspect(face, image.shape)
        yield "warn", subject, f"the best face, {face.box[2]} px wide, is {aspect}; {REMEDIES[aspect]}"


def _speed(model: Model, cameras: int) -> Finding:
    """A busy camera needs about three searches, ten looks and three descriptions a second."""
    image = np.random.default_rng(0).integers(100, 140, (480, 640, 3), np.uint8)
    started_s = time.process_time()
    for _ in range(3):
        model.find(image)
        model.describe(image, TEMPLATE)
    for _ in range(10):
        model.find.look(image, TEMPLATE)
    share = time.process_time() - started_s
    text = f"a busy 640x480 camera needs about {share:.0%} of a core, before decoding"
    return ("ok", "speed", text) if share * cameras < 0.7 else ("warn", "speed", f"{text}; use fewer cameras here")
