"""What a hub knows of its satellites: how each is, what it has confirmed, and whom it has in view."""

import math
import threading
import time
from dataclasses import dataclass, field

from edgeface.errors import UserError
from edgeface.fleet.messages import REPORT_S, Report
from edgeface.store.devices import Device, Devices, DeviceState
from edgeface.store.forgettings import Dated
from edgeface.store.sightings import Elsewhere, Sighting, camera_at
from edgeface.visits.events import timestamp

SILENT_S = 3 * REPORT_S  # then a satellite counts as offline
STORE_S = 600  # between notes of when a satellite was heard, since each is a write to the disk
VISIT_FOLLOWS_S = 10  # after someone has left a satellite's view, by when their visit is in the hub's history


@dataclass
class _Known:
    device: Device
    stored: Device | None = None
    heard_s: float = -math.inf  # on the monotonic clock
    in_view: set[Sighting] = field(default_factory=set)

    def is_online(self, now_s: float) -> bool:
        return now_s - self.heard_s < SILENT_S

    def needs_storing(self) -> bool:
        if self.stored is None or abs(self.device.heard_s - self.stored.heard_s) > STORE_S:
            return True
        then = self.stored.condition
        now = self.device.condition
        return (then.version, then.model, then.forgotten_to) != (now.version, now.model, now.forgotten_to)


class Registry:
    """For any thread. Its lock is never held over the disk, since the vision loop takes it."""

    def __init__(self, devices: Devices) -> None:
        self.is_loaded = False
        self._devices = devices
        self._known: dict[str, _Known] = {}
        self._left: dict[Sighting, float] = {}  # with when, on the monotonic clock
        self._lock = threading.Lock()
        self._writing = threading.Lock()  # or a device could be stored again as it is removed

    def load(self) -> None:
        stored = {device.node: _Known(device, stored=device) for device in self._devices.all()}
        with self._lock:
            self._known = stored | self._known
        self.is_loaded = True

    def note(self, node: str, report: Report) -> None:
        now_s = time.monotonic()
        device = Device(node, report.condition, time.time())
        in_view = {Sighting(seen.person, camera_at(node, seen.camera), seen.time_s) for seen in report.in_view}
        with self._lock:
            known = self._known.setdefault(node, _Known(device))
            self._left |= dict.fromkeys(known.in_view - in_view, now_s)
            known.device = device
            known.heard_s = now_s
            known.in_view = in_view

    def store(self) -> None:
        with self._writing:
            for known in self._all():
                device = known.device
                if known.needs_storing():
                    self._devices.put(device)
                    known.stored = device

    def remove(self, node: str) -> None:
        with self._writing:
            known = self._known.get(node)
            if known is None:
                raise UserError("this device is no longer in the household")
            if known.is_online(time.monotonic()):
                raise UserError(f"{node} is online, and would come back; stop it, or change the household's password")
            self._devices.remove(node)
            with self._lock:
                del self._known[node]

    def elsewhere(self) -> Elsewhere:
        now_s = time.monotonic()
        with self._lock:
            self._left = {seen: left_s for seen, left_s in self._left.items() if now_s - left_s < VISIT_FOLLOWS_S}
            in_view = [seen for known in self._known.values() if known.is_online(now_s) for seen in known.in_view]
            return Elsewhere(tuple(sorted(in_view)), tuple(self._left))

    def confirmed_by_all(self, forgettings: list[Dated]) -> str:
        """The id of the last one that every satellite has carried out, or nothing."""
        places = _places_of(forgettings)
        counts = [places.get(known.device.condition.forgotten_to, 0) for known in self._all()]
        least = min(counts, default=len(forgettings))
        return forgettings[least - 1].id if least else ""

    def states(self, hub_model: str, forgettings: list[Dated]) -> list[DeviceState]:
        now_s = time.monotonic()
        places = _places_of(forgettings)
        states = []
        for known in sorted(self._all(), key=lambda known: known.device.node):
            device = known.device
            is_online = known.is_online(now_s)
            unconfirmed = forgettings[places.get(device.condition.forgotten_to, 0) :]
            has_other_model = hub_model not in ("", device.condition.model)
            state = DeviceState.of(
                device.node,
                "satellite",
                device.condition,
                online=is_online,
                last_heard=None if is_online else timestamp(device.heard_s),
                behind=has_other_model or bool(unconfirmed),
                unconfirmed_forgettings=[timestamp(forgetting.time_s) for forgetting in unconfirmed],
            )
            states.append(state)
        return states

    def _all(self) -> list[_Known]:
        with self._lock:
            return list(self._known.values())


def _places_of(forgettings: list[Dated]) -> dict[str, int]:
    """By id: how many have been carried out once that one has."""
    return {forgetting.id: place for place, forgetting in enumerate(forgettings, 1)}
