"""What the node shows on MQTT, and hears: events, presence, camera health, pictures, the pause and discovery."""

import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeface.config import Config
from edgeface.control import CameraState, PersonState
from edgeface.mqtt import homeassistant
from edgeface.mqtt.link import Link
from edgeface.mqtt.pictures import Pictures
from edgeface.mqtt.repeats import Repeats
from edgeface.mqtt.topics import Topics
from edgeface.recognition.gallery import Person
from edgeface.store.outbox import Outbox, Waiting
from edgeface.store.sightings import node_and_camera
from edgeface.uptime import Moment
from edgeface.visits.events import Event, Notice


class UnknownState(msgspec.Struct, frozen=True):
    """The open visits without a name."""

    present: bool
    cameras: list[str]
    strangers: list[str]  # the ids of visits
    unclear: list[str]


class Publisher:
    def __init__(self, config: Config, outbox: Outbox, pause: Callable[[bool], object]) -> None:
        """`pause` is called, on paho's thread, when the switch is set."""
        self._config = config
        self._outbox = outbox
        self._pause = pause
        self._topics = Topics(config.node)
        self._people: list[Person] = []
        self._cameras = [camera.name for camera in config.camera]
        self._repeats = Repeats()
        self._discovery: dict[str, Any] = {"components": {}}
        self._announcing = threading.Lock()
        self.link = Link(config.mqtt, self._topics, outbox, config.state)
        self._pictures = Pictures(config, self.link)
        self.link.before_event = self._before_event
        topics = self._topics
        for topic_of in (topics.person, topics.camera, topics.face, topics.picture, topics.picture_label):
            self.link.subscribe(topic_of("+"), self._on_own_state)
        self.link.subscribe(topics.device("+"), self.link.defend if config.role == "hub" else self._on_own_state)
        self.link.subscribe(self._topics.set_pause, self._on_pause)
        if config.mqtt.discovery:
            self.link.subscribe(homeassistant.config_topic(config), self._on_own_discovery)
            self.link.subscribe(homeassistant.birth_topic(config), self._on_birth)

    def forward_pictures(self, pattern: str, offer: Callable[[bytes, str], None]) -> None:
        """Before the link starts. `offer` gets each picture and its topic."""

        def on_picture(message: MQTTMessage) -> None:
            # A retained picture is an old one: it would announce its face again at every connection.
            if message.payload and not message.retain:
                offer(bytes(message.payload), message.topic)

        self.link.subscribe(pattern, on_picture, is_vital=True)

    def publish(self, notice: Notice, happened: Moment | None = None) -> None:
        self._pictures.hold(notice)  # first, since the link may take the event at any moment
        self._outbox.put(notice.event, happened)
        self.link.flush()

    def show_people(self, people: list[Person]) -> None:
        staying = {person.id for person in people}
        gone = [person for person in self._people if person.id not in staying]
        self._people = people
        self._renew_discovery()
        for person in gone:  # after their entity, which would complain of an empty state
            self.link.retain(self._topics.person(person.id), b"")
        if gone:  # any of them may be theirs
            self._pictures.clear()
            self._repeats.clear()

    def show_person(self, person_id: str, state: PersonState) -> None:
        payload = msgspec.structs.asdict(state)
        if self._config.role == "hub":  # it speaks for the whole household
            payload["node"] = None
            if state.camera:
                node, payload["camera"] = node_and_camera(state.camera)
                payload["node"] = node or self._config.node
        self.link.retain(self._topics.person(person_id), msgspec.json.encode(payload))

    def show_unknown(self, nameless: list[Event]) -> None:
        """`nameless` are the latest announcements of the open visits without a name."""
        state = UnknownState(
            present=bool(nameless),
            cameras=sorted({event.camera for event in nameless}),
            strangers=[event.visit for event in nameless if event.event == "stranger"],
            unclear=[event.visit for event in nameless if event.event == "unclear"],
        )
        self.link.retain(self._topics.unknown, msgspec.json.encode(state))

    def show_camera(self, name: str, state: CameraState) -> None:
        if name not in self._cameras:  # one topic of a camera that stands for many
            self._cameras.append(name)
            self._renew_discovery()
        self.link.retain(self._topics.camera(name), msgspec.json.encode(state))

    def show_pause(self, paused: bool) -> None:
        self.link.retain(self._topics.pause, b"ON" if paused else b"OFF")

    def _before_event(self, waiting: Waiting) -> None:
        self._pictures.show(waiting.event)
        self._repeats.note_sent(waiting)

    def _renew_discovery(self) -> None:
        if self._config.mqtt.discovery:
            earlier = homeassistant.platforms_of(self._discovery)
            self._discovery = homeassistant.discovery(self._config, self._people, self._cameras)
            self._announce(earlier)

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
        if message.payload != b"online" or message.retain:
            return
        self._announce({}, again=True)
        for happened, event in self._repeats.take_missed(self.link.back_s, birth_s=time.monotonic()):
            self._outbox.put(event, happened)
        self.link.flush()

    def _on_pause(self, message: MQTTMessage) -> None:
        command = message.payload.strip().upper()
        if command in (b"ON", b"OFF") and not message.retain:
            self._pause(command == b"ON")
