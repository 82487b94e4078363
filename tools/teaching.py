"""Measure what ten taps on the page's suggestions teach a household that was enrolled from one photo a person.

    python -m tools.teaching ../shared/data/lfw-test WORK      # the figures of docs/history.md
    python -m tools.teaching LFW WORK --design                 # all of LFW, of which no test identity is used

Of each member's 15 photos, one is enrolled, nine are visits and five are probes. Visits go through the watcher into a
history, among those of strangers. The owner takes the first offer each time. If all its visits are right, they are
confirmed and the model is retrained; otherwise the whole offer is dismissed, and the tap teaches nothing.
Taps that are left when no nameless visit is offered any more go to the top-ups.
"""

import argparse
import pickle
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.config import Config
from edgeface.evaluate.datasets import is_test_identity
from edgeface.household.recovery import open_stores
from edgeface.household.retraining import retrain, retrain_if_due
from edgeface.household.service import HouseholdService
from edgeface.household.suggestions import Suggestion, Suggestions
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.model import Model, finder, project
from edgeface.store.history import History
from edgeface.training import pipeline
from edgeface.vision import photos
from edgeface.vision.align import Array, Box
from edgeface.vision.frames import Frame
from edgeface.vision.quality import USABLE, quality_of
from edgeface.visits.events import Notice
from edgeface.visits.watcher import Watcher

MEMBERS, PHOTOS, PROBES, TAPS = 5, 15, 5, 10
STRANGERS, STRANGERS_VISITS = 1000, 100  # the others are probes
BASELINE = "Five photos"


class Probe(NamedTuple):
    features: Array
    is_usable: bool


class Draw(NamedTuple):
    """One household. Members are by id."""

    members: dict[str, list[Path]]  # the enrolled photo, the visits, and last the probes
    visitors: list[Path]
    strangers: list[Path]


def load_photos(folder: Path, for_design: bool) -> tuple[list[list[Path]], list[Path]]:
    """Each member's photos, and one of each stranger."""
    if not for_design:
        members = [sorted(member.glob("*.jpg")) for member in sorted((folder / "members").iterdir())]
        return members, sorted((folder / "strangers").glob("*.jpg"))
    everyone = [sorted(path.glob("*.jpg")) for path in sorted(folder.iterdir()) if not is_test_identity(path.name)]
    members = [theirs[:PHOTOS] for theirs in everyone if len(theirs) >= PHOTOS]
    strangers = [theirs[0] for theirs in everyone if 0 < len(theirs) < PHOTOS]
    return members, random.Random(0).sample(strangers, STRANGERS)


def off_centre(box: Box, image: Array) -> float:
    """An LFW photo's subject is the face nearest its centre."""
    x, y, width, height = box
    return float(np.hypot(x + (width - image.shape[1]) / 2, y + (height - image.shape[0]) / 2))


def describe(path: Path) -> Probe | None:
    image, _ = photos.read(path)
    face = min(finder()(image), key=lambda face: off_centre(face.box, image), default=None)
    if face is None:
        return None
    return Probe(EMBEDDER.describe(image, face.points), quality_of(face, image.shape) >= USABLE)


def describe_all(paths: list[Path], work: Path) -> dict[Path, Probe | None]:
    cache = work / f"probes-{EMBEDDER.id}.pickle"
    known = pickle.loads(cache.read_bytes()) if cache.exists() else {}
    for path in paths:
        if str(path) not in known:
            probe = describe(path)
            known[str(path)] = probe and tuple(probe)
    cache.write_bytes(pickle.dumps(known))
    return {path: known[str(path)] and Probe(*known[str(path)]) for path in paths}


def draw_household(members: list[list[Path]], strangers: list[Path], seed: int) -> Draw:
    chance = random.Random(seed)
    chosen = {f"m{n}": chance.sample(theirs, PHOTOS) for n, theirs in enumerate(chance.sample(members, MEMBERS))}
    shuffled = chance.sample(strangers, len(strangers))
    return Draw(chosen, shuffled[:STRANGERS_VISITS], shuffled[STRANGERS_VISITS:])


def enrol(draw: Draw, count: int, state: Path) -> Config:
    """An owner whose only photo is refused picks another, so the next one takes its place."""
    config = Config(state=state)
    for _ in range(PHOTOS):
        shutil.rmtree(config.people_folder, ignore_errors=True)
        for member, theirs in draw.members.items():
            (config.people_folder / member).mkdir(parents=True)
            for photo in theirs[:count]:
                shutil.copy(photo, config.people_folder / member)
        _, report = retrain(config, pipeline.retrain, allow_empty=False, drop_missing=True)
        if not report.people_left_out:
            break
        for person in report.people_left_out:
            theirs = draw.members[person.id]
            theirs.insert(PHOTOS - PROBES - 1, theirs.pop(0))
    return config


