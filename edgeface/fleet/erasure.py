"""Carrying out the hub's forgettings on a satellite. Every step can be repeated, so a kill only delays it."""

import time

import numpy as np

from edgeface import people
from edgeface.errors import UserError
from edgeface.fleet.member import Parts
from edgeface.fleet.memory import Memory
from edgeface.household import forgetting, recovery
from edgeface.household.journal import Forgetting
from edgeface.household.lock import locked
from edgeface.recognition import model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.store.forgettings import Clues, Forgotten, digest_of
from edgeface.store.likenesses import likeness_bytes, packed
from edgeface.store.models import spare_folder
from edgeface.store.roles import OWN_MODEL

SETTLE_S = 5  # for the recorder to remove what was stored as the model changed
LOOK_S = 0.05


def catch_up(parts: Parts, memory: Memory, listed: list[Forgotten]) -> None:
    """`listed` is the hub's whole list. The memory says so only once no trace is left."""
    before = memory.now
    new = [forgotten for forgotten in listed if forgotten.id not in before.carried_out]
    if new:
        # Photos from when it stood alone are not the household's to delete for something that happened before.
        erased = _erase(parts, new, keeps_photos=before.forgotten_to is None)
        _await_daemon(parts, erased)
    listed_ids = {forgotten.id for forgotten in listed}
    gone = before.gone | {forgotten.person: forgotten.id for forgotten in new}
    memory.change(
        forgotten_to=listed[-1].id if listed else "",
        carried_out=before.carried_out | listed_ids,
        gone=gone,
        unknown_to_hub=frozenset(person for person, last in gone.items() if last not in listed_ids),
    )


def _erase(parts: Parts, forgettings: list[Forgotten], keeps_photos: bool) -> list[Person]:
    """Returns those of them whom this device knew by name."""
    erased = []
    with locked(parts.config):
        recovery.finish_change(parts.config, parts.history, parts.outbox)  # one from when it stood alone
        known = {digest_of(person.id): person for person in _everyone(parts)}
        for forgotten in forgettings:
            person = known.get(forgotten.person)
            likeness = _usable_likeness(forgotten.clues)
            if person:
                change = Forgetting(person, likeness, among_strangers=[], misfiled=[])
                forgetting.remove_traces(change, parts.config, parts.history, parts.outbox, keeps_photos)
                erased.append(person)
            if likeness or forgotten.clues.visits:  # it may have seen them only as a stranger
                vector = np.array(likeness, np.float32) if likeness else None
                parts.history.forget("", vector, also=forgotten.clues.visits)
    return erased


def _everyone(parts: Parts) -> list[Person]:
    """Whoever has left any trace. Of two with one id, the later has the better name."""
    config = parts.config
    everyone = [Person(person_id, "") for person_id in parts.history.mentioned() | parts.outbox.people()]
    everyone += parts.control.status.model.gallery.people
    everyone += people.folders(config.people_folder)
    for folder in (config.state / OWN_MODEL, spare_folder(config.model_folder, config.state), config.model_folder):
        manifest = model_folder.unverified_manifest(folder)
        everyone += manifest.people if manifest else []
    return everyone


def _usable_likeness(clues: Clues) -> list[float]:
    is_comparable = clues.embedder == EMBEDDER.id and len(packed(np.array(clues.likeness))) == likeness_bytes()
    return clues.likeness if is_comparable else []


def _await_daemon(parts: Parts, erased: list[Person]) -> None:
    """It names them until it has taken up the model without them, and then removes what it stored meanwhile."""
    state = parts.config.state
    parts.take_up_model()
    end_s = time.monotonic() + SETTLE_S
    while any(forgetting.is_being_forgotten(person.id, state) for person in erased):
        if time.monotonic() > end_s:
            raise UserError("the daemon has not yet let go of the old model, or cannot write the history")
        time.sleep(LOOK_S)
