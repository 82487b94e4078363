import contextlib
import http.client
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import numpy as np
import pillow_heif
import pytest

from edgeface.config import Mqtt
from edgeface.demo.stage import SAMPLE
from edgeface.mqtt.link import Link
from edgeface.mqtt.topics import Topics
from edgeface.recognition.features import unit
from edgeface.recognition.model import Model
from edgeface.recognition.recipe import Recipe
from edgeface.store.outbox import Outbox
from edgeface.training.pipeline import train
from edgeface.vision.align import TEMPLATE
from edgeface.visits.events import Event, Notice, Portrait, timestamp
from tools import rig

pillow_heif.register_heif_opener()  # so that tests can write HEIC

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")
ROOT = Path(__file__).parents[1]
PORTRAIT = Portrait(np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8), TEMPLATE, 0.9)


def need(found, what):
    """Skip without it, unless EDGEFACE_TEST_ALL says that every test must run."""
    if found:
        return found
    if os.environ.get("EDGEFACE_TEST_ALL"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def edgeface(*arguments, status=0, **options):
    done = subprocess.run([rig.EDGEFACE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def left_notice(number, person=None, age_s=0):
    """The end of the visit v<number>, as the event e<number>. Without a person it was a stranger's."""
    event = Event(
        event="left",
        id=f"e{number}",
        visit=f"v{number}",
        node="door",
        camera="front",
        time=timestamp(time.time() - age_s),
        name=person,
        person=person,
        score=0.5,
        box=(0, 0, 9, 9),
        threshold=0.4,
        live=None,
        duration=2.0,
    )
    return Notice(event, "identified" if person else "stranger", PORTRAIT)


def likeness(seed):
    """A face's vector, unlike that of any other seed."""
    return unit(np.random.default_rng(seed).normal(size=192))


class Browser:
    """Asks a node's page over HTTP, with the cookie and the token of its login."""

    def __init__(self, node):
        self.node = node
        self.headers = {}

    def ask(self, method, path, body=None, headers=None):
        if isinstance(body, dict):
            body = json.dumps(body)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.node.port, timeout=30)) as connection:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            content = response.read()
        answer = SimpleNamespace(status=response.status, headers=response.headers, json=None)
        if response.headers["Content-Type"] == "application/json":
            answer.json = json.loads(content)
        return answer

    def log_in(self):
        answer = self.ask("POST", "/api/login", {"password": self.node.password})
        cookie, _, _ = answer.headers["Set-Cookie"].partition(";")
        self.headers = {"Cookie": cookie, "X-CSRF-Token": answer.json["token"]}
        return self


@pytest.fixture(scope="session")
def shared():
    need((ROOT.parent / "shared/data").is_dir(), "the public data in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Of Zoe, Kofi and Mei. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    train(SAMPLE / "people", folder, Recipe(), {})
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return Model.load(model_folder)


@pytest.fixture
def people(tmp_path):
    return shutil.copytree(SAMPLE / "people", tmp_path / "people")


@pytest.fixture
def keep():
    """Holds servers open until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def outbox(tmp_path, keep):
    return keep(Outbox(tmp_path, "door"))


@pytest.fixture
def make_link(tmp_path, outbox, keep):
    return lambda **settings: keep(Link(Mqtt(**settings), Topics("door"), outbox, tmp_path))


@pytest.fixture
def mosquitto():
    need(rig.MOSQUITTO, "mosquitto")


@pytest.fixture
def broker(tmp_path, keep):
    return keep(rig.Broker(tmp_path))


@pytest.fixture
def secure_broker(mosquitto, tmp_path, keep):
    """With TLS by its own `certificate`, for the user `me` with the password `hunter2`."""
    key, certificate, users = (tmp_path / name for name in ("key.pem", "cert.pem", "users"))
    openssl = need(shutil.which("openssl"), "openssl")
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([openssl, "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate], check=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", "hunter2"], check=True)
    broker = keep(rig.Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {users}"))
    broker.url = broker.url.replace("mqtt:", "mqtts:")
    broker.certificate = certificate
    return broker


@pytest.fixture
def heard(broker, keep):
    return keep(rig.Subscriber(broker.port))


@pytest.fixture
def camera(keep):
    return keep(rig.Puppet())


@pytest.fixture
def start(tmp_path, keep, camera, broker, model_folder):
    """Starts a node with its own copy of the sample people and model. By default it watches `camera`."""
    nodes = []

    def start(name="door", cameras=None, mqtt=None, trained=True, **options):
        if trained:
            shutil.copytree(SAMPLE / "people", tmp_path / name / "people")
            shutil.copytree(model_folder, tmp_path / name / "model")
        cameras = cameras or {"front": f'source = "{camera.url}/stream"'}
        settings = "".join(f'[[camera]]\nname = "{key}"\n{text}\n' for key, text in cameras.items())
        settings += "[mqtt]\n" + (mqtt or f'url = "{broker.url}"')
        nodes.append(keep(rig.Node(tmp_path / name, settings, **options)))
        return nodes[-1]

    yield start
    for node in nodes:
        print(node.output)
        assert "Traceback" not in node.output
