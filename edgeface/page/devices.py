"""On a hub: every device of the household, and removing one that is gone for good."""

from typing import Protocol

from aiohttp import web

from edgeface.page.messages import Lanes, answer
from edgeface.store.devices import DeviceState


class DeviceList(Protocol):
    def devices(self) -> list[DeviceState]: ...

    def remove(self, node: str) -> None: ...


class DeviceRoutes:
    def __init__(self, hub: DeviceList, lanes: Lanes) -> None:
        self._hub = hub
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/devices", self._list), web.delete("/api/devices/{node}", self._remove)]

    async def _list(self, _: web.Request) -> web.Response:
        return answer({"devices": self._hub.devices()})

    async def _remove(self, request: web.Request) -> web.Response:
        await self._lanes.changes.run(self._hub.remove, request.match_info["node"])
        return answer()
