"""Every change to the household, for the page and the command line alike."""

import contextlib
import hashlib
import io
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgeface import people
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household import forgetting
from edgeface.household.album import Album
from edgeface.household.lock import locked
from edgeface.household.request import RetrainingRequest, read_request, write_request
from edgeface.household.retrainer import Retrainer
from edgeface.household.retraining import Train, loss_by_retraining, retrain_if_due
from edgeface.household.survey import take_survey
from edgeface.people import Outcome
from edgeface.recognition import model_folder
from edgeface.recognition.gallery import Person
from edgeface.store.files import write_whole
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision import photos
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}  # where Pillow's name for a format is not its suffix
_DIGEST_CHARS = 12  # in an upload's name: enough that two photos of a person never share one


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

    def people_with_folders(self) -> list[Person]:
        return list(people.folders(self._folder))

    def find(self, name: str) -> Person:
        """The person with this id or name, wherever a trace of them is left."""
        known = self.people_with_folders()
        if model_folder.locate(self._config.model_folder).exists():
            known += model_folder.read(self._config.model_folder)[0].people
        known += self.history.people()
        by_id = [person for person in known if person.id == name]
        by_name = [person for person in known if people.id_of(person.name) == people.id_of(name)]
        if not by_id and not by_name:
            raise NotFoundError(
                f"nobody is called {name!r} in {self._folder}, the model or the history; check the name"
            )
        return (by_id or by_name)[0]

    def photo(self, file: str) -> Outcome:
        outcome = self.album.find(file)
        if outcome is None:
            raise NotFoundError("there is no such photo")
        return outcome

    def visit(self, visit_id: str) -> tuple[dict[str, Any], bytes, Array]:
        """Its row, its picture as JPEG, and the face's five points in that."""
        rows = self.history.visits(1, id=visit_id)
        portrait = self.history.portrait(visit_id)
        if not rows or portrait is None:
            raise NotFoundError("this visit is no longer in the history")
        return rows[0], *portrait

    def add_photo(self, name: str, content: bytes | bytearray) -> None:
        """To the person of this name, who is made if need be. Only the header is read here; the trainer decodes it."""
        name = people.checked_name(name)
        with photos.opened(io.BytesIO(content)) as image:
            kind = str(image.format)
        suffix = _SUFFIXES.get(kind, kind.lower())
        digest = hashlib.sha256(content).hexdigest()[:_DIGEST_CHARS]
        with self._change():
            _, folder = people.folder_for(self._folder, name)
            write_whole(folder / f"upload {digest}.{suffix}", content)

    def remove_photo(self, file: str) -> None:
        """`file` is as the album lists it."""
        outcome = self.photo(file)
        with self._change():
            self._delete_photo(self._folder / outcome.file, outcome.person)

    def correct(self, visit_id: str, name: str | None) -> None:
        """Say who a visit showed; None is nobody in the household. Its picture joins the photos."""
        with self._change():
            visit, picture, _ = self.visit(visit_id)
            if name is None:
                person = None
                folder = self._folder / people.STRANGERS
            elif visit["quality"] < USABLE:
                raise UserError("this face is too poor to learn from; pick a clearer visit")
            else:
                person, home = people.folder_for(self._folder, name)
                folder = home / people.FROM_CAMERA
            day = time.strftime("%Y-%m-%d", time.localtime(visit["started"]))
            file = folder / f"{day} {visit['id']}.jpg"
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(file, picture)
            self._delete_correction(visit, keep=file)
            self.history.relabel(visit["id"], "identified" if person else "stranger", person, file.name)

    def undo_correction(self, visit_id: str) -> None:
        """The visit is again as it was announced, and its picture leaves the photos."""
        with self._change():
            visit, _, _ = self.visit(visit_id)
            self._delete_correction(visit)
            person = self._with_id(visit["announced_person"])
            outcome = visit["announced"]
            if outcome == "identified" and person is None:  # they have since left the household
                outcome = "stranger"
            self.history.relabel(visit["id"], outcome, person, None)

    def rename(self, person: Person, name: str) -> None:
        with self._change():
            current = self._with_id(person.id)
            if current is None:
                raise UserError(f"{person.name} has no folder to rename")
            self.history.rename(people.rename(self._folder, current, name))

    def forget(self, person: Person) -> str:
        """Says what was done. It needs no retraining, so it also works on a model whose photos are elsewhere."""
        with self._alone():
            survey = take_survey(self._config)
            others_at_risk = [other for other in survey.people_at_risk() if other.id != person.id]
            if survey.manifest and not survey.model_is_damaged and not others_at_risk:
                may_leave = survey.request.may_leave if survey.request else frozenset()
                self._request(may_leave - {person.id})
            return forgetting.forget(person, self._config, self.history, self._outbox)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        standing_aside = self._retrainer.standing_aside() if self._retrainer else contextlib.nullcontext()
        with standing_aside, locked(self._config):
            yield

    @contextlib.contextmanager
    def _change(self) -> Iterator[None]:
        """The request is written first, so that a change is learned even if a kill cuts it short."""
        with self._alone():
            survey = take_survey(self._config)
            loss = loss_by_retraining(survey)
            if loss:
                raise UserError(loss)
            self._request(survey.request.may_leave if survey.request else frozenset())
            try:
                yield
            except UserError:  # a refusal comes before anything is changed
                write_request(self._config, survey.request)
                raise

    def _request(self, may_leave: frozenset[str]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)  # the trainer needs one, if only an empty one
        write_request(self._config, RetrainingRequest(may_leave))

    def _with_id(self, person_id: str | None) -> Person | None:
        return next((person for person in self.people_with_folders() if person.id == person_id), None)

    def _delete_photo(self, file: Path, person_id: str | None) -> None:
        if person_id:
            request = read_request(self._config) or RetrainingRequest()
            self._request(request.may_leave | {person_id})
        people.remove_photo(self._folder, file)

    def _delete_correction(self, visit: dict[str, Any], keep: Path | None = None) -> None:
        """Its picture is found by name, since the person's folder may have been renamed."""
        if not visit["correction"]:
            return
        places: dict[str | None, Path] = {None: self._folder / people.STRANGERS}
        for person, folder in people.folders(self._folder).items():
            places[person.id] = folder / people.FROM_CAMERA
        for person_id, place in places.items():
            file = place / visit["correction"]
            if file != keep and file.exists():
                self._delete_photo(file, person_id)


@contextlib.contextmanager
def open_household(config: Config, train: Train) -> Iterator[HouseholdService]:
    """The service outside the daemon. The changes are learned together, in this process, as the context ends."""
    with (
        History(config.state, config.history.days, config.history.megabytes) as history,
        Outbox(config.state, config.node) as outbox,
    ):
        yield HouseholdService(config, history, outbox)
    retrain_if_due(config, train)
