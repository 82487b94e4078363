"""Replay every visit once without the check, and keep all that training and measuring need of it."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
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
from tools.liveness.sources import FEWEST_FRAMES, FRAME_S, SOURCES, VISIT_S, clips_of
from tools.networks.label import FOLDER

RESTLESS = Policy(decided_rest_s=0, undecided_rest_s=0)  # a look in every frame, as while the check is open
SMALLEST_PX = 24
DOOR_FACES_PX = (24, 28, 36, 48, 64)
DOOR_PICTURE_PX = 48
DOOR_PICTURE_EVERY = 10  # of a source's pictures, one in so many is also shown at the door
POSTER_FACES_PX = (36, 64)
POSTER_EVERY = 3  # of the signers' clips
ENROLLED_VIEWS = 4
PEER_VIEWS = 6  # MiniFASNet's answer is its mean over this many: what fits into the time to a name
SAME_PLACE = 0.3  # the overlap of a face's boxes in two frames
WALKERS = ("face-demographics-*.mp4", "head-pose-*.mp4")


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
    peer: float  # MiniFASNet's probability that it is live


def load(work: Path, name: str) -> Iterator[Visit]:
    with (work / f"visits-{name}.pickle").open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


class Replayer:
    def __init__(self, peer: MiniFasNet) -> None:
        self._peer = peer
        self._bench = Bench({})

    def visits(self, frames: list[Frame], is_live: bool, door_faces_px: Iterable[int]) -> Iterator[Visit]:
        """The recording as it is, and in each condition at each size. Its face is enrolled from its own best views."""
        seen, _ = _replay(Model.empty(), frames)
        if len(seen) < FEWEST_FRAMES:
            yield Visit(is_live, "", [], None, 0.0)
            return
        model = self._model_of(seen)
        yield self._visit(model, frames, is_live, "")
        by_size = sorted((face for _, face, _ in seen), key=lambda face: face.width_px)
        for face_px in door_faces_px:
            for name, condition in CONDITIONS.items():
                spoiled = at_the_door(frames, by_size[len(by_size) // 2], face_px, condition)
                yield self._visit(model, spoiled, is_live, f"{name} {face_px}")

    def _model_of(self, seen: list[tuple[Frame, Face, bool]]) -> Model:
        bench = self._bench
        best = sorted(seen, key=lambda view: -quality_of(view[1], view[0].image.shape))[:ENROLLED_VIEWS]
        features = np.array([features_of(bench.front(), frame.image, face.points) for frame, face, _ in best])
        faces = Faces(features, np.zeros(len(features), int))
        trained = enrol([Person("shown", "shown")], faces, bench.recipe, bench.background())
        return Model(bench.recipe, bench.find, bench.front(), trained.network, trained.gallery)

    def _visit(self, model: Model, frames: list[Frame], is_live: bool, condition: str) -> Visit:
        seen, named_s = _replay(model, frames)
        sightings = [
            Sighting(frame.time_s, face, surroundings_of(frame.image, face.points), is_new)
            for frame, face, is_new in seen
        ]
        peer = 0.0
        if seen and named_s is not None:
            peer = float(np.mean([self._peer(frame.image, face.box) for frame, face, _ in seen[:PEER_VIEWS]]))
        return Visit(is_live, condition, sightings, named_s, peer)


def _replay(model: Model, frames: list[Frame]) -> tuple[list[tuple[Frame, Face, bool]], float | None]:
    """One face in each frame, with whether it is newly found, and the time of the first name. It is the largest one."""
    watcher = Watcher(model, "liveness", "door", smallest_px=SMALLEST_PX, policy=RESTLESS)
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


def _of_source(replayer: Replayer, folder: Path) -> Iterator[Visit]:
    for number, clip in enumerate(clips_of(folder)):
        frames = [Frame(np.asarray(cv2.imread(path)), time_s) for time_s, path in clip.files.items()]
        also_at_the_door = not clip.is_live and number % DOOR_PICTURE_EVERY == 0
        yield from replayer.visits(frames, clip.is_live, [DOOR_PICTURE_PX] if also_at_the_door else [])


def _of_videos(replayer: Replayer, paths: Iterable[Path]) -> Iterator[Visit]:
    for path in sorted(paths):
        frames = [Frame(frame.image, frame.time_s) for frame in video_frames(path)]
        for start_s in np.arange(0, frames[-1].time_s - 1, VISIT_S):  # a last stretch under a second is no visit
            stretch = [frame for frame in frames if start_s <= frame.time_s < start_s + VISIT_S]
            yield from replayer.visits(stretch, True, DOOR_FACES_PX)


def _of_posters(replayer: Replayer, paths: Iterable[Path]) -> Iterator[Visit]:
    """Simulated, and the hardest kind: a clip's first frame, frozen, is a life-size poster with no edge in sight."""
    for path in sorted(paths)[::POSTER_EVERY]:
        image = next(iter(video_frames(path))).image
        frames = [Frame(image, time_s) for time_s in np.arange(0, VISIT_S, FRAME_S).tolist()]
        yield from replayer.visits(frames, False, POSTER_FACES_PX)


@click.command()
@click.option("--minifasnet", type=FOLDER, required=True)
@click.option("--videos", type=FOLDER, required=True, help="Intel's sample videos, with `signers` among them.")
@click.argument("spoof", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(minifasnet: Path, videos: Path, spoof: Path, work: Path) -> None:
    """Write WORK/visits-NAME.pickle for each source in SPOOF, the signers and the walkers, unless it is there."""
    replayer = Replayer(MiniFasNet(minifasnet))
    by_name = {source: _of_source(replayer, spoof / source) for source in SOURCES}
    by_name["signers"] = _of_videos(replayer, videos.glob("signers/*.mkv"))
    by_name["walkers"] = _of_videos(replayer, [path for pattern in WALKERS for path in videos.glob(pattern)])
    by_name["posters"] = _of_posters(replayer, videos.glob("signers/*.mkv"))
    for name, replayed in by_name.items():
        output = work / f"visits-{name}.pickle"
        if output.exists():
            continue
        draft = output.with_suffix(".new")
        with draft.open("wb") as file:
            for visit in replayed:
                pickle.dump(visit, file)
        draft.replace(output)
        print(f"{name}: done", flush=True)


if __name__ == "__main__":
    from tools.liveness import visits  # the pickles must name this module, and not `__main__`

    visits.main()
