"""What the node shows on MQTT, and hears: events, presence, camera health, pictures, the pause and discovery."""

import threading
from collections.abc import Callable
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeface.config import Config
from edgeface.control import CameraState, PersonState
from edgeface.mqtt import homeassistant
from edgeface.mqtt.link import Link
from edgeface.mqtt.topics import Topics
from edgeface.recognition.gallery import Person
from edgeface.store.outbox import Outbox
from edgeface.uptime import Moment
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Notice


class Publisher:
    def __init__(self, config: Config, outbox: Outbox, pause: Callable[[bool], object]) -> None:
        """`pause` is called, on paho's thread, when the switch is set."""
        self._config = config
        self._outbox = outbox
        self._pause = pause
        self._topics = Topics(config.node)
        self._people: list[Person] = []
        self._discovery: dict[str, Any] = {"components": {}}
        self._announcing = threading.Lock()
        self.link = Link(config.mqtt, self._topics, outbox, config.state)
        for pattern in (self._topics.person("+"), self._topics.camera("+"), self._topics.face("+")):
            self.link.subscribe(pattern, self._on_own_state)
        self.link.subscribe(self._topics.set_pause, self._on_pause)
        if config.mqtt.discovery:
            self.link.subscribe(homeassistant.config_topic(config), self._on_own_discovery)
            self.link.subscribe(homeassistant.birth_topic(config), self._on_birth)

    def forward_pictures(self, pattern: str, offer: Callable[[bytes], None]) -> None:
        """Before the link starts."""

        def on_picture(message: MQTTMessage) -> None:
            # A retained picture is an old one: it would announce its face again at every connection.
            if message.payload and not message.retain:
                offer(bytes(message.payload))

        self.link.subscribe(pattern, on_picture, is_vital=True)

    def publish(self, notice: Notice, happened: Moment | None = None) -> None:
        self._outbox.put(notice.event, happened)
        self.link.flush()
        if self._config.mqtt.face_images and notice.portrait and notice.event.event != "left":
            self.link.retain(self._topics.face(notice.event.camera), jpeg(notice.portrait.image))

    def show_people(self, people: list[Person]) -> None:
        staying = {person.id for person in people}
        gone = [person for person in self._people if person.id not in staying]
        self._people = people
        if self._config.mqtt.discovery:
            earlier = homeassistant.platforms_of(self._discovery)
            self._discovery = homeassistant.discovery(self._config, people)
            self._announce(earlier)
        for person in gone:  # after their entity, which would complain of an empty state
            self.link.retain(self._topics.person(person.id), b"")
        if gone:  # the last face may be theirs
            for camera in self._config.camera:
                self.link.retain(self._topics.face(camera.name), b"")

    def show_person(self, person_id: str, state: PersonState) -> None:
        self.link.retain(self._topics.person(person_id), msgspec.json.encode(state))

    def show_camera(self, name: str, state: CameraState) -> None:
        self.link.retain(self._topics.camera(name), msgspec.json.encode(state))

    def show_pause(self, paused: bool) -> None:
        self.link.retain(self._topics.pause, b"ON" if paused else b"OFF")

    def _announce(self, earlier: homeassistant.Platforms, again: bool = False) -> None:
        topic = homeassistant.config_topic(self._config)
        with self._announcing:
            for payload in homeassistant.announcements(self._discovery, earlier):
                self.link.retain(topic, msgspec.json.encode(payload), again)

    def _on_own_state(self, message: MQTTMessage) -> None:
        """The broker's retained topics are the record of what earlier runs left, however they ended."""
        if message.retain and not self.link.holds(message.topic):
            self.link.retain(message.topic, b"", again=True)

    def _on_own_discovery(self, message: MQTTMessage) -> None:
        if message.retain:
            self._announce(homeassistant.platforms_in(bytes(message.payload)))

    def _on_birth(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._announce({}, again=True)

    def _on_pause(self, message: MQTTMessage) -> None:
        command = message.payload.strip().upper()
        if command in (b"ON", b"OFF") and not message.retain:
            self._pause(command == b"ON")
