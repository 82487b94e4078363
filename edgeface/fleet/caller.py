"""A satellite's side of the conversation: finding its hub, and getting answers that cannot be recordings."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeface.fleet import sealing
from edgeface.fleet.line import Line, Packet
from edgeface.fleet.messages import BEACON_S, Answer, Beacon, Offer, Report, Request, Wish
from edgeface.fleet.sealing import Key, Keyring, NotOursError, Opener, PasswordError, ProtocolError
from edgeface.fleet.troubles import Troubles
from edgeface.recognition.manifest import checksum
from edgeface.store.handover import PassedVisit

HUB_SILENT_S = 3 * BEACON_S + 1
CHOOSE_S = BEACON_S + 0.5  # a new satellite listens this long after the first hub, in case there is a second
ANSWER_S = 3
LOADED_ANSWER_S = 20  # with visits or a block: the hub may have a hundred of those to deal with first
WAIT_S = 0.25  # between looks at whether waiting still makes sense


class NoAnswerError(ConnectionError):
    """The line is still good."""


class WithdrawnError(NoAnswerError):
    """The hub has something newer."""


class HeardHub(NamedTuple):
    node: str
    key: Key
    beacon: Beacon
    heard_s: float


class Reply(NamedTuple):
    """An answer to a request that the hub has acted on."""

    offer: Offer
    answer: Answer


class Caller:
    """For one line."""

    def __init__(
        self, line: Line, keyring: Keyring, troubles: Troubles, follows: str | None, report: Callable[[], Report]
    ) -> None:
        """`follows` is the node of its hub, if that is settled."""
        self._line = line
        self._keyring = keyring
        self._troubles = troubles
        self._follows = follows
        self._report = report
        self._opener = Opener()
        self._hubs: dict[str, HeardHub] = {}  # by node: those with our password
        self._first_heard_s = math.inf
        self._knocked_s = -math.inf
        self._ticket = b""

    def hub(self) -> HeardHub | None:
        """The one to ask, while it is heard."""
        now_s = time.monotonic()
        heard = {node: hub for node, hub in self._hubs.items() if now_s - hub.heard_s < HUB_SILENT_S}
        if self._follows:
            return heard.get(self._follows)
        if len(heard) > 1:
            nodes = " and ".join(sorted(heard))
            text = f'{nodes} are each a hub, so this device follows neither; give one of them role = "satellite"'
            self._troubles.note_heard("second_hub", "", text)
        if len(heard) != 1 or now_s - self._first_heard_s < CHOOSE_S:
            return None
        [only] = heard.values()
        return only

    def listen(self, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        while time.monotonic() < end_s:
            packet = self._line.receive(end_s - time.monotonic())
            if packet and packet.is_beacon:
                self._hear_beacon(packet)

    def ask(self, hub: HeardHub, visits: Sequence[PassedVisit] = (), wish: Wish | None = None) -> Reply:
        for _ in range(2):  # the first answer may bring only a ticket
            request = Request(secrets.token_bytes(16), self._ticket, self._report(), list(visits), wish)
            self._line.send(hub.key, self._line.topics.to(hub.node), request)
            answer = self._await_answer(hub, request)
            self._ticket = answer.ticket
            if answer.offer:
                self._follows = hub.node
                return Reply(answer.offer, answer)
        raise NoAnswerError

    def fetch(self, hub: HeardHub, file: str) -> bytes:
        """The file with this checksum."""
        content = bytearray()
        while True:
            block = self.ask(hub, wish=Wish(file, len(content))).answer.block
            if block is None:
                raise WithdrawnError
            content += block.content
            if len(content) >= block.file_bytes or not block.content:
                break
        if checksum(bytes(content)) != file:
            raise NoAnswerError
        return bytes(content)

    def _await_answer(self, hub: HeardHub, request: Request) -> Answer:
        end_s = time.monotonic() + (LOADED_ANSWER_S if request.visits or request.wish else ANSWER_S)
        while time.monotonic() < end_s:
            packet = self._line.receive(WAIT_S)
            if packet and packet.is_beacon:
                self._hear_beacon(packet)
                if self._hubs[hub.node].beacon.connection != hub.beacon.connection:
                    raise NoAnswerError
            elif packet and packet.sender == hub.node:
                answer = self._open(hub.key, packet)
                if isinstance(answer, Answer) and secrets.compare_digest(answer.challenge, request.challenge):
                    return answer
        self._line.note_loss()
        raise NoAnswerError

    def _open(self, key: Key, packet: Packet) -> object:
        try:
            return self._opener.open(key, packet.topic, packet.payload)
        except PasswordError:  # the beacon has opened, so this is not the hub's
            return None
        except ProtocolError as error:
            self._troubles.note_protocol(packet.sender, error)
            return None

    def _hear_beacon(self, packet: Packet) -> None:
        own = self.hub() if self._follows else None
        if own and packet.sender != own.node:  # it is not worth a key
            return
        salt = b""
        try:
            salt = sealing.salt_in(packet.payload)
            key = self._keyring.heard(salt)
            beacon = self._opener.open(key, packet.topic, packet.payload) if key else None
        except NotOursError:
            return
        except (PasswordError, ProtocolError) as error:
            if not own and self._follows in (None, packet.sender):
                self._knock(packet.sender, salt, error)
            return
        if key and isinstance(beacon, Beacon):
            self._note_hub(HeardHub(packet.sender, key, beacon, time.monotonic()))

    def _note_hub(self, hub: HeardHub) -> None:
        self._hubs[hub.node] = hub
        self._first_heard_s = min(self._first_heard_s, hub.heard_s)
        self._troubles.clear("password", "version", node=hub.node)
        if self._follows not in (None, hub.node):
            text = (
                f"{hub.node} is a hub, but this device follows {self._follows}, which is silent; "
                f'if {hub.node} has taken its place, set hub = "{hub.node}" in [household]'
            )
            self._troubles.note_heard("second_hub", hub.node, text)

    def _knock(self, node: str, salt: bytes, error: PasswordError | ProtocolError) -> None:
        """So that the hub can say what is wrong too. It is not sealed, since an outsider may have chosen the salt."""
        if isinstance(error, ProtocolError):
            self._troubles.note_protocol(node, error)
        else:
            self._troubles.note_password(node)
        if time.monotonic() - self._knocked_s > BEACON_S / 2:
            self._knocked_s = time.monotonic()
            self._line.send_unsealed(self._line.topics.to(node), sealing.header(salt))
