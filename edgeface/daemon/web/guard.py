"""What every request passes first: the pace, the Host and CSRF checks, the login, and errors as JSON."""

import asyncio
import ipaddress
import secrets
import socket
import sqlite3
import time
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from edgeface.config import Web
from edgeface.daemon.web.login import SESSION_S, WINDOW_S, Login
from edgeface.errors import UserError

Body = TypeVar("Body")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # a browser's cache would keep faces that were forgotten here
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def answer(value: Any = None, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value or {}), status=status, content_type="application/json")


async def body_of(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"the request is not what the page sends: {error}") from error


class Pace:
    """Delays requests beyond a rate, so that a flood cannot take the interpreter from the vision loop."""

    def __init__(self, per_second: int) -> None:
        self._gap_s, self._due_s = 1 / per_second, 0.0

    async def wait(self) -> None:
        now_s = time.monotonic()
        self._due_s = max(self._due_s, now_s - 1) + self._gap_s  # a second's worth may come at once
        if self._due_s > now_s:
            await asyncio.sleep(self._due_s - now_s)


class _Password(msgspec.Struct):
    password: str
    new: str = ""


class Guard:
    def __init__(self, settings: Web, login: Login) -> None:
        self._login, self._secure = login, settings.cert_file is not None
        self._cookie = f"edgeface-{settings.address[1]}"  # cookies do not tell ports apart
        names = [
            "localhost",
            settings.address[0],
            socket.gethostname(),
            f"{socket.gethostname()}.local",
            *settings.hosts,
        ]
        self._hosts = {name.lower() for name in names}
        self._visitors, self._owner = Pace(40), Pace(200)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._log_in),
            web.post("/api/password", self._log_in),
            web.post("/api/logout", self._log_out),
            web.get("/api/session", self._session),
        ]

    def middleware(self) -> Middleware:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                await self._admit(request)
                response = await handler(request)
            except UserError as error:
                response = answer({"error": str(error)}, 400)
            except web.HTTPError as error:
                response = answer({"error": error.text}, error.status)
            except (OSError, sqlite3.Error) as error:
                response = answer({"error": f"the device could not store or read this: {error}"}, 507)
            response.headers.update(HEADERS)
            return response

        return guarded

    def _token(self, request: web.Request) -> str | None:
        return self._login.token_of(request.cookies.get(self._cookie, ""))

    def _is_our_host(self, request: web.Request) -> bool:
        """A foreign name that resolves to this device is how a web site would reach it; an address cannot be that."""
        try:
            host = request.url.host or ""
            return host in self._hosts or bool(ipaddress.ip_address(host))
        except ValueError:
            return False

    async def _admit(self, request: web.Request) -> None:
        token = self._token(request)
        await (self._owner if token else self._visitors).wait()
        if not self._is_our_host(request):
            raise web.HTTPMisdirectedRequest(text="this host name is not known here; add it to `hosts` in [web]")
        changes = request.method not in ("GET", "HEAD")
        if changes and (origin := request.headers.get("Origin")) and origin.partition("://")[2] != request.host:
            raise web.HTTPForbidden(text="the request comes from another site")
        if request.path.startswith("/api/") and request.path != "/api/login":
            if token is None:
                raise web.HTTPUnauthorized(text="log in first")
            sent = request.headers.get("X-CSRF-Token", "").encode(errors="replace")
            if changes and not secrets.compare_digest(sent, token.encode()):
                raise web.HTTPForbidden(text="the request lacks its CSRF token; reload the page")

    async def _log_in(self, request: web.Request) -> web.Response:
        body, client = await body_of(request, _Password), request.remote or ""
        if not self._login.may_try(client):
            raise web.HTTPTooManyRequests(text=f"too many tries; wait {WINDOW_S} seconds")
        if not await asyncio.to_thread(self._login.accepts, body.password):
            raise web.HTTPForbidden(text="wrong password")
        if request.path == "/api/password":
            await asyncio.to_thread(self._login.change, body.new)
        cookie = self._login.start_session(client)
        response = answer({"token": self._login.token_of(cookie)})
        response.set_cookie(
            self._cookie, cookie, max_age=SESSION_S, httponly=True, samesite="Strict", secure=self._secure
        )
        return response

    async def _session(self, request: web.Request) -> web.Response:
        return answer({"token": self._token(request)})

    async def _log_out(self, _: web.Request) -> web.Response:
        self._login.end_sessions()
        return answer()
