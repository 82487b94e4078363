"""JSON in and out, and the threads for what would block the server."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import msgspec
from aiohttp import web

from edgeface.errors import UserError

Body = TypeVar("Body")
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


def answer(value: Any = None, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value or {}), status=status, content_type="application/json")


async def body_of(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"the request is not what the page sends: {error}") from error


def plain_words(text: str) -> str:
    """A message without the wrapping that Python puts round the system's own words."""
    unwrapped = re.sub(r"<urlopen error (.*)>", r"\1", text)
    return re.sub(r"\[Errno -?\d+\] ", "", unwrapped)


class Lane(ThreadPoolExecutor):
    """One thread, on which calls that block wait their turn."""

    def __init__(self) -> None:
        super().__init__(max_workers=1)

    async def run(self, call: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self, call, *arguments)


class Lanes(NamedTuple):
    """Pictures and password checks have a third, the event loop's default one."""

    changes: Lane  # one can wait minutes for `edgeface retrain` to free the lock
    reads: Lane  # of the history and the people folder, which must not wait behind a change or a large photo
