"""JSON in and out, and the thread on which changes wait their turn."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, TypeVarTuple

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


class ChangeQueue(ThreadPoolExecutor):
    """A change can wait minutes for `edgeface retrain` to free the lock; logins and pictures must not wait with it."""

    def __init__(self) -> None:
        super().__init__(max_workers=1)

    async def make(self, change: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self, change, *arguments)
