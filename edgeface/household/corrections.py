"""A corrected visit: its one picture among the photos, and its row in the history."""

from pathlib import Path

from edgeface import people
from edgeface.config import Config
from edgeface.household import folders
from edgeface.household.journal import Correction, Undoing
from edgeface.household.request import allow_leaving
from edgeface.store.history import History
from edgeface.store.selection import Visit
from edgeface.vision.quality import USABLE


def obstacle_to_learning(visit: Visit, as_member: bool = True) -> str | None:
    """Why a visit's picture must not join the photos, if it must not."""
    if visit["live"] is False:
        return "edgeface does not learn from a print or a screen"
    if not visit["has_picture"]:
        return "this visit has no picture to learn from"
    if as_member and visit["quality"] < USABLE:
        return "this face is too poor to learn from; pick a clearer visit"
    return None


def finish_correction(change: Correction, config: Config, history: History) -> None:
    """Nothing happens if the picture was never stored."""
    owner = change.person.id if change.person else None
    if owner not in _copies_of(change.picture, config.people_folder):
        return
    for visit in history.visits(1, id=change.visit):
        for other, file in _copies_of(visit["correction"], config.people_folder).items():
            if (other, file.name) != (owner, change.picture):
                delete_photo(config, file, other)
    history.relabel(change.visit, "identified" if change.person else "stranger", change.person, change.picture)


def finish_undoing(change: Undoing, config: Config, history: History) -> None:
    for visit in history.visits(1, id=change.visit):
        everyone = [*people.folders(config.people_folder), *history.people()]
        for owner, file in _copies_of(visit["correction"], config.people_folder).items():
            delete_photo(config, file, owner)
        person = next((person for person in everyone if person.id == visit["announced_person"]), None)
        outcome = visit["announced"]
        if outcome == "identified" and person is None:  # they have since left the household
            outcome = "stranger"
        history.relabel(change.visit, outcome, person, None)


def delete_photo(config: Config, file: Path, owner: str | None) -> None:
    """At the owner's word, so its person may leave the model with it."""
    if owner:
        allow_leaving(config, owner)
    folders.remove_photo(config.people_folder, file)


def _copies_of(picture: str | None, people_folder: Path) -> dict[str | None, Path]:
    """By person's id, and None for the strangers. They are found by name, since a folder may have been renamed."""
    if not picture:
        return {}
    places: dict[str | None, Path] = {None: people_folder / people.STRANGERS}
    for person, folder in people.folders(people_folder).items():
        places[person.id] = folder / people.FROM_CAMERA
    return {owner: place / picture for owner, place in places.items() if (place / picture).exists()}
