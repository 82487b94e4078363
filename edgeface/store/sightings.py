"""When and where each person was last seen."""

from collections.abc import Iterable
from typing import NamedTuple

from edgeface.store.database import Database

MOST_AHEAD_S = 60  # a time further ahead was given by a clock that has been set since
_HERE = "visits INDEXED BY by_end WHERE person IS NOT NULL AND instr(camera, '/') = 0"
_LATEST_AT_EACH_CAMERA = f"""
    SELECT person, camera, max(started + duration) FROM {_HERE} AND started + duration <= ?1 GROUP BY person, camera
    UNION ALL SELECT person, camera, max(started + duration) FROM {_HERE}
        AND started + duration > ?1 GROUP BY person, camera
    UNION ALL SELECT person, camera, ended FROM expired
"""
# It steps from person to person in the index, so it costs the same however many visits the satellites bring.
_ELSEWHERE = "visits INDEXED BY by_end_elsewhere WHERE person IS NOT NULL AND instr(camera, '/') > 0"
_LATEST_ELSEWHERE = f"""
    WITH RECURSIVE seen (who) AS (
        SELECT min(person) FROM {_ELSEWHERE}
        UNION ALL SELECT (SELECT min(person) FROM {_ELSEWHERE} AND person > who) FROM seen WHERE who IS NOT NULL
    )
    SELECT person, camera, started + duration FROM seen JOIN visits ON number = (
        SELECT number FROM {_ELSEWHERE} AND person = who AND started + duration <= ?1
        ORDER BY started + duration DESC LIMIT 1
    )
"""


class Sighting(NamedTuple):
    person: str  # an id
    camera: str
    time_s: float  # since the epoch


class Elsewhere(NamedTuple):
    """What a hub hears from its satellites ahead of their visits."""

    in_view: tuple[Sighting, ...] = ()
    just_left: tuple[Sighting, ...] = ()  # their visits may still be on the way


def camera_at(node: str, camera: str) -> str:
    """A satellite's camera as the hub calls it. One from a time when the satellite was a hub has its node already."""
    return camera if "/" in camera else f"{node}/{camera}"


def node_and_camera(camera: str) -> tuple[str | None, str]:
    """The node is None for one of this device's own."""
    node, _, name = camera.rpartition("/")
    return node or None, name


def stored_sightings(database: Database, now_s: float) -> list[Sighting]:
    """A few for each person and own camera, and one for all the satellites. Among them is the person's `latest`."""
    statements = (_LATEST_AT_EACH_CAMERA, _LATEST_ELSEWHERE)
    return [Sighting(*row) for statement in statements for row in database.query(statement, now_s + MOST_AHEAD_S)]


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
