"""One connection to the broker, which knows what the broker really took, and raises once it has failed."""

import contextlib
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgeface.config import Mqtt
from edgeface.errors import UserError

Handler = Callable[[MQTTMessage], None]
KEEPALIVE_S = 10  # the broker sends the last will after one and a half times this
CONNECT_S = 3  # ample on a local network, and short enough to try again soon
ANSWER_S = 5  # a broker that takes longer is treated as frozen
VERSION_ANSWER_S = 2  # then MQTT 3.1.1 is tried: amqtt misreads a greeting in MQTT 5, and waits for more of it
ECHO_S = 2  # a broker passes a message on as it acknowledges it, or a moment later
MOST_IN_FLIGHT = 100  # so that a household's retained state takes few round trips
LARGEST_PACKET_BYTES = 2**28  # of the protocol
HEADER_BYTES = 10  # at most, in a packet besides its topic and payload


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False

    @property
    def packet_bytes(self) -> int:
        return HEADER_BYTES + len(self.topic.encode()) + len(self.payload)


class ClosedError(ConnectionError):
    """The broker ended the connection."""


class LoginError(ConnectionError):
    """The broker would not let us in."""


class _VersionError(ConnectionError):
    """The broker may not know this version of MQTT: it said so, hung up or kept silent."""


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
    if settings.ca_file:
        # From 3.13 Python demands extensions that an authority made as in mosquitto-tls(7) lacks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class Connection:
    """One paho client, used for one connection: after a reconnect, paho would resend stale events as fresh ones."""

    def __init__(
        self, settings: Mqtt, client_id: str, will: Message | None = None, failed: threading.Event | None = None
    ) -> None:
        """`failed` is set when the connection is refused or lost."""
        self.reports_refusals = settings.protocol != "3.1.1"  # MQTT 3.1.1 acknowledges even what it drops
        self.most_packet_bytes = LARGEST_PACKET_BYTES
        self.most_incoming_bytes = 0  # if set before `open`, an MQTT 5 broker sends us no larger packet
        self.refused_patterns: list[str] = []  # those that the broker said we may not subscribe to
        self._most_in_flight = MOST_IN_FLIGHT
        self._settings = settings
        self._client_id = client_id
        self._will = will
        self._failed = failed or threading.Event()
        self._news = threading.Condition()  # paho's thread has changed one of the values below
        self._failure: ConnectionError | None = None
        self._is_accepted = False
        self._answers: dict[int, str] = {}  # by packet id: why it was refused, or nothing
        self._subscribing: dict[int, list[str]] = {}  # patterns, by packet id
        self._awaited: set[tuple[str, bytes]] = set()  # topics and payloads that have yet to come back
        self._echo_due_s: dict[Message, float] = {}
        self._client = self._new_client()

    @property
    def version(self) -> str:
        return "5" if self.reports_refusals else "3.1.1"

    def open(self) -> None:
        """With MQTT 5 if the broker has it. Raises OSError with the cause."""
        if self._settings.protocol == "auto":
            with contextlib.suppress(_VersionError):
                self._connect(VERSION_ANSWER_S)
                return
            self.close()
            self.reports_refusals = False
            self._is_accepted = False
            self._failure = None
            self._client = self._new_client()
        self._connect(ANSWER_S)

    def check(self) -> None:
        if self._failure:
            raise self._failure
        if self._is_accepted and not self._client.is_connected():
            raise ClosedError("the connection was lost")

    def subscribe(self, handlers: dict[str, Handler], qos: int = 0) -> None:
        """Each pattern's handler runs on paho's thread."""
        for pattern, handler in handlers.items():
            self._route(pattern, handler)
        with self._news:  # or the answer could come first
            _, packet_id = self._client.subscribe([(pattern, qos) for pattern in handlers])
            self._subscribing[packet_id or 0] = list(handlers)

    def mention(self, message: Message) -> None:
        """From any thread. Nothing says whether it arrives."""
        self._client.publish(message.topic, message.payload)

    def send(self, messages: Sequence[Message]) -> list[str]:
        """Returns once all are acknowledged, with the reason for each that the broker says it refused, or ""."""
        reasons = []
        for first in range(0, len(messages), self._most_in_flight):
            window = messages[first : first + self._most_in_flight]
            self._answers.clear()  # packet ids come round again, and those of `mention` are never collected
            sent = [self._client.publish(topic, payload, qos=1, retain=retain) for topic, payload, retain in window]
            reasons += [self._answer_to(packet.mid) for packet in sent]
        return reasons

    def deliver(self, message: Message) -> str:
        """Why the broker did not take it, or "". Under MQTT 3.1.1 its topic must have been subscribed to."""
        if not self.reports_refusals:
            return self.echo(message)
        [reason] = self.send([message])
        return reason

    def echo(self, message: Message) -> str:
        """Send it to a topic that has been subscribed to. Returns why it did not come back, or ""."""
        self._awaited.add((message.topic, message.payload))
        [reason] = self.send([message])
        if not reason and not self._wait_for(lambda: self._has_come_back(message), ECHO_S):
            self.round_trip()  # or else the broker has just frozen
            reason = "it does not come back"
        self._awaited.discard((message.topic, message.payload))
        return reason

    def send_and_expect_back(self, message: Message) -> None:
        """Like `echo`, but it holds nothing up: `settled_echoes` gives the outcome."""
        self._awaited.add((message.topic, message.payload))
        self.send([message])
        self._echo_due_s.setdefault(message, time.monotonic() + ECHO_S)

    def settled_echoes(self) -> list[tuple[Message, bool]]:
        """Each expected message that has come back or is overdue, once, with whether it came."""
        settled = []
        for message, due_s in list(self._echo_due_s.items()):
            has_come_back = self._has_come_back(message)
            if has_come_back or time.monotonic() > due_s:
                settled.append((message, has_come_back))
                del self._echo_due_s[message]
                self._awaited.discard((message.topic, message.payload))
        return settled

    def round_trip(self) -> None:
        """Return once the broker has dealt with all that was sent. paho has no ping, so this unsubscribes nothing."""
        self._answers.clear()
        _, packet_id = self._client.unsubscribe("edgeface/nothing")
        self._answer_to(packet_id or 0)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def abort(self) -> None:
        """Drop the connection without a goodbye, so that the broker sends the last will."""
        connected: Any = self._client.socket()
        if connected is None:
            self.close()
            return
        try:
            connected.shutdown(socket.SHUT_RDWR)
        except OSError:
            self._client.disconnect()
        self._client.loop_stop()

    def _new_client(self) -> Client:
        protocol = MQTTProtocolVersion.MQTTv5 if self.reports_refusals else MQTTProtocolVersion.MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, protocol=protocol, reconnect_on_failure=False)
        client.connect_timeout = CONNECT_S
        client.max_inflight_messages = MOST_IN_FLIGHT
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _client, _data, packet_id, reason, _more: self._note_answer(packet_id, reason)
        client.on_unsubscribe = lambda _client, _data, packet_id, *_: self._note_answer(packet_id, None)
        client.on_subscribe = lambda _client, _data, packet_id, reasons, _more: self._on_subscribed(packet_id, reasons)
        if self._will:
            client.will_set(self._will.topic, self._will.payload, qos=1, retain=self._will.retain)
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._settings.password)
        if self._settings.tls:
            client.tls_set_context(tls_context(self._settings))
        return client

    def _connect(self, timeout_s: float) -> None:
        host, port = self._settings.address
        self._client.connect(host, port, KEEPALIVE_S, properties=self._own_limits())
        connected: Any = self._client.socket()
        if connected:
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.loop_start()
        if not self._wait_for(lambda: self._is_accepted, timeout_s):
            raise _VersionError("it does not answer")

    def _own_limits(self) -> Properties | None:
        if not self.reports_refusals or not self.most_incoming_bytes:
            return None
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = self.most_incoming_bytes
        return limits

    def _route(self, pattern: str, handler: Handler) -> None:
        def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
            with self._news:
                if not message.retain:
                    self._awaited.discard((message.topic, bytes(message.payload)))
                    self._news.notify_all()
            try:
                handler(message)
            except Exception as error:  # it would end paho's thread, and leave it looking connected
                self._fail(ConnectionError(f"a message on {pattern} could not be handled ({type(error).__name__})"))

        self._client.message_callback_add(pattern, on_message)

    def _on_connect(
        self, _client: Client, _data: object, _flags: ConnectFlags, reason: ReasonCode, limits: Properties | None
    ) -> None:
        if reason == "Unsupported protocol version":
            self._fail(_VersionError(f"it does not speak MQTT {self.version}; check `protocol`"))
        elif reason.is_failure:
            self._fail(LoginError(f"it refused us ({reason}); check the user name and password, and the broker's ACL"))
        else:
            with self._news:
                self.most_packet_bytes = getattr(limits, "MaximumPacketSize", LARGEST_PACKET_BYTES)
                self._most_in_flight = min(MOST_IN_FLIGHT, getattr(limits, "ReceiveMaximum", MOST_IN_FLIGHT))
                self._is_accepted = True
                self._news.notify_all()

    def _on_disconnect(
        self, _client: Client, _data: object, flags: DisconnectFlags, reason: ReasonCode, _more: object
    ) -> None:
        if not self._is_accepted:  # some old brokers refuse a version in this way
            self._fail(_VersionError("it closed the connection at once; check the port, and mqtt:// against mqtts://"))
        elif flags.is_disconnect_packet_from_server and reason.is_failure:
            self._fail(ClosedError(f"it closed the connection ({reason})"))
        else:
            self._fail(ClosedError("it closed the connection"))

    def _on_subscribed(self, packet_id: int, reasons: list[ReasonCode]) -> None:
        with self._news:
            answers = zip(self._subscribing.pop(packet_id, []), reasons, strict=False)
            self.refused_patterns += [pattern for pattern, reason in answers if reason.is_failure]

    def _note_answer(self, packet_id: int, reason: ReasonCode | None) -> None:
        with self._news:
            self._answers[packet_id] = str(reason) if reason is not None and reason.is_failure else ""
            self._news.notify_all()

    def _fail(self, failure: ConnectionError) -> None:
        with self._news:
            if self._failure is None:  # a refusal is followed by a disconnection, which says less
                self._failure = failure
            self._news.notify_all()
        self._failed.set()

    def _has_come_back(self, message: Message) -> bool:
        return (message.topic, message.payload) not in self._awaited

    def _answer_to(self, packet_id: int) -> str:
        if not self._wait_for(lambda: packet_id in self._answers, ANSWER_S):
            raise ConnectionError("it does not answer")
        return self._answers.pop(packet_id)

    def _wait_for(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        """Raises if the connection fails first."""
        with self._news:
            self._news.wait_for(lambda: condition() or self._failure, timeout_s)
            if condition():
                return True
        self.check()
        return False
