"""The people: their photos, uploads, renaming and forgetting."""

import asyncio
from collections import defaultdict

import msgspec
from aiohttp import web

from edgeface.control import Control, PersonState
from edgeface.household.folders import free_name
from edgeface.household.service import HouseholdService, Who
from edgeface.page.messages import ChangeQueue, answer, body_of
from edgeface.recognition.gallery import Person

MOST_UPLOAD_MB = 80  # a phone's photo of 200 MP fits, and half a minute of its video at 1080p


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

    def _person(self, request: web.Request) -> Person:
        return self._household.with_id(request.match_info["person"])

    async def _list(self, _: web.Request) -> web.Response:
        status = self._control.status
        album = self._household.album
        photos = defaultdict(list)
        for outcome in album.listed():
            photos[outcome.person].append(outcome)
        listed = []
        for person in sorted(self._household.everyone(), key=lambda person: person.name.casefold()):
            state = status.people.get(person.id, PersonState(person.name))
            whereabouts = msgspec.structs.asdict(state)
            listed.append(whereabouts | {"id": person.id, "name": person.name, "photos": photos[person.id]})
        strangers = [outcome for outcome in photos[None] if "/" in outcome.file]
        return answer({"people": listed, "strangers": strangers, "warnings": album.report.warnings})

    async def _thumbnail(self, request: web.Request) -> web.Response:
        photo = self._household.photo(request.query.get("file", ""))
        picture = await asyncio.to_thread(self._household.album.thumbnail, photo)
        return web.Response(body=picture, content_type="image/jpeg")

    async def _upload(self, request: web.Request) -> web.Response:
        """The body is one photo or video: of the `person` with this id, or of a new one with this `name`."""
        who: Who  # checked before the photo has travelled
        if "person" in request.query:
            who = self._household.with_id(request.query["person"])
        else:
            who = free_name(request.query.get("name", ""), self._household.everyone())
        content = bytearray()
        async for chunk in request.content.iter_any():
            content += chunk
            size = max(len(content), request.content_length or 0)
            if size > MOST_UPLOAD_MB * 10**6:
                raise web.HTTPRequestEntityTooLarge(0, 0, text=f"a file may have at most {MOST_UPLOAD_MB} MB")
        return answer(await self._changes.make(self._household.add_photo, who, content))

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
