"""A real node's messages, played into the real Home Assistant with the automation of docs/home-assistant.md.

python -m tools.record_node messages.json                        # in edgeface's environment
pip install pytest-homeassistant-custom-component paho-mqtt      # in one with Home Assistant's Python
pytest -o asyncio_mode=auto tools/outside/check_home_assistant.py
"""

import asyncio
import json
import os
from pathlib import Path
from typing import Any

import pytest
import yaml
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_fire_mqtt_message, async_mock_service

MANUAL = (Path(__file__).parents[2] / "docs/home-assistant.md").read_text()
MESSAGES = json.loads(Path(os.environ.get("MESSAGES", "messages.json")).read_text())


@pytest.mark.usefixtures("mock_hass_config")
@pytest.mark.parametrize("expected_lingering_timers", [True])
async def test_a_node_in_home_assistant(hass: Any, mqtt_mock_entry: Any, caplog: Any) -> None:
    client, greetings = await mqtt_mock_entry(), async_mock_service(hass, "notify", "notify")
    automation = yaml.safe_load(MANUAL.split("```yaml")[1].split("```")[0])
    assert await async_setup_component(hass, "automation", {"automation": automation})
    seen: dict[str, list[str]] = {}
    for topic, payload in MESSAGES:
        async_fire_mqtt_message(hass, topic, payload.encode("latin-1"))
        await asyncio.sleep(0.01)
        await hass.async_block_till_done()
        for state in hass.states.async_all():
            history = seen.setdefault(state.entity_id, [])
            if state.state not in ("unknown", "unavailable", *history[-1:]):
                history.append(state.state)

    assert [call.data["message"] for call in greetings] == ["Zoe is at front", "Zoe is at front"]
    assert len(seen["event.edgeface_door_arrival"]) == 3
    assert seen["binary_sensor.edgeface_door_person_zoe"] == ["off", "on", "off", "on", "off"]
    assert seen["sensor.edgeface_door_last_person_front"] == ["Zoe"]
    assert seen["sensor.edgeface_door_health_front"][-1] == "ok"
    assert seen["image.edgeface_door_face_front"]
    assert "binary_sensor.edgeface_door_person_mei" in seen
    assert entity_registry.async_get(hass).async_get("binary_sensor.edgeface_door_person_mei") is None
    await hass.services.async_call("switch", "turn_on", {"entity_id": "switch.edgeface_door_pause"}, blocking=True)
    assert client.async_publish.call_args.args[:2] == ("edgeface/door/pause/set", "ON")
    assert [
        r.message for r in caplog.records if r.levelno >= 30 and r.name.startswith("homeassistant.components")
    ] == []
