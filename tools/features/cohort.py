"""Make the shipped cohorts, from training faces of all ages and origins, and from copies of them in hard conditions."""

import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np

from edgeface.recognition.features import FrontEnd, features_of
from edgeface.training.background import KNOWN_NETWORKS
from edgeface.training.cohort import Cohort, averages_around
from edgeface.training.subspace import Scatter, class_means
from edgeface.vision.align import TEMPLATE, Array, colour_of, grey_of
from edgeface.vision.quality import USABLE
from tools.features import gather
from tools.features.fronts import FRONT_ENDS, front_named
from tools.features.gather import Face
from tools.features.pack import is_child, people_of, training_faces
from tools.networks import augment
from tools.networks.label import FILE, FOLDER

PHOTOS_EACH = 8
OLD_YEARS = 60
MOST_LONE = {"children": 2500, "adults": 4000}  # of the people with one photo
COPIES = 800  # in each condition
AVERAGES = {"babies": 100, "children": 250, "adults": 900, "old": 250}  # and AVERAGES_EACH in each condition
AVERAGES_EACH = 100
SIGNATURE_FACES = 8
UNITS = np.eye(2, 3)
Y, X = np.mgrid[:112, :112].astype(np.float32)


def in_hard_light(grey: Array) -> Array:
    lamp = cv2.blur(augment.shading(X, Y), (3, 3)) ** random.uniform(0.5, 1)
    return cv2.multiply(grey, lamp.astype(np.float32), dtype=cv2.CV_8U)


def cut_close(grey: Array) -> Array:
    top, bottom = random.randint(24, 36), random.randint(1, 8)
    left, right = random.randint(18, 27), random.randint(18, 27)
    return cv2.copyMakeBorder(grey[top:-bottom, left:-right], top, bottom, left, right, cv2.BORDER_REPLICATE)


def at_night(grey: Array) -> Array:
    side = random.randint(36, 64)
    small = cv2.resize(augment.retone(grey), (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(augment.degrade(small, 0.7), grey.shape)


CONDITIONS: dict[str, Callable[[Array], Array]] = {
    "hard light": in_hard_light,
    "cut close": cut_close,
    "cut close in hard light": lambda grey: cut_close(in_hard_light(grey)),
    "night": at_night,
    "covered": lambda grey: augment.hide(grey, UNITS),
}


class Sample(NamedTuple):
    pixels: Array  # the ArcFace crop
    person: int
    group: str  # a key of AVERAGES or of CONDITIONS


def age_group(face: Face) -> str:
    if face.age == 0:
        return "babies"
    if face.age >= OLD_YEARS:
        return "old"
    return "children" if is_child(face) else "adults"


def samples_of(faces: list[Face]) -> list[Sample]:
    random.seed(0)
    faces = [face for face in training_faces(faces) if face.quality >= USABLE]
    random.shuffle(faces)
    people = people_of(faces)
    photos_of, taken, lone = np.bincount(people), Counter[int](), Counter[str]()
    samples = []
    for face, person in zip(faces, people, strict=True):
        group = age_group(face)
        taken[person] += 1
        lone[group] += photos_of[person] == 1
        is_surplus = photos_of[person] == 1 and lone[group] > MOST_LONE.get(group, np.inf)
        if taken[person] <= PHOTOS_EACH and not is_surplus:
            pixels = np.asarray(cv2.imdecode(np.frombuffer(face.webp, np.uint8), cv2.IMREAD_COLOR))
            samples.append(Sample(pixels, person, group))
    one_each = list({sample.person: sample for sample in samples}.values())
    for condition, spoil in CONDITIONS.items():
        for sample in random.sample(one_each, COPIES):
            samples.append(Sample(colour_of(spoil(grey_of(sample.pixels))), sample.person, condition))
    return samples


def cohort_of(samples: list[Sample], features: Array) -> Cohort:
    """People are averaged only with others of their group."""
    people, groups = np.array([sample.person for sample in samples]), np.array([sample.group for sample in samples])
    averages = []
    for group in np.unique(groups):
        rows = groups == group
        means = class_means(features[rows], np.unique(people[rows], return_inverse=True)[1])
        chosen = np.random.default_rng(0).choice(len(means), AVERAGES.get(group, AVERAGES_EACH), replace=False)
        averages.append(averages_around(chosen, means))
    return Cohort(Scatter.of(features, people), np.vstack(averages))


def save_signature(front: FrontEnd, samples: list[Sample], path: Path) -> None:
    """A blend of several faces, and the features by which another export of this network is known."""
    face = np.mean([sample.pixels for sample in samples[:SIGNATURE_FACES]], axis=0).astype(np.uint8)
    np.savez_compressed(path, face=face, features=front(face))


@click.command()
@click.option("--teacher", type=FILE, required=True)
@click.option("--only", multiple=True, type=click.Choice(list(FRONT_ENDS)))
@click.argument("work", type=FOLDER)
@click.argument("output", type=FOLDER)
def main(teacher: Path, only: tuple[str, ...], work: Path, output: Path) -> None:
    """Write OUTPUT/cohort-NAME.npz for each front end."""
    samples = samples_of(gather.load(work))
    print(len({sample.person for sample in samples}), "people:", Counter(sample.group for sample in samples))
    for name in only or FRONT_ENDS:
        front = front_named(name, teacher)
        features = np.array([features_of(front, sample.pixels, TEMPLATE) for sample in samples], np.float32)
        cohort_of(samples, features).save(output / f"cohort-{name}.npz", FRONT_ENDS[name].components)
        if name in KNOWN_NETWORKS:
            save_signature(front, samples, output / f"signature-{name}.npz")


if __name__ == "__main__":
    main()
