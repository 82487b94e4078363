"""The people: their photos, uploads, renaming and forgetting."""

import asyncio
import hashlib
import io
from collections import defaultdict

import msgspec
from aiohttp import web

from edgeface import people
from edgeface.daemon.app import Daemon
from edgeface.daemon.web.album import Album
from edgeface.daemon.web.guard import answer, body_of
from edgeface.daemon.web.retrainer import Retrainer
from edgeface.errors import UserError
from edgeface.people import Outcome
from edgeface.recognition.gallery import Person
from edgeface.store.forget import forget
from edgeface.vision import photos

MOST_UPLOAD_MB = 80


class _Name(msgspec.Struct):
    name: str


class Household:
    def __init__(self, daemon: Daemon, retrainer: Retrainer, album: Album) -> None:
        self._daemon, self._retrainer, self._album = daemon, retrainer, album
        self._folder = daemon.config.people_folder

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/people", self._list),
            web.patch("/api/people/{person}", self._rename),
            web.delete("/api/people/{person}", self._forget),
            web.get("/api/photos", self._thumbnail),
            web.post("/api/photos", self._upload),
            web.delete("/api/photos", self._remove),
        ]

    def _everyone(self) -> dict[str, Person]:
        return self._daemon.roster.people | {person.id: person for person in people.folders(self._folder)}

    def _person(self, request: web.Request) -> Person:
        if person := self._everyone().get(request.match_info["person"]):
            return person
        raise web.HTTPNotFound(text="there is no such person")

    def _photo(self, request: web.Request) -> Outcome:
        if outcome := self._album.find(request.query.get("file", "")):
            return outcome
        raise web.HTTPNotFound(text="there is no such photo")

    async def _list(self, _: web.Request) -> web.Response:
        report, theirs = self._album.report, defaultdict(list)
        for outcome in report.outcomes:
            theirs[outcome.person].append(outcome)
        everyone = [
            {
                "id": person.id,
                "photos": theirs[person.id],
                **msgspec.structs.asdict(self._daemon.roster.state_of(person)),
            }
            for person in sorted(self._everyone().values(), key=lambda person: person.name.casefold())
        ]
        return answer({"people": everyone, "warnings": report.warnings})

    async def _thumbnail(self, request: web.Request) -> web.Response:
        picture = await asyncio.to_thread(self._album.thumbnail, self._photo(request))
        return web.Response(body=picture, content_type="image/jpeg")

    async def _upload(self, request: web.Request) -> web.Response:
        """The body is one photo. Only its header is read here; the trainer's process decodes it."""
        name = people.checked_name(request.query.get("name", ""))
        self._retrainer.check(self._daemon.model.gallery.people)
        content = bytearray()
        async for chunk in request.content.iter_any():
            content += chunk
            if max(len(content), request.content_length or 0) > MOST_UPLOAD_MB * 10**6:
                raise web.HTTPRequestEntityTooLarge(0, 0, text=f"a photo may have at most {MOST_UPLOAD_MB} MB")
        await asyncio.to_thread(self._store, name, content)
        self._retrainer.request()
        return answer()

    def _store(self, name: str, content: bytearray) -> None:
        with photos.opened(io.BytesIO(content)) as image:
            suffix = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}.get(str(image.format), str(image.format).lower())
        folder = people.folder_for(self._folder, name)[1]
        (folder / f"upload {hashlib.sha256(content).hexdigest()[:12]}.{suffix}").write_bytes(content)

    async def _remove(self, request: web.Request) -> web.Response:
        self._retrainer.check(self._daemon.model.gallery.people)
        people.remove_photo(self._folder, self._folder / self._photo(request).file)
        self._retrainer.request()
        return answer()

    async def _rename(self, request: web.Request) -> web.Response:
        name, person = (await body_of(request, _Name)).name, self._person(request)
        self._retrainer.check(self._daemon.model.gallery.people)
        async with self._retrainer.lock:
            if person not in people.folders(self._folder):
                raise UserError(f"{person.name} has no folder to rename")
            self._daemon.history.rename(people.rename(self._folder, person, name))
        self._retrainer.request()
        return answer()

    async def _forget(self, request: web.Request) -> web.Response:
        person, daemon = self._person(request), self._daemon
        async with self._retrainer.lock:
            others = [other for other in daemon.model.gallery.people if other.id != person.id]
            places = self._folder, daemon.config.model_folder, daemon.history, daemon.outbox
            said = await asyncio.to_thread(forget, person, *places)
        if not people.without_photos(self._folder, others):
            self._retrainer.request()
        return answer({"message": said})
