"""Choose the faces to train on, and pack them into a few files for the machine that trains."""

from collections import Counter
from pathlib import Path

import click
import numpy as np

from edgeface.recognition.features import unit
from edgeface.training.subspace import class_means
from edgeface.vision.align import Array, turn_of
from tools.features.gather import Face, load, teacher_features
from tools.networks.label import FOLDER

SAME_PERSON = 0.5  # the teacher's score from which a face is taken for someone who is held out
CHILD_YEARS = 10
SHARD_BYTES = 40_000_000
CHECK_PHOTOS = 5  # of each person in the families that show how the training goes


def people_of(faces: list[Face]) -> Array:
    return np.unique([f"{face.source}/{face.person}" for face in faces], return_inverse=True)[1]


def is_child(face: Face) -> bool:
    return 0 <= face.age < CHILD_YEARS


def training_faces(faces: list[Face]) -> list[Face]:
    """The sets share celebrities, so faces that resemble anyone held out are dropped.

    Children stay: to the teacher they all resemble each other, and none of them is a celebrity.
    """
    held_out = [face for face in faces if face.use != "train" and face.source != "fairface"]
    their_means = unit(class_means(teacher_features(held_out), people_of(held_out)))
    candidates = [face for face in faces if face.use == "train"]
    chunks = np.array_split(teacher_features(candidates), 20)
    resemblances = np.concatenate([(chunk @ their_means.T).max(axis=1) for chunk in chunks])
    return [face for face, score in zip(candidates, resemblances, strict=True) if score < SAME_PERSON or is_child(face)]


def shares_of(faces: list[Face]) -> Array:
    """How often to draw each face. A much-photographed person counts for less, and a child or a family for more."""
    people = people_of(faces)
    emphasis = [2 if is_child(face) or face.source == "fiw" else 1 for face in faces]
    return emphasis / np.bincount(people)[people] ** 0.25


def checking_faces(faces: list[Face]) -> list[Face]:
    seen, chosen = Counter[str](), []
    for face in faces:
        if face.use == "calibrate" and face.source == "fiw" and seen[face.person] < CHECK_PHOTOS:
            seen[face.person] += 1
            chosen.append(face)
    return chosen


def write(path: Path, faces: list[Face], people: Array, shares: Array) -> None:
    np.savez(
        path,
        webp=np.frombuffer(b"".join(face.webp for face in faces), np.uint8),
        sizes=[len(face.webp) for face in faces],
        turns=[turn_of(np.array(face.points))[0] for face in faces],
        people=people,
        shares=shares,
    )


@click.command()
@click.argument("work", type=FOLDER)
def main(work: Path) -> None:
    """Write WORK/train-N.npz and WORK/check.npz."""
    faces = load(work)
    training, checking = training_faces(faces), checking_faces(faces)
    people, shares = people_of(training), shares_of(training)
    shards = 1 + sum(len(face.webp) for face in training) // SHARD_BYTES
    for shard in range(shards):
        rows = slice(shard, None, shards)
        write(work / f"train-{shard}.npz", training[rows], people[rows], shares[rows])
    write(work / "check.npz", checking, people_of(checking), np.ones(len(checking)))
    print(Counter(face.source for face in training), "of", Counter(f.source for f in faces if f.use == "train"))


if __name__ == "__main__":
    main()
