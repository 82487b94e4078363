"""One connection to the broker, which raises once it has failed."""

import socket
import ssl
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edgeface.config import Mqtt
from edgeface.errors import UserError

Handler = Callable[[MQTTMessage], None]
KEEPALIVE_S = 10  # the broker sends the last will after one and a half times this
CONNECT_S = 3  # ample on a local network, and short enough to try again soon
ANSWER_S = 5  # a broker that takes longer is treated as frozen
MOST_IN_FLIGHT = 100  # with paho's 20, an event would queue behind a household's retained state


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

    def __init__(self, settings: Mqtt, client_id: str, failed: threading.Event | None = None) -> None:
        """`failed` is set when the connection is refused or lost."""
        self._settings = settings
        self._failed = failed or threading.Event()
        self._answered = threading.Event()
        self._failure = ""
        client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.suppress_exceptions = True  # one would end paho's thread and leave it looking connected
        client.connect_timeout = CONNECT_S
        client.max_inflight_messages = MOST_IN_FLIGHT
        client.on_connect = self._on_connect
        client.on_disconnect = lambda *_: self._fail("it closed the connection")
        client.on_unsubscribe = lambda *_: self._answered.set()
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            client.tls_set_context(tls_context(settings))
        self.client = client

    def open(self) -> None:
        """Raises OSError with the cause."""
        host, port = self._settings.address
        self.client.connect(host, port, KEEPALIVE_S)
        connected: Any = self.client.socket()
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        self._await_answer()

    def check(self) -> None:
        if self._failure:
            raise ConnectionError(self._failure)
        if not self.client.is_connected():
            raise ConnectionError("the connection was lost")

    def subscribe(self, handlers: dict[str, Handler], qos: int = 0) -> None:
        """Each pattern's handler runs on paho's thread."""
        for pattern, handler in handlers.items():
            self._route(pattern, handler)
        self.client.subscribe([(pattern, qos) for pattern in handlers])

    def send(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Return once the broker has acknowledged it."""
        try:
            sent = self.client.publish(topic, payload, qos=1, retain=retain)
            sent.wait_for_publish(ANSWER_S)
            acknowledged = sent.is_published()
        except RuntimeError as error:
            raise ConnectionError("the connection was lost") from error
        if not acknowledged:
            raise ConnectionError("it does not answer")

    def round_trip(self) -> None:
        """Return once the broker has dealt with all that was sent. paho has no ping, so this unsubscribes nothing."""
        self._answered.clear()
        self.client.unsubscribe("edgeface/nothing")
        self._await_answer()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def abort(self) -> None:
        """Drop the connection without a goodbye, so that the broker sends the last will."""
        connected: Any = self.client.socket()
        if connected is None:
            self.close()
            return
        try:
            connected.shutdown(socket.SHUT_RDWR)
        except OSError:
            self.client.disconnect()
        self.client.loop_stop()

    def _route(self, pattern: str, handler: Handler) -> None:
        self.client.message_callback_add(pattern, lambda _client, _data, message: handler(message))

    def _on_connect(self, _client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object) -> None:
        if reason.is_failure:
            self._fail(f"it refused us ({reason}); check the user name and password")
        self._answered.set()

    def _fail(self, cause: str) -> None:
        if not self._failure:  # a refusal is followed by a disconnection, which says less
            self._failure = cause
        self._failed.set()
        self._answered.set()

    def _await_answer(self) -> None:
        if not self._failure and not self._answered.wait(ANSWER_S):
            raise ConnectionError("it does not answer")
        self.check()
