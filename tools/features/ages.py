"""Label the children in Families in the Wild, which gives no ages."""

from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import LogisticRegression

from edgeface.training.subspace import class_means
from tools.features.gather import load, teacher_features
from tools.networks.label import FOLDER

ADULT_YEARS = 20
CHILD_YEARS = 10  # FairFace's next band runs from 10 to 19, and is left out as neither


@click.command()
@click.argument("work", type=FOLDER)
@click.argument("output", type=Path)
def main(work: Path, output: Path) -> None:
    """List the people of the measured and calibrating families who look like children in most of their photos."""
    faces = load(work)
    aged = [face for face in faces if face.source == "fairface" and not CHILD_YEARS <= face.age < ADULT_YEARS]
    known = [face for face in aged if face.use == "train"]
    checks = [face for face in aged if face.use == "calibrate"]
    classifier = LogisticRegression(C=10, max_iter=500)
    classifier.fit(teacher_features(known), [face.age < CHILD_YEARS for face in known])
    accuracy = classifier.score(teacher_features(checks), [face.age < CHILD_YEARS for face in checks])

    members = [face for face in faces if face.source == "fiw" and face.use != "train"]
    names, people = np.unique([face.person for face in members], return_inverse=True)
    votes = classifier.predict(teacher_features(members)).astype(float)
    children = names[class_means(votes, people) > 0.5]
    output.write_text("".join(f"{name}\n" for name in children))
    print(f"{len(children)} children among {len(names)} people; {accuracy:.1%} right on FairFace's validation photos")


if __name__ == "__main__":
    main()
