"""The HTTP server, on a thread of its own."""

import asyncio
import logging
import socket
import ssl
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from edgeface.config import Web
from edgeface.daemon.app import Daemon
from edgeface.daemon.web.album import Album
from edgeface.daemon.web.guard import Guard
from edgeface.daemon.web.household import Household
from edgeface.daemon.web.live import Live
from edgeface.daemon.web.login import Login
from edgeface.daemon.web.retrainer import Retrainer
from edgeface.daemon.web.visits import Visits
from edgeface.errors import UserError

log = logging.getLogger(__name__)
STATIC = Path(__file__).parent / "static"
MOST_CONNECTIONS = 100


def tls_context(settings: Web) -> ssl.SSLContext | None:
    if settings.cert_file is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise UserError(f"cannot load the certificate in [web] ({error}); check cert_file and key_file") from error
    return context


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


class Server:
    def __init__(self, daemon: Daemon) -> None:
        settings = daemon.config.web
        self._daemon, self._tls, (host, port) = daemon, tls_context(settings), settings.address
        try:
            self._login = Login(daemon.config.state)
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise UserError(
                f"cannot serve the page on {host}:{port} ({error}); choose an address with --web"
            ) from error
        log.info("the review page is at http%s://%s:%d/", "s" if self._tls else "", host, port)
        if self._login.first_password_file.exists():
            log.info("its first password is in %s", self._login.first_password_file)
        sys.setswitchinterval(0.0005)  # the vision loop asks for the interpreter back dozens of times a frame
        self._stop = Future[None]()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set_result(None)
        self._thread.join(1)

    async def _serve(self) -> None:
        loop, daemon, config = asyncio.get_running_loop(), self._daemon, self._daemon.config
        loop.set_default_executor(ThreadPoolExecutor(1))
        guard, retrainer = Guard(config.web, self._login), Retrainer(config)
        album = Album(config.people_folder, config.model_folder)
        app = web.Application(middlewares=[guard.middleware()], client_max_size=16_000)
        for part in (
            guard,
            Live(daemon, retrainer),
            Visits(daemon, retrainer, album),
            Household(daemon, retrainer, album),
        ):
            app.add_routes(part.routes())
        app.add_routes([web.get("/", _index), web.static("/static", STATIC)])
        runner = web.AppRunner(app, access_log=None, keepalive_timeout=15, shutdown_timeout=0.2, auto_decompress=False)
        await runner.setup()

        def accept() -> web.RequestHandler:
            """Idle connections must not use up the descriptors that cameras and the broker need; the oldest go."""
            assert runner.server is not None
            for connection in runner.server.connections[:-MOST_CONNECTIONS]:
                connection.force_close()
            return runner.server()

        listener = await loop.create_server(accept, sock=self._socket, ssl=self._tls)
        await asyncio.wrap_future(self._stop)
        listener.close()
        await runner.cleanup()
