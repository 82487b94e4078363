"""Random changes to a household, with kills and a full disk within and between them.

Each step runs in a forked process, which dies or runs out of space at a random write. After recovery the household
is as it was before the step or as it should be after it, and never in between.
"""

import copy
import itertools
import os
import random
import resource
import signal
import sqlite3
import sys
import traceback
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256

import pytest
from conftest import left_notice

from edgeface import people
from edgeface.config import Config
from edgeface.demo.stage import Pose, draw
from edgeface.errors import UserError
from edgeface.household.forgetting import finish_forgetting
from edgeface.household.recovery import open_stores, recover
from edgeface.household.retraining import reason_to_retrain, retrain_if_due
from edgeface.household.service import HouseholdService
from edgeface.household.survey import people_in_model, take_survey
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.model import Model, finder
from edgeface.store.database import Database
from edgeface.training import pipeline
from edgeface.vision import photos
from edgeface.visits.events import Portrait
from tools.rig import until

SEEDS = int(os.environ.get("EDGEFACE_TEST_SEEDS", "3"))
ROUNDS, STEPS_A_ROUND = 2, 20  # the real daemon recovers after each round
FACES = ["Zoe", "Kofi", "Mei", "stranger"]
STRIDE_WRITES = 16  # about those of a small change
WRITES_OF_TRAINING = 80  # a few more than it takes, so that some come to their end
DONE, FAILED, BUG = 0, 1, 2
WRITES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "edgeface.transaction"}


@cache
def portrait_of(face, number):
    image = draw([Pose(face, tilt=number % 5 - 2)], number)
    [found] = finder()(image)
    picture, matrix = photos.portrait(image, found.box)
    return Portrait(picture, found.points @ matrix[:, :2].T + matrix[:, 2], 0.9)


def digest(content):
    return sha256(content).hexdigest()


@dataclass
class Facts:
    photos: set = field(default_factory=set)  # of (a person's id or None, a digest)
    visits: dict = field(default_factory=dict)  # the person's id or None, by visit
    names: dict = field(default_factory=dict)  # by id, of those with photos or visits

    def tidy(self):
        present = {owner for owner, _ in self.photos} | set(self.visits.values())
        self.names = {person: name for person, name in self.names.items() if person in present}
        return self


def facts_on_disk(config):
    facts = Facts()
    owners = {folder.name: person for person, folder in people.folders(config.people_folder).items()}
    facts.names = {person.id: person.name for person in owners.values()}
    for file in people.files_in(config.people_folder):
        owner = owners.get(file.relative_to(config.people_folder).parts[0])
        facts.photos.add((owner and owner.id, digest(file.read_bytes())))
    with open_stores(config) as (history, _):
        for visit in history.visits(1000):
            facts.visits[visit["id"]] = visit["person"]
            if visit["person"]:
                assert facts.names.setdefault(visit["person"], visit["name"]) == visit["name"]
    return facts.tidy()


def arm(fault, at_write):
    """In the forked process."""
    writes = itertools.count()
    transaction = Database.transaction

    def hook(event, arguments):
        is_write = event in WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and next(writes) == at_write:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    def audited(*arguments):
        sys.audit("edgeface.transaction")
        return transaction(*arguments)

    Database.transaction = audited
    sys.addaudithook(hook)


def run_forked(config, action, fault, at_write):
    """Says whether the action came to its end."""
    child = os.fork()
    if child == 0:
        status = BUG
        try:
            with open_stores(config) as stores:
                if fault:
                    arm(fault, at_write)
                action(HouseholdService(config, *stores))
            status = DONE
        except BaseException as error:
            if fault and isinstance(error, UserError | OSError | sqlite3.Error):
                status = FAILED
            else:
                resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
                traceback.print_exc()
                sys.stderr.flush()
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (DONE, FAILED, -signal.SIGKILL)
    return status == DONE


