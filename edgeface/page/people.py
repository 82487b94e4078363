"""The people: their photos, uploads, renaming and forgetting."""

import asyncio
from collections import defaultdict

import msgspec
from aiohttp import web

from edgeface.control import Control, PersonState, Status
from edgeface.household.service import HouseholdService
from edgeface.page.messages import ChangeQueue, answer, body_of
from edgeface.people import checked_name
from edgeface.recognition.gallery import Person

MOST_UPLOAD_MB = 80  # a phone's photo of 200 MP fits


class _NameBody(msgspec.Struct):
    name: str


class PeopleRoutes:
    def __init__(self, control: Control, household: HouseholdService, changes: ChangeQueue) -> None:
        self._control = control
        self._household = household
        self._changes = changes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/people", self._list),
            web.patch("/api/people/{person}", self._rename),
            web.delete("/api/people/{person}", self._forget),
            web.get("/api/photos", self._thumbnail),
            web.post("/api/photos", self._upload),
            web.delete("/api/photos", self._remove_photo),
        ]

    def _everyone(self, status: Status) -> dict[str, Person]:
        """By id. A folder's name wins over the model's, which may not have learned of a rename yet."""
        everyone = status.model.gallery.people + self._household.people_with_folders()
        return {person.id: person for person in everyone}

    def _person(self, request: web.Request) -> Person:
        person = self._everyone(self._control.status).get(request.match_info["person"])
        if person is None:
            raise web.HTTPNotFound(text="there is no such person")
        return person

    async def _list(self, _: web.Request) -> web.Response:
        status = self._control.status
        report = self._household.album.report
        photos = defaultdict(list)
        for outcome in report.outcomes:
            photos[outcome.person].append(outcome)
        listed = []
        for person in sorted(self._everyone(status).values(), key=lambda person: person.name.casefold()):
            state = status.people.get(person.id, PersonState(person.name))
            whereabouts = msgspec.structs.asdict(state)
            listed.append(whereabouts | {"id": person.id, "name": person.name, "photos": photos[person.id]})
        return answer({"people": listed, "warnings": report.warnings})

    async def _thumbnail(self, request: web.Request) -> web.Response:
        photo = self._household.photo(request.query.get("file", ""))
        picture = await asyncio.to_thread(self._household.album.thumbnail, photo)
        return web.Response(body=picture, content_type="image/jpeg")

    async def _upload(self, request: web.Request) -> web.Response:
        """The body is one photo."""
        name = checked_name(request.query.get("name", ""))  # before the photo has travelled
        content = bytearray()
        async for chunk in request.content.iter_any():
            content += chunk
            size = max(len(content), request.content_length or 0)
            if size > MOST_UPLOAD_MB * 10**6:
                raise web.HTTPRequestEntityTooLarge(0, 0, text=f"a photo may have at most {MOST_UPLOAD_MB} MB")
        await self._changes.make(self._household.add_photo, name, content)
        return answer()

    async def _remove_photo(self, request: web.Request) -> web.Response:
        await self._changes.make(self._household.remove_photo, request.query.get("file", ""))
        return answer()

    async def _rename(self, request: web.Request) -> web.Response:
        body = await body_of(request, _NameBody)
        await self._changes.make(self._household.rename, self._person(request), body.name)
        return answer()

    async def _forget(self, request: web.Request) -> web.Response:
        message = await self._changes.make(self._household.forget, self._person(request))
        return answer({"message": message})
