"""Fit the margin that each method and front end adds to its thresholds. No measured family or group is read."""

import json
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from edgeface.evaluate.bench import SAME_CAMERA, Bench
from edgeface.evaluate.families import Families
from edgeface.evaluate.groups import ADULTS, CHILDREN, group_draws, sibling_draws
from edgeface.evaluate.households import Enroller, by_cosine, play
from edgeface.evaluate.protocols import in_hardest_light, same_camera_draws, same_camera_shapes
from edgeface.evaluate.subjects import Subjects, describe
from edgeface.recognition.features import FrontEnd, Pixels
from edgeface.recognition.manifest import FEATURES
from edgeface.recognition.recipe import FrontEndName, Recipe
from edgeface.training.background import UNKNOWN_NETWORK
from edgeface.training.calibrate import ALL_SETS, UNFITTED, kind_of
from edgeface.vision.align import Array
from tools.features import gather
from tools.features.fronts import FRONT_ENDS
from tools.features.gather import Face
from tools.networks.label import FILE, FOLDER
from tools.peers import set_folders

# The shares that may be named here. Those of web photos are below what is promised, since other photos will differ.
SAME_CAMERA_RATE = Recipe().false_naming_rate
FAMILY_STRANGERS, GROUP_STRANGERS, BABIES, RELATIVES = 0.001, 0.0025, 0.005, 0.025
UNSEEN_CAMERA = 0.025  # is added to the worst set's need: about the usual step from the second worst to it
WRONG_LABEL = 0.6  # the teacher's score from which a "relative" is taken for a member's photo, filed wrongly
HOUSEHOLDS = {"learned": 60, "arcface": 40, "gabor": 8, "pixels": 15, "graphs": 15}  # a row, as their cost allows
SLOW_FAMILIES = 3  # gabor tries every third family


def subjects_of(faces: list[Face], sets: Path, front: FrontEnd) -> Subjects:
    places = {face.item(sets): (np.array(face.points), face.quality) for face in faces}
    return describe(list(places), lambda item, _: places[item], front)


class WebPhotos:
    """The calibrating part of the families, and FairFace's validation photos."""

    def __init__(self, faces: list[Face], sets: Path, front: FrontEnd) -> None:
        related = [face for face in faces if face.use == "calibrate" and face.source == "fiw"]
        lone = [face for face in faces if face.use == "calibrate" and face.source == "fairface"]
        self._people = Families.of([face.item(sets) for face in related])
        self._related, self._lone = subjects_of(related, sets, front), subjects_of(lone, sets, front)
        self._as_taught = self._related._replace(features=gather.teacher_features(related))
        self._lone_as_taught = self._lone._replace(features=gather.teacher_features(lone))
        self._pixels = subjects_of(lone, sets, Pixels())
        self._ages, self._origins = np.array([face.age for face in lone]), np.array([face.origin for face in lone])

    def needs(self, enroller: Enroller, households: int) -> dict[str, float]:
        return dict([*self._family_needs(enroller, households), *self._group_needs(enroller, households)])

    def _family_needs(self, enroller: Enroller, households: int) -> Iterator[tuple[str, float]]:
        splits = self._people.households()[:: SLOW_FAMILIES if households < 10 else 1]
        trials = play(self._related, splits, enroller)
        related = self._people.related(trials, splits)
        rightly_labelled = play(self._as_taught, splits, by_cosine()).score < WRONG_LABEL
        yield "families", trials.shift_for(FAMILY_STRANGERS, ~related)
        yield "relatives", trials.shift_for(RELATIVES, related & rightly_labelled)

    def _group_needs(self, enroller: Enroller, households: int) -> Iterator[tuple[str, float]]:
        groups: list[tuple[str, Array, int, float]] = [
            ("babies", self._ages == 0, CHILDREN, BABIES),
            ("children", self._ages == 3, CHILDREN, GROUP_STRANGERS),
            ("old", self._ages >= 60, ADULTS, GROUP_STRANGERS),
            *((origin, self._origins == origin, ADULTS, GROUP_STRANGERS) for origin in sorted(set(self._origins))),
        ]
        for name, in_group, size, rate in groups:
            splits = list(group_draws(self._pixels, in_group, size, households))
            trials = play(self._lone, splits, enroller)
            # The set shows some adults twice. The teacher cannot tell that of children.
            someone_else = play(self._lone_as_taught, splits, by_cosine()).score < WRONG_LABEL
            yield str(name), trials.shift_for(rate, someone_else if size == ADULTS else True)
        for name, in_group, _, rate in groups[:2]:
            strangers = len(self._related.labels) + np.flatnonzero(in_group)
            splits = list(sibling_draws(self._people, strangers, households))
            trials = play(self._related.joined(self._lone), splits, enroller)
            yield f"siblings and {name}", trials.shift_for(rate)


