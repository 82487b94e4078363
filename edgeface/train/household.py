"""From a people folder to labelled faces: which file counts, and which face in it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.errors import UserError
from edgeface.parallel import each
from edgeface.people import Outcome
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person
from edgeface.train.reading import Found, Reader
from edgeface.vision import photos
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

MOST_FILES = 200_000
# Products of learned features
SAME, UNLIKE, CLEAR_LEAD = 0.6, 0.3, 0.15


@dataclass
class Shot:
    """A photo with usable faces, and the one chosen as its owner's."""

    outcome: Outcome
    faces: list[Found]
    face: Found | None = None


def stack(rows: list[bytes]) -> Array:
    return np.frombuffer(b"".join(rows), np.float32).reshape(len(rows), -1 if rows else 0)


def likeness_of(faces: list[Found]) -> Array:
    return stack([face.likeness for face in faces])


def chosen(shots: list[Shot]) -> list[Found]:
    return [shot.face for shot in shots if shot.face]


@dataclass
class Household:
    shots: dict[Person, list[Shot]] = field(default_factory=dict)  # only people and shots with a chosen face
    strangers: list[Found] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(folder: Path, read: Reader) -> Household:
    if not folder.is_dir():
        raise UserError(f"there is no folder {folder}; give one that holds a folder of photos for each person")
    try:
        owners = {path.name: person for person, path in people.folders(folder).items()}
        paths = [path for path, _ in zip(people.files_in(folder), range(MOST_FILES + 1), strict=False)]
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}; give this user access to it") from error
    if len(paths) > MOST_FILES:
        raise UserError(f"{folder} holds more than {MOST_FILES} files, which is the limit; is it the right folder?")
    household, seen = Household({person: [] for person in owners.values()}), dict[tuple[str, str], str]()
    for path, reading in zip(paths, each(read, paths, "Reading photos"), strict=True):
        if reading is None:
            continue
        top, file = path.relative_to(folder).parts[0], people.readable(path.relative_to(folder))
        person, usable = owners.get(top), [face for face in reading.faces if face.quality >= USABLE]
        outcome = Outcome(file, person.id if person else None, "skipped")
        household.outcomes.append(outcome)
        if path.parent == folder:
            outcome.reason = "not in a person's folder; make one folder for each person"
        elif reading.problem:
            outcome.reason = reading.problem
        elif (first := seen.setdefault((top, reading.digest), file)) != file:
            outcome.reason = f"duplicate of {first}"
        elif not usable:
            outcome.reason = f"the face is {reading.faces[0].weakness}"
        elif person:
            household.shots[person].append(Shot(outcome, usable))
        else:
            outcome.status = "used"
            household.strangers += [face for face in usable if face.whole] or usable
    for shots in household.shots.values():
        _choose_faces(shots)
    _settle(household)
    household.warnings += _flag_misfiled(household.shots)
    _settle(household)
    return household


def _settle(household: Household) -> None:
    for person, shots in list(household.shots.items()):
        shots[:] = [shot for shot in shots if shot.face]
        if not shots:
            household.warnings.append(f"{person.name} has no usable photo, and is left out.")
            del household.shots[person]


def _is_subject(faces: list[Found]) -> Array:
    """True for the largest face, if it alone is in the middle of the photo."""
    aimed_at = faces[0].off_centre < 0.12 and all(face.off_centre > 0.25 for face in faces[1:])
    return np.array([aimed_at] + [False] * (len(faces) - 1))


def _choose_faces(shots: list[Shot]) -> None:
    """In a group photo the owner is the face that the other photos agree with; with no others, a dominant one."""
    alone = [shot.faces[0] for shot in shots if len(shot.faces) == 1]
    for shot in shots:
        others = [other for other in shots[:50] if other is not shot]
        if len(shot.faces) == 1:
            shot.face = shot.faces[0]
        elif others:
            views = likeness_of(shot.faces)
            if alone:
                support = views @ unit(likeness_of(alone).mean(axis=0))
            else:
                support = np.mean([(views @ likeness_of(other.faces).T).max(axis=1) for other in others], axis=0)
            support += CLEAR_LEAD * _is_subject(shot.faces)
            second, best = np.sort(support)[-2:]
            if best > UNLIKE and best - second > CLEAR_LEAD:
                shot.face = shot.faces[support.argmax()]
        if not shot.face and not alone:
            main, *rest = [face for face in shot.faces if face.whole] or shot.faces
            if all(main.box[2] > 1.6 * face.box[2] and main.off_centre < face.off_centre for face in rest):
                shot.face = main
        if shot.face:
            shot.outcome.status, shot.outcome.box = "used", shot.face.box
        else:
            shot.outcome.reason = f"ambiguous: {len(shot.faces)} faces, and none is clearly theirs; crop it"


def _flag_misfiled(everyone: dict[Person, list[Shot]]) -> list[str]:
    """Leave out a photo that is plainly someone else's: it would lend them this person's name."""
    views = [likeness_of(chosen(shots)) for shots in everyone.values()]
    means, names = unit(np.array([own.sum(axis=0) for own in views])), [person.name for person in everyone]
    warnings = []
    for index, (own, shots) in enumerate(zip(views, everyone.values(), strict=True)):
        at_home, elsewhere = (own * unit(own.sum(axis=0) - own)).sum(axis=1), own @ means.T
        elsewhere[:, index] = -1
        for shot, home, scores in zip(shots, at_home, elsewhere, strict=True) if len(own) > 1 else ():
            if scores.max() > SAME and scores.max() - home > 1.5 * CLEAR_LEAD and home < SAME:
                shot.face, shot.outcome.status = None, "flagged"
                shot.outcome.reason = f"looks like {names[scores.argmax()]}"
                warnings.append(
                    f"{shot.outcome.file} {shot.outcome.reason}, and is left out. Is it in the wrong folder?"
                )
            elif home < UNLIKE and len(own) > 2:
                warnings.append(f"{shot.outcome.file} looks unlike the other photos of {names[index]}. Is it of them?")
    return warnings


def why_empty(folder: Path, household: Household) -> UserError:
    if not household.outcomes:
        kinds = ", ".join(sorted(photos.SUFFIXES))
        return UserError(f"no photos in {folder}; it needs one folder for each person, with files such as {kinds}")
    reasons = [f"\n  {outcome.file}: {outcome.reason or 'a stranger'}" for outcome in household.outcomes[:20]]
    return UserError(f"no usable photo of anyone in {folder}; add a clear photo of a face{''.join(reasons)}")
