"""The node as it is now: health, metrics, the cameras' pictures and the pause."""

import asyncio
import json
import time

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edgeface.daemon.app import Daemon
from edgeface.daemon.web.guard import answer, body_of
from edgeface.daemon.web.retrainer import Retrainer
from edgeface.vision.detect import shrink
from edgeface.vision.photos import jpeg

PICTURE_PX = 960


class _Pause(msgspec.Struct):
    paused: bool


class Live:
    def __init__(self, daemon: Daemon, retrainer: Retrainer) -> None:
        self._daemon, self._retrainer = daemon, retrainer

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
            web.get("/api/status", self._status),
            web.get("/api/cameras/{camera}/picture", self._picture),
            web.post("/api/pause", self._pause),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        daemon = self._daemon
        cameras = {name: state.health for name, state in daemon.roster.cameras.items()}
        well = time.monotonic() - daemon.beat_s < 10 and daemon.broker != "unreachable"
        well = well and not {"offline", "frozen"} & set(cameras.values())
        return answer({"ok": well, "cameras": cameras, "broker": daemon.broker}, 200 if well else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        daemon, metrics = self._daemon, self._daemon.metrics
        for name, state in list(daemon.roster.cameras.items()):
            metrics.camera_ok.labels(name).set(state.health == "ok")
        metrics.connected.set(daemon.broker == "connected")
        metrics.waiting.set(len(daemon.outbox))
        metrics.people.set(len(daemon.roster.people))
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _status(self, _: web.Request) -> web.Response:
        daemon = self._daemon
        problems = {
            "The broker": daemon.publisher and daemon.publisher.link.problem,
            "The history": daemon.recorder.problem,
            "The model": daemon.keeper.problem,
            "Retraining": self._retrainer.problem,
        }
        return answer(
            {
                "node": daemon.config.node,
                "paused": daemon.paused,
                "broker": daemon.broker,
                "cameras": dict(daemon.roster.cameras),
                "people": len(daemon.roster.people),
                "training": self._retrainer.busy,
                "latest": [visit["id"] for visit in daemon.history.visits(1)],
                "problems": [f"{what}: {problem}" for what, problem in problems.items() if problem],
            }
        )

    async def _picture(self, request: web.Request) -> web.Response:
        """Encoded on request, so a page that nobody watches costs nothing. The header holds the faces in it."""
        for camera, watcher in self._daemon.watchers.items():
            if camera.settings.name == request.match_info["camera"] and (frame := camera.latest):
                height, width = frame.image.shape[:2]
                faces = [
                    {
                        "box": [side / size for side, size in zip(track.face.box, (width, height) * 2, strict=True)],
                        "name": track.person and track.person.name,
                        "outcome": track.verdict or "unclear",
                    }
                    for track in list(watcher.tracks)
                    if track.in_view
                ]
                scale = min(PICTURE_PX / max(width, height), 1)
                size = round(width * scale), round(height * scale)
                picture = await asyncio.to_thread(lambda image: jpeg(shrink(image, size), 75), frame.image)  # noqa: B023
                return web.Response(
                    body=picture, content_type="image/jpeg", headers={"X-Faces": json.dumps(faces[:30])}
                )
        return web.Response(status=204)

    async def _pause(self, request: web.Request) -> web.Response:
        self._daemon.pause((await body_of(request, _Pause)).paused)
        return answer()
