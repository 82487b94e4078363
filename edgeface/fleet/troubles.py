"""What is wrong between the devices, each logged once and shown for as long as it lasts."""

import logging
import math
import time
from typing import NamedTuple

from edgeface.fleet.messages import PROTOCOL
from edgeface.fleet.sealing import ProtocolError
from edgeface.workers import Problem

log = logging.getLogger(__name__)
TITLE = "The household"
HEARSAY_S = 8  # what another device keeps saying is shown for this long after it last did
MOST_HEARSAY = 10  # anyone on the broker can make up a device's name


class _Entry(NamedTuple):
    problem: Problem
    until_s: float


class Troubles:
    """One thread changes it, and any may ask for the `problems`."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], _Entry] = {}  # by cause and node; replaced, and never changed

    def problems(self) -> list[Problem]:
        return [entry.problem for entry in self._current().values()]

    def note(self, cause: str, text: str, is_public: bool = True) -> None:
        """Until it is cleared."""
        self._put(cause, "", _Entry(Problem(TITLE, cause, text, is_public=is_public), math.inf))

    def note_heard(self, cause: str, node: str, text: str) -> None:
        """Of another device, for as long as it is heard."""
        current = self._current()
        if (cause, node) in current or len(current) < MOST_HEARSAY:
            self._put(cause, node, _Entry(Problem(TITLE, cause, text, is_public=True), time.monotonic() + HEARSAY_S))

    def note_password(self, node: str) -> None:
        text = f"{node} has another password than this device; give both the same `password` in [household]"
        self.note_heard("password", node, text)

    def note_protocol(self, node: str, error: ProtocolError) -> None:
        if error.protocol == PROTOCOL:
            text = f"{node} says what this device cannot read; give both the same version of edgeface"
        else:
            older = node if error.protocol < PROTOCOL else "this device"
            text = f"{node} speaks protocol {error.protocol}, and this device {PROTOCOL}; upgrade edgeface on {older}"
        self.note_heard("version", node, text)

    def clear(self, *causes: str, node: str = "") -> None:
        gone = {(cause, node) for cause in causes}
        if not gone.isdisjoint(self._entries):
            self._entries = {key: entry for key, entry in self._entries.items() if key not in gone}

    def _current(self) -> dict[tuple[str, str], _Entry]:
        now_s = time.monotonic()
        return {key: entry for key, entry in self._entries.items() if entry.until_s > now_s}

    def _put(self, cause: str, node: str, entry: _Entry) -> None:
        current = self._current()
        before = current.get((cause, node))
        if before is None or before.problem != entry.problem:
            log.error("the household: %s", entry.problem.text)
        self._entries = current | {(cause, node): entry}
