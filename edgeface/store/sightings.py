"""When and where each person was last seen."""

from collections.abc import Iterable
from typing import NamedTuple

from edgeface.store.database import Database

MOST_AHEAD_S = 60  # a time further ahead was given by a clock that has been set since
_LATEST_AT_EACH_CAMERA = """
    SELECT person, camera, max(started + duration) FROM visits INDEXED BY by_end
        WHERE person IS NOT NULL AND started + duration <= ?1 GROUP BY person, camera
    UNION ALL SELECT person, camera, max(started + duration) FROM visits INDEXED BY by_end
        WHERE person IS NOT NULL AND started + duration > ?1 GROUP BY person, camera
    UNION ALL SELECT person, camera, ended FROM expired
"""


class Sighting(NamedTuple):
    person: str  # an id
    camera: str
    time_s: float  # since the epoch


def stored_sightings(database: Database, now_s: float) -> list[Sighting]:
    """A few for each person and camera, among which is their `latest`."""
    return [Sighting(*row) for row in database.query(_LATEST_AT_EACH_CAMERA, now_s + MOST_AHEAD_S)]


def latest(sightings: Iterable[Sighting], now_s: float) -> Sighting | None:
    """One that a wrong clock put in the future does not hide those that came after it."""

    def lateness(sighting: Sighting) -> tuple[bool, float]:
        is_past = sighting.time_s <= now_s + MOST_AHEAD_S
        return is_past, sighting.time_s

    return max(sightings, key=lateness, default=None)


def latest_by_person(sightings: Iterable[Sighting], now_s: float) -> dict[str, Sighting]:
    found: dict[str, Sighting] = {}
    for sighting in sightings:
        earlier = found.get(sighting.person, sighting)
        found[sighting.person] = latest((earlier, sighting), now_s) or sighting
    return found
