"""The daemon's state, pushed to each open page as server-sent events.

A message holds the status, and a revision for each kind of data that the page fetches for itself. Whatever depends on
a revision that has changed is fetched again, so no message has to be replayed after a gap.
"""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable
from typing import Any

import msgspec
from aiohttp import web

from edgeface.config import Config
from edgeface.control import Control, Status
from edgeface.household.service import HouseholdService
from edgeface.page.devices import DeviceList
from edgeface.page.messages import Lanes, answer, plain_words

LOOK_S = 0.2  # how late a change can reach the page
REPEAT_S = 2.0  # an unchanged state is sent again, so that the page can tell a quiet day from a lost device
HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}  # nginx would hold the messages back


class Feed:
    def __init__(
        self,
        config: Config,
        control: Control,
        household: HouseholdService,
        hub: DeviceList | None,
        lanes: Lanes,
        may_listen: Callable[[web.Request], bool],
    ) -> None:
        self._config = config
        self._hub = hub
        self._control = control
        self._household = household
        self._lanes = lanes
        self._may_listen = may_listen

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/status", self._once), web.get("/api/feed", self._stream, allow_head=False)]

    async def _once(self, _: web.Request) -> web.Response:
        return answer(await self._lanes.reads.run(self._state))

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        """Until the page is closed, its session ends or the daemon stops."""
        response = web.StreamResponse(headers=HEADERS)
        sent = None
        sent_s = 0.0
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while self._may_listen(request):
                state = await self._lanes.reads.run(self._state)
                if state != sent or time.monotonic() - sent_s >= REPEAT_S:
                    await response.write(b"data: " + msgspec.json.encode(state) + b"\n\n")
                    sent = state
                    sent_s = time.monotonic()
                await asyncio.sleep(LOOK_S)
        return response

    def _state(self) -> dict[str, Any]:
        status = self._control.status
        now_s = time.monotonic()
        devices = self._hub.devices() if self._hub else []
        cameras = [
            {"name": name, "health": camera.health, "detail": plain_words(camera.detail)}
            for name, camera in status.cameras.items()
        ]
        return {
            "node": self._config.node,
            "role": self._config.role,
            "devices_to_check": sum(device.behind or not device.healthy for device in devices[1:]),
            "paused": status.paused,
            "stuck": status.is_stuck(now_s),
            "broker": status.broker,
            "cameras": cameras,
            "people": len(status.people),
            "training": status.training,
            "problems": [plain_words(str(problem)) for problem in status.all_problems(now_s)],
            "revisions": self._revisions(status) | {"devices": str(hash(msgspec.json.encode(devices)))},
        }

    def _revisions(self, status: Status) -> dict[str, str]:
        """As text, since JavaScript would round a large number."""
        return {
            "visits": str(self._history_revision()),
            "household": str(hash((self._household.revision(), id(status.model)))),
            "whereabouts": str(hash(tuple(status.people.items()))),
        }

    def _history_revision(self) -> int | None:
        """A history that cannot be read must not hide the status, which says why."""
        try:
            return self._household.history.revision()
        except sqlite3.OperationalError:
            return None
