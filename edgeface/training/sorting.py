"""From a people folder to labelled faces: which file counts, and which face in it."""

import contextlib
import copy
import itertools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.errors import UserError
from edgeface.parallel import each
from edgeface.people import Outcome
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person
from edgeface.training.reading import Found, Reader, stack
from edgeface.vision import photos, videos
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

MOST_FILES = 200_000
MOST_COMPARED = 50  # of a person's other photos, to find them in a group photo
MOST_LISTED = 20  # files in an error message
CENTRAL, ASIDE = 0.12, 0.25  # distances from a photo's centre, as shares of its size
DOMINANT = 1.6  # times the width of every other face
LIKENESS = EMBEDDER.likeness
LOOKS_UNLIKE = "looks unlike their other photos"  # the one reason that a photo in use can have


@dataclass
class Shot:
    """A photo or a video's frame with usable faces, and the one chosen as its owner's."""

    outcome: Outcome
    faces: list[Found]
    face: Found | None = None
    modified_s: float = 0.0

    @property
    def is_from_camera(self) -> bool:
        return self.outcome.file.split("/")[1] == people.FROM_CAMERA


@dataclass
class SortedPhotos:
    shots: dict[Person, list[Shot]] = field(default_factory=dict)  # only people and shots with a chosen face
    stranger_shots: list[Shot] = field(default_factory=list)
    people_left_out: list[Person] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def strangers(self) -> list[Found]:
        return [face for shot in self.stranger_shots if shot.outcome.status == "used" for face in shot.faces]

    def drop_unchosen(self) -> None:
        for person, shots in list(self.shots.items()):
            shots[:] = [shot for shot in shots if shot.face]
            if not shots:
                self.warnings.append(f"{person.name} has no usable photo, and is left out.")
                self.people_left_out.append(person)
                del self.shots[person]


def likeness_of(faces: list[Found]) -> Array:
    return stack([face.likeness for face in faces])


def chosen(shots: list[Shot]) -> list[Found]:
    return [shot.face for shot in shots if shot.face]


def sort_photos(folder: Path, read: Reader) -> SortedPhotos:
    result = _usable_photos(folder, read)
    for shots in result.shots.values():
        _choose_faces(shots)
    result.drop_unchosen()
    result.warnings += _flag_misfiled(result.shots)
    result.drop_unchosen()
    _flag_overruled(result)
    result.outcomes = _one_for_each_file(result.outcomes)
    return result


def _listing(folder: Path) -> tuple[dict[str, Person], list[Path]]:
    """The people by their folders' names, and every file."""
    if not folder.is_dir():
        raise UserError(f"there is no folder {folder}; give one that holds a folder of photos for each person")
    try:
        owners = {path.name: person for person, path in people.folders(folder).items()}
        paths = list(itertools.islice(people.files_in(folder), MOST_FILES + 1))
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}; give this user access to it") from error
    if len(paths) > MOST_FILES:
        raise UserError(f"{folder} holds more than {MOST_FILES} files, which is the limit; is it the right folder?")
    return owners, paths


def _usable_photos(folder: Path, read: Reader) -> SortedPhotos:
    owners, paths = _listing(folder)
    result = SortedPhotos({person: [] for person in owners.values()})
    left_out = {name: people.left_out_in(folder / name) for name in owners}
    originals: dict[tuple[str, str], str] = {}  # by top folder and content
    for path, reading in zip(paths, each(read, paths, "Reading photos"), strict=True):
        if reading is None:
            continue
        relative = path.relative_to(folder)
        top, file = relative.parts[0], people.readable(relative)
        person = owners.get(top)
        original = originals.setdefault((top, reading.digest), file)
        usable = [face for face in reading.faces if face.quality >= USABLE]
        outcome = Outcome(file, person.id if person else None, "skipped")
        modified_s = 0.0
        with contextlib.suppress(OSError):  # the reading says what is wrong
            outcome.size_bytes = path.stat().st_size
            modified_s = path.stat().st_mtime
        shots = []
        if path.parent == folder:
            outcome.reason = "not in a person's folder; make one folder for each person"
        elif reading.problem:
            outcome.reason = reading.problem
        elif original != file:
            outcome.reason = f"duplicate of {original}"
        elif not usable:
            outcome.reason = f"the face is {reading.faces[0].weakness}"
        elif person and reading.digest in left_out[top]:
            outcome.status = "flagged"
            outcome.reason = people.LOOKS_FORGOTTEN
        elif person:
            shots = _shots_of(outcome, usable, modified_s)
            result.shots[person] += shots
        elif videos.is_video(path):
            outcome.reason = "a video counts only in a person's folder"
        else:
            _mark_used(outcome, usable[0])
            result.stranger_shots.append(Shot(outcome, _whole_if_any(usable), modified_s=modified_s))
        result.outcomes += [shot.outcome for shot in shots] or [outcome]
    return result


def _shots_of(outcome: Outcome, faces: list[Found], modified_s: float) -> list[Shot]:
    """One for a photo, and one for each view of a video. Each has an outcome of its own."""
    frames = itertools.groupby(faces, key=lambda face: face.time_s)
    return [Shot(copy.copy(outcome), list(in_frame), modified_s=modified_s) for _, in_frame in frames]


def _mark_used(outcome: Outcome, face: Found) -> None:
    outcome.status = "used"
    outcome.box = face.box
    outcome.turns = face.turns
    outcome.time_s = face.time_s


