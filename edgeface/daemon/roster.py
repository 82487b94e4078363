"""What the node believes of each person and camera, kept current on MQTT."""

import logging
from collections.abc import Mapping

from edgeface.cameras.camera import Health
from edgeface.control import CameraState, PersonState
from edgeface.mqtt.publisher import Publisher
from edgeface.recognition.gallery import Person
from edgeface.store.history import LastSeen
from edgeface.visits.events import Notice, timestamp
from edgeface.visits.presence import Presence

log = logging.getLogger(__name__)


class Roster:
    """For the vision loop alone. `people` and `cameras` are replaced and never changed, so a status can hold them."""

    def __init__(self, presence: Presence, last_seen: dict[str, LastSeen], publisher: Publisher | None) -> None:
        self.people: Mapping[str, PersonState] = {}
        self.cameras: Mapping[str, CameraState] = {}
        self._presence = presence
        self._publisher = publisher
        self._last_seen = last_seen
        for event in presence.open.values():
            if event.person:
                self._last_seen[event.person] = LastSeen(event.camera, event.time_s)

    def use(self, people: list[Person]) -> None:
        ids = {person.id for person in people}
        self._last_seen = {person_id: seen for person_id, seen in self._last_seen.items() if person_id in ids}
        self._presence.keep_only(ids)
        self.people = {person.id: self._state_of(person.id, person.name) for person in people}
        if self._publisher:
            self._publisher.show_people(people)
            for person_id, state in self.people.items():
                self._publisher.show_person(person_id, state)

    def note(self, notice: Notice) -> None:
        """After the presence has."""
        event = notice.event
        if event.person is None or event.person not in self.people:
            return
        self._last_seen[event.person] = LastSeen(event.camera, notice.last_seen_s)
        state = self._state_of(event.person, self.people[event.person].name)
        self.people = {**self.people, event.person: state}
        if self._publisher:
            self._publisher.show_person(event.person, state)
        camera = self.cameras.get(event.camera)
        if camera:
            self.set_health(event.camera, camera.health, camera.detail)

    def set_health(self, camera: str, health: Health, detail: str) -> None:
        before = self.cameras.get(camera)
        state = CameraState(health, detail, self._last_person_at(camera))
        if state == before:
            return
        self.cameras = {**self.cameras, camera: state}
        health_before = before.health if before else "starting"
        if health != health_before:
            _log_health(camera, health, detail)
        if self._publisher:
            self._publisher.show_camera(camera, state)

    def _state_of(self, person_id: str, name: str) -> PersonState:
        seen = self._last_seen.get(person_id)
        if seen is None:
            return PersonState(name)
        in_view = self._presence.seen_now(person_id)
        camera = in_view.camera if in_view else seen.camera
        return PersonState(name, in_view is not None, camera, timestamp(seen.time_s))

    def _last_person_at(self, camera: str) -> str | None:
        seen_here = [(seen.time_s, person_id) for person_id, seen in self._last_seen.items() if seen.camera == camera]
        if not seen_here:
            return None
        _, latest = max(seen_here)
        return self.people[latest].name


def _log_health(camera: str, health: Health, detail: str) -> None:
    if detail:
        log.warning("camera %s is %s: %s", camera, health, detail)
    else:
        log.info("camera %s is %s", camera, health)
