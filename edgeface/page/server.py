"""The HTTP server, on a thread of its own."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from aiohttp import web

from edgeface.config import Config, Web
from edgeface.control import Control, Status
from edgeface.errors import UserError
from edgeface.household.service import HouseholdService
from edgeface.page.devices import DeviceList, DeviceRoutes
from edgeface.page.feed import Feed
from edgeface.page.guard import Guard, add_headers
from edgeface.page.live import LiveRoutes
from edgeface.page.login import Login
from edgeface.page.messages import Lane, Lanes
from edgeface.page.people import PeopleRoutes
from edgeface.page.photos import PhotoIndex, PhotoRoutes
from edgeface.page.teaching import TeachingRoutes
from edgeface.page.timeline import TimelineRoutes
from edgeface.page.visits import VisitRoutes
from edgeface.workers import Worker

log = logging.getLogger(__name__)
STATIC = Path(__file__).parent / "static"
MOST_CONNECTIONS = 100  # a tenth of the usual limit on descriptors, which cameras and the broker need too
MOST_BODY_BYTES = 16_000  # for JSON; an upload is streamed, and has its own limit
KEEPALIVE_S = 15  # long enough that one connection serves a view and its pictures
SHUTDOWN_S = 0.2  # a slow client does not hold up a stop


class Server(Worker):
    """Takes its address as it is made, so that a mistake shows at start."""

    title = "The page"

    def __init__(
        self,
        config: Config,
        control: Control,
        household: HouseholdService,
        metrics: Callable[[Status], bytes],
        hub: DeviceList | None = None,
    ) -> None:
        super().__init__()
        self._tls = _tls_context(config.web)
        host, port = config.web.address
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            login = Login(config.state)
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise UserError(
                f"cannot serve the page on {host}:{port} ({error}); choose an address with --web"
            ) from error
        log.info("the review page is at %s://%s:%d/", "https" if self._tls else "http", host, port)
        if login.first_password_file.exists():
            log.info("its first password is in %s", login.first_password_file)
        self._stopped: Future[None] = Future()
        self._guard = Guard(config.web, login)
        self._lanes = Lanes(changes=Lane(), reads=Lane())
        photos = PhotoIndex(household)
        self._routes = [
            *self._guard.routes(),
            *Feed(config, control, household, hub, self._lanes, self._may_listen).routes(),
            *LiveRoutes(control, metrics).routes(),
            *TimelineRoutes(control, household, photos, self._lanes).routes(),
            *VisitRoutes(control, household, photos, self._lanes).routes(),
            *TeachingRoutes(control, household, self._lanes).routes(),
            *PeopleRoutes(control, household, photos, self._lanes).routes(),
            *PhotoRoutes(household, self._lanes).routes(),
            *(DeviceRoutes(hub, self._lanes).routes() if hub else []),
            web.get("/", _index),
            web.static("/static", STATIC),
        ]

    def work(self) -> None:
        asyncio.run(self._serve())

    def interrupt(self) -> None:
        if not self._stopped.done():
            self._stopped.set_result(None)

    def stop(self) -> None:
        super().stop()
        self._socket.close()
        for lane in self._lanes:
            lane.shutdown(wait=False, cancel_futures=True)

    def _may_listen(self, request: web.Request) -> bool:
        return not self.stopping.is_set() and self._guard.is_logged_in(request)

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))  # pictures and password checks take one core at most
        app = web.Application(middlewares=[self._guard.middleware()], client_max_size=MOST_BODY_BYTES)
        app.add_routes(self._routes)
        app.on_response_prepare.append(add_headers)
        runner = web.AppRunner(
            app, access_log=None, keepalive_timeout=KEEPALIVE_S, shutdown_timeout=SHUTDOWN_S, auto_decompress=False
        )
        await runner.setup()
        assert runner.server is not None
        # The listener closes its socket. With a copy, the address is still ours if this has to begin again.
        listener = await loop.create_server(partial(_accept, runner.server), sock=self._socket.dup(), ssl=self._tls)
        try:
            await asyncio.wrap_future(self._stopped)
        finally:
            listener.close()
            await runner.cleanup()


def _accept(server: web.Server) -> web.RequestHandler:
    """A new connection, for which the oldest make room."""
    for connection in server.connections[:-MOST_CONNECTIONS]:
        connection.force_close()
    return server()


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


def _tls_context(settings: Web) -> ssl.SSLContext | None:
    if settings.cert_file is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise UserError(f"cannot load the certificate in [web] ({error}); check cert_file and key_file") from error
    return context
