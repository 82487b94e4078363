"""Make the cohort statistics in models/ from LFW's training identities."""

from pathlib import Path

import click

from edgeface.evaluate.datasets import is_test_identity
from edgeface.recognition.manifest import FrontEndName
from edgeface.recognition.model import networks
from edgeface.train import cohort
from edgeface.train.projection import SIZES
from edgeface.train.reading import Reader
from tools.networks.label import FOLDER


@click.command()
@click.option("--lfw", type=FOLDER, required=True)
@click.option("--features", multiple=True, default=["learned", "gabor", "pixels", "graphs"])
@click.argument("output", type=FOLDER)
def main(lfw: Path, features: list[FrontEndName], output: Path) -> None:
    groups = [sorted(folder.glob("*.jpg")) for folder in sorted(lfw.iterdir()) if not is_test_identity(folder.name)]
    for name in features:
        # Graphs are not projected; their statistics only calibrate, and a quarter of the people is enough for that.
        chosen, components = (groups[::4], 200) if name == "graphs" else (groups, SIZES[name].components)
        scatter = cohort.from_photos(chosen, Reader(name, networks(name)))
        cohort.save(scatter, components, output / f"cohort-{name}.npz")
        print(f"{name}: {scatter.count} photos of {len(scatter.between)} people")


if __name__ == "__main__":
    main()