def count_names(config: Config, draw: Draw, probes: dict[Path, Probe | None]) -> Counter[str]:
    """As `identify` would name each probe's subject."""
    model = Model.load(config.model_folder)

    def name_in(path: Path) -> str | None:
        probe = probes[path]
        if probe is None or not probe.is_usable:
            return None
        [vector] = model.gallery.probes(project(model.projection, probe.features[None]))
        person = model.gallery.match(vector).person
        return person.id if person else None

    counts = Counter[str]()
    for member, theirs in draw.members.items():
        for name in map(name_in, theirs[-PROBES:]):
            counts.update(members=1, right=name == member, wrong=name not in (member, None))
    for name in map(name_in, draw.strangers):
        counts.update(strangers=1, strangers_named=name is not None)
    return counts


def visits_in(path: Path, model: Model, run: str) -> list[Notice]:
    """The ends of the visits that a snapshot camera makes of a photo, the subject's first."""
    image, _ = photos.read(path)
    notices = Watcher(model, "door", "front", liveness="off", run=run).play([Frame(image, 0.0, still=True)])
    ends = [notice for notice in notices if notice.event.event == "left"]
    return sorted(ends, key=lambda notice: off_centre(notice.event.box, image))


def fill_history(history: History, model: Model, draw: Draw) -> dict[str, str | None]:
    """Returns whose each visit is. A face in the background is a stranger's."""
    arrivals: list[tuple[Path, str | None]] = [(path, None) for path in draw.visitors]
    arrivals += [(path, member) for member, theirs in draw.members.items() for path in theirs[1:-PROBES]]
    truth = {}
    for path, member in arrivals:
        for place, notice in enumerate(visits_in(path, model, run=path.name)):
            history.add(notice)
            truth[notice.event.visit] = None if place else member
    return truth


class Owner:
    def __init__(self, config: Config, household: HouseholdService, truth: dict[str, str | None]) -> None:
        self.counts = Counter[str]()
        self.suggestions = Suggestions(household.history, household.album)
        self._config = config
        self._household = household
        self._truth = truth

    def tap_through(self, suggest: Callable[[Model], list[Suggestion]]) -> None:
        while self.counts["taps"] < TAPS:
            offers = suggest(Model.load(self._config.model_folder))
            if not offers:
                return
            self._answer(offers[0])

    def _answer(self, offer: Suggestion) -> None:
        self.counts.update(taps=1)
        if any(self._truth[visit] != offer.person.id for visit in offer.visits):
            self.suggestions.dismiss(offer.person.id, offer.visits)
            self.counts.update(wrong_offers=1)
            return
        for visit in offer.visits:
            self._household.correct(visit, offer.person)
        retrain_if_due(self._config, pipeline.retrain)


def measure(draw: Draw, probes: dict[Path, Probe | None], folder: Path) -> dict[str, Counter[str]]:
    config = enrol(draw, 1, folder / "one")
    results = {"One photo": count_names(config, draw, probes)}
    with open_stores(config) as (history, outbox):
        truth = fill_history(history, Model.load(config.model_folder), draw)
        owner = Owner(config, HouseholdService(config, history, outbox), truth)
        suggestions = owner.suggestions
        owner.tap_through(suggestions.offers)
        results["Taught by nameless visits"] = count_names(config, draw, probes) + owner.counts
        owner.tap_through(lambda model: suggestions.offers(model) or suggestions.top_ups(model))
        results["Taught with top-ups too"] = count_names(config, draw, probes) + owner.counts
    results[BASELINE] = count_names(enrol(draw, 5, folder / "five"), draw, probes)
    return results


def report(households: list[dict[str, Counter[str]]]) -> None:
    titles = ["Named", "Against five photos, points", "Wrong names", "Strangers named", "Taps", "On wrong offers"]
    print("| |", " | ".join(titles), "|")
    print("|---" * (len(titles) + 1) + "|")
    for stage in households[0]:
        total = sum((results[stage] for results in households), Counter[str]())
        gaps = np.array([results[stage]["right"] - results[BASELINE]["right"] for results in households])
        gaps = 100 * gaps / (MEMBERS * PROBES)
        cells = [
            stage,
            f"{total['right'] / total['members']:.1%} of {total['members']}",
            f"{gaps.mean():+.1f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.1f}",
            f"{total['wrong']}",
            f"{total['strangers_named']} of {total['strangers']}",
            f"{total['taps'] / len(households):.1f}",
            f"{total['wrong_offers'] / len(households):.1f}",
        ]
        print("|", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path, help="keeps the probes' features for the next run")
    parser.add_argument("--design", action="store_true")
    parser.add_argument("--households", type=int, default=20)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    members, strangers = load_photos(arguments.photos, arguments.design)
    probes = describe_all([*strangers, *(path for theirs in members for path in theirs)], arguments.work)

    households = []
    for seed in range(arguments.households):
        with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
            households.append(measure(draw_household(members, strangers, seed), probes, Path(folder)))
    report(households)


if __name__ == "__main__":
    main()
