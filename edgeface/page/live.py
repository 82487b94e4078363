"""The node as it is now: health, metrics, the cameras' pictures and the pause."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from edgeface.control import Control, LivePicture, Pause, Status
from edgeface.page.messages import answer, body_of
from edgeface.vision.detect import shrink
from edgeface.vision.frames import Frame
from edgeface.vision.photos import jpeg
from edgeface.workers import Problem

PICTURE_PX = 960  # the long side: as wide as the page shows it
PICTURE_QUALITY = 75  # several are sent each second
MOST_FACES = 30  # they go in a header, whose size proxies limit


class _PauseBody(msgspec.Struct):
    paused: bool


class LiveRoutes:
    def __init__(self, control: Control, metrics: Callable[[Status], bytes]) -> None:
        self._control = control
        self._render_metrics = metrics

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
            web.get("/api/cameras/{camera}/picture", self._picture),
            web.post("/api/pause", self._pause),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        status = self._control.status
        now_s = time.monotonic()
        healthy = status.is_healthy(now_s)
        cameras = {name: camera.health for name, camera in status.cameras.items()}
        problems = [_public_part(problem) for problem in status.all_problems(now_s)]
        health = {"ok": healthy, "cameras": cameras, "broker": status.broker, "problems": problems}
        return answer(health, 200 if healthy else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        text = self._render_metrics(self._control.status)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _picture(self, request: web.Request) -> web.Response:
        """Encoded on request, so a page that nobody watches costs nothing. The header holds the faces in it."""
        picture = self._control.status.pictures.get(request.match_info["camera"])
        if picture is None:
            return web.Response(status=204)
        content = await asyncio.to_thread(_encode, picture.frame)
        return web.Response(body=content, content_type="image/jpeg", headers={"X-Faces": json.dumps(_faces(picture))})

    async def _pause(self, request: web.Request) -> web.Response:
        body = await body_of(request, _PauseBody)
        await asyncio.wrap_future(self._control.send(Pause(body.paused)))
        return answer()


def _public_part(problem: Problem) -> dict[str, str]:
    detail = problem.text if problem.is_public else "see the log or the page"
    return {"part": problem.part, "cause": problem.cause, "detail": detail}


def _encode(frame: Frame) -> bytes:
    image = frame.image
    height, width = image.shape[:2]
    scale = min(PICTURE_PX / max(width, height), 1)
    size = round(width * scale), round(height * scale)
    return jpeg(shrink(image, size), PICTURE_QUALITY)


def _faces(picture: LivePicture) -> list[dict[str, Any]]:
    """With boxes in shares of the picture."""
    frame_height, frame_width = picture.frame.image.shape[:2]
    faces = []
    for face in picture.faces[:MOST_FACES]:
        x, y, width, height = face.box
        box = [x / frame_width, y / frame_height, width / frame_width, height / frame_height]
        faces.append({"box": box, "name": face.name, "outcome": face.outcome})
    return faces
