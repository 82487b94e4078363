"""A real node, mosquitto and the real Home Assistant: the entities, the documented automation and the blueprints.

    pip install homeassistant paho-mqtt aiohasupervisor ifaddr Pillow  # with Home Assistant's Python
    python -m tools.outside.check_home_assistant PYTHON                # with edgeface's; PYTHON is the other one

Home Assistant 2025.10 also needs 'pycares<5'.

It takes about three minutes. Pictures are fetched over HTTP with a token, as a phone's app fetches them.
"""

import argparse
import contextlib
import json
import shutil
import signal
import sys
import tempfile
import time
import urllib.request
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgeface.demo.show import free_port
from edgeface.demo.stage import SAMPLE, Pose
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model
from edgeface.store.history import History
from edgeface.training.pipeline import retrain
from tools import rig

DOCS = Path(__file__).parents[2] / "docs"
LINGER_S = 8
OUTAGE_S = 4
BACK_S = 25  # after an outage, by when Home Assistant has reconnected and said so
NOT_OUR_LOGGERS = ("mqtt.client", "aiohttp_fast_zlib", "helpers.frame")  # the outage, and its own installation and code
BLUEPRINTS: dict[str, tuple[str, dict[str, object]]] = {  # by the phone that each notifies
    "arrivals": ("arrival.yaml", {}),
    "doubts": ("arrival.yaml", {"kinds": ["unclear"], "node": "door", "cameras": ["front"]}),
    "only_mei": ("arrival.yaml", {"kinds": ["identified"], "people": ["Mei"]}),
    "strangers": ("stranger.yaml", {"linger_s": LINGER_S}),
}


class HomeAssistant(rig.Process):
    def __init__(self, python: Path, folder: Path, broker_port: int) -> None:
        shutil.copytree(DOCS / "blueprints", folder / "blueprints/automation/edgeface")
        manual = (DOCS / "home-assistant.md").read_text()
        automations = [
            {"use_blueprint": {"path": f"edgeface/{file}", "input": {"notify": f"notify.{phone}", **inputs}}}
            for phone, (file, inputs) in BLUEPRINTS.items()
        ]
        port = free_port()
        setup = {
            "configuration": {"http": {"server_host": "127.0.0.1", "server_port": port}, "automation": automations},
            "automations_as_yaml": [block.split("```")[0] for block in manual.split("```yaml")[1:]],
            "phones": ["notify", *BLUEPRINTS],
            "broker_port": broker_port,
        }
        (folder / "setup.json").write_text(json.dumps(setup))
        (folder / "notifications.jsonl").touch()
        (folder / "configuration.yaml").touch()  # the MQTT integration reads it
        self._folder = folder
        super().__init__([python, Path(__file__).with_name("run_home_assistant.py"), folder], folder / "log", port)

    def has_started(self) -> bool:
        assert self.child.poll() is None, self.output
        return (self._folder / "token").exists()

    def ask(self, path: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {(self._folder / 'token').read_text()}"}
        content = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", content, headers)
        ) as answer:
            return answer.read()

    def entity(self, kind: str, key: str) -> dict[str, Any]:
        """Its state and attributes together; empty if there is none."""
        for found in json.loads(self.ask("/api/states")):
            if found["entity_id"] == f"{kind}.edgeface_door_{key}":
                return {**found["attributes"], "state": found["state"]}
        return {}

    def entities_with(self, text: str) -> list[str]:
        return sorted(found["entity_id"] for found in json.loads(self.ask("/api/states")) if text in found["entity_id"])

    def await_entity(self, kind: str, key: str, **wanted: object) -> dict[str, Any]:
        rig.until(lambda: wanted.items() <= self.entity(kind, key).items())
        return self.entity(kind, key)

    def notifications(self, phone: str) -> list[dict[str, Any]]:
        calls = map(json.loads, (self._folder / "notifications.jsonl").read_text().splitlines())
        return [call for call in calls if call["phone"] == phone]

    def messages(self, phone: str) -> list[str]:
        return [call["message"] for call in self.notifications(phone)]


