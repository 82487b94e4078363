"""Visits at a door: real clips, and real photos on a walker's path, at each face size and in each condition."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.bench import Bench
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.door_camera import CONDITIONS, Condition, Footage, is_subject, record
from edgeface.evaluate.subjects import image_of
from edgeface.evaluate.tables import Cell, Rate, Table
from edgeface.evaluate.video import SIGNERS, features_in, model_of
from edgeface.liveness.rules import Mode
from edgeface.recognition.model import Model
from edgeface.vision.align import Array, box_of
from edgeface.vision.quality import USABLE
from edgeface.visits.events import Event
from edgeface.visits.watcher import Watcher

FACES_PX = (24, 28, 36, 48, 64)
HOUSEHOLD = 5  # people, at most
LFW_ENROLLED, LFW_VISITS, LFW_FEWEST = 10, 3, 15  # photos of each person
OUTCOMES = ("named", "wrong name", "stranger", "unclear", "no event")
# Two people are in several of Intel's other clips, model-labelled by their looks. First the clip that enrols each.
WALKERS = {"woman": "head-pose-face-detection-female", "man": "head-pose-face-detection-male"}
# Then each visit: who, in which clip, and between which shares of its width
WALKS = [
    ("woman", "face-demographics-walking-and-pause", 0, 0.36),
    ("woman", "head-pose-face-detection-female-and-male", 0, 0.5),
    ("man", "head-pose-face-detection-female-and-male", 0.5, 1),
]


class Cast(NamedTuple):
    """People's features for enrolment, and their visits, from other material."""

    title: str
    enrolled: dict[str, Sequence[Array]]
    visits: list[tuple[str, Footage]]
    conditions: dict[str, Condition]


def _clip(bench: Bench, path: Path, left: float = 0, right: float = 1) -> Footage:
    whole = [frame.image for frame in video_frames(path)]
    width = whole[0].shape[1]
    images = [image[:, round(left * width) : round(right * width)] for image in whole]
    boxes = [face.box for image in images[::3] for face in bench.find(image)[:1]]
    x, y, width, height = np.median(boxes, axis=0).round().astype(int).tolist()
    return Footage(images, (x, y, width, height))


def clips(bench: Bench) -> Cast:
    signers = bench.folders["signers"]
    enrolling = {person: signers / f"{first}.mkv" for person, (first, *_) in SIGNERS.items()}
    visits = [(person, _clip(bench, signers / f"{name}.mkv")) for person in SIGNERS for name in SIGNERS[person][1:]]
    walkers = bench.folders.get("walkers")
    if walkers:
        enrolling |= {person: walkers / f"{name}.mp4" for person, name in WALKERS.items()}
        visits += [(person, _clip(bench, walkers / f"{name}.mp4", *sides)) for person, name, *sides in WALKS]
    enrolled: dict[str, Sequence[Array]] = {person: features_in(bench, path) for person, path in enrolling.items()}
    return Cast("clips", enrolled, visits, CONDITIONS)


def photos(bench: Bench, title: str, enrolling: list[Item], visiting: list[Item]) -> Cast:
    """A photo in which no face is found stays in its own size, so that it counts as a visit with no event."""
    enrolled = defaultdict(list)
    subjects = bench.describe(enrolling, bench.front())
    for item, features, quality in zip(enrolling, subjects.features, subjects.quality, strict=True):
        if quality >= USABLE:
            enrolled[item.person].append(features)
    visits = []
    for item in visiting:
        image = image_of(item)
        place = bench.place(item, image)
        box = box_of(place[0]) if place else (0, 0, image.shape[1], image.shape[0])
        visits.append((item.person, Footage([image], box)))
    return Cast(title, dict(enrolled), visits, CONDITIONS)


def web_photos(bench: Bench) -> Cast:
    by_person = defaultdict(list)
    for item in bench.items["lfw"]:
        by_person[item.person].append(item)
    albums = [album for album in by_person.values() if len(album) >= LFW_FEWEST]
    enrolling = [item for album in albums for item in album[:LFW_ENROLLED]]
    visiting = [item for album in albums for item in album[LFW_ENROLLED:][:LFW_VISITS]]
    return photos(bench, "LFW", enrolling, visiting)


def from_above(bench: Bench) -> Cast:
    """Pointing'04: level heads of its first series enrol, and heads 30 degrees down of its second visit."""
    level = [f"1 0 {pan}" for pan in (-30, -15, 0, 15, 30)]
    bowed = [f"2 -30 {pan}" for pan in (-15, 0, 15)]
    enrolling = [item for item in bench.items["pointing"] if item.condition in level]
    visiting = [item for item in bench.items["pointing"] if item.condition in bowed]
    cast = photos(bench, "Pointing'04", enrolling, visiting)
    return cast._replace(conditions={"from above": CONDITIONS["plain"]})


def models_for(bench: Bench, cast: Cast) -> dict[str, tuple[Model, Model]]:
    """For each person, their own household's model, and that of the next household, to whom they are a stranger."""
    people = list(cast.enrolled)
    count = max(-(-len(people) // HOUSEHOLD), 2)
    households = [people[number::count] for number in range(count)]
    models = [model_of(bench, {person: cast.enrolled[person] for person in household}) for household in households]
    return {
        person: (models[number], models[(number + 1) % count])
        for number, household in enumerate(households)
        for person in household
    }


def outcome_of(events: list[Event], person: str) -> str:
    """The worst that was said: a member who was called a stranger counts so even if a name followed."""
    names = {event.name for event in events if event.name}
    if names - {person}:
        return "wrong name"
    if any(event.event == "stranger" for event in events):
        return "stranger"
    if names:
        return "named"
    return "unclear" if events else "no event"


def _events(model: Model, clip: Path, liveness: Mode, condition: Condition) -> list[Event]:
    """Some photos show bystanders. Their events count only if they give a name."""
    watcher = Watcher(model, "evaluate", "door", liveness=liveness)
    events = [notice.event for notice in watcher.play(video_frames(clip, watcher.wants))]
    return [event for event in events if event.name or is_subject(event.box, condition)]


def _rows(bench: Bench, cast: Cast, clip: Path) -> Iterator[list[Cell]]:
    models = models_for(bench, cast)
    for name, condition in cast.conditions.items():
        for face_px in FACES_PX:
            as_member, as_stranger = Counter[str](), Counter[str]()
            for person, footage in cast.visits:
                record(footage, face_px, condition, clip)
                liveness: Mode = "on" if len(footage.images) > 1 else "off"  # a photo that walks is a picture
                own, other = models[person]
                as_member[outcome_of(_events(own, clip, liveness, condition), person)] += 1
                as_stranger[outcome_of(_events(other, clip, liveness, condition), person)] += 1
            others = [counts[outcome] for counts in (as_member, as_stranger) for outcome in OUTCOMES[1:]]
            yield [name, face_px, Rate(as_member["named"], len(cast.visits)), *others]


def door(bench: Bench) -> Iterator[Table]:
    makers = {"signers": clips, "lfw": web_photos, "pointing": from_above}
    columns = ["Condition", "Face, px", "Members named", *OUTCOMES[1:], "Strangers: wrong name", *OUTCOMES[2:]]
    for folder, make_cast in makers.items():
        if folder not in bench.folders:
            continue
        cast = make_cast(bench)
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(_rows(bench, cast, Path(scratch) / "visit.mp4"))
        method = f"{len(cast.visits)} visits a row, each replayed to its own household and to another."
        method += " Clips are replayed with the liveness check, and photos without."
        yield Table(f"Door: {cast.title}", method, columns, rows)
