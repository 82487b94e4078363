"""A real hub with 1,000 people, and 100 satellites: two real daemons, and the rest only their protocol."""

import contextlib
import json
import random
import shutil
import statistics
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from edgeface.evaluate.report import show
from edgeface.evaluate.tables import Cell, Table
from edgeface.fleet.caller import NoAnswerError
from edgeface.fleet.member import LOOK_S
from edgeface.fleet.messages import REPORT_S
from edgeface.fleet.sealing import Keyring
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.store.handover import Face, PassedVisit
from edgeface.store.likenesses import likeness_bytes, packed
from edgeface.store.models import model_id
from edgeface.store.roles import hub_salt
from edgeface.vision import photos
from edgeface.vision.align import TEMPLATE
from tools import rig
from tools.networks.label import FOLDER
from tools.stand_in import StandIn, passed_visit

PASSWORD = "only for the benchmark"
SATELLITES = 100
REAL_SATELLITES = 2
BACKLOG_VISITS = 100  # on each stand-in, as after an outage
VISITS_PER_S = 50
STEADY_S = 30
STRANGERS = 0.25  # of the visits. Each is compared with 500 earlier ones.
PAGE_GAP_S = 0.1
PATIENCE_S = 600
PATHS = {
    "The status": "status",
    "Devices": "devices",
    "60 visits": "visits",
    "60 of one camera": "visits?camera=s50/front",
    "The cameras": "cameras",
    "People": "people",
}


def _trained(lfw: Path, folder: Path) -> Path:
    """A state folder in which each of LFW's test identities is a person, with one photo and its mirror image."""
    if (folder / "model").exists():
        return folder
    files = [*sorted((lfw / "strangers").iterdir()), *(min(one.iterdir()) for one in sorted(lfw.glob("members/*")))]
    for number, file in enumerate(files):
        person = folder / f"people/p{number}"
        person.mkdir(parents=True, exist_ok=True)
        image, _ = photos.read(file)
        (person / "0.jpg").write_bytes(photos.jpeg(image))
        (person / "1.jpg").write_bytes(photos.jpeg(cv2.flip(image, 1)))
    subprocess.run([rig.EDGEFACE, "train", folder / "people", "-o", folder / "model"], capture_output=True)
    return folder