class Check(contextlib.ExitStack):
    def open(self, python: Path, folder: Path) -> None:
        self.state = folder / "door"
        shutil.copytree(SAMPLE / "people", self.state / "people")
        self._retrain()
        self.model = Model.load(self.state / "model")
        self.broker = self.enter_context(rig.Broker(folder))
        self.heard = self.enter_context(rig.Subscriber(self.broker.port))
        self.camera = self.enter_context(rig.Puppet())
        self.hass = self.enter_context(HomeAssistant(python, folder / "hass", self.broker.port))
        rig.until(self.hass.has_started, rig.START_S)
        rig.until(lambda: self.heard.payloads("status"))  # its birth
        camera = f'[[camera]]\nname = "front"\nsource = "{self.camera.url}/stream"\nmin_face_px = 24'
        self.node = self.enter_context(
            rig.Node(self.state, f"{camera}\n[mqtt]\nface_images = true", "--broker", self.broker.url)
        )
        self.hass.await_entity("sensor", "health_front", state="ok")
        self.hass.await_entity("sensor", "last_seen_zoe", state="unknown")
        self.hass.await_entity("event", "arrival", state="unknown")

    def two_at_once_each_get_their_picture(self) -> None:
        self.camera.show("Kofi", "Mei")
        for person in ("kofi", "mei"):
            self.hass.await_entity("binary_sensor", f"person_{person}", state="on")
        self._empty_the_view()
        shown = {call["message"]: self._name_in_picture(call) for call in self.hass.notifications("arrivals")}
        assert shown == {"Kofi is at front": "Kofi", "Mei is at front": "Mei"}, shown
        assert sorted(self.hass.messages("notify")) == ["Kofi is at front", "Mei is at front"]
        assert self.hass.messages("only_mei") == ["Mei is at front"]
        assert self.hass.ask("/api/image_proxy/image.edgeface_door_face_front").startswith(b"\xff\xd8")

    def a_stranger_who_passes_raises_no_alarm(self) -> None:
        self.camera.show("stranger")
        self.hass.await_entity("event", "arrival", event_type="stranger", seen_before=0)
        self.hass.await_entity("binary_sensor", "unknown", state="on", cameras=["front"])
        self._empty_the_view()
        self.hass.await_entity("binary_sensor", "unknown", state="off")
        time.sleep(LINGER_S)
        assert self.hass.messages("strangers") == []
        assert self.hass.messages("arrivals")[-1] == "A stranger is at front"

    def a_stranger_who_returns_and_lingers_is_told(self) -> None:
        self.camera.show("stranger")
        told = ["A stranger at front has come once before", f"A stranger has been at front for {LINGER_S} s"]
        rig.until(lambda: self.hass.messages("strangers") == told)
        assert [self._name_in_picture(call) for call in self.hass.notifications("strangers")] == [None, None]
        self._empty_the_view()

    def an_unclear_visit_comes_with_its_reason(self) -> None:
        self.camera.poses = (Pose("stranger", scale=0.25),)
        self.hass.await_entity("event", "unclear", event_type="poor_view", camera="front")
        self.hass.await_entity("binary_sensor", "unknown", state="on")
        self._empty_the_view()
        of_a_print = self.heard.events("unclear")[-1] | {"id": "1e5-unclear", "visit": "1e5", "reason": "picture"}
        self.heard.client.publish("edgeface/door/identity", json.dumps(of_a_print))
        self.hass.await_entity("event", "unclear", event_type="picture")
        rig.until(lambda: self.hass.messages("doubts")[-1] == "Someone shows a picture of a face at front")
        rig.until(lambda: self.hass.messages("notify")[-1] == "Someone held a picture up to front")
        assert "image" not in self.hass.notifications("doubts")[-1]["data"]  # none came with it
        assert self.hass.entity("event", "arrival")["event_type"] == "stranger"

    def an_arrival_while_the_broker_is_frozen_is_told_once(self) -> None:
        self.broker.freeze()
        self.camera.show("Zoe")
        time.sleep(OUTAGE_S)
        self.broker.freeze(False)
        self._expect_zoe(times=1)

    def an_arrival_while_the_broker_is_down_is_told_once(self) -> None:
        self.broker.stop()
        self.camera.show("Zoe")
        time.sleep(OUTAGE_S)
        self.broker.start()
        time.sleep(BACK_S)
        self._expect_zoe(times=2)

    def last_seen_follows_a_correction_and_outlasts_a_restart(self) -> None:
        with History(self.state, 30, 200) as history:
            visit = rig.until(lambda: history.visits(person="zoe")[1:] and history.visits(person="zoe"))[0]
            history.relabel(visit["id"], "identified", Person("kofi", "Kofi"), None)
        rig.until(lambda: self._seen_within_a_second("kofi", visit["started"] + visit["duration"]))
        self.hass.await_entity("sensor", "last_person_front", state="Kofi")
        told = self.hass.messages("notify")
        self.node.stop(signal.SIGTERM)
        self.hass.await_entity("sensor", "last_seen_kofi", state="unavailable")
        self.node.start()
        self.hass.await_entity("sensor", "last_seen_kofi", camera="front")
        assert self._seen_within_a_second("kofi", visit["started"] + visit["duration"])
        assert self.hass.messages("notify") == told

    def someone_who_is_removed_loses_their_entities(self) -> None:
        shutil.rmtree(self.state / "people/Mei")
        self._retrain()
        rig.until(lambda: not self.hass.entity("binary_sensor", "person_mei"))
        rig.until(lambda: not self.hass.entity("sensor", "last_seen_mei"))

    def a_household_has_each_person_once_with_where_they_were_seen(self) -> None:
        side = self.enter_context(rig.Puppet())
        state = self.state.with_name("shed")
        shutil.copytree(self.state / "model", state / "model")
        camera = f'[[camera]]\nname = "side"\nsource = "{side.url}/stream"\n[mqtt]\nface_images = true'
        shed = self.enter_context(rig.Node(state, camera, "--broker", self.broker.url))
        rig.until(lambda: len(self.hass.entities_with("zoe")) == 4)
        for node, role in ((self.node, "hub"), (shed, "satellite")):
            with node.file.open("a") as file:
                file.write(f'[household]\nrole = "{role}"\npassword = "only for this check"\n')
            node.child.send_signal(signal.SIGHUP)
        once = ["binary_sensor.edgeface_door_person_zoe", "sensor.edgeface_door_last_seen_zoe"]
        rig.until(lambda: self.hass.entities_with("zoe") == once and self.heard.latest("device/shed"))

        side.show("Zoe")
        self.hass.await_entity("binary_sensor", "person_zoe", state="on", node="shed", camera="side")
        rig.until(lambda: self.hass.messages("arrivals")[-1] == "Zoe is at side")
        assert self._name_in_picture(self.hass.notifications("arrivals")[-1]) == "Zoe"
        side.show()
        self.hass.await_entity("binary_sensor", "person_zoe", state="off")
        self.hass.await_entity("sensor", "last_seen_zoe", node="shed", camera="side")
        self.camera.show("Kofi")
        rig.until(lambda: self.hass.messages("notify")[-1] == "Kofi is at front")
        self.hass.await_entity("sensor", "last_seen_kofi", node="door", camera="front")
        self.camera.show()

    def the_switch_pauses(self) -> None:
        self.hass.ask("/api/services/switch/turn_on", {"entity_id": "switch.edgeface_door_pause"})
        self.hass.await_entity("sensor", "health_front", state="paused")

    def home_assistant_complains_of_nothing_but_the_outage(self) -> None:
        complaints = [line for line in self.hass.output.splitlines() if line.startswith(("WARNING", "ERROR"))]
        of_ours = [line for line in complaints if not any(logger in line for logger in NOT_OUR_LOGGERS)]
        assert of_ours == [], of_ours

    def _retrain(self) -> None:
        retrain(self.state / "people", self.state / "model", None, allow_empty=False)

    def _empty_the_view(self) -> None:
        self.camera.show()
        rig.until(self._has_everyone_left)

    def _has_everyone_left(self) -> bool:
        states = [self.heard.latest(topic) for topic in ("unknown", "person/zoe", "person/kofi", "person/mei")]
        return not any(state["present"] for state in states) and self.heard.events()[-1]["event"] == "left"

    def _expect_zoe(self, times: int) -> None:
        self.hass.await_entity("binary_sensor", "person_zoe", state="on")
        self._empty_the_view()
        for phone in ("notify", "arrivals"):
            assert self.hass.messages(phone).count("Zoe is at front") == times, self.hass.messages(phone)
        assert self._name_in_picture(self.hass.notifications("arrivals")[-1]) == "Zoe"

    def _seen_within_a_second(self, person: str, time_s: float) -> bool:
        state = self.hass.entity("sensor", f"last_seen_{person}")["state"]
        return abs(datetime.fromisoformat(state).timestamp() - time_s) < 1

    def _name_in_picture(self, notification: dict[str, Any]) -> str | None:
        picture = self.hass.ask(notification["data"]["image"])
        image = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
        assert image is not None
        [match] = self.model.identify(image, self.model.find(image))
        return match.person.name if match.person else None


STEPS = (
    Check.two_at_once_each_get_their_picture,
    Check.a_stranger_who_passes_raises_no_alarm,
    Check.a_stranger_who_returns_and_lingers_is_told,
    Check.an_unclear_visit_comes_with_its_reason,
    Check.an_arrival_while_the_broker_is_frozen_is_told_once,
    Check.an_arrival_while_the_broker_is_down_is_told_once,
    Check.last_seen_follows_a_correction_and_outlasts_a_restart,
    Check.someone_who_is_removed_loses_their_entities,
    Check.a_household_has_each_person_once_with_where_they_were_seen,
    Check.the_switch_pauses,
    Check.home_assistant_complains_of_nothing_but_the_outage,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=Path)
    python = parser.parse_args().python
    with tempfile.TemporaryDirectory() as folder, Check() as check:
        try:
            check.open(python, Path(folder))
            print("Home Assistant", json.loads(check.hass.ask("/api/config"))["version"])
            for step in STEPS:
                step(check)
                print("ok:", step.__name__.replace("_", " "), flush=True)
        except Exception:
            for log in [*Path(folder).glob("hass/log"), *Path(folder).glob("hass/*.jsonl")]:
                print(log.read_text(), file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
