"""What the watcher tells the world. docs/mqtt.md describes the payload."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from edgeface.recognition.gallery import Match
from edgeface.vision.align import Array, Box

Kind = Literal["identified", "stranger", "unclear", "left"]
Reason = Literal["poor_view", "near_threshold", "between_people", "picture"]
HeldBack = Literal[
    "picture",  # it was a print or a screen
    "no_view",  # no view was good enough to be compared
    "nobody_enrolled",
    "under_threshold",
    "stranger_photo",  # the score passed, but a photo of a known stranger was closer still
    "runner_up",  # the score passed, but someone else's was nearly as high
    "name_taken",  # the name was earned, but another face in view had it
    "too_little_evidence",  # the score passed, but by less than so few or so poor views need
]


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """The payload on the broker. `name` and `person` are None unless the visit was identified."""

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
    threshold: float | None  # what `score` had to pass; None only in an event that waited through an upgrade
    live: bool | None  # False for a print or a screen, and None while that is unknown
    duration: float | None = None  # seconds, on `left` alone
    reason: Reason | None = None  # on `unclear`, and on the `left` of a visit that stayed so
    seen_before: int | None = None  # on `stranger` alone: the earlier visits in the history that show this face

    @property
    def time_s(self) -> float:
        """Since the epoch."""
        return datetime.fromisoformat(self.time).timestamp()


class Portrait(NamedTuple):
    """The best view of a visit's face."""

    image: Array  # BGR
    points: Array  # (5, 2), in the pixels of `image`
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
    unseen_s: float = 0.0  # on `left`: for how long the face had been gone when the visit was ended

    @property
    def last_seen_s(self) -> float:
        """Since the epoch."""
        return self.event.time_s - self.unseen_s

    @property
    def held_back(self) -> HeldBack | None:
        """What kept the visit from a name, if it has none."""
        match = self.match
        if self.verdict == "identified":
            return None
        if self.event.reason == "picture":
            return "picture"
        if match.closest is None:
            return "nobody_enrolled" if self.verdict == "stranger" else "no_view"
        if match.score < match.threshold:
            return "under_threshold"
        if match.margin < 0:
            return "stranger_photo"
        if not match.ahead:
            return "runner_up"
        return "name_taken" if self.event.reason == "between_people" else "too_little_evidence"


class Origin(NamedTuple):
    """Where events come from."""

    node: str
    camera: str
    run: str = ""  # keeps the visit ids of one run apart from another's; a replay leaves it empty, to repeat them
    to_epoch: Callable[[float], float] = float  # a frame's time to seconds since the epoch

    def visit_id(self, serial: int) -> str:
        """The id of the run's `serial`th visit: 64 bits, which is enough never to meet another."""
        digest = hashlib.sha256(f"{self.run}/{self.node}/{self.camera}/{serial}".encode())
        return digest.hexdigest()[:16]


def timestamp(epoch_s: float) -> str:
    """As in 2027-01-02T14:03:07.120Z."""
    moment = datetime.fromtimestamp(epoch_s, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
