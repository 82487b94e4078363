"""The checks behind `edgeface doctor`. Each finding says what to change."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from edgeface import people
from edgeface.cameras.camera import SILENT_S, Camera
from edgeface.config import CameraSettings, Config
from edgeface.daemon import state
from edgeface.daemon.app import check
from edgeface.errors import UserError
from edgeface.mqtt.claim import Claim, NameTakenError, device_id
from edgeface.mqtt.connection import Connection
from edgeface.mqtt.topics import Topics
from edgeface.recognition import model_folder
from edgeface.recognition.model import Model
from edgeface.vision.align import TEMPLATE, Array
from edgeface.vision.landmarks import Face
from edgeface.vision.photos import jpeg
from edgeface.vision.quality import GOOD, quality_of, worst_aspect

Finding = tuple[Literal["ok", "warn", "fail"], str, str]
SMALLEST_FACE_PX = 24  # the least that `min_face_px` can be, so that a face too small for a visit is still reported
LARGE_FRAME_PX = 1280 * 960  # beyond this, decoding costs more than recognition
DARK_LEVEL = 30  # the mean of a frame, out of 255
CLOSE_S = 6  # longer than a read from a dead camera takes to time out
MOST_CORE_SHARE = 0.7  # the rest is for decoding
REMEDIES = {
    "too small": "move the camera closer, or use a larger stream; aim for faces 50 px wide",
    "blurred or noisy": "clean or focus the lens, add light, or raise the stream's bit rate",
    "turned away": "mount the camera at head height, facing the way people come",
    "too dark or washed out": "add light on the face, and avoid a bright background",
    "partly hidden": "try again without a mask or dark glasses",
    "doubtful, perhaps a print": "stand in view yourself, and put pictures of faces under `ignore`",
    "cut off by the edge": "aim the camera so that whole heads are in view",
}


def examine(config: Config, frames: Path, seconds: float) -> Iterator[Finding]:
    try:
        check(config)
        yield "ok", "configuration", f"node {config.node}, with its state in {config.state}"
        privacy = state.privacy_warning(config.state)
        if privacy:
            yield "warn", "state", privacy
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
        if model_folder.locate(config.model_folder).exists():
            yield "fail", "model", str(error)
        else:
            yield "warn", "model", str(error)
    yield from _broker(config)
    for camera in config.camera:
        yield from _camera(camera, model, frames, seconds)
    yield _speed(model, len(config.camera))


def _broker(config: Config) -> Iterator[Finding]:
    if config.mqtt.url is None:
        yield "warn", "broker", "none is set, so events go to standard output; set `url` in [mqtt]"
        return
    where = "{}:{}".format(*config.mqtt.address)
    try:
        with contextlib.closing(Connection(config.mqtt, f"edgeface-doctor-{os.getpid()}")) as connection:
            connection.open()
            yield _round_trip(connection, config, where)
    except NameTakenError as error:
        yield "fail", "broker", f"{where}: {error}, or pass the --state of the daemon that runs here"
    except (OSError, UnicodeError, UserError) as error:
        yield "fail", "broker", f"{where}: {error}; check [mqtt], and that the broker is running"


def _round_trip(connection: Connection, config: Config, where: str) -> Finding:
    """On the claim topic, since anything on an identity topic would set automations off."""
    topics = Topics(config.node)
    claim = Claim(connection, topics, device_id(config.node, config.state))
    reason = connection.echo(claim.question)
    if reason:
        remedy = f"let this user read and write {topics.everything} in the broker's ACL, as in docs/mqtt.md"
        return "fail", "broker", f"{where} refuses a message on {topics.claim} ({reason}); {remedy}"
    claim.await_holder()
    return (
        "ok",
        "broker",
        f"{where} took a message on {topics.claim} and passed it back, with MQTT {connection.version}",
    )


def _watch(camera: Camera, arrived: threading.Event, seconds: float) -> Iterator[Array]:
    """Images for `seconds` from the first, unless the camera fails."""
    end_s = time.monotonic() + SILENT_S + 1
    has_begun = False
    while time.monotonic() < end_s and not camera.finished:
        health, _ = camera.health(time.monotonic())
        if health == "offline":
            return
        arrived.wait(0.2)
        arrived.clear()
        if camera.latest and not has_begun:
            has_begun = True
            end_s = time.monotonic() + seconds
        frame = camera.take()
        if frame:
            yield frame.image


def _best_view(images: Iterator[Array], model: Model) -> tuple[Face, Array] | None:
    """Of the largest face in each image."""
    best = None
    best_quality = -1.0
    for image in images:
        faces = model.find(image, SMALLEST_FACE_PX)
        if not faces:
            continue
        quality = quality_of(faces[0], image.shape)
        if quality > best_quality:
            best = faces[0], image
            best_quality = quality
    return best


def _camera(settings: CameraSettings, model: Model, frames: Path, seconds: float) -> Iterator[Finding]:
    subject = f"camera {settings.name}"
    if settings.kind == "mqtt":
        yield "warn", subject, "pictures on a topic come only when something happens; watch them on the review page"
        return
    arrived = threading.Event()
    camera = Camera(settings, arrived)
    camera.start()
    best = _best_view(_watch(camera, arrived, seconds), model)
    latest = camera.latest
    _, problem = camera.health(time.monotonic())
    camera.stop()
    camera.join(CLOSE_S)
    if latest is None:
        yield "fail", subject, f"{settings.shown}: {problem or 'no frames are coming; check the source'}"
        return
    face, image = best or (None, latest.image)
    height, width = image.shape[:2]
    saved = _save(image, frames / f"doctor-{settings.name}.jpg")
    yield "ok", subject, f"{width}x{height}; a frame is saved as {saved}"
    if width * height > LARGE_FRAME_PX:
        yield "warn", subject, "decoding frames this large is most of the work; use the camera's sub-stream"
    yield _face(subject, face, image, settings.min_face_px)


def _save(image: Array, path: Path) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_bytes(jpeg(image))
    return path


def _face(subject: str, face: Face | None, image: Array, min_face_px: int) -> Finding:
    if image.mean() < DARK_LEVEL:
        return "warn", subject, "the scene is too dark; add light, or use a camera with infrared"
    if face is None:
        return "warn", subject, "no face was seen; stand where visitors do and run this again, or check `rotate`"
    width_px = face.box[2]
    if width_px < min_face_px:
        aspect = "too small"
    elif quality_of(face, image.shape) < GOOD:
        aspect = worst_aspect(face, image.shape)
    else:
        return "ok", subject, f"a face {width_px} px wide is large, bright and sharp enough"
    return "warn", subject, f"the best face, {width_px} px wide, is {aspect}; {REMEDIES[aspect]}"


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
    if share * cameras < MOST_CORE_SHARE:
        return "ok", "speed", text
    return "warn", "speed", f"{text}; use fewer cameras here"
