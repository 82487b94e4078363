"""What a hub and its satellites say. A field may be added with a default; any other change raises `PROTOCOL`."""

from typing import Annotated

import msgspec
from msgspec import Meta

from edgeface.store.devices import Condition
from edgeface.store.handover import MOST_VISITS, Label, PassedVisit, Seconds, Words
from edgeface.store.retention import Pictures

PROTOCOL = 1
BEACON_S = 2  # between a hub's beacons
REPORT_S = 5  # between a satellite's requests while nothing happens
MOST_FILE_BYTES = 500_000_000  # twice the largest public face network
Token = Annotated[bytes, Meta(max_length=32)]  # random
Offset = Annotated[int, Meta(ge=0, le=MOST_FILE_BYTES)]


class Offer(msgspec.Struct, frozen=True):
    """What every satellite should have. A file is named by its SHA-256."""

    manifest: Words  # a file; nothing while the hub has no sound model
    forgettings: Words  # a file: the list of `Forgotten`, in MessagePack
    last_forgetting: Words  # its id, or nothing
    pictures: Pictures  # those that the hub keeps


class Beacon(msgspec.Struct, frozen=True, tag=True):
    """From a hub to all. It may be a recording, so it is only ever a reason to ask."""

    connection: Token  # with a new one, no earlier request will be answered
    offer: Offer


class InView(msgspec.Struct, frozen=True):
    person: Label
    camera: Label
    time_s: Seconds  # of the announcement, since the epoch


class Report(msgspec.Struct, frozen=True):
    condition: Condition
    in_view: list[InView] = []


class Wish(msgspec.Struct, frozen=True):
    file: Words
    offset: Offset


class Request(msgspec.Struct, frozen=True, tag=True):
    """From a satellite. It counts only with the ticket of the hub's last answer, so a recording of it does nothing."""

    challenge: Token
    ticket: Token
    report: Report
    visits: Annotated[list[PassedVisit], Meta(max_length=MOST_VISITS)] = []
    wish: Wish | None = None


class Block(msgspec.Struct, frozen=True):
    content: bytes
    file_bytes: Offset  # the size of the whole


class Answer(msgspec.Struct, frozen=True, tag=True):
    """From the hub. It counts only with the challenge of the request under way, so a recording of it does nothing."""

    challenge: Token
    ticket: Token  # for the next request
    offer: Offer | None = None  # None if the request's ticket was not the last one
    has_taken_visits: bool = False
    block: Block | None = None  # None also for a file that is no longer on offer


Speech = Beacon | Request | Answer
