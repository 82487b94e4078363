"""The device discovery payload that makes a node appear in Home Assistant."""

from typing import Any, get_args

import msgspec

from edgeface import __version__
from edgeface.config import Config
from edgeface.mqtt.pictures import SLOTS
from edgeface.mqtt.topics import Topics
from edgeface.recognition.gallery import Person
from edgeface.visits.events import Reason

Platforms = dict[str, str]  # of the components that were announced, by key
ARRIVALS = (
    "{% if value_json.event in ['identified', 'stranger'] %}"
    "{{ dict(value_json, event_type=value_json.event) | to_json }}{% endif %}"
)
UNCLEAR = (
    "{% if value_json.event == 'unclear' and 'reason' in value_json %}"
    "{{ dict(value_json, event_type=value_json.reason) | to_json }}{% endif %}"
)
PRESENT = "{{ 'ON' if value_json.present else 'OFF' }}"


class _Component(msgspec.Struct):
    platform: str


class _Discovery(msgspec.Struct):
    components: dict[str, _Component]


def birth_topic(config: Config) -> str:
    """Where Home Assistant says `online` as it starts."""
    return f"{config.mqtt.discovery_prefix}/status"


def config_topic(config: Config) -> str:
    return f"{config.mqtt.discovery_prefix}/device/edgeface_{config.node}/config"


class _Components:
    """A node's entities, by key."""

    def __init__(self, node: str) -> None:
        self.by_key: dict[str, dict[str, Any]] = {}
        self._node = node
        self._topics = Topics(node)

    def add_node(self) -> None:
        topics = self._topics
        self._add(
            "event",
            "arrival",
            "Arrival",
            state_topic=topics.identity(),
            value_template=ARRIVALS,
            event_types=["identified", "stranger"],
        )
        # An entity of its own, since an automation may take every event of `arrival` for an arrival.
        self._add(
            "event",
            "unclear",
            "Unclear visit",
            state_topic=topics.identity(),
            value_template=UNCLEAR,
            event_types=get_args(Reason),
        )
        self._add(
            "binary_sensor",
            "unknown",
            "Someone unknown",
            device_class="occupancy",
            state_topic=topics.unknown,
            value_template=PRESENT,
            json_attributes_topic=topics.unknown,
        )
        self._add(
            "switch",
            "pause",
            "Pause",
            state_topic=topics.pause,
            command_topic=topics.set_pause,
            icon="mdi:eye-off",
        )

    def add_person(self, person: Person) -> None:
        """Their name appears only in an entity's `name`, which Home Assistant does not treat as a template."""
        topic = self._topics.person(person.id)
        self._add(
            "binary_sensor",
            f"person_{person.id}",
            person.name,
            device_class="occupancy",
            state_topic=topic,
            value_template=PRESENT,
            json_attributes_topic=topic,
        )
        self._add(
            "sensor",
            f"last_seen_{person.id}",
            f"{person.name} last seen",
            device_class="timestamp",
            state_topic=topic,
            value_template="{{ value_json.last_seen }}",
            json_attributes_topic=topic,
        )

    def add_camera(self, name: str) -> None:
        topic = self._topics.camera(name)
        self._add(
            "sensor",
            f"last_person_{name}",
            f"{name} last person",
            state_topic=topic,
            value_template="{{ value_json.last_person }}",
            icon="mdi:account",
        )
        self._add(
            "sensor",
            f"health_{name}",
            f"{name} health",
            state_topic=topic,
            value_template="{{ value_json.health }}",
            json_attributes_topic=topic,
            entity_category="diagnostic",
        )

    def add_pictures(self, cameras: list[str]) -> None:
        for name in cameras:
            self._add(
                "image",
                f"face_{name}",
                f"{name} last face",
                image_topic=self._topics.face(name),
                content_type="image/jpeg",
            )
        for slot in SLOTS:
            self._add(
                "image",
                f"picture_{slot}",
                f"Picture {slot}",
                image_topic=self._topics.picture(slot),
                content_type="image/jpeg",
                json_attributes_topic=self._topics.picture_label(slot),
                entity_category="diagnostic",  # they serve notifications, and would crowd a dashboard
            )

    def _add(self, platform: str, key: str, name: str, **options: Any) -> None:
        entity = f"edgeface_{self._node}_{key}"
        self.by_key[key] = {
            "platform": platform,
            "unique_id": f"edgeface/{self._node}/{key}",
            "default_entity_id": f"{platform}.{entity.lower().replace('-', '_')}",
            "name": name,
            **options,
        }


def discovery(config: Config, people: list[Person], cameras: list[str]) -> dict[str, Any]:
    components = _Components(config.node)
    components.add_node()
    if config.role != "satellite":  # the hub has each person once, for the whole household
        for person in people:
            components.add_person(person)
    for camera in cameras:
        components.add_camera(camera)
    if config.mqtt.face_images:
        components.add_pictures(cameras)
    return {
        "device": {
            "identifiers": [f"edgeface_{config.node}"],
            "name": f"edgeface {config.node}",
            "sw_version": __version__,
        },
        "origin": {"name": "edgeface", "sw_version": __version__},
        "availability_topic": Topics(config.node).status,
        "components": components.by_key,
    }


def platforms_of(payload: dict[str, Any]) -> Platforms:
    return {key: component["platform"] for key, component in payload["components"].items()}


def platforms_in(message: bytes) -> Platforms:
    """Of a payload that an earlier run left on the broker."""
    try:
        components = msgspec.json.decode(message, type=_Discovery).components
    except msgspec.DecodeError:
        return {}
    return {key: component.platform for key, component in components.items()}


def announcements(payload: dict[str, Any], earlier: Platforms) -> list[dict[str, Any]]:
    """What to send, in order. A component that goes must first be sent with its platform alone."""
    components = payload["components"]
    gone = {key: {"platform": platform} for key, platform in earlier.items() if key not in components}
    if not gone:
        return [payload]
    with_removals = payload | {"components": components | gone}
    return [with_removals, payload]
