"""Lists of visits: for the page, and as a file to download."""

import contextlib
import sqlite3
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from aiohttp import web

from edgeface.control import Control
from edgeface.errors import UserError
from edgeface.household.service import HouseholdService
from edgeface.page.messages import Lanes, answer
from edgeface.page.photos import PhotoIndex
from edgeface.store import export
from edgeface.store.selection import FILTERS, Filter

USUAL_VISITS = 60
MOST_VISITS = 600  # in one answer: all that a page shows are fetched again at each change
FORMATS = {
    "csv": (export.as_csv, "text/csv; charset=utf-8"),
    "json": (export.as_json, "application/json"),
}


class TimelineRoutes:
    def __init__(self, control: Control, household: HouseholdService, photos: PhotoIndex, lanes: Lanes) -> None:
        self._control = control
        self._history = household.history
        self._photos = photos
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits", self._list),
            web.get("/api/visits.{format:csv|json}", self._download, allow_head=False),
            web.get("/api/cameras", self._cameras),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        limit = _number(request, "limit") or USUAL_VISITS
        if not 1 <= limit <= MOST_VISITS:
            raise UserError(f"`limit` must be between 1 and {MOST_VISITS}")
        cursor = request.query.get("cursor")
        return answer(await self._lanes.reads.run(self._listing, int(limit), cursor, _filters(request)))

    def _listing(self, limit: int, cursor: str | None, filters: dict[str, Filter]) -> dict[str, Any]:
        visits = self._history.visits(limit + 1, None, cursor=cursor, **filters)
        return {"visits": self._photos.with_lessons(visits[:limit]), "has_more": len(visits) > limit}

    async def _cameras(self, _: web.Request) -> web.Response:
        """Those of today, and those since removed that still have visits."""
        earlier = await self._lanes.reads.run(self._history.cameras)
        return answer({"cameras": sorted({*self._control.status.cameras, *earlier})})

    async def _download(self, request: web.Request) -> web.StreamResponse:
        suffix = request.match_info["format"]
        write, content_type = FORMATS[suffix]
        pieces = write(self._history.every_visit(**_filters(request)), _zone(request))

        def next_piece() -> bytes:
            return next(pieces, b"")

        piece = await self._lanes.reads.run(next_piece)  # a history that cannot be read is still answered in words
        headers = {"Content-Type": content_type, "Content-Disposition": f'attachment; filename="visits.{suffix}"'}
        response = web.StreamResponse(headers=headers)
        try:
            await response.prepare(request)
            while piece:
                await response.write(piece)
                piece = await self._lanes.reads.run(next_piece)
        except (ConnectionError, sqlite3.Error):
            if request.transport:  # half a file must not look like a whole one
                request.transport.abort()
        return response


def _filters(request: web.Request) -> dict[str, Filter]:
    filters: dict[str, Filter] = {key: request.query.get(key) for key in FILTERS}
    return filters | {"since": _number(request, "since"), "until": _number(request, "until")}


def _number(request: web.Request, key: str) -> float | None:
    text = request.query.get(key)
    try:
        return float(text) if text else None
    except ValueError as error:
        raise UserError(f"`{key}` must be a number") from error


def _zone(request: web.Request) -> tzinfo | None:
    """The browser's, so that the file shows the times that the page does; the device's if that one is not known."""
    with contextlib.suppress(KeyError, ValueError, OSError):
        return ZoneInfo(request.query["zone"])
    return None
