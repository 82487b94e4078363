"""Which visits to read from the history, newest first, and the form in which they come."""

import math
import sqlite3
from collections.abc import Mapping
from typing import Any

from edgeface.errors import UserError

Visit = dict[str, Any]  # the columns of the table `visits`, with `has_picture` and `cursor`
Filter = str | float | None  # None and "" let every visit through

FILTERS = ("id", "person", "outcome", "camera", "lookalikes")
_CONDITIONS = {column: f"{column} = ?" for column in FILTERS} | {"since": "started >= ?", "until": "started < ?"}
_HAS_PICTURE = "EXISTS (SELECT 1 FROM portraits WHERE portraits.number = visits.number) AS has_picture"
_LARGEST_NUMBER = 2**63 - 1  # of a row


def select(columns: str, filters: Mapping[str, Filter], cursor: str | None, limit: int) -> tuple[str, list[object]]:
    """A statement, and the values for it. Visits that began at one time are ordered by their numbers."""
    conditions = ["TRUE"]
    values: list[object] = []
    for name, value in filters.items():
        if value is not None and value != "":
            conditions.append(_CONDITIONS[name])
            values.append(value)
    if cursor:
        conditions.append("(started, number) < (?, ?)")
        values.extend(_place_of(cursor))
    where = " AND ".join(conditions)
    statement = f"SELECT {columns}, {_HAS_PICTURE} FROM visits WHERE {where} ORDER BY started DESC, number DESC LIMIT ?"
    return statement, [*values, limit]


def as_visit(row: sqlite3.Row) -> Visit:
    visit = dict(row)
    visit["has_picture"] = bool(visit["has_picture"])
    visit["live"] = None if visit["live"] is None else bool(visit["live"])
    visit["cursor"] = f"{visit['started']!r}_{visit['number']}"  # it stays valid when its visit is deleted
    return visit


def _place_of(cursor: str) -> tuple[float, int]:
    refusal = UserError(f"{cursor!r} is not the `cursor` of a visit; list the visits again")
    started_text, _, number_text = cursor.partition("_")
    try:
        started_s = float(started_text)
        number = int(number_text)
    except ValueError:
        raise refusal from None
    if not math.isfinite(started_s) or not 0 <= number <= _LARGEST_NUMBER:
        raise refusal
    return started_s, number
