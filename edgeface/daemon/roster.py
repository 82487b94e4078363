"""What the node believes of each person and camera, kept current on MQTT."""

import logging
import time
from collections.abc import Mapping

from edgeface.cameras.camera import Health
from edgeface.control import CameraState, PersonState
from edgeface.daemon.recorder import Recorded
from edgeface.mqtt.publisher import Publisher
from edgeface.recognition.gallery import Person
from edgeface.store.sightings import Elsewhere, Sighting, latest, latest_by_person, node_and_camera
from edgeface.visits.events import Notice, timestamp
from edgeface.visits.presence import Presence

log = logging.getLogger(__name__)


class Roster:
    """For the vision loop alone. `people` and `cameras` are replaced and never changed, so a status can hold them.

    The history says who was last seen when. The roster adds only the visits that have not reached it yet.
    """

    def __init__(self, presence: Presence, stored: list[Sighting], publisher: Publisher | None) -> None:
        self.people: Mapping[str, PersonState] = {}
        self.cameras: Mapping[str, CameraState] = {}
        self._presence = presence
        self._publisher = publisher
        self._names: dict[str, str] = {}  # by id
        self._recorded = Recorded(stored, visits_taken=0)
        self._unrecorded: dict[int, Sighting] = {}  # by their place among the visits given to the recorder
        self._elsewhere = Elsewhere()
        self._last_people: dict[str, str] = {}  # names, by camera

    def use(self, people: list[Person]) -> None:
        self._names = {person.id: person.name for person in people}
        self._presence.keep_only(set(self._names))
        if self._publisher:
            self._publisher.show_people(people)
        self._update_people()
        self._show_unknown()

    def note(self, notice: Notice, visits_given: int) -> None:
        """After the presence and the recorder have. `visits_given` is the recorder's count."""
        event = notice.event
        if event.event == "left" and event.person:
            self._unrecorded[visits_given] = Sighting(event.person, event.camera, notice.last_seen_s)
        self._update_people()
        self._show_unknown()

    def follow(self, recorded: Recorded | None, elsewhere: Elsewhere | None = None) -> None:
        """Take up what has changed in the history, by a visit or a correction, and on a hub at its satellites."""
        recorded = recorded or self._recorded
        elsewhere = elsewhere or self._elsewhere
        if recorded is self._recorded and elsewhere == self._elsewhere:
            return
        self._recorded = recorded
        self._elsewhere = elsewhere
        self._unrecorded = {place: seen for place, seen in self._unrecorded.items() if place > recorded.visits_taken}
        self._update_people()

    def set_health(self, camera: str, health: Health, detail: str) -> None:
        before = self.cameras.get(camera)
        state = CameraState(health, detail, self._last_people.get(camera))
        if state == before:
            return
        self.cameras = {**self.cameras, camera: state}
        health_before = before.health if before else "starting"
        if health != health_before:
            _log_health(camera, health, detail)
        if self._publisher:
            self._publisher.show_camera(camera, state)

    def _update_people(self) -> None:
        now_s = time.time()
        sightings = self._sightings()
        last_seen = latest_by_person(sightings, now_s)
        in_view_elsewhere = latest_by_person(self._elsewhere.in_view, now_s)
        before = self.people
        self.people = {
            person: self._state_of(person, last_seen.get(person), in_view_elsewhere.get(person))
            for person in self._names
        }
        for person, state in self.people.items():
            if self._publisher and state != before.get(person):
                self._publisher.show_person(person, state)

        self._last_people = {}
        for camera in {sighting.camera for sighting in sightings}:
            satellite, _ = node_and_camera(camera)
            if satellite:
                continue
            last_here = latest((sighting for sighting in sightings if sighting.camera == camera), now_s)
            if last_here:
                self._last_people[camera] = self._names[last_here.person]
        for camera, shown in self.cameras.items():
            self.set_health(camera, shown.health, shown.detail)

    def _sightings(self) -> list[Sighting]:
        """Of the people in the model."""
        announcements = self._presence.open.values()
        in_view = [Sighting(event.person, event.camera, event.time_s) for event in announcements if event.person]
        everyone = [*self._recorded.sightings, *self._unrecorded.values(), *in_view]
        everyone += [*self._elsewhere.in_view, *self._elsewhere.just_left]
        return [sighting for sighting in everyone if sighting.person in self._names]

    def _state_of(self, person: str, seen: Sighting | None, elsewhere: Sighting | None) -> PersonState:
        name = self._names[person]
        if seen is None:
            return PersonState(name)
        in_view = self._presence.seen_now(person) or elsewhere
        camera = in_view.camera if in_view else seen.camera
        return PersonState(name, in_view is not None, camera, timestamp(seen.time_s))

    def _show_unknown(self) -> None:
        if self._publisher:
            self._publisher.show_unknown(self._presence.nameless())


def _log_health(camera: str, health: Health, detail: str) -> None:
    if detail:
        log.warning("camera %s is %s: %s", camera, health, detail)
    else:
        log.info("camera %s is %s", camera, health)
