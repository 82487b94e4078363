"""A device's second connection to the broker. A model in transit, or a packet that is too large, delays no event."""

import logging
import queue
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from edgeface.config_section import LABEL
from edgeface.fleet.messages import Speech
from edgeface.fleet.sealing import Key, seal
from edgeface.mqtt.connection import ClosedError, Connection, Message
from edgeface.mqtt.topics import Topics

log = logging.getLogger(__name__)
PAYLOAD_SIZES = (32_000, 8_000, 2_000, 800)  # in bytes: the first that passes the broker is used
TOPIC_BYTES = 64  # left free in each, since another device's name may be longer than the one that it was tried with
MOST_PACKET_BYTES = PAYLOAD_SIZES[0] + 1000  # with its topic
MOST_WAITING_BYTES = 20_000_000  # a request with visits from each of 150 satellites; more is dropped, and asked again
LEAST_COST_BYTES = 500  # of any packet that waits, for the objects around it
MEASURE_S = 10  # at least, between two searches for the broker's limit
PIECES_AT_ONCE = 4  # of visits or of a file, in one message
LEAST_LOAD_BYTES = 32_000  # but no less than this, or small pieces would also mean many round trips


class RefusedError(ConnectionError):
    """The broker is there, and will not carry the household's messages."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(text)
        self.cause = cause


class Packet(NamedTuple):
    """Nothing in it is authentic yet."""

    sender: str
    topic: str
    payload: bytes

    @property
    def is_beacon(self) -> bool:
        return self.topic == Topics(self.sender).beacon


class Line:
    """For one connection, and one thread. Every method raises `ConnectionError` once that has failed."""

    def __init__(self, connection: Connection, node: str, fatal_sizes: set[int], may_speak: Callable[[], bool]) -> None:
        """`fatal_sizes` are those on which the broker has hung up. The caller keeps them for the next connection."""
        self.topics = Topics(node)
        self._connection = connection
        self._fatal_sizes = fatal_sizes
        self._may_speak = may_speak
        self._payload_bytes = PAYLOAD_SIZES[0]
        self._measured_s = 0.0
        self._packets: queue.SimpleQueue[Packet] = queue.SimpleQueue()
        self._bytes_in = 0  # paho's thread alone adds to this, and ours alone to the next
        self._bytes_out = 0
        self._trials: set[bytes] = set()  # our own payloads that have yet to come back

    @property
    def load_bytes(self) -> int:
        """How much of a file, or of visits, to put in one message."""
        return max(PIECES_AT_ONCE * self._payload_bytes, LEAST_LOAD_BYTES)

    def open(self) -> None:
        self._connection.most_incoming_bytes = MOST_PACKET_BYTES
        self._connection.open()
        anyone = Topics("+")
        self._connection.subscribe({anyone.beacon: self._on_message, anyone.to(self.topics.node): self._on_message})
        self._measure()

    def send(self, key: Key, topic: str, speech: Speech) -> None:
        """Nothing says whether it arrives, but an answer."""
        for payload in seal(key, topic, speech, self._payload_bytes - TOPIC_BYTES):
            self.send_unsealed(topic, payload)

    def send_unsealed(self, topic: str, payload: bytes) -> None:
        self._connection.mention(Message(topic, payload))

    def receive(self, timeout_s: float) -> Packet | None:
        self._connection.check()
        if not self._may_speak():
            raise ClosedError("the node is no longer online")
        try:
            packet = self._packets.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            return None
        self._bytes_out += _cost_bytes(packet.payload)
        return packet

    def note_loss(self) -> None:
        """A message has not arrived. The broker's limit may have been lowered while it ran."""
        if time.monotonic() - self._measured_s > MEASURE_S:
            self._measure()

    def _measure(self) -> None:
        """By trial, since a broker may drop what is too large, or hang up, without having stated a limit."""
        self._measured_s = time.monotonic()
        if not self._comes_back(16):
            node = self.topics.node
            raise RefusedError(
                "denied",
                f"the broker drops its messages; let this user write {self.topics.to('+')} and read "
                f"{Topics('+').to(node)} in the broker's ACL",
            )
        for size in PAYLOAD_SIZES:
            if self._passes(size):
                if size != self._payload_bytes:
                    log.warning("the broker limits packets, so models and visits go in pieces of %d bytes", size)
                self._payload_bytes = size
                return
        raise RefusedError(
            "too_large",
            f"the broker takes no message of {PAYLOAD_SIZES[-1]} bytes, so models and visits wait; "
            "raise its max_packet_size and message_size_limit",
        )

    def _passes(self, size: int) -> bool:
        packet_bytes = Message(self.topics.to(self.topics.node), bytes(size)).packet_bytes
        if size in self._fatal_sizes or packet_bytes > self._connection.most_packet_bytes:
            return False
        try:
            return self._comes_back(size)
        except ClosedError:
            self._fatal_sizes.add(size)
            raise

    def _comes_back(self, size: int) -> bool:
        payload = secrets.token_bytes(size)
        self._trials = {payload}
        self.send_unsealed(self.topics.to(self.topics.node), payload)
        for _ in range(2):  # a broker may answer the first before it passes on what came with it
            self._connection.round_trip()
        return not self._trials

    def _on_message(self, message: MQTTMessage) -> None:
        """The household retains nothing, so what is retained is someone else's."""
        payload = bytes(message.payload)
        _, sender, *_ = message.topic.split("/")
        if message.retain or len(payload) > PAYLOAD_SIZES[0] or not LABEL.fullmatch(sender):
            return
        if sender == self.topics.node:
            self._trials.discard(payload)
        elif self._bytes_in - self._bytes_out < MOST_WAITING_BYTES:
            self._bytes_in += _cost_bytes(payload)
            self._packets.put(Packet(sender, message.topic, payload))


def _cost_bytes(payload: bytes) -> int:
    return max(len(payload), LEAST_COST_BYTES)
