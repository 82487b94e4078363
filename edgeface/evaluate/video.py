"""Visits in the clips of five signers: enrol three people from one clip each, and replay the other clips."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.bench import Bench
from edgeface.evaluate.tables import Cell, Rate, Table
from edgeface.recognition.features import features_of
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model
from edgeface.training.enrol import Faces, enrol
from edgeface.vision.align import Array
from edgeface.vision.quality import GOOD, USABLE, quality_of
from edgeface.visits.events import Event
from edgeface.visits.watcher import Watcher

# The clips of each person in Intel's sample videos, model-labelled by clothing
SIGNERS = {
    "a": ["again", "brother", "help", "no", "student", "yes"],
    "b": ["bird", "milk", "please", "sorry", "thanks"],
    "c": ["book", "learn", "school", "walk"],
    "d": ["eat", "night", "sister"],
    "e": ["hungry", "want"],
}
OUTCOMES = ("right name", "wrong name", "stranger first", "stranger", "no decision")


def features_in(bench: Bench, clip: Path) -> list[Array]:
    """Of up to eight frames."""
    frames = list(video_frames(clip))
    images = [frame.image for frame in frames[:: len(frames) // 8 + 1]]
    faces = [(image, face) for image in images for face in bench.find(image)[:1]]
    front = bench.front()
    return [features_of(front, image, face.points) for image, face in faces if quality_of(face, image.shape) >= USABLE]


def model_of(bench: Bench, features: Mapping[str, Sequence[Array]]) -> Model:
    """A household, from the features of each person's photos."""
    labels = np.repeat(np.arange(len(features)), [len(rows) for rows in features.values()])
    faces = Faces(np.array([row for rows in features.values() for row in rows]), labels)
    trained = enrol([Person(name, name) for name in features], faces, bench.recipe, bench.background())
    return Model(bench.recipe, bench.find, bench.front(), trained.network, trained.gallery)


def _outcome(events: list[Event], signer: str) -> str:
    names = {event.name for event in events if event.name}
    called_stranger = any(event.event == "stranger" for event in events)
    if names - {signer}:
        return "wrong name"
    if names:
        return "stranger first" if called_stranger else "right name"
    return "stranger" if called_stranger else "no decision"


def _visits(model: Model, clip: Path, signer: str) -> Iterator[tuple[str, float]]:
    """Each visit's outcome, and the time from the clip's first good face to its first event."""
    watcher = Watcher(model, "evaluate", "video")
    notices, good_s = [], np.inf
    for frame in video_frames(clip):
        notices += watcher.step(frame)
        if any(quality_of(face, frame.image.shape) >= GOOD for face in watcher.followed_faces()):
            good_s = min(good_s, frame.time_s)
    events = [notice.event for notice in notices + watcher.finish(frame.time_s)]
    for visit in dict.fromkeys(event.visit for event in events) or [""]:
        own = [event for event in events if event.visit == visit]
        delay_s = max(own[0].time_s - good_s, 0.0) if own else np.inf
        yield _outcome(own, signer), delay_s


def video(bench: Bench) -> Iterator[Table]:
    clips = {name: bench.folders["signers"] / f"{name}.mkv" for names in SIGNERS.values() for name in names}
    features, visits = {name: features_in(bench, clip) for name, clip in clips.items()}, []
    for turn, members in enumerate(itertools.combinations(SIGNERS, 3)):
        enrolled = [SIGNERS[member][turn % len(SIGNERS[member])] for member in members]
        model = model_of(bench, {member: features[name] for member, name in zip(members, enrolled, strict=True)})
        for signer, names in SIGNERS.items():
            for name in set(names) - set(enrolled):
                visits += [(signer in members, *visit) for visit in _visits(model, clips[name], signer)]
    rows: list[list[Cell]] = []
    for title, wanted in (("Members", "right name"), ("Strangers", "stranger")):
        theirs = [(outcome, delay_s) for member, outcome, delay_s in visits if member == (title == "Members")]
        counts, hits = Counter(outcome for outcome, _ in theirs), np.array([outcome == wanted for outcome, _ in theirs])
        delays_s = [delay_s for outcome, delay_s in theirs if outcome == wanted]
        median = float(np.median(delays_s)) if delays_s else "-"
        rows.append([title, *(counts[outcome] for outcome in OUTCOMES), Rate.among(hits, np.arange(len(hits))), median])
    method = (
        "Each of the 10 households of 3 of the 5 signers is enrolled from one clip each, and all other clips are "
        "replayed. The time runs from the first good face to the event."
    )
    yield Table("Video", method, ["Visits of", *map(str.capitalize, OUTCOMES), "As wanted", "Median, s"], rows)
