"""The device discovery payload that makes a node appear in Home Assistant."""

from typing import Any

import msgspec

from edgeface import __version__
from edgeface.config import Config
from edgeface.mqtt.topics import Topics
from edgeface.recognition.gallery import Person

Platforms = dict[str, str]  # of the components that were announced, by key
ARRIVALS = (
    "{% if value_json.event in ['identified', 'stranger'] %}"
    "{{ dict(value_json, event_type=value_json.event) | to_json }}{% endif %}"
)


class _Component(msgspec.Struct):
    platform: str


class _Discovery(msgspec.Struct):
    components: dict[str, _Component]


def birth_topic(config: Config) -> str:
    """Where Home Assistant says `online` as it starts."""
    return f"{config.mqtt.discovery_prefix}/status"


def config_topic(config: Config) -> str:
    return f"{config.mqtt.discovery_prefix}/device/edgeface_{config.node}/config"


def discovery(config: Config, people: list[Person]) -> dict[str, Any]:
    """A person's name appears only as an entity's `name`, which Home Assistant does not treat as a template."""
    topics = Topics(config.node)
    components: dict[str, dict[str, Any]] = {}

    def add(platform: str, key: str, name: str, **options: Any) -> None:
        entity = f"edgeface_{config.node}_{key}"
        components[key] = {
            "platform": platform,
            "unique_id": f"edgeface/{config.node}/{key}",
            "default_entity_id": f"{platform}.{entity.lower().replace('-', '_')}",
            "name": name,
            **options,
        }

    add(
        "event",
        "arrival",
        "Arrival",
        state_topic=topics.identity(),
        value_template=ARRIVALS,
        event_types=["identified", "stranger"],
    )
    add(
        "switch",
        "pause",
        "Pause",
        state_topic=topics.pause,
        command_topic=topics.set_pause,
        icon="mdi:eye-off",
    )
    for person in people:
        topic = topics.person(person.id)
        add(
            "binary_sensor",
            f"person_{person.id}",
            person.name,
            device_class="occupancy",
            state_topic=topic,
            value_template="{{ 'ON' if value_json.present else 'OFF' }}",
            json_attributes_topic=topic,
        )
    for camera in config.camera:
        name = camera.name
        topic = topics.camera(name)
        add(
            "sensor",
            f"last_person_{name}",
            f"{name} last person",
            state_topic=topic,
            value_template="{{ value_json.last_person }}",
            icon="mdi:account",
        )
        add(
            "sensor",
            f"health_{name}",
            f"{name} health",
            state_topic=topic,
            value_template="{{ value_json.health }}",
            json_attributes_topic=topic,
            entity_category="diagnostic",
        )
        if config.mqtt.face_images:
            add(
                "image",
                f"face_{name}",
                f"{name} last face",
                image_topic=topics.face(name),
                content_type="image/jpeg",
            )
    return {
        "device": {
            "identifiers": [f"edgeface_{config.node}"],
            "name": f"edgeface {config.node}",
            "sw_version": __version__,
        },
        "origin": {"name": "edgeface", "sw_version": __version__},
        "availability_topic": topics.status,
        "components": components,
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
