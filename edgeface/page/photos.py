"""The photos: what became of each, their thumbnails, uploads and deleting."""

import asyncio
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from aiohttp import web

from edgeface.household import uploads
from edgeface.household.album import Photo
from edgeface.household.folders import free_name
from edgeface.household.service import HouseholdService, Who
from edgeface.page.messages import Lanes, answer
from edgeface.recognition.gallery import Person
from edgeface.store.selection import Visit

MOST_UPLOAD_MB = 80  # a phone's photo of 200 MP fits, and half a minute of its video at 1080p


class PhotoIndex:
    """The people and their photos, listed again only when the household has changed. For the lane of reads alone."""

    def __init__(self, household: HouseholdService) -> None:
        self._household = household
        self._revision: int | None = None
        self._by_person: dict[str | None, list[Photo]] = {}
        self._enrolled: list[Person] = []

    def everyone(self) -> list[Person]:
        self._refresh()
        return self._household.with_visitors(self._enrolled)

    def by_person(self) -> dict[str | None, list[Photo]]:
        """By id, and under None the photos of strangers."""
        self._refresh()
        return self._by_person

    def with_lessons(self, visits: list[Visit]) -> list[dict[str, Any]]:
        """A corrected visit's `lesson` is its picture among the photos, or None if that has been deleted."""
        is_any_corrected = any(visit["correction"] for visit in visits)
        by_person = self.by_person() if is_any_corrected else {}
        return [visit | {"lesson": _lesson_of(visit, by_person.get(visit["person"], []))} for visit in visits]

    def _refresh(self) -> None:
        revision = self._household.revision()
        if revision != self._revision:
            by_person = defaultdict(list)
            for photo in self._household.album.on_disk():
                is_in_a_folder = "/" in photo.file
                if is_in_a_folder:
                    by_person[photo.person].append(photo)
            self._by_person = dict(by_person)
            self._enrolled = self._household.enrolled()
            self._revision = revision


def _lesson_of(visit: Visit, photos: list[Photo]) -> Photo | None:
    if not visit["correction"]:
        return None
    ending = f"/{visit['correction']}"
    return next((photo for photo in photos if photo.file.endswith(ending)), None)


class PhotoRoutes:
    def __init__(self, household: HouseholdService, lanes: Lanes) -> None:
        self._household = household
        self._lanes = lanes

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/photos", self._thumbnail),
            web.post("/api/photos", self._upload),
            web.delete("/api/photos", self._remove),
        ]

    async def _thumbnail(self, request: web.Request) -> web.Response:
        photo = await asyncio.to_thread(self._household.photo, request.query.get("file", ""))
        picture = await asyncio.to_thread(self._household.album.thumbnail, photo)
        return web.Response(body=picture, content_type="image/jpeg")

    async def _upload(self, request: web.Request) -> web.Response:
        """The body is one photo or video: of the `person` with this id, or of a new one with this `name`."""
        who = await self._lanes.reads.run(self._owner, request)  # checked before the photo has travelled
        content = bytearray()
        async for chunk in request.content.iter_any():
            content += chunk
            size = max(len(content), request.content_length or 0)
            if size > MOST_UPLOAD_MB * 10**6:
                raise web.HTTPRequestEntityTooLarge(0, 0, text=f"a file may have at most {MOST_UPLOAD_MB} MB")
        return answer(await self._lanes.changes.run(self._add, who, content))

    def _owner(self, request: web.Request) -> Who:
        if "person" in request.query:
            return self._household.with_id(request.query["person"])
        return free_name(request.query.get("name", ""), self._household.everyone())

    def _add(self, who: Who, content: bytearray) -> dict[str, Any]:
        if isinstance(who, Person) and self._has_sent(who, content):
            return {"id": who.id, "is_new": False}
        return {"id": self._household.add_photo(who, content).id, "is_new": True}

    def _has_sent(self, person: Person, content: bytearray) -> bool:
        """The trainer would never see this duplicate, since it would take the first one's place."""
        theirs = [photo for photo in self._household.album.on_disk() if photo.person == person.id]
        return uploads.stem_for(content) in {PurePosixPath(photo.file).stem for photo in theirs}

    async def _remove(self, request: web.Request) -> web.Response:
        await self._lanes.changes.run(self._household.remove_photo, request.query.get("file", ""))
        return answer()
