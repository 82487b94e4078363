"""Removing every trace of a person that this device holds."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.config import Config
from edgeface.recognition import manifest
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model, pack
from edgeface.store.history import History
from edgeface.store.models import SPARES
from edgeface.store.outbox import Outbox
from edgeface.vision.align import Array

MARKS = "forgetting"  # in the state folder: a file for each person whom a running daemon may still name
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
    likeness = _likeness_of(person, config.model_folder)
    _remove_from_model(person, config)
    _leave_mark(person, config.state)
    photos = _remove_folder(person, config.people_folder)
    visits = history.forget(person.id, likeness)
    outbox.forget(person.id)
    return (
        f"Forgot {person.name}: {photos} photos, {visits} visits, and their place in the model. Their MQTT topics and "
        f"Home Assistant entities go when the daemon next reaches the broker. {OUT_OF_REACH}"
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


def _likeness_of(person: Person, model: Path) -> Array | None:
    likeness = people.read_report(model).likeness.get(person.id)
    return np.array(likeness, np.float32) if likeness else None


def _remove_from_model(person: Person, config: Config) -> None:
    """With the trainer's by-products and the spare. The projection is refitted at the next retraining."""
    spares = config.state / SPARES
    if not manifest.locate(config.model_folder).exists():
        shutil.rmtree(spares, ignore_errors=True)
        return
    old, files = manifest.read(config.model_folder)  # raises for a damaged model, whose spare must then stay
    gallery = Model.of(old, files).gallery.without(person.id)
    shutil.rmtree(spares, ignore_errors=True)
    manifest.write(config.model_folder, pack(old.recipe, old.dropped, gallery, files))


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
