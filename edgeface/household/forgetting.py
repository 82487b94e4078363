"""Removing every trace of a person that this device holds."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.config import Config
from edgeface.errors import ImageError
from edgeface.people import Outcome
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import finder, pack_without
from edgeface.store.history import History
from edgeface.store.models import SPARES
from edgeface.store.outbox import Outbox
from edgeface.vision import photos
from edgeface.vision.align import Array, overlap
from edgeface.vision.finder import SAME_FACE_OVERLAP

MARKS = "forgetting"  # in the state folder: a file for each person whom a running daemon may still name
MOST_PHOTOS = 20  # are enough to know a face by
OUT_OF_REACH = (
    "edgeface cannot reach: backups, copies of the model on other devices, what subscribers such as Home Assistant "
    "recorded, the system journal, photos of them in other people's folders, and visits in which they were not "
    "recognisable."
)


def forget(person: Person, config: Config, history: History, outbox: Outbox) -> str:
    """Under the lock. Says what was done.

    A running daemon names them until it has taken up the model without them. So the model goes first, and a mark is
    left, by which `finish_forgetting` removes what the daemon stored in between.
    """
    likeness = _likeness_of(person, config)
    _remove_from_model(person, config)
    _leave_mark(person, config.state)
    photo_count = _remove_folder(person, config.people_folder)
    visits = history.forget(person.id, likeness)
    outbox.forget(person.id)
    return (
        f"Forgot {person.name}: {photo_count} photos, {visits} visits, and their place in the model. Their MQTT topics "
        f"and Home Assistant entities go when the daemon next reaches the broker. {OUT_OF_REACH}"
    )


def finish_forgetting(state: Path, history: History, outbox: Outbox, still_named: Collection[str]) -> None:
    """For the daemon, once all is stored that it saw with earlier models. `still_named` are the ids in its model."""
    marks = set((state / MARKS).glob("*"))
    if not marks:
        return
    marks -= {_mark_of(person_id, state) for person_id in still_named}
    stored = {person.id for person in history.people()} | outbox.people()
    for person_id in stored:
        if _mark_of(person_id, state) in marks:
            history.forget(person_id, None)
            outbox.forget(person_id)
    for mark in marks:
        mark.unlink(missing_ok=True)


def _likeness_of(person: Person, config: Config) -> Array | None:
    """The mean features of their photos: as the trainer left them, unless it had another embedder."""
    report = people.read_report(config.model_folder)
    if report.embedder == EMBEDDER.id and person.id in report.likeness:
        return np.array(report.likeness[person.id], np.float32)
    theirs = [outcome for outcome in report.outcomes if outcome.person == person.id and outcome.status == "used"]
    vectors = [vector for outcome in theirs[:MOST_PHOTOS] for vector in _described(outcome, config.people_folder)]
    return unit(np.sum(vectors, axis=0)) if vectors else None


def _described(outcome: Outcome, people_folder: Path) -> list[Array]:
    """The face that the trainer used, if the photo still shows it."""
    try:
        photo = photos.scan(people_folder / outcome.file, finder())
    except ImageError:
        return []
    used = [
        face
        for face in photo.faces
        if outcome.box and overlap(photo.box_in_file(face), outcome.box) > SAME_FACE_OVERLAP
    ]
    return [EMBEDDER.describe(photo.image, face.points) for face in used]


def _remove_from_model(person: Person, config: Config) -> None:
    """With the trainer's by-products and the spare. The projection is refitted at the next retraining."""
    spares = config.state / SPARES
    if not model_folder.locate(config.model_folder).exists():
        shutil.rmtree(spares, ignore_errors=True)
        return
    old, files = model_folder.read(config.model_folder)  # raises for a damaged model, whose spare must then stay
    without_them = pack_without(person.id, old, files)
    shutil.rmtree(spares, ignore_errors=True)
    model_folder.write(config.model_folder, without_them)


def _mark_of(person_id: str, state: Path) -> Path:
    return state / MARKS / manifest.checksum(person_id.encode())


def _leave_mark(person: Person, state: Path) -> None:
    mark = _mark_of(person.id, state)
    mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mark.touch()


def _remove_folder(person: Person, people_folder: Path) -> int:
    """Returns how many files it held."""
    folders = {known.id: folder for known, folder in people.folders(people_folder).items()}
    folder = folders.get(person.id)
    if folder is None:
        return 0
    count = len(list(people.files_in(folder)))
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
    return count
