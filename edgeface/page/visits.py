"""The timeline, why a visit came out as it did, and putting it right."""

import asyncio
import io

import msgspec
from aiohttp import web

from edgeface.control import Control
from edgeface.errors import UserError
from edgeface.household.service import HouseholdService, Who
from edgeface.page.messages import ChangeQueue, answer, body_of
from edgeface.store.history import FILTERS
from edgeface.vision import photos
from edgeface.vision.quality import USABLE

PAGE_VISITS = 60  # static/visits.js takes a shorter list for the last one


class _CorrectionBody(msgspec.Struct, forbid_unknown_fields=True):
    """With neither, the visit was of nobody in the household."""

    person: str | None = None  # an id
    name: str | None = None  # as typed: a member's exactly, or a new one


class VisitRoutes:
    def __init__(self, control: Control, household: HouseholdService, changes: ChangeQueue) -> None:
        self._control = control
        self._household = household
        self._changes = changes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits", self._list),
            web.get("/api/visits/{visit}", self._explain),
            web.get("/api/visits/{visit}/picture", self._picture),
            web.put("/api/visits/{visit}/correction", self._correct),
            web.delete("/api/visits/{visit}/correction", self._undo),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        try:
            before_s = float(request.query.get("before", "inf"))
        except ValueError as error:
            raise UserError("`before` must be a number of seconds since 1970") from error
        filters = {key: request.query.get(key, "") for key in FILTERS}
        return answer({"visits": self._household.history.visits(PAGE_VISITS, before_s, **filters)})

    async def _picture(self, request: web.Request) -> web.Response:
        _, picture, _ = self._household.visit(request.match_info["visit"])
        return web.Response(body=picture, content_type="image/jpeg")

    async def _explain(self, request: web.Request) -> web.Response:
        visit, picture, points = self._household.visit(request.match_info["visit"])
        model = self._control.status.model
        known = {person.id: person for person in model.gallery.people}
        image, _ = photos.read(io.BytesIO(picture))
        vector = await asyncio.to_thread(model.vector, image, points)
        nearest = [
            {"file": outcome.file, "person": known[outcome.person], "score": score}
            for outcome, score in self._household.album.nearest(vector)
            if outcome.person in known
        ]
        explanation = {
            "closest": known.get(visit["closest"]),
            "runner_up": known.get(visit["runner_up"]),
            "nearest": nearest,
            "usable": visit["quality"] >= USABLE,
        }
        return answer(visit | explanation)

    async def _correct(self, request: web.Request) -> web.Response:
        body = await body_of(request, _CorrectionBody)
        warning = await self._changes.make(self._household.correct, request.match_info["visit"], self._who(body))
        return answer({"warning": warning})

    def _who(self, body: _CorrectionBody) -> Who | None:
        if body.person is not None:
            return self._household.with_id(body.person)
        return next((person for person in self._household.everyone() if person.name == body.name), body.name)

    async def _undo(self, request: web.Request) -> web.Response:
        await self._changes.make(self._household.undo_correction, request.match_info["visit"])
        return answer()
