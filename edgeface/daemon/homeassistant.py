"""The device discovery payload that makes a node appear in Home Assistant."""

from typing import Any

from edgeface import __version__
from edgeface.config import Config
from edgeface.daemon.topics import Topics
from edgeface.recognition.gallery import Person

ARRIVALS = (
    "{% if value_json.event in ['identified', 'stranger'] %}"
    "{{ dict(value_json, event_type=value_json.event) | to_json }}{% endif %}"
)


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
        state_topic=topics("identity"),
        value_template=ARRIVALS,
        event_types=["identified", "stranger"],
    )
    add(
        "switch",
        "pause",
        "Pause",
        state_topic=topics("pause"),
        command_topic=topics("pause", "set"),
        icon="mdi:eye-off",
    )
    for person in people:
        topic, template = topics("person", person.id), "{{ 'ON' if value_json.present else 'OFF' }}"
        add(
            "binary_sensor",
            f"person_{person.id}",
            person.name,
            device_class="occupancy",
            state_topic=topic,
            value_template=template,
            json_attributes_topic=topic,
        )
    for name in (camera.name for camera in config.camera):
        topic = topics("camera", name)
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
                image_topic=topics("face", name),
                content_type="image/jpeg",
            )
    return {
        "device": {
            "identifiers": [f"edgeface_{config.node}"],
            "name": f"edgeface {config.node}",
            "sw_version": __version__,
        },
        "origin": {"name": "edgeface", "sw_version": __version__},
        "availability_topic": topics("status"),
        "components": components,
    }


def with_removals(payload: dict[str, Any], earlier: dict[str, str]) -> dict[str, Any] | None:
    """`earlier` maps announced components to their platforms. One that goes must first be sent with that alone."""
    gone = {key: {"platform": platform} for key, platform in earlier.items() if key not in payload["components"]}
    return payload | {"components": payload["components"] | gone} if gone else None
