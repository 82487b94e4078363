"""What every request passes first: the pace, the Host and CSRF checks, the login, and errors as JSON."""

import asyncio
import ipaddress
import secrets
import socket
import sqlite3
import time

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from edgeface.config import Web
from edgeface.errors import UserError
from edgeface.household.service import NotFoundError
from edgeface.page.login import SESSION_S, WINDOW_S, Login
from edgeface.page.messages import answer, body_of, plain_words

# Requests a second. Monitoring needs a few; the owner's page loads dozens of thumbnails at once.
VISITOR_RATE = 40
OWNER_RATE = 200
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


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    """Just before any response begins, so that a streamed one has them too."""
    response.headers.update(HEADERS)


class Pace:
    """Delays requests beyond a rate, so that a flood cannot take the interpreter from the vision loop."""

    def __init__(self, per_second: int) -> None:
        self._gap_s = 1 / per_second
        self._due_s = 0.0

    async def wait(self) -> None:
        now_s = time.monotonic()
        self._due_s = max(self._due_s, now_s - 1) + self._gap_s  # a second's worth may come at once
        if self._due_s > now_s:
            await asyncio.sleep(self._due_s - now_s)


class _PasswordBody(msgspec.Struct):
    password: str
    new: str = ""


class Guard:
    def __init__(self, settings: Web, login: Login) -> None:
        host, port = settings.address
        self._login = login
        self._secure = settings.cert_file is not None
        self._cookie = f"edgeface-{port}"  # cookies do not tell ports apart
        names = ["localhost", host, socket.gethostname(), f"{socket.gethostname()}.local", *settings.hosts]
        self._proxy = URL(settings.public_url) if settings.public_url else None
        if self._proxy and self._proxy.host:
            names.append(self._proxy.host)
        self._hosts = {name.lower() for name in names}
        self._visitor_pace = Pace(VISITOR_RATE)
        self._owner_pace = Pace(OWNER_RATE)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._log_in),
            web.post("/api/password", self._change_password),
            web.post("/api/logout", self._log_out),
            web.get("/api/session", self._session),
        ]

    def middleware(self) -> Middleware:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                await self._admit(request)
                response = await handler(request)
            except NotFoundError as error:
                response = answer({"error": str(error)}, 404)
            except UserError as error:
                response = answer({"error": plain_words(str(error))}, 400)
            except web.HTTPError as error:
                response = answer({"error": error.text}, error.status)
            except (OSError, sqlite3.Error) as error:
                response = answer({"error": f"the device could not store or read this: {plain_words(str(error))}"}, 507)
            return response

        return guarded

    def is_logged_in(self, request: web.Request) -> bool:
        return self._token(request) is not None

    def _token(self, request: web.Request) -> str | None:
        return self._login.token_of(request.cookies.get(self._cookie, ""))

    def _is_our_host(self, request: web.Request) -> bool:
        """A foreign name that resolves to this device is how a web site would reach it; an address cannot be that."""
        try:
            host = request.url.host or ""
            if host not in self._hosts:
                ipaddress.ip_address(host)
        except ValueError:
            return False
        return True

    def _is_from_proxys_page(self, request: web.Request) -> bool:
        return self._proxy is not None and request.headers.get("Origin") == str(self._proxy.origin())

    def _is_from_another_site(self, request: web.Request) -> bool:
        origin = request.headers.get("Origin")
        if not origin:  # a program, not a browser
            return False
        _, _, origin_host = origin.partition("://")
        return origin_host != request.host and not self._is_from_proxys_page(request)

    async def _admit(self, request: web.Request) -> None:
        token = self._token(request)
        pace = self._owner_pace if token else self._visitor_pace
        await pace.wait()
        if not self._is_our_host(request):
            raise web.HTTPMisdirectedRequest(text="this host name is not known here; add it to `hosts` in [web]")
        is_change = request.method not in ("GET", "HEAD")
        if is_change and self._is_from_another_site(request):
            raise web.HTTPForbidden(
                text="the request comes from another site; behind a proxy, set `public_url` in [web]"
            )
        needs_login = request.path.startswith("/api/") and request.path != "/api/login"
        if not needs_login:
            return
        if token is None:
            raise web.HTTPUnauthorized(text="log in first")
        sent_token = request.headers.get("X-CSRF-Token", "").encode(errors="replace")
        if is_change and not secrets.compare_digest(sent_token, token.encode()):
            raise web.HTTPForbidden(text="the request lacks its CSRF token; reload the page")

    async def _log_in(self, request: web.Request) -> web.Response:
        await self._check_password(request)
        return self._start_session(request)

    async def _change_password(self, request: web.Request) -> web.Response:
        body = await self._check_password(request)
        await asyncio.to_thread(self._login.change, body.new)
        return self._start_session(request)

    async def _check_password(self, request: web.Request) -> _PasswordBody:
        body = await body_of(request, _PasswordBody)
        if not self._login.may_try(request.remote or ""):
            raise web.HTTPTooManyRequests(text=f"too many tries; wait {WINDOW_S} seconds")
        if not await asyncio.to_thread(self._login.accepts, body.password):
            raise web.HTTPForbidden(text="wrong password")
        return body

    def _start_session(self, request: web.Request) -> web.Response:
        cookie = self._login.start_session(request.remote or "")
        response = answer({"token": self._login.token_of(cookie)})
        secure = self._secure
        path = "/"
        if self._proxy and self._is_from_proxys_page(request):
            secure = self._proxy.scheme == "https"
            path = self._proxy.raw_path  # the proxy's other sites do not get the cookie
        response.set_cookie(
            self._cookie, cookie, max_age=SESSION_S, path=path, httponly=True, samesite="Strict", secure=secure
        )
        return response

    async def _session(self, request: web.Request) -> web.Response:
        return answer({"token": self._token(request)})

    async def _log_out(self, _: web.Request) -> web.Response:
        self._login.end_sessions()
        return answer()
