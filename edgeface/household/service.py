"""Every change to the household, for the page and the command line alike."""

import contextlib
import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgeface import people
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household import corrections, folders, journal, recovery, uploads
from edgeface.household.album import Album
from edgeface.household.forgetting import is_being_forgotten
from edgeface.household.hub_only import refuse_on_satellite
from edgeface.household.lock import locked
from edgeface.household.request import request_retraining, write_request
from edgeface.household.retrainer import Retrainer
from edgeface.household.retraining import Train, loss_by_retraining, retrain_if_due
from edgeface.household.survey import people_in_model, take_survey
from edgeface.household.traces import find_traces
from edgeface.people import Outcome
from edgeface.recognition.gallery import Person
from edgeface.store.history import History
from edgeface.store.models import signature_of
from edgeface.store.outbox import Outbox
from edgeface.store.selection import Visit
from edgeface.vision.align import Array

Who = Person | str  # someone known, who is found by their id; or the name of someone new


class NotFoundError(UserError):
    """The person, photo or visit is not there, or no longer."""


class HouseholdService:
    """Each change waits for the lock, refuses to cost anyone their place in the model, and is followed by a retraining.

    The daemon makes one with its `Retrainer`. Anyone else uses `open_household`.
    """

    def __init__(self, config: Config, history: History, outbox: Outbox, retrainer: Retrainer | None = None) -> None:
        self.history = history
        self.album = Album(config.people_folder, config.model_folder)
        self._config = config
        self._folder = config.people_folder
        self._outbox = outbox
        self._retrainer = retrainer
        self._changes_made = 0

    def revision(self) -> int:
        """Differs once the photos or the model may have changed: here, in another process or by hand. It is cheap."""
        photos_seen = self._retrainer.photos_seen if self._retrainer else None
        return hash((self._changes_made, photos_seen, signature_of(self._config.model_folder)))

    def everyone(self) -> list[Person]:
        """Whoever has visits, a place in the model or a folder. A folder has the newest name."""
        return self.with_visitors(self.enrolled())

    def enrolled(self) -> list[Person]:
        """The part of `everyone` that is slow to list, and changes only with the `revision`."""
        return [*people_in_model(self._config), *people.folders(self._folder)]

    def with_visitors(self, enrolled: list[Person]) -> list[Person]:
        return list({person.id: person for person in [*self.history.people(), *enrolled]}.values())

    def with_id(self, person_id: str) -> Person:
        for person in self.everyone():
            if person.id == person_id:
                return person
        raise NotFoundError("this person is no longer in the household")

    def find(self, name: str) -> Person:
        """The one person with this name or id."""
        look = people.look_of(name)
        found = [person for person in self.everyone() if person.id == name or people.look_of(person.name) == look]
        if not found:
            raise NotFoundError(
                f"nobody is called {name!r} in {self._folder}, the model or the history; check the name"
            )
        if len(found) > 1:
            choices = " or ".join(f"{person.name} (id {person.id})" for person in found)
            raise UserError(f"{name!r} could mean {choices}; give a name or an id that only one of them has")
        return found[0]

    def photo(self, file: str) -> Outcome:
        outcome = self.album.find(file)
        if outcome is None:
            raise NotFoundError("there is no such photo")
        return outcome

    def visit(self, visit_id: str) -> Visit:
        rows = self.history.visits(1, id=visit_id) if visit_id else []
        if not rows:
            raise NotFoundError("this visit is no longer in the history")
        return rows[0]

    def portrait(self, visit_id: str) -> tuple[bytes, Array]:
        """A visit's picture as JPEG, and the face's five points in that."""
        portrait = self.history.portrait(visit_id)
        if portrait is None:
            raise NotFoundError("the history has no picture of this visit")
        return portrait

    def add_photo(self, who: Who, content: bytes | bytearray) -> Person:
        """A photo or a short video. Returns whose it now is."""
        file = Path(uploads.name_for(content))
        with self._change():
            person = self._person(who)
            folders.add_file(self._folder, person, file, content)
        return person

    def remove_photo(self, file: str) -> None:
        """`file` is as the album lists it."""
        with self._change():
            outcome = self.photo(file)
            corrections.delete_photo(self._config, self._folder / outcome.file, outcome.person)

    def correct(self, visit_id: str, who: Who | None, also: Sequence[str] = ()) -> str | None:
        """Say who a visit showed, and those in `also`; None is nobody in the household. Their pictures join the photos.

        If one visit is refused, none is changed. Returns a warning if the answer may cost someone their name.
        """
        with self._change():
            visits = [self.visit(each) for each in dict.fromkeys([visit_id, *also])]
            for visit in visits:
                obstacle = corrections.obstacle_to_learning(visit, as_member=who is not None)
                if obstacle:
                    raise UserError(obstacle)
            pictures = [self.portrait(visit["id"])[0] for visit in visits]
            person = None if who is None else self._person(who)
            for visit, picture in zip(visits, pictures, strict=True):
                self._store_correction(visit, picture, person)
            return None if person else self.warning_for_stranger(visits[0])

    def undo_correction(self, visit_id: str, also: Sequence[str] = ()) -> None:
        """The visits are again as they were announced, and their pictures leave the photos."""
        with self._change():
            visits = [self.visit(each) for each in [visit_id, *also]]
            for visit in visits:
                self._begin(journal.Undoing(visit["id"]))
                self._finish()

    def warning_for_stranger(self, visit: Visit) -> str | None:
        """What it costs to call this visit's face a stranger's, if it matches a member."""
        matched = visit["closest"] if visit["score"] >= visit["threshold"] else visit["announced_person"]
        for person in self.everyone():
            if person.id == matched:
                return (
                    f"This face matches {person.name}. If it is theirs, they will now be called a stranger: "
                    "undo this, or delete the picture under People."
                )
        return None

    def rename(self, person: Person, name: str) -> None:
        with self._change():
            name = folders.free_name(name, (other for other in self.everyone() if other.id != person.id))
            folder = folders.folder_of(self._folder, person.id)
            if folder is None:
                raise UserError(f"{person.name} has no folder to rename; add a photo of them first")
            folders.rename(folder, name)
            self._finish()

    def forget(self, person: Person) -> str:
        """Says what was done. It needs no retraining, so it also works on a model whose photos are elsewhere."""
        with self._alone():
            person = self.with_id(person.id)
            survey = take_survey(self._config)
            traces = find_traces(person, survey, self.history)
            others_at_risk = [other for other in survey.people_at_risk() if other.id != person.id]
            if survey.manifest and not others_at_risk:
                request_retraining(self._config)
            self._begin(traces.forgetting)
            self._finish()
            return traces.summary

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        refuse_on_satellite(self._config)
        standing_aside = self._retrainer.standing_aside() if self._retrainer else contextlib.nullcontext()
        with standing_aside, locked(self._config):
            try:
                self._finish()  # what an earlier change left
                yield
            finally:
                self._changes_made += 1

    @contextlib.contextmanager
    def _change(self) -> Iterator[None]:
        """The request is written first, so that a change is learned even if a kill cuts it short."""
        with self._alone():
            survey = take_survey(self._config)
            loss = loss_by_retraining(survey)
            if loss:
                raise UserError(loss)
            request_retraining(self._config)
            try:
                yield
            except recovery.UnfinishedError:
                raise
            except UserError:  # a refusal comes before anything is changed
                write_request(self._config, survey.request)
                raise

    def _begin(self, change: journal.Change) -> None:
        recovery.check_on_disk(self.history, self._outbox)
        journal.begin(self._config.state, change)

    def _finish(self) -> None:
        recovery.finish_change(self._config, self.history, self._outbox)

    def _person(self, who: Who) -> Person:
        """A newcomer never gets the id, and with it the visits, of an earlier namesake."""
        if isinstance(who, Person):
            return self.with_id(who.id)
        everyone = self.everyone()
        name = folders.free_name(who, everyone)
        person_id = people.id_of(name)
        taken = {person.id for person in everyone} | self.history.ids()
        if person_id in taken or is_being_forgotten(person_id, self._config.state):
            person_id += f"-{secrets.token_hex(4)}"
        return Person(person_id, name)

    def _store_correction(self, visit: Visit, picture: bytes, person: Person | None) -> None:
        day = time.strftime("%Y-%m-%d", time.localtime(visit["started"]))
        name = visit["correction"] or f"{day} {visit['id']}.jpg"
        self._begin(journal.Correction(visit["id"], person, name))
        folders.add_file(self._folder, person, Path(people.FROM_CAMERA if person else "", name), picture)
        self._finish()


@contextlib.contextmanager
def open_household(config: Config, train: Train) -> Iterator[HouseholdService]:
    """The service outside the daemon. The changes are learned together, in this process, as the context ends."""
    refuse_on_satellite(config)
    with recovery.open_stores(config) as (history, outbox):
        yield HouseholdService(config, history, outbox)
    retrain_if_due(config, train)
