"""The people: who they are, where they were last seen, renaming and forgetting."""

from typing import Any

import msgspec
from aiohttp import web

from edgeface.control import Control, PersonState
from edgeface.household.album import Photo
from edgeface.household.folders import free_name
from edgeface.household.service import HouseholdService
from edgeface.page.messages import Lanes, answer, body_of
from edgeface.page.photos import PhotoIndex
from edgeface.recognition.gallery import Person
from edgeface.visits.events import timestamp


class _NameBody(msgspec.Struct):
    name: str


class PeopleRoutes:
    def __init__(self, control: Control, household: HouseholdService, photos: PhotoIndex, lanes: Lanes) -> None:
        self._control = control
        self._household = household
        self._photos = photos
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/people", self._list),
            web.patch("/api/people/{person}", self._rename),
            web.delete("/api/people/{person}", self._forget),
            web.post("/api/names/check", self._check_name),
        ]

    async def _list(self, _: web.Request) -> web.Response:
        return answer(await self._lanes.reads.run(self._listing))

    def _listing(self) -> dict[str, Any]:
        everyone = sorted(self._photos.everyone(), key=lambda person: person.name.casefold())
        states = self._states_of(everyone)
        photos = self._photos.by_person()
        listed = [_entry(person, states[person.id], photos.get(person.id, [])) for person in everyone]
        return {"people": listed, "strangers": photos.get(None, []), "warnings": self._household.album.advice()}

    def _states_of(self, everyone: list[Person]) -> dict[str, PersonState]:
        """As on their retained topics. Whoever is not in the model has none, and is where the history last saw them."""
        states = dict(self._control.status.people)
        others = [person for person in everyone if person.id not in states]
        last_seen = self._household.history.last_seen() if others else {}
        for person in others:
            seen = last_seen.get(person.id)
            if seen:
                states[person.id] = PersonState(person.name, camera=seen.camera, last_seen=timestamp(seen.time_s))
            else:
                states[person.id] = PersonState(person.name)
        return states

    async def _check_name(self, request: web.Request) -> web.Response:
        """Refuses a name that a new person could not have, before any of their photos is sent."""
        body = await body_of(request, _NameBody)
        free_name(body.name, await self._lanes.reads.run(self._household.everyone))
        return answer()

    async def _person(self, request: web.Request) -> Person:
        return await self._lanes.reads.run(self._household.with_id, request.match_info["person"])

    async def _rename(self, request: web.Request) -> web.Response:
        body = await body_of(request, _NameBody)
        await self._lanes.changes.run(self._household.rename, await self._person(request), body.name)
        return answer()

    async def _forget(self, request: web.Request) -> web.Response:
        message = await self._lanes.changes.run(self._household.forget, await self._person(request))
        return answer({"message": message})


def _entry(person: Person, state: PersonState, photos: list[Photo]) -> dict[str, Any]:
    """The name is the folder's, which the model may not yet know."""
    return msgspec.structs.asdict(state) | {"id": person.id, "name": person.name, "photos": photos}
