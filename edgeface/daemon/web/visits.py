"""The timeline, why a visit came out as it did, and putting it right."""

import asyncio
import io
import time
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from edgeface import people
from edgeface.daemon.app import Daemon
from edgeface.daemon.web.album import Album
from edgeface.daemon.web.guard import answer, body_of
from edgeface.daemon.web.retrainer import Retrainer
from edgeface.errors import UserError
from edgeface.store.history import FILTERS
from edgeface.vision import photos
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE


class _Correction(msgspec.Struct):
    name: str | None  # None: nobody in the household


class Visits:
    def __init__(self, daemon: Daemon, retrainer: Retrainer, album: Album) -> None:
        self._daemon, self._retrainer, self._album = daemon, retrainer, album
        self._history, self._people = daemon.history, daemon.config.people_folder

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits", self._list),
            web.get("/api/visits/{visit}", self._explain),
            web.get("/api/visits/{visit}/picture", self._picture),
            web.put("/api/visits/{visit}/correction", self._correct),
            web.delete("/api/visits/{visit}/correction", self._undo),
        ]

    def _visit(self, request: web.Request) -> tuple[dict[str, Any], bytes, Array]:
        key = request.match_info["visit"]
        if (rows := self._history.visits(1, id=key)) and (portrait := self._history.portrait(key)):
            return rows[0], *portrait
        raise web.HTTPNotFound(text="this visit is no longer in the history")

    async def _list(self, request: web.Request) -> web.Response:
        try:
            before = float(request.query.get("before", "inf"))
        except ValueError as error:
            raise UserError("`before` must be a number of seconds since 1970") from error
        return answer(
            {"visits": self._history.visits(60, before, **{key: request.query.get(key, "") for key in FILTERS})}
        )

    async def _picture(self, request: web.Request) -> web.Response:
        return web.Response(body=self._visit(request)[1], content_type="image/jpeg")

    async def _explain(self, request: web.Request) -> web.Response:
        (visit, picture, points), known = self._visit(request), self._daemon.roster.people
        vector = await asyncio.to_thread(self._daemon.model.describe, photos.read(io.BytesIO(picture))[0], points)
        nearest = [
            {"file": outcome.file, "person": known[outcome.person], "score": score}
            for outcome, score in self._album.nearest(vector)
            if outcome.person in known
        ]
        candidates = {key: known.get(visit[key]) for key in ("closest", "runner_up")}
        return answer(visit | candidates | {"nearest": nearest, "usable": visit["quality"] >= USABLE})

    async def _correct(self, request: web.Request) -> web.Response:
        """The picture goes into the people folder, where any later training finds it."""
        name = (await body_of(request, _Correction)).name
        visit, picture, _ = self._visit(request)
        self._retrainer.check(self._daemon.model.gallery.people)
        if name is None:
            person, folder = None, self._people / people.STRANGERS
        elif visit["quality"] < USABLE:
            raise UserError("this face is too poor to learn from; pick a clearer visit")
        else:
            person, home = people.folder_for(self._people, name)
            folder = home / people.FROM_CAMERA
        file = folder / f"{time.strftime('%Y-%m-%d', time.localtime(visit['started']))} {visit['id']}.jpg"
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(picture)
        for earlier in self._copies(visit):
            if earlier != file:
                people.remove_photo(self._people, earlier)
        self._history.relabel(visit["id"], "identified" if person else "stranger", person, file.name)
        self._retrainer.request()
        return answer()

    async def _undo(self, request: web.Request) -> web.Response:
        visit, _, _ = self._visit(request)
        self._retrainer.check(self._daemon.model.gallery.people)
        for file in self._copies(visit):
            people.remove_photo(self._people, file)
        person = self._daemon.roster.people.get(visit["announced_person"])
        outcome = "stranger" if visit["announced"] == "identified" and not person else visit["announced"]
        self._history.relabel(visit["id"], outcome, person, None)
        self._retrainer.request()
        return answer()

    def _copies(self, visit: dict[str, Any]) -> list[Path]:
        """Found by name, since the person's folder may have been renamed."""
        places = [folder / people.FROM_CAMERA for folder in people.folders(self._people).values()]
        files = (
            [place / visit["correction"] for place in [*places, self._people / people.STRANGERS]]
            if visit["correction"]
            else []
        )
        return [file for file in files if file.exists()]
