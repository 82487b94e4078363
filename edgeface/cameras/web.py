"""A camera's HTTP address: a snapshot, or MJPEG. Each picture has a deadline, however its bytes trickle."""

import asyncio
import base64
import os
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import aiohttp
from yarl import URL

from edgeface.cameras import failures, jpegs, tls
from edgeface.cameras.packets import Packet, Packets
from edgeface.errors import UserError

Result = TypeVar("Result")
Answer = Literal["image", "mjpeg", "other"]
SNAPSHOT_S = 20  # for all of one picture, from a camera that may have to wake first


class WebCamera:
    """aiohttp for a thread that has no event loop. One thread at a time may use it."""

    def __init__(self, address: str, ca_file: Path | None) -> None:
        self._ca_file = ca_file
        self._tls = tls.trust_for(address, ca_file).context if tls.uses_tls(address) else None
        try:
            url = URL(address)
        except ValueError:  # its message quotes the URL
            raise UserError("its address is not a valid URL; check it") from None
        self._url = url.with_user(None)
        self._username = url.user or ""
        self._password = url.password or ""
        self._headers = {"Accept-Encoding": "identity"}
        self._loop = asyncio.new_event_loop()
        self._session: aiohttp.ClientSession | None = None
        self._response: aiohttp.ClientResponse | None = None
        self._start = b""  # of the present answer

    def ask(self) -> Answer:
        """Request the address, and say what it answers with."""
        return self._run(self._ask(), failures.FIRST_PICTURE_S, str(failures.no_picture()))

    def image(self) -> bytes:
        """All of an answer that is an image."""
        return self._run(self._image(), SNAPSHOT_S, f"its picture took over {SNAPSHOT_S} s; check the network")

    def packets(self) -> Packets:
        """Those of an answer that is MJPEG. The camera is closed after them."""
        with self:
            splitter = jpegs.JpegSplitter()
            packets = splitter.feed(self._start)
            packets = packets or self._run(self._next(splitter), failures.FIRST_PICTURE_S, str(failures.no_picture()))
            while packets:
                yield from packets
                packets = self._run(self._next(splitter), failures.TIMEOUT_S, failures.STALLED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._response:
            self._response.close()
        if self._session:
            self._loop.run_until_complete(self._session.close())
        self._loop.close()

    def _run(self, job: Coroutine[Any, Any, Result], deadline_s: float, too_late: str) -> Result:
        """The errors' own texts are left out, since they quote the URL."""
        try:
            return self._loop.run_until_complete(_within(deadline_s, job))
        except TimeoutError:
            raise UserError(too_late) from None
        except aiohttp.ClientConnectorCertificateError:
            raise UserError("it redirects to an address whose certificate is not trusted; give that one") from None
        except aiohttp.ClientConnectorDNSError:
            raise UserError("cannot find its host; check the address") from None
        except aiohttp.ClientConnectorError as error:
            reason = os.strerror(error.errno) if error.errno else "no answer"
            raise UserError(f"cannot reach it ({reason}); check the address") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise UserError(f"the request failed ({type(error).__name__}); check the address") from None

    async def _ask(self) -> Answer:
        response = await self._get()
        if response.status == 401 and self._takes_up_basic(response):
            response = await self._get()
        if response.status in (401, 403):
            raise failures.LoginError
        if response.status >= 400:
            raise UserError(f"it answered HTTP {response.status}; check the path")

        kind, _, _ = response.content_type.partition("/")
        self._start = await response.content.readany()
        starts_as_jpeg = self._start.startswith(jpegs.START)
        if kind == "multipart" or self._start.startswith(b"--") or (kind == "video" and starts_as_jpeg):
            return "mjpeg"
        return "image" if kind == "image" or starts_as_jpeg else "other"

    async def _get(self) -> aiohttp.ClientResponse:
        self._session = self._session or self._new_session()
        if self._response:
            self._response.close()
        try:
            self._response = await self._session.get(self._url, headers=self._headers)
        except aiohttp.ClientConnectorCertificateError:
            if self._tls:
                raise
            # It redirects to HTTPS. The authorities take 2 MB, so they are loaded only now.
            self._tls = tls.context_for(self._ca_file)
            await self._session.close()
            self._session = None
            return await self._get()
        return self._response

    def _new_session(self) -> aiohttp.ClientSession:
        """It takes no proxy from the environment, and no connection stays open, since small cameras have few."""
        digest = [aiohttp.DigestAuthMiddleware(self._username, self._password)] if self._username else []
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls or True, force_close=True),
            middlewares=digest,
            timeout=aiohttp.ClientTimeout(),
        )

    def _takes_up_basic(self, refusal: aiohttp.ClientResponse) -> bool:
        """The password is sent as it is only to a camera that asks for that, and only if no login has been tried."""
        has_tried = "Authorization" in refusal.request_info.headers
        challenges = refusal.headers.getall("WWW-Authenticate", [])
        if has_tried or not self._username or not any(text.lower().startswith("basic") for text in challenges):
            return False
        login = base64.b64encode(f"{self._username}:{self._password}".encode())
        self._headers["Authorization"] = f"Basic {login.decode()}"
        return True

    async def _image(self) -> bytes:
        assert self._response is not None
        content = bytearray(self._start)
        while len(content) < jpegs.MOST_IMAGE_BYTES and (chunk := await self._response.content.readany()):
            content += chunk
        return bytes(content)

    async def _next(self, splitter: jpegs.JpegSplitter) -> list[Packet]:
        """The next pictures, or none at the stream's end."""
        assert self._response is not None
        while chunk := await self._response.content.readany():
            packets = splitter.feed(chunk)
            if packets:
                return packets
        return []


async def _within(deadline_s: float, job: Coroutine[Any, Any, Result]) -> Result:
    async with asyncio.timeout(deadline_s):
        return await job