def camera_need(name: str, subjects: Subjects, enroller: Enroller, households: int) -> float:
    """The least margin that holds every shape of household to the rate."""
    needs = []
    for size, photos in same_camera_shapes(subjects):
        trials = play(subjects, same_camera_draws(name, subjects, size, photos, households), enroller)
        needs.append(trials.shift_for(SAME_CAMERA_RATE, ~in_hardest_light(name, subjects)[trials.row]))
    return max(needs)


def margin_without(left_out: str, web: dict[str, float], cameras: dict[str, float]) -> float:
    worst_camera = max(need for name, need in cameras.items() if name != left_out)
    return round(max(*web.values(), worst_camera + UNSEEN_CAMERA), 3)


def recipes_for(features: FrontEndName, cohort: str) -> list[Recipe]:
    if features == "graphs":
        return [Recipe("ebgm", features)]
    return [Recipe("skku", features, 0, cohort), Recipe("eigen", features, 0, cohort)]


def margins_for(recipe: Recipe, bench: Bench, web_photos: WebPhotos) -> dict[str, float]:
    """By the same-camera set that is left out. They hold for the recipe with its cohort, and with none."""
    households = HOUSEHOLDS[recipe.features]
    enrollers = [bench.enroller(replace(recipe, cohort=cohort), UNFITTED) for cohort in (recipe.cohort, "none")]
    with_cohort, without = (web_photos.needs(enroller, households) for enroller in enrollers)
    web = {row: max(need, without[row]) for row, need in with_cohort.items()}
    cameras = {
        name: max(camera_need(name, bench.subjects(name), enroller, households) for enroller in enrollers)
        for name in SAME_CAMERA
    }
    print(recipe.features, recipe.method, {row: round(need, 3) for row, need in (web | cameras).items()}, flush=True)
    return {left_out: margin_without(left_out, web, cameras) for left_out in (ALL_SETS, *SAME_CAMERA)}


@click.command()
@click.option("--teacher", type=FILE, required=True)
@click.option("--unknown", type=FILE, required=True, help="A network that stands for any other of a user's.")
@click.option("--cohort", type=FOLDER, required=True, help="Adults' photos that stand for that user's cohort.")
@click.option("--only", multiple=True, type=click.Choice([*FRONT_ENDS, UNKNOWN_NETWORK]))
@click.argument("sets", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("output", type=FILE)
@click.argument("cameras", nargs=-1)
def main(
    teacher: Path,
    unknown: Path,
    cohort: Path,
    only: tuple[str, ...],
    sets: Path,
    work: Path,
    output: Path,
    cameras: tuple[str, ...],
) -> None:
    """Update OUTPUT. CAMERAS are the same-camera sets, as NAME=FOLDER. The cohorts must be made first."""
    faces = gather.load(work)
    for name in only or [*FRONT_ENDS, UNKNOWN_NETWORK]:
        if name == UNKNOWN_NETWORK:
            recipes, network = recipes_for("arcface", str(cohort)), unknown
        else:
            recipes, network = recipes_for(FRONT_ENDS[name].features, "shipped"), teacher
        own = {FEATURES: network.read_bytes()} if recipes[0].features == "arcface" else {}
        bench = Bench(set_folders(cameras), recipes[0], own)
        web_photos = WebPhotos(faces, sets, bench.front())
        for recipe in recipes:
            _update(output, kind_of(name, recipe), margins_for(recipe, bench, web_photos))


def _update(output: Path, kind: str, margins: dict[str, float]) -> None:
    everything = json.loads(output.read_text()) | {kind: margins}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(everything.items())]
    output.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
