"""Home Assistant without its front end, for check_home_assistant.py, which starts it in Home Assistant's Python.

It reads FOLDER/setup.json, and writes FOLDER/token once it runs. Its `notify` actions stand for phones: each call is
added to FOLDER/notifications.jsonl.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path
from typing import Any

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.network import util as network
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml


async def start(folder: Path, settings: dict[str, Any]) -> Any:
    network.async_get_source_ip = lambda _: "127.0.0.1"  # or it would look for its route to the internet
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {"time_zone": "UTC"})
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    for component in ("homeassistant", "http", "api"):
        assert await async_setup_component(hass, component, settings), component
    return hass


async def add_broker(hass: Any, port: int) -> None:
    """As an owner does in the settings, and with its defaults."""
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {"broker": "127.0.0.1", "port": port}
    if "other_settings" in flow["data_schema"].schema:  # older releases have no such section
        answers["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off"}
    done = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
    assert done["type"] == "create_entry", done


async def main(folder: Path) -> None:
    setup = json.loads((folder / "setup.json").read_text())
    setup["configuration"]["automation"] += map(parse_yaml, setup["automations_as_yaml"])
    hass = await start(folder, setup["configuration"])

    def notify(call: Any) -> None:
        with (folder / "notifications.jsonl").open("a") as file:
            print(json.dumps({"phone": call.service, **call.data}), file=file)

    for phone in setup["phones"]:
        hass.services.async_register("notify", phone, core.callback(notify))
    await add_broker(hass, setup["broker_port"])
    assert await async_setup_component(hass, "automation", setup["configuration"])
    await hass.async_start()
    owner = await hass.auth.async_create_system_user("check", group_ids=["system-admin"])
    token = hass.auth.async_create_access_token(await hass.auth.async_create_refresh_token(owner))
    (folder / "token").write_text(token)
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    asyncio.run(main(Path(sys.argv[1])))
