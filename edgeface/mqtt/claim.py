"""One device for each node name. Two would overwrite each other's state, and delete each other's entities.

A device that connects *asks* on the claim topic, and one that *holds* the name answers. Nothing is retained, so a
device that has died holds nothing.
"""

import math
import socket
import threading
import time
import zlib
from pathlib import Path

from paho.mqtt.client import MQTTMessage

from edgeface import uptime
from edgeface.mqtt.connection import Connection, Message
from edgeface.mqtt.topics import Topics

HOLDER_ANSWERS_S = 1  # two trips through the broker, and a busy device


class NameTakenError(ConnectionError):
    def __init__(self, node: str) -> None:
        super().__init__(f"another device is online as the node {node}; give each its own `node`")


def device_id(node: str, state: Path) -> str:
    """The client id. It differs even between copies of one SD card, yet a restart takes over the old session."""
    device = f"{uptime.BOOT} {socket.gethostname()} ".encode() + bytes(state.resolve())
    return f"edgeface-{node}-{zlib.crc32(device):08x}"


class Claim:
    """For one connection."""

    def __init__(self, connection: Connection, topics: Topics, device: str) -> None:
        self.question = Message(topics.claim, f"ask {device}".encode())
        self._answer = Message(topics.claim, f"hold {device}".encode())
        self._connection = connection
        self._node = topics.node
        self._is_held = False
        self._is_lost = threading.Event()
        self._lock = threading.Lock()  # over the last two
        self._rival_gone_s = math.inf  # by when a device that also took the name has given way
        connection.subscribe({topics.claim: self._on_message})

    def await_holder(self) -> None:
        """After the question. Raises if another device answers."""
        self._is_lost.wait(HOLDER_ANSWERS_S)
        self.check()

    def hold(self) -> None:
        """Raises if another device was quicker: announcing it anyway could make both give way."""
        with self._lock:
            self.check()
            self._is_held = True
        self._connection.mention(self._answer)

    def check(self) -> None:
        if self._is_lost.is_set():
            raise NameTakenError(self._node)

    def has_outlasted_rival(self) -> bool:
        """True once for each device that held the name for a moment, and may have overwritten our state."""
        if time.monotonic() < self._rival_gone_s:
            return False
        self._rival_gone_s = math.inf
        return True

    def _on_message(self, message: MQTTMessage) -> None:
        payload = bytes(message.payload)
        if message.retain or payload in (self.question.payload, self._answer.payload):
            return
        if payload.startswith(b"ask ") and self._is_held:
            self._connection.mention(self._answer)
        elif payload.startswith(b"hold "):
            self._meet_holder(payload)

    def _meet_holder(self, their_answer: bytes) -> None:
        """Of two that took the name in the same moment, the one with the lower id keeps it."""
        with self._lock:
            self._is_held = self._is_held and self._answer.payload < their_answer
            if not self._is_held:
                self._is_lost.set()
                return
        self._connection.mention(self._answer)
        self._rival_gone_s = time.monotonic() + HOLDER_ANSWERS_S
