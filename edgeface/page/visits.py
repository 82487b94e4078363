"""One visit: its picture, why it came out as it did, and putting it right."""

import asyncio
import io
from typing import Any

import msgspec
from aiohttp import web

from edgeface.control import Control
from edgeface.household.corrections import obstacle_to_learning
from edgeface.household.service import HouseholdService, Who
from edgeface.page.messages import Lanes, answer, body_of
from edgeface.page.photos import PhotoIndex
from edgeface.store.selection import Visit
from edgeface.vision import photos

MOST_OF_ONE_FACE = 200  # visits that are offered to be named together; their ids must fit in one request


class _CorrectionBody(msgspec.Struct, forbid_unknown_fields=True):
    """With neither a person nor a name, the visit was of nobody in the household."""

    person: str | None = None  # an id
    name: str | None = None  # as typed: a member's exactly, or a new one
    also: list[str] = []  # other visits, with the same answer


class VisitRoutes:
    def __init__(self, control: Control, household: HouseholdService, photos: PhotoIndex, lanes: Lanes) -> None:
        self._control = control
        self._household = household
        self._photos = photos
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits/{visit}", self._explain),
            web.get("/api/visits/{visit}/picture", self._picture),
            web.put("/api/visits/{visit}/correction", self._correct),
            web.delete("/api/visits/{visit}/correction", self._undo),
            web.get("/api/lessons", self._lessons),
        ]

    async def _picture(self, request: web.Request) -> web.Response:
        picture, _ = await self._lanes.reads.run(self._household.portrait, request.match_info["visit"])
        return web.Response(body=picture, content_type="image/jpeg")

    async def _explain(self, request: web.Request) -> web.Response:
        visit = await self._lanes.reads.run(self._described, request.match_info["visit"])
        return answer(visit | {"nearest": await asyncio.to_thread(self._nearest_photos, visit)})

    def _described(self, visit_id: str) -> dict[str, Any]:
        [visit] = self._photos.with_lessons([self._household.visit(visit_id)])
        everyone = {person.id: person for person in self._photos.everyone()}
        is_among_strangers = visit["lesson"] and visit["lesson"].status in ("waiting", "used") and not visit["person"]
        return visit | {
            "closest": everyone.get(visit["closest"]),
            "runner_up": everyone.get(visit["runner_up"]),
            "announced_person": everyone.get(visit["announced_person"]),
            "obstacle": obstacle_to_learning(visit),
            "warning": self._household.warning_for_stranger(visit) if is_among_strangers else None,
            "same_face": self._same_face(visit),
        }

    def _same_face(self, visit: Visit) -> list[dict[str, Any]]:
        """The other visits in a stranger's group that could be learned from."""
        if not visit["lookalikes"]:
            return []
        group = self._household.history.visits(MOST_OF_ONE_FACE, lookalikes=visit["lookalikes"])
        others = [other for other in group if other["id"] != visit["id"] and not obstacle_to_learning(other)]
        return self._photos.with_lessons(others)

    def _nearest_photos(self, visit: Visit) -> list[dict[str, Any]]:
        """By today's model, and without the visit's own picture."""
        portrait = self._household.history.portrait(visit["id"])
        if portrait is None:
            return []
        picture, points = portrait
        image, _ = photos.read(io.BytesIO(picture))
        model = self._control.status.model
        known = {person.id: person for person in model.gallery.people}
        own_file = visit["lesson"].file if visit["lesson"] else None
        return [
            {"file": outcome.file, "person": known[outcome.person], "score": score}
            for outcome, score in self._household.album.nearest(model.vector(image, points))
            if outcome.person in known and outcome.file != own_file
        ]

    async def _lessons(self, request: web.Request) -> web.Response:
        """Each `visit` that is still in the history, with what the trainer made of its correction."""
        return answer({"visits": await self._lanes.reads.run(self._with_ids, request.query.getall("visit", []))})

    def _with_ids(self, visit_ids: list[str]) -> list[dict[str, Any]]:
        history = self._household.history
        visits = [visit for visit_id in visit_ids if visit_id for visit in history.visits(1, id=visit_id)]
        return self._photos.with_lessons(visits)

    async def _correct(self, request: web.Request) -> web.Response:
        body = await body_of(request, _CorrectionBody)
        who = await self._lanes.reads.run(self._who, body)
        await self._lanes.changes.run(self._household.correct, request.match_info["visit"], who, body.also)
        return answer()

    def _who(self, body: _CorrectionBody) -> Who | None:
        if body.person is not None:
            return self._household.with_id(body.person)
        return next((person for person in self._household.everyone() if person.name == body.name), body.name)

    async def _undo(self, request: web.Request) -> web.Response:
        also = request.query.getall("also", [])
        await self._lanes.changes.run(self._household.undo_correction, request.match_info["visit"], also)
        return answer()
