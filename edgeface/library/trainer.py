"""Training, and what came of it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgeface.household.lock import model_locked
from edgeface.people import Report
from edgeface.recognition.manifest import Manifest
from edgeface.recognition.recipe import Method, Recipe
from edgeface.training import pipeline
from edgeface.training.options import Location, checked_order


@dataclass(frozen=True)
class Member:
    name: str
    id: str
    photos_used: int
    photos_left_out: int
    told_apart: tuple[int, int] | None  # photos nearer to their own others than to anyone else, of those tried


@dataclass(frozen=True)
class LeftOut:
    file: str  # relative to the people folder
    status: str  # "skipped", or "flagged" if it seems to be of someone else
    reason: str


@dataclass(frozen=True)
class Training:
    members: tuple[Member, ...]
    left_out: tuple[LeftOut, ...]
    warnings: tuple[str, ...]
    stranger_photos: int
    recipe: Recipe
    dropped: int  # leading principal components
    people_left_out: tuple[str, ...] = ()  # the names of those with a folder, and no usable photo

    @classmethod
    def of(cls, manifest: Manifest, report: Report) -> "Training":
        used = Counter(outcome.person for outcome in report.outcomes if outcome.status == "used")
        unused = [outcome for outcome in report.outcomes if outcome.status != "used"]
        unused_of = Counter(outcome.person for outcome in unused)
        members = tuple(
            Member(person.name, person.id, used[person.id], unused_of[person.id], report.told_apart.get(person.id))
            for person in manifest.people
        )
        left_out = tuple(LeftOut(outcome.file, outcome.status, outcome.reason) for outcome in unused)
        names_left_out = tuple(person.name for person in report.people_left_out)
        warnings = tuple(report.warnings)
        return cls(members, left_out, warnings, used[None], manifest.recipe, manifest.dropped, names_left_out)


def train(
    people: Location,
    model: Location,
    *,
    method: Method = "skku",
    features: Location | None = None,
    drop: int | Literal["auto"] = "auto",
    components: int | None = None,
    cohort: Location | None = None,
    detector: Location | None = None,
    false_naming_rate: float | None = None,
) -> Training:
    """Write the folder `model` from each person's folder of photos in `people`. docs/training.md has the options."""
    recipe, own = checked_order(method, features, drop, cohort, detector, false_naming_rate, components)
    with model_locked(Path(model)):
        return Training.of(*pipeline.train(Path(people), Path(model), recipe, own))
