"""Staying connected to the broker: retained state, and events from the outbox, neither lost nor fired late."""

import logging
import math
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeface.config import Mqtt
from edgeface.errors import UserError
from edgeface.mqtt.claim import Claim, NameTakenError, device_id
from edgeface.mqtt.connection import ClosedError, Connection, Handler, LoginError, Message, tls_context
from edgeface.mqtt.refusals import Refusals
from edgeface.mqtt.topics import LATE_AFTER_S, Topics
from edgeface.store.outbox import Outbox, Waiting
from edgeface.uptime import Moment
from edgeface.workers import Problem, Worker

log = logging.getLogger(__name__)
RETRY_S = 1  # a restarted broker is back within the time that an event stays fresh
NAME_RETRY_S = 10  # far longer, so that the device that held the name is first back after an outage
IDLE_CHECK_S = 1  # paho does not report every way in which a connection ends
BATCH_EVENTS = 50  # sent after each proof that the broker answers
LARGE_BYTES = 1000  # no broker's limit is lower, and only discovery and pictures are larger


class _NoEchoError(ConnectionError):
    """An MQTT 3.1.1 broker does not pass our own messages back, so nothing would show that it took an event."""


class Link(Worker):
    """Callers never wait for the network."""

    title = "The broker"
    stop_timeout_s = 2.0  # for the last events and `offline`

    def __init__(self, settings: Mqtt, topics: Topics, outbox: Outbox, state: Path) -> None:
        super().__init__()
        tls_context(settings)  # a bad file at start is the user's mistake, and ends the daemon
        self.connected = False
        self.before_event: Callable[[Waiting], None] = lambda _: None  # what it retains is sent before that event
        self.may_send_late: Callable[[], bool] = lambda: True
        self.greeted_s = -math.inf  # when it last connected, on the monotonic clock
        self.back_s = -math.inf  # and when it last did so after a failure
        self._settings = settings
        self._topics = topics
        self._outbox = outbox
        self._device = device_id(topics.node, state)
        self._where = "{}:{}".format(*settings.address)
        self._cause = ""  # of `problem`
        self._refusals = Refusals(topics)
        self._fatal_sizes: list[int] = []  # in bytes, of the large packets that ended a connection
        self._seemed_online = False  # by the status that the broker had retained
        self._handlers: dict[str, Handler] = {}
        self._vital_patterns: set[str] = set()  # without them, nobody is recognised
        self._retained: dict[str, bytes] = {}
        self._unsent: list[Message] = []
        self._is_queueing = False  # otherwise all of `_retained` is sent at the next connection
        self._lock = threading.RLock()  # over the last three

    def subscribe(self, pattern: str, handler: Handler, is_vital: bool = False) -> None:
        """Before `start`. The handler runs on paho's thread. A large retained message needs one, to be confirmed."""
        self._handlers[pattern] = handler
        if is_vital:
            self._vital_patterns.add(pattern)

    def retain(self, topic: str, payload: bytes, again: bool = False) -> None:
        """Keep the topic at this value, through any outage. An empty payload clears it."""
        with self._lock:
            if self._retained.get(topic, b"") == payload and not again:
                return
            if payload:
                self._retained[topic] = payload
            else:
                self._retained.pop(topic, None)
            if self._is_queueing:
                self._unsent.append(Message(topic, payload, retain=True))
        self.woken.set()

    def defend(self, message: MQTTMessage) -> None:
        """A handler that puts right what anyone else has published on a topic of ours."""
        with self._lock:
            ours = self._retained.get(message.topic, b"")
            if message.payload != ours:
                self.retain(message.topic, ours, again=True)

    def holds(self, topic: str) -> bool:
        return topic in self._retained

    def flush(self) -> None:
        """There is something new in the outbox."""
        self.woken.set()

    def foreseen_problems(self) -> list[Problem]:
        failure = self.problem
        if failure:
            return [Problem(self.title, self._cause, failure, is_grave=True, is_public=self._cause != "certificate")]
        return list(self._refusals.problems)

    def work(self) -> None:
        while True:
            is_last_try = self.stopping.is_set()
            try:
                self._serve_one_connection()
                return
            except (OSError, UnicodeError, UserError) as error:
                self._note_failure(error)
            if is_last_try:
                return
            self.stopping.wait(NAME_RETRY_S if self._cause == "name_taken" else RETRY_S)

    def _note_failure(self, error: Exception) -> None:
        if isinstance(error, ConnectionRefusedError):  # it may come back with other limits
            self._fatal_sizes = []
        if str(error) != self.problem:
            log.error("the broker %s: %s; events wait in the outbox", self._where, error)
        self._cause = _cause_of(error)
        self.problem = str(error)

    def _serve_one_connection(self) -> None:
        """Returns after a clean stop, and raises if the connection fails."""
        offline = Message(self._topics.status, b"offline", retain=True)
        connection = Connection(self._settings, self._device, will=offline, failed=self.woken)
        self._refusals = Refusals(self._topics)
        try:
            connection.open()
            claim = self._claim_name(connection)
            self._greet(connection)
            self._send_until_stopped(connection, claim)
            connection.send([offline])
        except NameTakenError:
            connection.close()  # without the will, since the status is the other device's
            raise
        except Exception:
            connection.abort()
            raise
        finally:
            self.connected = False
            self._is_queueing = False
        connection.close()

    def _claim_name(self, connection: Connection) -> Claim:
        self._seemed_online = False
        claim = Claim(connection, self._topics, self._device)
        connection.subscribe({self._topics.status: self._on_status})
        connection.round_trip()
        if self._seemed_online:
            connection.mention(claim.question)
            claim.await_holder()
        claim.hold()
        return claim

    def _greet(self, connection: Connection) -> None:
        """State, and then `online`, so that nobody acts on stale state. Events come only after that."""
        online = Message(self._topics.status, b"online", retain=True)
        with self._lock:
            self._retained.pop(online.topic, None)
            self._unsent = []
            self._queue_all_state()
            self._retained[online.topic] = online.payload
            self._is_queueing = True
        handlers = dict(self._handlers)
        if not connection.reports_refusals:  # only its coming back shows that an event was taken
            handlers |= {self._topics.identity(age_s): lambda _: None for age_s in (0, math.inf)}
        if handlers:
            connection.subscribe(handlers)  # before our state replaces what earlier runs left, which they must see
        self._send_state(connection)
        reason = connection.deliver(online)
        if reason and not connection.reports_refusals:
            node_topics = self._topics.everything
            raise _NoEchoError(f"it drops {online.topic}; let this user read and write {node_topics} in its ACL")
        self._refusals.note_answer(online, reason)
        for pattern in connection.refused_patterns:
            self._refusals.note_unreadable(pattern, is_grave=pattern in self._vital_patterns)
        self.greeted_s = time.monotonic()
        if self.problem:
            self.back_s = self.greeted_s
        self.problem = ""
        self._cause = ""
        self.connected = True
        log.info("connected to the broker %s with MQTT %s", self._where, connection.version)

    def _queue_all_state(self) -> None:
        with self._lock:
            self._unsent += [Message(topic, payload, retain=True) for topic, payload in self._retained.items()]

    def _send_until_stopped(self, connection: Connection, claim: Claim) -> None:
        while True:
            self.woken.clear()
            is_stopping = self.stopping.is_set()
            connection.check()
            claim.check()
            if claim.has_outlasted_rival():
                self._queue_all_state()
            self._send_state(connection)
            events = self._next_events()
            if events:
                self._send_events(connection, events)
            elif is_stopping:
                return
            else:
                self.woken.wait(IDLE_CHECK_S)

    def _next_events(self) -> list[Waiting]:
        """Fresh ones first, however many stale ones wait."""
        limit = Moment.ago(LATE_AFTER_S)
        if self._refusals.may_try(self._topics.identity()):
            fresh = self._outbox.since(limit, BATCH_EVENTS)
            if fresh:
                return fresh
        if self.may_send_late() and self._refusals.may_try(self._topics.identity(math.inf)):
            return self._outbox.before(limit, BATCH_EVENTS)
        return []

    def _send_events(self, connection: Connection, events: list[Waiting]) -> None:
        connection.round_trip()  # what is written to a frozen broker would fire whenever it thaws
        for waiting in events:
            happened, event = waiting
            self.before_event(waiting)
            self._send_state(connection)
            message = Message(self._topics.identity(happened.age_s()), msgspec.json.encode(event))
            reason = connection.deliver(message)
            self._refusals.note_answer(message, reason)
            if reason:
                return
            self._outbox.delivered(event)
            if self.woken.is_set():  # something fresher may have come
                return

    def _send_state(self, connection: Connection) -> None:
        for message, has_come_back in connection.settled_echoes():
            self._refusals.note_echo(message, has_come_back)
        with self._lock:
            refused = self._refusals.state_to_retry()
            messages = self._unsent + [Message(topic, self._retained.get(topic, b""), True) for topic in refused]
            self._unsent = []
        small: list[Message] = []
        for message in messages:
            if message.packet_bytes <= LARGE_BYTES:
                small.append(message)
                continue
            self._send_together(connection, small)
            small = []
            self._send_large(connection, message)
        self._send_together(connection, small)

    def _send_together(self, connection: Connection, messages: list[Message]) -> None:
        for message, reason in zip(messages, connection.send(messages), strict=True):
            self._refusals.note_answer(message, reason)

    def _send_large(self, connection: Connection, message: Message) -> None:
        """Alone, since a broker that does not state its limit just hangs up. Once may be chance; twice is the size."""
        size = message.packet_bytes
        hang_ups = sum(fatal <= size for fatal in self._fatal_sizes)
        if size > connection.most_packet_bytes or hang_ups >= 2:
            self._refusals.note_too_large(message)
            return
        connection.round_trip()  # a connection that had already ended says nothing about the size
        try:
            if connection.reports_refusals:
                self._send_together(connection, [message])
            else:
                connection.send_and_expect_back(message)
        except ClosedError:
            self._fatal_sizes.append(size)
            raise
        self._fatal_sizes = [fatal for fatal in self._fatal_sizes if fatal > size]

    def _on_status(self, message: MQTTMessage) -> None:
        if message.retain:
            self._seemed_online = message.payload == b"online"
        elif message.payload == b"offline" and not self.stopping.is_set():
            self.retain(message.topic, b"online", again=True)  # an earlier connection's will can come late


def _cause_of(error: Exception) -> str:
    match error:
        case NameTakenError():
            return "name_taken"
        case _NoEchoError():
            return "denied"
        case LoginError():
            return "login"
        case ssl.SSLError() | UserError():
            return "certificate"
        case _:
            return "unreachable"
