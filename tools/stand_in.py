"""A satellite that is only its protocol: for the tests, and to load a hub with a hundred of them."""

import secrets
import time
from typing import Self

import msgspec

from edgeface import __version__
from edgeface.config import Mqtt
from edgeface.fleet.caller import Caller, HeardHub, Reply
from edgeface.fleet.line import Line
from edgeface.fleet.messages import Report
from edgeface.fleet.sealing import Keyring
from edgeface.fleet.troubles import Troubles
from edgeface.mqtt.connection import Connection
from edgeface.recognition.manifest import Manifest
from edgeface.store.devices import Condition
from edgeface.store.handover import Face, PassedVisit, Row
from edgeface.store.models import model_id

FIND_S = 30
LOOK_S = 0.1


def passed_visit(person: str | None, face: Face | None) -> PassedVisit:
    """One that has just ended. Without a person it was a stranger's."""
    fields = {
        "id": secrets.token_hex(8),
        "started": time.time() - 2,
        "duration": 2.0,
        "camera": "front",
        "outcome": "identified" if person else "stranger",
        "announced": "identified" if person else "stranger",
        "score": 0.5,
        "threshold": 0.4,
        "quality": 0.9,
        "person": person,
        "announced_person": person,
        "name": person,
    }
    return PassedVisit(msgspec.convert(fields, Row), age_s=0, face=face)


class StandIn:
    """It decrypts and verifies every file as a satellite does, and then neither stores nor loads it."""

    def __init__(self, broker_url: str, node: str, hub: str, keyring: Keyring) -> None:
        self.node = node
        self.condition = Condition(__version__, cameras={"front": "ok"})
        self.manifest = ""  # its checksum
        self.files: set[str] = set()  # the checksums of those that it has
        self.fetched_bytes = 0
        self._connection = Connection(Mqtt(url=broker_url), f"stand-in-{node}")
        self.line = Line(self._connection, node, set(), lambda: True)
        self.line.open()
        self.caller = Caller(self.line, keyring, Troubles(), hub, lambda: Report(self.condition))

    def hub(self) -> HeardHub:
        end_s = time.monotonic() + FIND_S
        while time.monotonic() < end_s:
            hub = self.caller.hub()
            if hub:
                return hub
            self.caller.listen(LOOK_S)
        raise TimeoutError("no hub is heard")

    def ask(self, *visits: PassedVisit) -> Reply:
        return self.caller.ask(self.hub(), visits)

    def take_model(self, offered: str) -> None:
        manifest_file = self._fetch(offered)
        checksums = set(msgspec.json.decode(manifest_file, type=Manifest).checksums.values())
        for checksum in checksums - self.files:
            self._fetch(checksum)
        self.files = checksums
        self.manifest = offered
        self.condition = msgspec.structs.replace(self.condition, model=model_id(manifest_file))

    def _fetch(self, checksum: str) -> bytes:
        file = self.caller.fetch(self.hub(), checksum)
        self.fetched_bytes += len(file)
        return file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
