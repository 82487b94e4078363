"""What the node believes of each person and camera, kept current on MQTT."""

import logging

from edgeface.cameras.camera import Health
from edgeface.daemon.publisher import Publisher
from edgeface.daemon.topics import CameraState, PersonState
from edgeface.recognition.gallery import Person
from edgeface.visits.events import Notice, timestamp
from edgeface.visits.presence import Presence

log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self, presence: Presence, last_seen: dict[str, tuple[str, float]], publisher: Publisher | None
    ) -> None:
        self._presence, self._last_seen, self._publisher = presence, last_seen, publisher
        self._last_seen |= {
            event.person: (event.camera, event.time_s) for event in presence.open.values() if event.person
        }
        self.people: dict[str, Person] = {}
        self.cameras: dict[str, CameraState] = {}

    def use(self, people: list[Person]) -> None:
        self.people = {person.id: person for person in people}
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if key in self.people}
        self._presence.keep_only(set(self.people))
        if self._publisher:
            self._publisher.show_people(people)
            for person in people:
                self._publisher.show_person(person, self.state_of(person))

    def __call__(self, notice: Notice) -> None:
        event = notice.event
        if person := self.people.get(event.person or ""):
            self._last_seen[person.id] = event.camera, event.time_s
            if self._publisher:
                self._publisher.show_person(person, self.state_of(person))
            if state := self.cameras.get(event.camera):
                self.set_health(event.camera, state.health, state.detail)

    def state_of(self, person: Person) -> PersonState:
        camera, time_s = self._last_seen.get(person.id, (None, None))
        now = self._presence.seen_now(person.id)
        return PersonState(
            person.name, now is not None, now.camera if now else camera, timestamp(time_s) if time_s else None
        )

    def set_health(self, camera: str, health: Health, detail: str) -> None:
        seen_here = [(time_s, person) for person, (where, time_s) in self._last_seen.items() if where == camera]
        before = self.cameras.get(camera)
        state = self.cameras[camera] = CameraState(
            health, detail, self.people[max(seen_here)[1]].name if seen_here else None
        )
        if (before.health if before else "starting") != health:
            log.log(
                logging.WARNING if detail else logging.INFO,
                "camera %s is %s%s",
                camera,
                health,
                detail and f": {detail}",
            )
        if self._publisher:
            self._publisher.show_camera(camera, state)
