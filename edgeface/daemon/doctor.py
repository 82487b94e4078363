"""The checks behind `edgeface doctor`. Each finding says what to change."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.config import Config
from edgeface.daemon import state
from edgeface.daemon.app import check
from edgeface.daemon.doctor_camera import Finding, examine_camera
from edgeface.errors import UserError
from edgeface.mqtt.claim import Claim, NameTakenError, device_id
from edgeface.mqtt.connection import Connection
from edgeface.mqtt.topics import Topics
from edgeface.recognition import model_folder
from edgeface.recognition.model import Model
from edgeface.vision.align import TEMPLATE

MOST_CORE_SHARE = 0.7  # the rest is for decoding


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
        elif config.role == "satellite":
            yield "warn", "model", "there is none yet; the hub sends it once both daemons run"
        else:
            yield "warn", "model", str(error)
    yield from _broker(config)
    for camera in config.camera:
        yield from examine_camera(camera, model, frames, seconds)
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
