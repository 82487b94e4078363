"""The hub: it answers each satellite's requests, and shows how every device is."""

import math
import secrets
import time

import msgspec

from edgeface.fleet import metrics, sealing
from edgeface.fleet.line import Line, Packet
from edgeface.fleet.member import LOOK_S, Member, Parts
from edgeface.fleet.messages import BEACON_S, Answer, Beacon, Offer, Request
from edgeface.fleet.registry import Registry
from edgeface.fleet.sealing import Key, NotOursError, Opener, PasswordError, ProtocolError
from edgeface.fleet.shelf import Shelf
from edgeface.mqtt.topics import Topics
from edgeface.store.devices import Devices, DeviceState
from edgeface.store.handover import take_over
from edgeface.store.roles import hub_salt
from edgeface.store.sightings import Elsewhere


class Hub(Member):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._topics = Topics(parts.config.node)
        self._shelf = Shelf(parts.config, parts.history.forgettings)
        self._registry = Registry(Devices(parts.history.database))
        self._salt = b""
        self._opener = Opener()
        self._tickets: dict[str, bytes] = {}  # by node: the one that its next request must bear
        self._shown: set[str] = set()  # the nodes that have a retained topic
        self._confirmed = ""  # the last forgetting whose clues have been dropped
        self._has_new_visits = False
        self.tend()  # before the link starts, which would clear the devices' topics

    def devices(self) -> list[DeviceState]:
        """For any thread, as are the next three. The hub comes first."""
        own = DeviceState.of(self._topics.node, "hub", self._condition(forgotten_to=""))
        return [own, *self._registry.states(self._shelf.model, self._shelf.dates)]

    def remove(self, node: str) -> None:
        """Stop waiting for a satellite that is gone for good."""
        self._registry.remove(node)

    def render_metrics(self) -> bytes:
        return metrics.render(self.devices())

    def elsewhere(self) -> Elsewhere:
        return self._registry.elsewhere()

    def tend(self) -> None:
        with self._reporting("storage", "the hub cannot keep its records"):
            self._salt = self._salt or hub_salt(self._parts.config.state)
            if not self._registry.is_loaded:
                self._registry.load()
            self._shelf.refresh()
            self._registry.store()
            confirmed = self._registry.confirmed_by_all(self._shelf.dates)
            if confirmed != self._confirmed:
                self._shelf.drop_clues(confirmed)
                self._confirmed = confirmed
            if self._has_new_visits:
                self._parts.history.limits.delete_expired(time.time())
                self._has_new_visits = False
        self._show_devices()

    def serve(self, line: Line) -> None:
        if not self._salt:  # the disk is full
            return
        key = self._keyring.trusted(self._salt)
        connection = secrets.token_bytes(8)
        announced: Offer | None = None
        announced_s = -math.inf
        tended_s = -math.inf
        while not self.stopping.is_set():
            if time.monotonic() - tended_s >= LOOK_S:
                self.tend()
                tended_s = time.monotonic()
            offer = self._shelf.offer
            if offer and (offer != announced or time.monotonic() - announced_s >= BEACON_S):
                line.send(key, self._topics.beacon, Beacon(connection, offer))
                announced = offer
                announced_s = time.monotonic()
            packet = line.receive(LOOK_S)
            if packet and packet.is_beacon:
                self._hear_other_hub(packet)
            elif packet:
                self._hear_satellite(line, key, packet)

    def _hear_other_hub(self, packet: Packet) -> None:
        """One with another password is another household's."""
        try:
            key = self._keyring.heard(sealing.salt_in(packet.payload))
            speech = self._opener.open(key, packet.topic, packet.payload) if key else None
        except (NotOursError, PasswordError, ProtocolError):
            return
        if isinstance(speech, Beacon):
            text = (
                f"{packet.sender} is a hub of this household too, and each satellite stays with the one that it has; "
                'give one of them role = "satellite"'
            )
            self._troubles.note_heard("second_hub", packet.sender, text)

    def _hear_satellite(self, line: Line, key: Key, packet: Packet) -> None:
        try:
            if sealing.salt_in(packet.payload) != key.salt:  # it is meant for the hub that was here before
                return
            speech = self._opener.open(key, packet.topic, packet.payload)
        except NotOursError:
            return
        except PasswordError:
            self._troubles.note_password(packet.sender)
            return
        except ProtocolError as error:
            self._troubles.note_protocol(packet.sender, error)
            return
        if isinstance(speech, Request):
            line.send(key, self._topics.to(packet.sender), self._answer(line, packet.sender, speech))

    def _answer(self, line: Line, node: str, request: Request) -> Answer:
        ticket = self._tickets.setdefault(node, secrets.token_bytes(16))
        if not secrets.compare_digest(request.ticket, ticket):
            if request.ticket:  # it may have missed our last answer
                line.note_loss()
            return Answer(request.challenge, ticket)
        self._tickets[node] = secrets.token_bytes(16)
        self._troubles.clear("password", "version", node=node)
        self._registry.note(node, request.report)
        has_taken_visits = bool(request.visits) and self._take_visits(node, request)
        block = self._shelf.block(request.wish, line.load_bytes) if request.wish else None
        return Answer(request.challenge, self._tickets[node], self._shelf.offer, has_taken_visits, block)

    def _take_visits(self, node: str, request: Request) -> bool:
        self._has_new_visits = True
        with self._reporting("history", "visits wait on their satellites, since the history cannot be written"):
            return take_over(self._parts.history, node, request.visits, request.report.condition.forgotten_to)
        return False

    def _show_devices(self) -> None:
        link = self._parts.link
        devices = {device.node: device for device in self.devices()}
        for node in self._shown - devices.keys():
            link.retain(self._topics.device(node), b"")
        for node, device in devices.items():
            link.retain(self._topics.device(node), msgspec.json.encode(device.without_details()))
        self._shown = set(devices)
