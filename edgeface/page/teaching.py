"""The visits that most likely show a member. Confirming them is a correction, like any other."""

import asyncio

import msgspec
from aiohttp import web

from edgeface.control import Control
from edgeface.household.service import HouseholdService
from edgeface.household.suggestions import Suggestion, Suggestions
from edgeface.page.messages import Lanes, answer, body_of

MOST_GROUPS = 12  # a minute's worth; the next come as these are answered


class _DismissalBody(msgspec.Struct):
    person: str  # an id
    visits: list[str]


class TeachingRoutes:
    def __init__(self, control: Control, household: HouseholdService, lanes: Lanes) -> None:
        self._control = control
        self._suggestions = Suggestions(household.history, household.album)
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/suggestions", self._list), web.post("/api/dismissals", self._dismiss)]

    async def _list(self, _: web.Request) -> web.Response:
        return answer({"suggestions": await asyncio.to_thread(self._best)})

    def _best(self) -> list[Suggestion]:
        model = self._control.status.model
        suggestions = self._suggestions.offers(model) or self._suggestions.top_ups(model)
        return suggestions[:MOST_GROUPS]

    async def _dismiss(self, request: web.Request) -> web.Response:
        body = await body_of(request, _DismissalBody)
        await self._lanes.changes.run(self._suggestions.dismiss, body.person, body.visits)
        return answer()
