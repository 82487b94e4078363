"""The connection to the broker: retained state, and events from the outbox, neither lost nor fired late."""

import logging
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgeface.config import Mqtt
from edgeface.daemon.topics import Topics
from edgeface.errors import UserError
from edgeface.store.outbox import Outbox

log = logging.getLogger(__name__)
KEEPALIVE_S, ANSWER_S, RETRY_S = 10, 5, 1


def tls_context(settings: Mqtt) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise UserError(
            f"cannot load the certificates in [mqtt] ({error}); check ca_file, cert_file, key_file"
        ) from error
    return context


class Connection:
    """One paho client, used for one connection: after a reconnect, paho would resend stale events as fresh ones."""

    def __init__(self, settings: Mqtt, client_id: str, changed: threading.Event | None = None) -> None:
        self._settings, self._changed = settings, changed or threading.Event()
        self._answered, self._failure = threading.Event(), ""
        client = self.client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.suppress_exceptions = True  # one would end paho's thread and leave it looking connected
        client.connect_timeout = 3
        client.max_inflight_messages = 100
        client.on_connect = lambda _c, _u, _f, reason, _p: self._answer(reason.is_failure and _refusal(str(reason)))
        client.on_disconnect = lambda *_: self._answer("it closed the connection")
        client.on_unsubscribe = lambda *_: self._answer(False)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if context := tls_context(settings):
            client.tls_set_context(context)

    def _answer(self, failure: str | bool) -> None:
        if failure:
            self._failure = self._failure or str(failure)
            self._changed.set()
        self._answered.set()

    def _await_answer(self) -> None:
        if not (self._failure or self._answered.wait(ANSWER_S)):
            raise ConnectionError("it does not answer")
        self.check()

    def check(self) -> None:
        if self._failure:
            raise ConnectionError(self._failure)
        if not self.client.is_connected():
            raise ConnectionError("the connection was lost")

    def open(self) -> None:
        """Raises OSError with the cause."""
        self.client.connect(*self._settings.address, KEEPALIVE_S)
        connected: Any = self.client.socket()
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        self._await_answer()

    def round_trip(self) -> None:
        """Return once the broker has dealt with all that was sent. paho has no ping, so this unsubscribes nothing."""
        self._answered.clear()
        self.client.unsubscribe("edgeface/nothing")
        self._await_answer()

    def close(self, cleanly: bool = True) -> None:
        """Unless `cleanly`, the broker sends the last will."""
        connected: Any = self.client.socket()
        if cleanly or connected is None:
            self.client.disconnect()
        else:
            try:
                connected.shutdown(socket.SHUT_RDWR)
            except OSError:
                self.client.disconnect()
        self.client.loop_stop()


def _refusal(reason: str) -> str:
    return f"it refused us ({reason}); check the user name and password"


class Link:
    """Stays connected on its own thread. Callers never wait for the network."""

    def __init__(self, settings: Mqtt, topics: Topics, outbox: Outbox, state: Path) -> None:
        tls_context(settings)  # a bad file is an error at start, not at each attempt
        self._settings, self._topics, self._outbox = settings, topics, outbox
        # Equal ids evict each other. This one differs between devices, yet a restart takes over the old session.
        machine = Path("/etc/machine-id")
        device = bytes(state) + (machine.read_bytes() if machine.exists() else socket.gethostname().encode())
        self._client_id = f"edgeface-{topics.node}-{zlib.crc32(device):08x}"
        self._retained: dict[str, bytes] = {}
        self._unsent: list[tuple[str, bytes]] = []
        self._handlers: dict[str, Callable[[MQTTMessage], None]] = {}
        self._lock, self._wake, self._stop = threading.Lock(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.connected, self.problem = False, ""
        self.subscribe(topics("status"), self._on_status)

    def subscribe(self, pattern: str, handler: Callable[[MQTTMessage], None]) -> None:
        """Before `start`. The handler runs on paho's thread."""
        self._handlers[pattern] = handler

    def start(self) -> None:
        self._thread.start()

    def retain(self, topic: str, payload: bytes, again: bool = False) -> None:
        """Keep the topic at this value, through any outage. An empty payload clears it."""
        with self._lock:
            if self._retained.get(topic, b"") == payload and not again:
                return
            self._retained[topic] = payload
            if not payload:
                del self._retained[topic]
            if self.connected:
                self._unsent.append((topic, payload))
        self._wake.set()

    def holds(self, topic: str) -> bool:
        return topic in self._retained

    def flush(self) -> None:
        """There is something new in the outbox."""
        self._wake.set()

    def stop(self, timeout_s: float) -> None:
        self._stop.set()
        self._wake.set()
        self._thread.join(timeout_s)

    def _on_status(self, message: MQTTMessage) -> None:
        if message.payload == b"offline" and not message.retain and not self._stop.is_set():
            self.retain(message.topic, b"online", again=True)  # the will of an earlier connection came late

    def _run(self) -> None:
        where = "{}:{}".format(*self._settings.address)
        while True:
            last_try, connection = self._stop.is_set(), Connection(self._settings, self._client_id, self._wake)
            try:
                self._greet(connection)
                log.info("connected to the broker %s", where)
                self._serve(connection)
                connection.close()
                return
            except (OSError, UnicodeError) as error:
                if (problem := str(error)) != self.problem:
                    log.error("the broker %s: %s; events wait in the outbox", where, problem)
                self.connected, self.problem = False, problem
                connection.close(cleanly=False)
            if last_try:
                return
            self._stop.wait(RETRY_S)

    def _greet(self, connection: Connection) -> None:
        client, status = connection.client, self._topics("status")
        client.will_set(status, "offline", 1, retain=True)
        for pattern, handler in self._handlers.items():
            client.message_callback_add(pattern, lambda _c, _u, message, handler=handler: handler(message))  # type: ignore[misc]
        connection.open()
        with self._lock:
            self._retained.pop(status, None)
            self._retained[status] = b"online"  # last, so that nobody acts on stale state
            self._unsent, self.connected, self.problem = list(self._retained.items()), True, ""
        client.subscribe([(pattern, 0) for pattern in self._handlers])  # only now are the handlers' answers sent

    def _serve(self, connection: Connection) -> None:
        while True:
            self._wake.clear()
            stopping = self._stop.is_set()
            connection.check()
            self._deliver(connection)
            with self._lock:
                unsent, self._unsent = self._unsent, []
            for topic, payload in unsent:
                connection.client.publish(topic, payload, 1, retain=True)
            if stopping:
                self._send(connection, self._topics("status"), b"offline", retain=True)
                return
            self._wake.wait(1)

    def _deliver(self, connection: Connection) -> None:
        while waiting := self._outbox.oldest(50):
            connection.round_trip()  # what is written to a frozen broker would fire whenever it thaws
            for number, event in waiting:
                self._send(connection, self._topics.identity(time.time() - event.time_s), msgspec.json.encode(event))
                self._outbox.delivered(number)

    def _send(self, connection: Connection, topic: str, payload: bytes, retain: bool = False) -> None:
        try:
            sent = connection.client.publish(topic, payload, 1, retain)
            sent.wait_for_publish(ANSWER_S)
            acknowledged = sent.is_published()
        except RuntimeError as error:
            raise ConnectionError("the connection was lost") from error
        if not acknowledged:
            raise ConnectionError("it does not answer")