class _Simulated(threading.Thread):
    """Asks as often as a satellite does, and for the same reasons."""

    def __init__(self, stand_in: StandIn, stopping: threading.Event) -> None:
        super().__init__(daemon=True)
        self.stand_in = stand_in
        self.waiting: list[PassedVisit] = []
        self.taken = 0
        self._stopping = stopping
        self._asked_s = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(NoAnswerError, TimeoutError):
                self._take_turn()

    def _take_turn(self) -> None:
        stand_in = self.stand_in
        has_news = stand_in.hub().beacon.offer.manifest != stand_in.manifest
        if not self.waiting and not has_news and time.monotonic() - self._asked_s < REPORT_S:
            stand_in.caller.listen(LOOK_S)
            return
        face = self.waiting[0].face if self.waiting else None
        visits = self.waiting[: stand_in.line.load_bytes // len(face.jpeg)] if face else []
        offer, answer = stand_in.ask(*visits)
        self._asked_s = time.monotonic()
        if answer.has_taken_visits:
            del self.waiting[: len(visits)]
            self.taken += len(visits)
        if offer.manifest != stand_in.manifest:
            stand_in.take_model(offer.manifest)
            stand_in.ask()


class _Household(contextlib.ExitStack):
    def open(self, trained: Path, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(trained, folder / "hub")
        self._folder = folder
        self._broker = self.enter_context(rig.Broker(folder))
        self.hub = self._start("hub", "hub")
        self._browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        self._browser.open(f"{self.hub.url}/api/login", json.dumps({"password": self.hub.password}).encode())
        rig.until(lambda: self.hub.health()["broker"] == "connected", PATIENCE_S)
        self.contents, _ = model_folder.read(folder / "hub/model")
        image, _ = photos.read(folder / "hub/people/p0/0.jpg")
        self.picture = photos.jpeg(image)
        self._random = np.random.default_rng(0)
        self.simulated: list[_Simulated] = []

    def _start(self, node: str, role: str, *flags: str) -> rig.Node:
        settings = f'mqtt.url = "{self._broker.url}"\nhousehold = {{ role = "{role}", password = "{PASSWORD}" }}'
        return self.enter_context(rig.Node(self._folder / node, settings, *flags))

    def add_satellites(self) -> None:
        for number in range(REAL_SATELLITES):
            self._start(f"s{number}", "satellite", "--source", "mqtt:nothing")
        keyring = Keyring(PASSWORD)
        keyring.trusted(hub_salt(self.hub.state))  # from here on it is only read, so the threads can share it
        stopping = threading.Event()
        for number in range(REAL_SATELLITES, SATELLITES):
            stand_in = self.enter_context(StandIn(self._broker.url, f"s{number}", "hub", keyring))
            networks = (manifest.DETECTOR, manifest.LANDMARKS, manifest.FEATURES)  # every device is shipped with them
            stand_in.files = {self.contents.checksums[name] for name in networks}
            self.simulated.append(_Simulated(stand_in, stopping))
        for simulated in self.simulated:
            simulated.start()
            self.callback(simulated.join)
        self.callback(stopping.set)

    def get(self, path: str) -> Any:
        return json.loads(self.fetch(path))

    def fetch(self, path: str) -> bytes:
        return self._browser.open(f"{self.hub.url}/api/{path}").read()

    def model(self) -> str:
        return model_id((model_folder.locate(self.hub.state / "model") / manifest.MANIFEST).read_bytes())

    def await_model_everywhere(self) -> None:
        wanted = [self.model()] * (SATELLITES + 1)
        while [device["model"] for device in self.get("devices")["devices"]] != wanted:
            time.sleep(LOOK_S)

    def visit(self) -> PassedVisit:
        likeness = packed(unit(self._random.normal(size=likeness_bytes() // 2)))
        face = Face(likeness, TEMPLATE.astype(np.float32).tobytes(), self.picture, EMBEDDER.id)
        person = None if random.random() < STRANGERS else random.choice(self.contents.people).id
        return passed_visit(person, face)

    def await_visits(self) -> None:
        rig.until(lambda: not any(simulated.waiting for simulated in self.simulated), PATIENCE_S)

    def timed(self, title: str, action: Callable[[], object]) -> list[Cell]:
        started_s = time.monotonic()
        cpu_before_s = self.hub.cpu_s()
        action()
        return [title, time.monotonic() - started_s, self.hub.cpu_s() - cpu_before_s]


def _new_model(household: _Household) -> list[Cell]:
    before = household.model()
    photo = household.hub.state / "people/p0/2.jpg"
    photo.write_bytes(photos.jpeg(cv2.resize(photos.read(photo.with_name("0.jpg"))[0], (300, 300))))
    rig.until(lambda: household.model() != before, PATIENCE_S)
    fetched_before = household.simulated[0].stand_in.fetched_bytes
    row = household.timed("", household.await_model_everywhere)
    megabytes = (household.simulated[0].stand_in.fetched_bytes - fetched_before) / 1e6
    return [f"A new model, from its writing to its use on all; {megabytes:.1f} MB to each", *row[1:]]


def _backlog(household: _Household) -> list[Cell]:
    backlogs = [[household.visit() for _ in range(BACKLOG_VISITS)] for _ in household.simulated]

    def release() -> None:
        for simulated, backlog in zip(household.simulated, backlogs, strict=True):
            simulated.waiting += backlog
        household.await_visits()

    return household.timed(f"A backlog of {sum(map(len, backlogs)):,} visits, all at once", release)


def _flow(household: _Household) -> None:
    started_s = time.monotonic()
    for number in range(VISITS_PER_S * STEADY_S):
        time.sleep(max(started_s + number / VISITS_PER_S - time.monotonic(), 0))
        random.choice(household.simulated).waiting.append(household.visit())
    household.await_visits()


def _page_under_load(household: _Household, times_ms: dict[str, list[float]]) -> None:
    flow = threading.Thread(target=_flow, args=[household])
    flow.start()
    while flow.is_alive():
        for title, path in PATHS.items():
            started_s = time.monotonic()
            household.fetch(path)
            times_ms.setdefault(title, []).append(1000 * (time.monotonic() - started_s))
            time.sleep(PAGE_GAP_S)


def household(data: Path, work: Path) -> Iterator[Table]:
    trained = _trained(data / "lfw-test", work / "thousand")
    times_ms: dict[str, list[float]] = {}
    with _Household() as devices:
        devices.open(trained, work / "household")
        devices.add_satellites()
        devices.await_model_everywhere()
        steady = f"{VISITS_PER_S} visits a second for {STEADY_S} s, with the page in use"
        rows = [
            devices.timed("Nothing happens", lambda: time.sleep(2 * REPORT_S)),
            _new_model(devices),
            _backlog(devices),
            devices.timed(steady, lambda: _page_under_load(devices, times_ms)),
        ]
        taken = sum(simulated.taken for simulated in devices.simulated)
        method = (
            f"{len(devices.contents.people):,} people and {SATELLITES} satellites, with pictures of "
            f"{len(devices.picture) / 1000:.0f} kB. The hub acknowledges {taken:,} visits, "
            f"holds {len(devices.get('visits.json')):,}, and peaks at {devices.hub.peak_mb():.0f} MB."
        )
    yield Table("A household", method, ["Step", "Seconds", "The hub's CPU, s"], rows)
    page: list[list[Cell]] = [
        [title, statistics.median(times), float(np.quantile(times, 0.95))] for title, times in times_ms.items()
    ]
    yield Table("The hub's page", f"During the {steady}.", ["Request", "Median, ms", "95th percentile, ms"], page)
    shutil.rmtree(work / "household")


@click.command()
@click.option("--shared", type=FOLDER, required=True, help="Holds data/, as docs/development.md says.")
@click.argument("work", type=Path)
def main(shared: Path, work: Path) -> None:
    """Needs mosquitto. The people and their model are made in WORK, once."""
    for table in household(shared / "data", work.absolute()):
        show(table)


if __name__ == "__main__":
    main()
