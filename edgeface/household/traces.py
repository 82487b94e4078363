"""Finding what this device holds of a person, and saying it. Nothing is changed here."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface import people
from edgeface.config import Config
from edgeface.errors import ImageError, UserError
from edgeface.household.folders import folder_of
from edgeface.household.journal import Forgetting
from edgeface.household.survey import Survey
from edgeface.people import Outcome, Report
from edgeface.recognition import model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import finder
from edgeface.store.devices import Devices
from edgeface.store.history import History
from edgeface.vision import photos
from edgeface.vision.align import Array, overlap
from edgeface.vision.finder import SAME_FACE_OVERLAP
from edgeface.wording import counted

MOST_PHOTOS = 20  # are enough to know a face by
OUT_OF_REACH = (
    "edgeface cannot reach: backups, copies of the model outside the household, what subscribers such as "
    "Home Assistant recorded, the system journal, photos of them in other people's folders, and visits in which they "
    "were not recognisable."
)


class Traces(NamedTuple):
    forgetting: Forgetting
    summary: str  # true once that is finished


def find_traces(person: Person, survey: Survey, history: History) -> Traces:
    """Refuses if any could not be removed."""
    config = survey.config
    _check_model(survey)
    _check_folder(person, config)
    likeness = _likeness_of(person, survey.report, config.people_folder)
    visits = history.visits_showing(person.id, likeness)
    among_strangers = _among_strangers(likeness, set(visits), config.people_folder)
    misfiled = _misfiled(person, survey)
    forgetting = Forgetting(
        person,
        likeness=[] if likeness is None else likeness.tolist(),
        among_strangers=[bytes(file.relative_to(config.people_folder)) for file in among_strangers],
        misfiled=[bytes(file.relative_to(config.people_folder)) for file in misfiled],
    )
    return Traces(forgetting, _summary(person, survey, history, len(visits), among_strangers, misfiled))


def _check_model(survey: Survey) -> None:
    model = survey.config.model_folder
    if not model_folder.locate(model).exists() and survey.manifest is None:
        return
    model_folder.check_replaceable(model)
    if not survey.model_is_writable:
        raise UserError(f"{model} cannot be written, so nobody can be taken out of it; make it writable")
    if survey.model_is_damaged:
        try:
            model_folder.read(model)
        except UserError as error:
            if survey.manifest is None or isinstance(error, model_folder.NewerFormatError):
                raise


def _check_folder(person: Person, config: Config) -> None:
    top = config.people_folder
    if not top.is_dir():
        if config.people or top.is_symlink():
            raise UserError(f"there is no folder {top}, so their photos cannot be deleted; mount it, or check the path")
        return
    broken_links = [path for path in top.iterdir() if not path.exists()]
    namesakes = [link for link in broken_links if people.look_of(link.name) == people.look_of(person.name)]
    folder = folder_of(top, person.id) or next(iter(namesakes), None)
    if folder is None:
        return
    if folder.is_symlink():
        raise UserError(
            f"{folder} is a link to {folder.readlink()}, where edgeface deletes nothing; "
            "delete those photos and the link, then forget them again"
        )
    for place in (top, *(Path(path) for path, _, _ in os.walk(folder))):
        if not os.access(place, os.W_OK):
            raise UserError(f"{place} cannot be written, so their photos cannot be deleted; give this user access")


def _likeness_of(person: Person, report: Report, people_folder: Path) -> Array | None:
    """The mean features of their photos: as the trainer left them, or else from the photos."""
    if report.embedder == EMBEDDER.id and person.id in report.likeness:
        return np.array(report.likeness[person.id], np.float32)
    folder = folder_of(people_folder, person.id)
    if folder is None:
        return None
    outcomes = {outcome.file: outcome for outcome in report.outcomes}
    vectors: list[Array] = []
    for file in people.files_in(folder):
        vectors += _their_face(file, outcomes.get(people.readable(file.relative_to(people_folder))))
        if len(vectors) >= MOST_PHOTOS:
            break
    return unit(np.sum(vectors, axis=0)) if vectors else None


def _their_face(file: Path, outcome: Outcome | None) -> list[Array]:
    """The face that the trainer used; in a photo that it has not seen, the only one."""
    try:
        photo = photos.scan(file, finder(), outcome.turns if outcome else 0)
    except ImageError:
        return []
    faces = photo.faces if len(photo.faces) == 1 else []
    if outcome:
        box = outcome.box if outcome.status == "used" else None
        faces = [face for face in photo.faces if box and overlap(photo.box_in_file(face), box) > SAME_FACE_OVERLAP]
    return [EMBEDDER.describe(photo.image, face.points) for face in faces]


def _among_strangers(likeness: Array | None, visits: set[str], people_folder: Path) -> list[Path]:
    """The pictures of those visits, and any other that shows their face, such as that of a visit long expired."""
    files = [file for folder in people.strangers_folders(people_folder) for file in people.files_in(folder)]
    return [file for file in files if file.stem.partition(" ")[2] in visits or _shows(file, likeness)]


def _shows(file: Path, likeness: Array | None) -> bool:
    if likeness is None:
        return False
    try:
        photo = photos.scan(file, finder())
    except ImageError:
        return False
    scores = (EMBEDDER.describe(photo.image, face.points) @ likeness for face in photo.faces)
    return any(score >= EMBEDDER.likeness.same_visitor for score in scores)


def _misfiled(person: Person, survey: Survey) -> list[Path]:
    """Photos in others' folders that the trainer left out for looking like them."""
    learned = survey.manifest.people if survey.manifest else []
    reasons = {people.looks_like(known.name) for known in learned if known.id == person.id}
    flagged = {
        (outcome.person, people.within_person(outcome.file))
        for outcome in survey.report.outcomes
        if outcome.reason in reasons
    }
    if not flagged:
        return []
    return [
        file
        for other, folder in people.folders(survey.config.people_folder).items()
        for file in people.files_in(folder)
        if (other.id, people.readable(file.relative_to(folder))) in flagged and file.exists()
    ]


