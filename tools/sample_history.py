"""Past visits of the sample people, with their faces: for the page's tests, its screenshots and its benchmark."""

import itertools
import secrets
import time
from functools import cache

import numpy as np

from edgeface.demo import stage
from edgeface.people import id_of
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Match, Person
from edgeface.recognition.model import finder
from edgeface.store.history import History
from edgeface.store.retention import DAY_S
from edgeface.vision import photos
from edgeface.vision.align import Array, transform
from edgeface.visits.events import Event, Kind, Notice, Portrait, Reason, timestamp

MEMBERS = ("Zoe", "Kofi", "Mei")
POSES = 8  # different pictures of each face
THRESHOLD = 0.5
_poses = itertools.count()


def member(name: str) -> Person:
    return Person(id_of(name), name)


def match_with(name: str, score: float, margin: float | None = None) -> Match:
    """`margin` is in spreads of 0.1. Give a negative one for a score that a stranger's photo has beaten."""
    runner_up = next(other for other in MEMBERS if other != name)
    margin = (score - THRESHOLD) / 0.1 if margin is None else margin
    return Match(member(name), score, THRESHOLD, member(runner_up), 0.11, margin, ahead=True)


@cache
def portrait_of(face: str, pose: int) -> tuple[Portrait, Array]:
    """With its likeness."""
    scene = stage.draw([stage.Pose(face, x=150 + 45 * pose, scale=0.9 + 0.04 * pose, tilt=pose - 4)], pose)
    [found] = photos.scan(scene, finder()).faces
    image, to_portrait = photos.portrait(scene, found.box)
    points = transform(found.points, to_portrait)
    return Portrait(image, points, quality=0.9), EMBEDDER.describe(image, points)


def add_visit(
    history: History,
    face: str,
    verdict: Kind,
    *,
    age_s: float = 10,
    duration_s: float = 4,
    camera: str = "front",
    match: Match | None = None,
    reason: Reason | None = None,
) -> str:
    """Of a member's `face` or that of "stranger", which began `age_s` ago. Returns its id."""
    score = 0.78 if verdict == "identified" else 0.46
    match = match or (match_with(face, score) if face in MEMBERS else match_with("Kofi", 0.14))
    person = match.closest if verdict == "identified" else None
    visit = secrets.token_hex(8)
    event = Event(
        event="left",
        id=f"{visit}-left",
        visit=visit,
        node="door",
        camera=camera,
        time=timestamp(time.time() - age_s + duration_s),
        name=person.name if person else None,
        person=person.id if person else None,
        score=match.score,
        box=(0, 0, 120, 120),
        threshold=match.threshold,
        live=False if reason == "picture" else None,
        duration=duration_s,
        reason=reason or ("near_threshold" if verdict == "unclear" else None),
    )
    portrait, likeness = portrait_of(face, next(_poses) % POSES)
    history.add(Notice(event, verdict, portrait, match), likeness)
    return visit


def add_weeks(history: History, weeks: int = 3, visits_a_day: int = 8) -> None:
    """Mostly members, with a stranger who comes again and again. The first week's were at a camera called porch."""
    random = np.random.default_rng(0)
    count = 7 * weeks * visits_a_day
    for number in range(count):
        age_s = (count - number) / visits_a_day * DAY_S - random.uniform(0, 9000)
        camera = "porch" if number < count / weeks else "front"
        face = "stranger" if number % 11 == 0 else str(random.choice(MEMBERS))
        verdict: Kind = "unclear" if number % 7 == 3 else "identified"
        if face == "stranger":
            verdict = "stranger"
        add_visit(history, face, verdict, age_s=age_s, duration_s=random.uniform(2, 20), camera=camera)
