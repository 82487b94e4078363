"""What the node shows on MQTT: events, presence, camera health, the pause switch and discovery."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeface.cameras.camera import Camera
from edgeface.config import Config
from edgeface.daemon import homeassistant
from edgeface.daemon.mqtt import Link
from edgeface.daemon.topics import CameraState, PersonState, Topics
from edgeface.recognition.gallery import Person
from edgeface.store.outbox import Outbox
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice


class _Component(msgspec.Struct):
    platform: str


class _Discovery(msgspec.Struct):
    components: dict[str, _Component]


class Publisher:
    def __init__(self, config: Config, outbox: Outbox, cameras: list[Camera], pause: Callable[[bool], None]) -> None:
        self._config, self._outbox, self._pause, self._topics = config, outbox, pause, Topics(config.node)
        self.link = Link(config.mqtt, self._topics, outbox, config.state)
        self._people: list[Person] = []
        self._discovery: dict[str, Any] = {"components": {}}
        self._announcing = threading.Lock()
        for kind in ("person", "camera", "face"):
            self.link.subscribe(self._topics(kind, "+"), self._on_own_state)
        self.link.subscribe(self._topics("pause", "set"), self._on_pause)
        if config.mqtt.discovery:
            self.link.subscribe(homeassistant.config_topic(config), self._on_own_discovery)
            self.link.subscribe(f"{config.mqtt.discovery_prefix}/status", self._on_birth)
        for camera in cameras:
            if camera.settings.kind == "mqtt":
                self.link.subscribe(camera.settings.address.removeprefix("mqtt:"), _fresh(camera.source.offer))

    def __call__(self, notice: Notice) -> None:
        self._outbox.put(notice.event)
        self.link.flush()
        if self._config.mqtt.face_images and notice.portrait and notice.event.event != "left":
            self.link.retain(self._topics("face", notice.event.camera), jpeg(notice.portrait.image))

    def show_people(self, people: list[Person]) -> None:
        staying = {person.id for person in people}
        gone = [person for person in self._people if person.id not in staying]
        self._people = people
        if self._config.mqtt.discovery:
            earlier = {key: component["platform"] for key, component in self._discovery["components"].items()}
            self._discovery = homeassistant.discovery(self._config, people)
            self._announce(earlier)
        for person in gone:  # after their entity, which would complain of an empty state
            self.link.retain(self._topics("person", person.id), b"")
        for camera in self._config.camera if gone else ():  # the last face may be theirs
            self.link.retain(self._topics("face", camera.name), b"")

    def show_person(self, person: Person, state: PersonState) -> None:
        self.link.retain(self._topics("person", person.id), msgspec.json.encode(state))

    def show_camera(self, name: str, state: CameraState) -> None:
        self.link.retain(self._topics("camera", name), msgspec.json.encode(state))

    def show_pause(self, paused: bool) -> None:
        self.link.retain(self._topics("pause"), b"ON" if paused else b"OFF")

    def _announce(self, earlier: dict[str, str], again: bool = False) -> None:
        with self._announcing:
            for payload in filter(None, [homeassistant.with_removals(self._discovery, earlier), self._discovery]):
                self.link.retain(homeassistant.config_topic(self._config), msgspec.json.encode(payload), again)

    def _on_own_state(self, message: MQTTMessage) -> None:
        """The broker's retained topics are the record of what earlier runs left, however they ended."""
        if message.retain and not self.link.holds(message.topic):
            self.link.retain(message.topic, b"", again=True)

    def _on_own_discovery(self, message: MQTTMessage) -> None:
        if message.retain:
            with contextlib.suppress(msgspec.DecodeError):
                components = msgspec.json.decode(message.payload, type=_Discovery).components
                self._announce({key: component.platform for key, component in components.items()})

    def _on_birth(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._announce({}, again=True)

    def _on_pause(self, message: MQTTMessage) -> None:
        if not message.retain and (command := message.payload.strip().upper()) in (b"ON", b"OFF"):
            self._pause(command == b"ON")


def _fresh(handler: Callable[[bytes], None]) -> Callable[[MQTTMessage], None]:
    """A retained picture is an old one: it would announce its face again at every connection."""
    return lambda message: None if message.retain or not message.payload else handler(bytes(message.payload))