def _summary(
    person: Person, survey: Survey, history: History, visits: int, among_strangers: list[Path], misfiled: list[Path]
) -> str:
    top = survey.config.people_folder
    folder = folder_of(top, person.id)
    listed = {photo.file for photo in survey.photos}
    files = list(people.files_in(folder)) if folder else []
    files = [file for file in files if people.readable(file.relative_to(top)) in listed]
    linked = [file for file in files if file.resolve() != top.resolve() / file.relative_to(top)]
    linked += [file for file in among_strangers if file.is_symlink()]
    files += among_strangers
    removed = f"{counted(len(files) - len(linked), 'photo')}, {counted(visits, 'visit')}"
    if survey.manifest and any(known.id == person.id for known in survey.manifest.people):
        removed += ", and their place in the model"
    sentences = [f"Forgot {person.name}: {removed}."]
    if folder is None:
        sentences.append(f"They have no folder in {top}; training from photos kept elsewhere would bring them back.")
    if linked:
        links = counted(len(linked), "link")
        sentences.append(f"It also removed {links} to photos; the originals stay, such as {linked[0].resolve()}.")
    if misfiled:
        names = ", ".join(people.readable(file.relative_to(top)) for file in misfiled)
        sentences.append(f"What looks like them in others' folders is kept, and stays out of the model: {names}.")
    sentences.append("Their MQTT topics and Home Assistant entities go when the daemon next reaches the broker.")
    satellites = Devices(history.database).all()
    if satellites:
        sentences.append(
            f"It reaches {counted(len(satellites), 'satellite')} through the hub; "
            "Devices on the page shows any that has not confirmed."
        )
    return people.readable(" ".join([*sentences, OUT_OF_REACH]))
