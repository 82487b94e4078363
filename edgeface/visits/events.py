"""What the watcher tells the world. docs/mqtt.md describes the payload."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from edgeface.recognition.gallery import Match
from edgeface.vision.align import Array, Box

Kind = Literal["identified", "stranger", "unclear", "left"]


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    event: Kind
    id: str
    visit: str
    node: str
    camera: str
    time: str
    name: str | None
    person: str | None
    score: float
    box: Box
    duration: float | None = None  # seconds, on `left` alone

    @property
    def time_s(self) -> float:
        return datetime.fromisoformat(self.time).timestamp()


class Portrait(NamedTuple):
    """The best view of a visit's face."""

    image: Array
    points: Array
    quality: float


class FaceInView(NamedTuple):
    """What may be drawn on a camera's picture."""

    box: Box
    name: str | None
    outcome: Kind


class Notice(NamedTuple):
    """An event, with what stays on the device: the picture, and a match that may be under the threshold."""

    event: Event
    verdict: Kind  # what the visit has come to; it differs from the event on `left`
    portrait: Portrait | None = None
    match: Match = Match()


def timestamp(epoch_s: float) -> str:
    return datetime.fromtimestamp(epoch_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
