"""The satellites that a hub has met, each as it last described itself."""

from typing import Any, Self

import msgspec

from edgeface.store.database import Database
from edgeface.store.handover import Label, Words


class Trouble(msgspec.Struct, frozen=True, omit_defaults=True):
    """A device's problem, in the words of its /healthz and its page."""

    part: Words
    cause: Label
    detail: str = ""


class Condition(msgspec.Struct, frozen=True):
    """What a device says of itself."""

    version: Words
    model: Words = ""  # the id of the one in use
    forgotten_to: Words = ""  # the id of the hub's last forgetting that it has carried out, with all before it
    healthy: bool = True
    cameras: dict[Label, Label] = {}  # their health, by name
    problems: list[Trouble] = []
    waiting_visits: int = 0


class Device(msgspec.Struct, frozen=True):
    node: str
    condition: Condition
    heard_s: float  # since the epoch


class DeviceState(msgspec.Struct, frozen=True):
    """A device as the hub shows it. Without details, also the payload of its topic."""

    node: str
    role: str
    version: str
    model: str | None
    healthy: bool
    cameras: dict[str, str]
    problems: list[Trouble]
    waiting_visits: int
    online: bool = True
    last_heard: str | None = None  # only while it is offline
    behind: bool = False
    unconfirmed_forgettings: list[str] = []  # when each was made

    @classmethod
    def of(cls, node: str, role: str, condition: Condition, online: bool = True, **standing: Any) -> Self:
        return cls(
            node=node,
            role=role,
            version=condition.version,
            model=condition.model or None,
            healthy=online and condition.healthy,
            cameras=condition.cameras,
            problems=condition.problems,
            waiting_visits=condition.waiting_visits,
            online=online,
            **standing,
        )

    def without_details(self) -> Self:
        return msgspec.structs.replace(self, problems=_without_details(self.problems))


def _without_details(problems: list[Trouble]) -> list[Trouble]:
    """A detail may hold a name or a path."""
    return [Trouble(problem.part, problem.cause) for problem in problems]


class Devices:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Device]:
        rows = self._database.query("SELECT device FROM devices ORDER BY node")
        return [msgspec.json.decode(row["device"], type=Device) for row in rows]

    def put(self, device: Device) -> None:
        condition = msgspec.structs.replace(device.condition, problems=_without_details(device.condition.problems))
        stored = msgspec.json.encode(Device(device.node, condition, device.heard_s))
        self._database.query("REPLACE INTO devices VALUES (?, ?)", device.node, stored)

    def remove(self, node: str) -> None:
        self._database.query("DELETE FROM devices WHERE node = ?", node)
