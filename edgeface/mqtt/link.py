"""Staying connected to the broker: retained state, and events from the outbox, neither lost nor fired late."""

import logging
import socket
import threading
import time
import zlib
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeface.config import Mqtt
from edgeface.errors import UserError
from edgeface.mqtt.connection import Connection, Handler, tls_context
from edgeface.mqtt.topics import Topics
from edgeface.store.outbox import Outbox
from edgeface.workers import Worker

log = logging.getLogger(__name__)
RETRY_S = 1  # a restarted broker is back within the time that an event stays fresh
IDLE_CHECK_S = 1  # paho does not report every way in which a connection ends
BATCH_EVENTS = 50  # sent after each proof that the broker answers


def client_id(node: str, state: Path) -> str:
    """Equal ids evict each other. This one differs between devices, yet a restart takes over the old session."""
    machine_file = Path("/etc/machine-id")
    machine = machine_file.read_bytes() if machine_file.exists() else socket.gethostname().encode()
    return f"edgeface-{node}-{zlib.crc32(bytes(state) + machine):08x}"


class Link(Worker):
    """Callers never wait for the network."""

    title = "The broker"
    stop_timeout_s = 2.0  # for the last events and `offline`

    def __init__(self, settings: Mqtt, topics: Topics, outbox: Outbox, state: Path) -> None:
        super().__init__()
        tls_context(settings)  # a bad file at start is the user's mistake, and ends the daemon
        self.connected = False
        self._settings = settings
        self._topics = topics
        self._outbox = outbox
        self._client_id = client_id(topics.node, state)
        self._where = "{}:{}".format(*settings.address)
        self._handlers: dict[str, Handler] = {topics.status: self._on_status}
        self._retained: dict[str, bytes] = {}
        self._unsent: list[tuple[str, bytes]] = []
        self._lock = threading.Lock()  # over `_retained`, `_unsent` and `connected`

    def subscribe(self, pattern: str, handler: Handler) -> None:
        """Before `start`. The handler runs on paho's thread."""
        self._handlers[pattern] = handler

    def retain(self, topic: str, payload: bytes, again: bool = False) -> None:
        """Keep the topic at this value, through any outage. An empty payload clears it."""
        with self._lock:
            if self._retained.get(topic, b"") == payload and not again:
                return
            if payload:
                self._retained[topic] = payload
            else:
                self._retained.pop(topic, None)
            if self.connected:
                self._unsent.append((topic, payload))
        self.woken.set()

    def holds(self, topic: str) -> bool:
        return topic in self._retained

    def flush(self) -> None:
        """There is something new in the outbox."""
        self.woken.set()

    def work(self) -> None:
        while True:
            is_last_try = self.stopping.is_set()
            try:
                self._serve_one_connection()
                return
            except (OSError, UnicodeError, UserError) as error:
                if str(error) != self.problem:
                    log.error("the broker %s: %s; events wait in the outbox", self._where, error)
                self.problem = str(error)
            if is_last_try:
                return
            self.stopping.wait(RETRY_S)

    def _serve_one_connection(self) -> None:
        """Returns after a clean stop, and raises if the connection fails."""
        connection = Connection(self._settings, self._client_id, failed=self.woken)
        try:
            self._greet(connection)
            self._send_until_stopped(connection)
        except Exception:
            self.connected = False
            connection.abort()
            raise
        connection.close()

    def _greet(self, connection: Connection) -> None:
        status = self._topics.status
        connection.client.will_set(status, "offline", qos=1, retain=True)
        connection.open()
        with self._lock:
            self._retained.pop(status, None)
            self._retained[status] = b"online"  # last, so that nobody acts on stale state
            self._unsent = list(self._retained.items())
            self.connected = True
        self.problem = ""
        connection.subscribe(self._handlers)  # only now would the handlers' answers be sent
        log.info("connected to the broker %s", self._where)

    def _send_until_stopped(self, connection: Connection) -> None:
        while True:
            self.woken.clear()
            is_last_round = self.stopping.is_set()
            connection.check()
            self._send_events(connection)
            self._send_retained(connection)
            if is_last_round:
                connection.send(self._topics.status, b"offline", retain=True)
                return
            self.woken.wait(IDLE_CHECK_S)

    def _send_events(self, connection: Connection) -> None:
        while waiting := self._outbox.oldest(BATCH_EVENTS):
            connection.round_trip()  # what is written to a frozen broker would fire whenever it thaws
            for number, event in waiting:
                topic = self._topics.identity(age_s=time.time() - event.time_s)
                connection.send(topic, msgspec.json.encode(event))
                self._outbox.delivered(number)

    def _send_retained(self, connection: Connection) -> None:
        with self._lock:
            unsent = self._unsent
            self._unsent = []
        for topic, payload in unsent:
            connection.client.publish(topic, payload, qos=1, retain=True)

    def _on_status(self, message: MQTTMessage) -> None:
        """The will of an earlier connection can come after this one's `online`."""
        if message.payload == b"offline" and not message.retain and not self.stopping.is_set():
            self.retain(message.topic, b"online", again=True)
