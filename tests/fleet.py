"""Whole daemons as threads of the test, on a real broker, with the household's waits cut short."""

import contextlib
import shutil
import threading

import msgspec
import pytest

from edgeface.config import Config
from edgeface.daemon import loader, loop, recorder
from edgeface.daemon.app import open_daemon
from edgeface.demo.stage import SAMPLE
from edgeface.fleet import caller, hub, line, member, registry, satellite, sealing
from edgeface.fleet.member import Member
from edgeface.household.recovery import open_stores
from edgeface.household.service import HouseholdService
from edgeface.mqtt import claim, link
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.model import pack_without
from edgeface.store.history import History
from tools.rig import until

PASSWORD = "correct horse battery staple"
EVERYONE = {"kofi", "mei", "zoe"}
QUICK = [
    (sealing, "MEMORY_BYTES", 2**16),
    (hub, "BEACON_S", 0.1),
    (hub, "LOOK_S", 0.05),
    (member, "LOOK_S", 0.05),
    (member, "RETRY_S", 0.05),
    (caller, "CHOOSE_S", 0.2),
    (caller, "HUB_SILENT_S", 2),
    (caller, "ANSWER_S", 0.5),
    (caller, "LOADED_ANSWER_S", 2),
    (line, "MEASURE_S", 0),
    (satellite, "LOOK_S", 0.05),
    (satellite, "REPORT_S", 0.2),
    (satellite, "RETRY_S", 0.2),
    (registry, "SILENT_S", 1.5),
    (link, "RETRY_S", 0.05),
    (claim, "HOLDER_ANSWERS_S", 0.2),
    (loop, "BEAT_S", 0.05),
    (loader, "POLL_S", 0.1),
    (recorder, "LOOK_S", 0.1),
]


class Device:
    """Its camera is a topic on which nothing comes, so it costs no CPU."""

    def __init__(self, state, broker, role, **settings):
        self.state = state
        self._broker = broker
        self._running = contextlib.ExitStack()
        self.configure(role, **settings)

    def configure(self, role, password=PASSWORD, history=None, mqtt=None, node=None, **household):
        settings = {
            "node": node or self.state.name,
            "camera": [{"name": "front", "source": "mqtt:nothing"}],
            "mqtt": {"url": self._broker.url, **(mqtt or {})},
            "web": {"listen": "off"},
            "history": history or {},
            "household": {"role": role, "password": password, **household} if role else None,
        }
        self.config = msgspec.convert(settings, Config)
        self.config.state = self.state

    def start(self):
        self.daemon = self._running.enter_context(open_daemon(self.config))
        self.member = next((worker for worker in self.daemon.workers if isinstance(worker, Member)), None)
        stopping = threading.Event()
        thread = threading.Thread(target=self.daemon.run, args=[lambda: not stopping.is_set()])
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(stopping.set)
        until(lambda: self.daemon.control.status.beat_s)
        return self

    def stop(self):
        self._running.close()

    def knows(self):
        return set(self.daemon.control.status.people)

    def problems(self):
        """Their texts, by cause."""
        return {problem.cause: problem.text for problem in self.member.problems()}

    def device(self, node):
        """As this hub shows it."""
        return next((device for device in self.member.devices() if device.node == node), None)

    def history(self):
        return History(self.state, 30, 200)

    def add(self, *notices, likeness=None):
        with self.history() as history:
            for notice in notices:
                history.add(notice, likeness)

    def visits(self):
        """By id."""
        with self.history() as history:
            return {visit["id"]: visit for visit in history.every_visit()}

    def forget(self, name):
        """As another process does, but without the retraining that would follow."""
        with open_stores(self.config) as stores:
            household = HouseholdService(self.config, *stores)
            return household.forget(household.find(name))

    def drop_from_model(self, person):
        """A new model, which is no forgetting."""
        folder = self.config.model_folder
        model_folder.write(folder, pack_without(person, *model_folder.read(folder)))

    def manifest(self):
        return (self.config.model_folder / manifest.MANIFEST).read_bytes()

    def files_with(self, text):
        files = [path for path in self.state.rglob("*") if path.is_file() and path.suffix != ".onnx"]
        return [
            path for path in files if text in bytes(path.relative_to(self.state)).lower() + path.read_bytes().lower()
        ]


@pytest.fixture
def make_device(mosquitto, tmp_path, broker, model_folder, monkeypatch, caplog):
    """`has` lists what it starts with, of "model" and "people". A hub has the model unless told otherwise."""
    for module, name, value in QUICK:
        monkeypatch.setattr(module, name, value)
    devices = []

    def make_device(name, role, has=None, on=broker, **settings):
        if has is None:
            has = ["model"] if role == "hub" else []
        for folder in has:
            shutil.copytree({"model": model_folder, "people": SAMPLE / "people"}[folder], tmp_path / name / folder)
        devices.append(Device(tmp_path / name, on, role, **settings))
        return devices[-1]

    yield make_device
    for device in reversed(devices):
        device.stop()
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def pair(make_device):
    """A hub `hall`, and a satellite `shed` that has its model."""
    hall = make_device("hall", "hub").start()
    shed = make_device("shed", "satellite").start()
    await_model(hall, shed)
    return hall, shed


def await_model(hall, shed):
    until(lambda: shed.knows() and hall.device(shed.config.node) and shed.manifest() == hall.manifest())
    until(lambda: not hall.device(shed.config.node).behind)