class Household:
    """Each step gives an action, and changes `after` to what that should bring about. None skips it."""

    def __init__(self, config, seed):
        self.config = config
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.facts = facts_on_disk(config)
        self.face_of = {face.lower(): face for face in FACES[:3]}  # by id, of everyone there ever was
        self.seen = {}  # by visit: its face, the id that was announced, and its picture's digest
        self.allowed = [self.facts]
        self.in_model = set(self.names_in_model())

    def known(self):
        with open_stores(self.config) as stores:
            return HouseholdService(self.config, *stores).everyone()

    def who(self, face, after):
        """The member with this face or a new name, and their id."""
        for person in self.known():
            if self.face_of[person.id] == face:
                after.names[person.id] = person.name
                return person, person.id
        name = f"{face} {next(self.numbers)}"
        self.face_of[people.id_of(name)] = face
        after.names[people.id_of(name)] = name
        return name, people.id_of(name)

    def upload(self, after):
        face = self.random.choice(FACES)
        content = photos.jpeg(draw([Pose(face)], next(self.numbers)))
        who, person_id = self.who(face, after)
        after.photos.add((person_id, digest(content)))
        return lambda service: service.add_photo(who, content)

    def visit(self):
        face, number = self.random.choice(FACES), next(self.numbers)
        named = [person for person in people_in_model(self.config) if self.face_of[person.id] == face]
        person_id = self.random.choice([None, *(person.id for person in named)])
        portrait = portrait_of(face, number)
        with open_stores(self.config) as (history, _):
            history.use_names(self.known())
            notice = left_notice(number, person_id)._replace(portrait=portrait)
            history.add(notice, EMBEDDER.describe(portrait.image, portrait.points))
        self.seen[f"v{number}"] = face, person_id, digest(photos.jpeg(portrait.image))
        self.facts = facts_on_disk(self.config)

    def pick_visit(self, after):
        """Its picture leaves wherever it was."""
        visit = self.random.choice(sorted(after.visits))
        face, announced, picture = self.seen[visit]
        after.photos = {photo for photo in after.photos if photo[1] != picture}
        return visit, face, announced, picture

    def correct(self, after):
        if not after.visits:
            return None
        visit, face, _, picture = self.pick_visit(after)
        who, person_id = self.who(face, after) if self.random.random() < 0.6 else (None, None)
        after.visits[visit] = person_id
        after.photos.add((person_id, picture))
        return lambda service: service.correct(visit, who)

    def undo(self, after):
        if not after.visits:
            return None
        visit, _, announced, _ = self.pick_visit(after)
        after.visits[visit] = announced if announced in after.names else None
        return lambda service: service.undo_correction(visit)

    def rename(self, after):
        with_photos = [person for person in self.known() if any(owner == person.id for owner, _ in after.photos)]
        if not with_photos:
            return None
        person = self.random.choice(with_photos)
        name = after.names[person.id] = f"Zoë O'Neil {next(self.numbers)}"
        return lambda service: service.rename(person, name)

    def remove_photo(self, after):
        with open_stores(self.config) as stores:
            listed = HouseholdService(self.config, *stores).album.listed()
        if not listed:
            return None
        photo = self.random.choice(listed)
        after.photos.remove((photo.person, people.digest_of(self.config.people_folder / photo.file)))
        return lambda service: service.remove_photo(photo.file)

    def forget(self, after):
        if not self.known():
            return None
        person = self.random.choice(self.known())
        theirs = {visit: seen[2] for visit, seen in self.seen.items() if seen[0] == self.face_of[person.id]}
        after.visits = {visit: owner for visit, owner in after.visits.items() if visit not in theirs}
        after.photos = {photo for photo in after.photos if photo[0] != person.id and photo[1] not in theirs.values()}
        return lambda service: service.forget(person)

    def retrain(self, _):
        return lambda _: retrain_if_due(self.config, pipeline.retrain)

    def attempt(self, action, at_write):
        fault = self.random.choice(["kill", "full disk"])
        print(" ", fault, "at write", at_write)
        return run_forked(self.config, action, fault, at_write)

    def step(self, recovering=True):
        """A change that came to nothing is tried again with a later fault, so that faults reach all its parts."""
        if self.random.random() < 0.4:
            self.visit()
        kinds = [self.upload, self.correct, self.undo, self.rename, self.remove_photo, self.forget, self.retrain]
        [kind] = self.random.choices(kinds, weights=[3, 4, 2, 2, 2, 3, 2])
        after = copy.deepcopy(self.facts)
        action = kind(after)
        after.tidy()
        print(kind.__name__)
        at_write = self.random.randrange(WRITES_OF_TRAINING if kind == self.retrain else STRIDE_WRITES)
        while True:
            finished = action is None or self.attempt(action, at_write)
            self.allowed = [after] if finished else [self.facts, after]
            if not recovering:
                return
            self.recover()
            if self.facts == after:
                return
            at_write += self.random.randrange(1, STRIDE_WRITES)

    def recover(self):
        """The recovery may be cut short too."""
        self.attempt(lambda _: recover(self.config), self.random.randrange(WRITES_OF_TRAINING))
        recover(self.config)
        with open_stores(self.config) as stores:
            finish_forgetting(self.config.state, *stores, still_named=())
        self.check_whole_or_nothing()

    def check_whole_or_nothing(self):
        self.facts = facts_on_disk(self.config)
        assert self.facts == self.allowed[-1] or self.facts == self.allowed[0]
        in_model = {person.id for person in Model.load(self.config.model_folder).gallery.people}
        assert (self.in_model - in_model).isdisjoint(self.names_with_photos())
        self.in_model = in_model
        if reason_to_retrain(take_survey(self.config)) is None:
            assert self.names_in_model() == self.names_with_photos()

    def names_in_model(self):
        return {person.id: person.name for person in people_in_model(self.config)}

    def names_with_photos(self):
        return {owner: self.facts.names[owner] for owner, _ in self.facts.photos if owner}


def retained_names(heard, ids):
    shown = [person for person in ids if any(heard.payloads(f"person/{person}")[-1:])]
    return {person: heard.latest(f"person/{person}")["name"] for person in shown}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_kill_or_full_disk_leaves_a_change_half_done(start, heard, seed):
    node = start()
    node.stop(signal.SIGTERM)
    config = Config(node="door", state=node.state)
    household = Household(config, seed)
    for _ in range(ROUNDS):
        for _ in range(STEPS_A_ROUND - 1):
            household.step()
        household.step(recovering=False)
        node.start()
        until(lambda: reason_to_retrain(take_survey(config)) is None, 120)
        until(lambda: retained_names(heard, household.face_of) == household.names_in_model())
        node.stop(signal.SIGTERM)
        household.check_whole_or_nothing()
        household.recover()
        assert household.names_in_model() == household.names_with_photos()