def _one_for_each_file(outcomes: list[Outcome]) -> list[Outcome]:
    """A video has the outcome of its best view that is used, if any is."""
    merged = []
    for file, group in itertools.groupby(outcomes, key=lambda outcome: outcome.file):
        views = list(group)
        if not videos.is_video(Path(file)):
            merged += views
            continue
        used = [view for view in views if view.status == "used"]
        best = (used or views)[0]
        best.views = len(used)
        if any(view.reason == LOOKS_UNLIKE for view in used):
            best.reason = LOOKS_UNLIKE
        merged.append(best)
    return merged


def _whole_if_any(faces: list[Found]) -> list[Found]:
    return [face for face in faces if face.whole] or faces


def _choose_faces(shots: list[Shot]) -> None:
    """In a group photo the owner is the face that the other photos agree with; with no others, a dominant one."""
    alone = [shot.faces[0] for shot in shots if len(shot.faces) == 1]
    for shot in shots:
        if len(shot.faces) == 1:
            shot.face = shot.faces[0]
        elif len(shots) > 1:
            others = [other for other in shots[:MOST_COMPARED] if other is not shot]
            shot.face = _supported_face(shot.faces, alone, others)
        if not shot.face and not alone:
            shot.face = _dominant_face(shot.faces)
        if shot.face:
            _mark_used(shot.outcome, shot.face)
        else:
            shot.outcome.reason = f"ambiguous: {len(shot.faces)} faces, and none is clearly theirs; crop it"


def _supported_face(faces: list[Found], alone: list[Found], others: list[Shot]) -> Found | None:
    """The face that is clearly most like the person's portraits, or else like someone in each other photo."""
    views = likeness_of(faces)
    if alone:
        support = views @ unit(likeness_of(alone).mean(axis=0))
    else:
        support = np.mean([(views @ likeness_of(other.faces).T).max(axis=1) for other in others], axis=0)
    largest, *smaller = faces
    if largest.off_centre < CENTRAL and all(face.off_centre > ASIDE for face in smaller):
        support[0] += LIKENESS.clear_lead  # the photo was aimed at it
    second, best = np.sort(support)[-2:]
    if best > LIKENESS.unlike and best - second > LIKENESS.clear_lead:
        return faces[int(support.argmax())]
    return None


def _dominant_face(faces: list[Found]) -> Found | None:
    largest, *smaller = _whole_if_any(faces)
    dominates = all(
        largest.box[2] > DOMINANT * face.box[2] and largest.off_centre < face.off_centre for face in smaller
    )
    return largest if dominates else None


def _flag_misfiled(everyone: dict[Person, list[Shot]]) -> list[str]:
    """Leave out a photo that is plainly someone else's: it would lend them this person's name."""
    views = [likeness_of(chosen(shots)) for shots in everyone.values()]
    means = unit(np.array([own.sum(axis=0) for own in views]))
    names = [person.name for person in everyone]
    warnings = []
    for index, (own, shots) in enumerate(zip(views, everyone.values(), strict=True)):
        _, file_numbers = np.unique([shot.outcome.file for shot in shots], return_inverse=True)
        if not file_numbers.any():
            continue
        sums_by_file = np.zeros_like(own)
        np.add.at(sums_by_file, file_numbers, own)
        their_others = unit(own.sum(axis=0) - sums_by_file[file_numbers])  # a video's views do not vouch for it
        at_home, elsewhere = (own * their_others).sum(axis=1), own @ means.T
        elsewhere[:, index] = -1
        for shot, home, scores in zip(shots, at_home, elsewhere, strict=True):
            outcome, best = shot.outcome, scores.max()
            if home < LIKENESS.same_person < best and best - home > 1.5 * LIKENESS.clear_lead:
                shot.face = None
                outcome.status, outcome.reason = "flagged", people.looks_like(names[scores.argmax()])
                warnings.append(f"{outcome.file} {outcome.reason}, and is left out. Is it in the wrong folder?")
            elif home < LIKENESS.unlike and len(own) > 2:
                outcome.reason = LOOKS_UNLIKE
                warnings.append(f"{outcome.file} looks unlike the other photos of {names[index]}. Is it of them?")
    return list(dict.fromkeys(warnings))


def _flag_overruled(found: SortedPhotos) -> None:
    """Leave out a stranger's picture that the owner has since contradicted, by naming a visit of the same face.

    A look-alike's picture stays, as long as the named visit is clearly more like the person's other photos.
    """
    for person, shots in found.shots.items():
        own = likeness_of(chosen(shots))
        for shot, view in zip(shots, own, strict=True):
            if not shot.is_from_camera:
                continue
            at_home = float(view @ unit(own.sum(axis=0) - view)) if len(own) > 1 else 0.0
            least = max(LIKENESS.same_visitor, at_home - LIKENESS.clear_lead)
            for stranger in found.stranger_shots:
                if stranger.modified_s < shot.modified_s and (likeness_of(stranger.faces) @ view).max() >= least:
                    stranger.outcome.status = "flagged"
                    stranger.outcome.reason = f"a later visit of this face was named {person.name}"


def why_empty(folder: Path, found: SortedPhotos) -> UserError:
    if not found.outcomes:
        kinds = ", ".join(sorted(photos.SUFFIXES | videos.SUFFIXES))
        return UserError(f"no photos in {folder}; it needs one folder for each person, with files such as {kinds}")
    reasons = [f"\n  {outcome.file}: {outcome.reason or 'a stranger'}" for outcome in found.outcomes[:MOST_LISTED]]
    return UserError(f"no usable photo of anyone in {folder}; add a clear photo of a face{''.join(reasons)}")
