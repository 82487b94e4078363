"""Every topic and retained payload, in one place. docs/mqtt.md describes them."""

from dataclasses import dataclass

import msgspec

from edgeface.cameras.camera import Health

LATE_AFTER_S = 30


@dataclass(frozen=True)
class Topics:
    """Node and camera names and people's ids are checked to be safe in a topic before they get here."""

    node: str

    def __call__(self, *levels: str) -> str:
        return "/".join(["edgeface", self.node, *levels])

    def identity(self, age_s: float) -> str:
        return self("identity_late" if age_s > LATE_AFTER_S else "identity")


class PersonState(msgspec.Struct):
    name: str
    present: bool
    camera: str | None
    last_seen: str | None


class CameraState(msgspec.Struct):
    health: Health
    detail: str
    last_person: str | None
