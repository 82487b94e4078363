"""Replay every visit once without the check, and keep all that training and measuring need of it."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
import numpy as np

from edgeface.evaluate.bench import Bench
from edgeface.liveness.surroundings import Surroundings, surroundings_of
from edgeface.recognition.features import features_of
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model
from edgeface.training.enrol import Faces, enrol
from edgeface.vision.align import overlap
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import quality_of
from edgeface.visits.policy import Policy
from edgeface.visits.watcher import Watcher
from tools.liveness.door import CONDITIONS, at_the_door
from tools.liveness.minifasnet import MiniFasNet
from tools.liveness.recordings import Recording, recordings
from tools.liveness.sources import FEWEST_FRAMES
from tools.networks.label import FOLDER

RESTLESS = Policy(decided_rest_s=0, undecided_rest_s=0)  # a look in every frame, as while the check is open
SMALLEST_PX = 24
ENROLLED_VIEWS = 4
PEER_VIEWS = 6  # MiniFASNet's answer is its mean over this many: what fits into the time to a name
SAME_PLACE = 0.3  # the overlap of a face's boxes in two frames


class Sighting(NamedTuple):
    time_s: float
    face: Face
    surroundings: Surroundings
    is_new: bool  # the face was not followed here from the sighting before


class Visit(NamedTuple):
    is_live: bool
    condition: str  # empty for a recording as it is
    sightings: list[Sighting]
    named_s: float | None  # without the check
    peer: float  # MiniFASNet's probability that it is live, if it is named


def load(work: Path, name: str) -> Iterator[Visit]:
    with (work / f"visits-{name}.pickle").open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def model_of(bench: Bench, seen: list[tuple[Frame, Face]]) -> Model:
    """Of the face that is shown, from its own best views."""
    best = sorted(seen, key=lambda view: -quality_of(view[1], view[0].image.shape))[:ENROLLED_VIEWS]
    features = np.array([features_of(bench.front(), frame.image, face.points) for frame, face in best])
    faces = Faces(features, np.zeros(len(features), int))
    trained = enrol([Person("shown", "shown")], faces, bench.recipe, bench.background())
    return Model(bench.recipe, bench.find, bench.front(), trained.network, trained.gallery)


def versions(recording: Recording, faces: list[Face]) -> Iterator[tuple[str, list[Frame]]]:
    """Its frames as they are, and then in each condition at each size, each after the name of that."""
    yield "", recording.frames
    usual = sorted(faces, key=lambda face: face.width_px)[len(faces) // 2]
    for face_px in recording.door_faces_px:
        for name, condition in CONDITIONS.items():
            yield f"{name} {face_px}", at_the_door(recording.frames, usual, face_px, condition)


def _visits(recording: Recording, bench: Bench, peer: MiniFasNet) -> Iterator[Visit]:
    seen, _ = _replay(Model.empty(), recording.frames)
    if len(seen) < FEWEST_FRAMES:
        yield Visit(recording.is_live, "", [], None, 0.0)
        return
    model = model_of(bench, [(frame, face) for frame, face, _ in seen])
    for condition, frames in versions(recording, [face for _, face, _ in seen]):
        seen, named_s = _replay(model, frames)
        sightings = [
            Sighting(frame.time_s, face, surroundings_of(frame.image, face.points), is_new)
            for frame, face, is_new in seen
        ]
        first_views = seen[:PEER_VIEWS] if named_s is not None else []
        answers = [peer(frame.image, face.box) for frame, face, _ in first_views]
        yield Visit(recording.is_live, condition, sightings, named_s, fmean(answers or [0.0]))


def _replay(model: Model, frames: list[Frame]) -> tuple[list[tuple[Frame, Face, bool]], float | None]:
    """One face in each frame, with whether it is newly found, and the time of the first name. It is the largest one."""
    watcher = Watcher(model, "liveness", "door", smallest_px=SMALLEST_PX, liveness="off", policy=RESTLESS)
    seen = []
    notices = []
    last: Face | None = None
    for frame in frames:
        notices += watcher.step(frame)
        faces = watcher.followed_faces()
        followed = [face for face in faces if last and overlap(face.box, last.box) > SAME_PLACE]
        last = max(followed or faces, key=lambda face: face.width_px, default=None)
        if last:
            seen.append((frame, last, not followed))
    notices += watcher.finish(frames[-1].time_s)
    named_s = min((notice.event.time_s for notice in notices if notice.event.name), default=None)
    return seen, named_s


@click.command()
@click.option("--minifasnet", type=FOLDER, required=True)
@click.option("--videos", type=FOLDER, required=True, help="Intel's sample videos, with `signers` among them.")
@click.argument("spoof", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(minifasnet: Path, videos: Path, spoof: Path, work: Path) -> None:
    """Write WORK/visits-NAME.pickle for each source in SPOOF, the signers and the walkers, unless it is there."""
    bench = Bench({})
    peer = MiniFasNet(minifasnet)
    for name, of_source in recordings(spoof, videos).items():
        output = work / f"visits-{name}.pickle"
        if output.exists():
            continue
        draft = output.with_suffix(".new")
        with draft.open("wb") as file:
            for recording in of_source:
                for visit in _visits(recording, bench, peer):
                    pickle.dump(visit, file)
        draft.replace(output)
        print(f"{name}: done", flush=True)


if __name__ == "__main__":
    from tools.liveness import visits  # the pickles must name this module, and not `__main__`

    visits.main()
