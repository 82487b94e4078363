"""Visits as CSV or JSON, a piece at a time, for `edgeface visits` and the page's download."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo

import msgspec

from edgeface.store.selection import Visit
from edgeface.visits.events import timestamp

PIECE_BYTES = 65536
FORMULA_STARTS = tuple("=+-@＝＋－＠")  # East Asian spreadsheets take the wide forms too


class Record(msgspec.Struct, frozen=True):
    """One exported visit. docs/history.md describes the fields."""

    visit: str
    time: str
    local_time: str
    duration: float
    camera: str
    outcome: str
    name: str | None
    person: str | None
    score: float
    threshold: float
    reason: str | None
    live: bool | None
    corrected: bool


def record_of(visit: Visit, zone: tzinfo | None = None) -> Record:
    """`zone` is that of `local_time`; without one, the device's."""
    return Record(
        visit=visit["id"],
        time=timestamp(visit["started"]),
        local_time=datetime.fromtimestamp(visit["started"], zone).strftime("%Y-%m-%d %H:%M:%S"),
        duration=visit["duration"],
        camera=visit["camera"],
        outcome=visit["outcome"],
        name=visit["name"],
        person=visit["person"],
        score=round(visit["score"], 3),
        threshold=round(visit["threshold"], 3),
        reason=visit["reason"] if visit["outcome"] == "unclear" else None,
        live=visit["live"],
        corrected=visit["correction"] is not None,
    )


def as_csv(visits: Iterable[Visit], zone: tzinfo | None = None) -> Iterator[bytes]:
    """UTF-8 with a byte order mark, without which Excel takes it for the system's old code page."""
    return _in_pieces(_csv_lines(visits, zone))


def as_json(visits: Iterable[Visit], zone: tzinfo | None = None) -> Iterator[bytes]:
    """One array, with a visit on each line."""
    return _in_pieces(_json_lines(visits, zone))


def _csv_lines(visits: Iterable[Visit], zone: tzinfo | None) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _csv_line(Record.__struct_fields__)
    for visit in visits:
        yield _csv_line(msgspec.structs.astuple(record_of(visit, zone)))


def _csv_line(values: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(_cell(value) for value in values)
    return line.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) and _may_be_run(value):
        return f"'{value}"
    return value


def _may_be_run(text: str) -> bool:
    """Whether a spreadsheet could take it for a formula, perhaps after dropping the blanks before it."""
    return text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(FORMULA_STARTS)


def _json_lines(visits: Iterable[Visit], zone: tzinfo | None) -> Iterator[bytes]:
    yield b"["
    separator = b"\n"
    for visit in visits:
        yield separator + msgspec.json.encode(record_of(visit, zone))
        separator = b",\n"
    yield b"\n]\n"


def _in_pieces(lines: Iterable[bytes]) -> Iterator[bytes]:
    piece = bytearray()
    for line in lines:
        piece += line
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    if piece:
        yield bytes(piece)
