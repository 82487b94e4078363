"""The public sets at hand, the recipe under test, and the faces described so far."""

from dataclasses import dataclass, field
from pathlib import Path

from edgeface.evaluate import datasets
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.subjects import Locate, Spoil, Subjects, describe, locator
from edgeface.recognition.features import FrontEnd
from edgeface.recognition.manifest import Files, Recipe
from edgeface.recognition.model import finder, front_end, networks
from edgeface.train import cohort
from edgeface.train.reading import Reader
from edgeface.train.subspace import Scatter
from edgeface.vision.align import Array

SAME_CAMERA = ("orl", "yale", "yaleb", "london", "imm", "pointing")
# The methods that are shown side by side
METHODS = {
    "Eigenfaces, pixels": Recipe("eigen", "pixels", 0, "none"),
    "Fisherfaces, pixels": Recipe("fisher", "pixels", 0, "none"),
    "SKKUfaces, pixels": Recipe("skku", "pixels", "auto", "none"),
    "SKKUfaces, gabor, cohort": Recipe("skku", "gabor"),
    "SKKUfaces, learned, cohort": Recipe(),
    "EBGM": Recipe("ebgm", "graphs"),
}


@dataclass
class Bench:
    folders: dict[str, Path]
    recipe: Recipe = field(default_factory=Recipe)
    own: Files = field(default_factory=dict)  # the user's networks

    def __post_init__(self) -> None:
        self.items = {name: datasets.load(name, path) for name, path in self.folders.items() if name in datasets.SETS}
        self.find = finder(networks("pixels", self.own))
        self.locate: Locate = locator(self.find)
        self.cohort: Scatter | None = None
        if self.recipe.cohort not in ("shipped", "none"):
            self.cohort = cohort.from_folder(Path(self.recipe.cohort), self.reader(self.recipe))
        self._places: dict[Item, tuple[Array, float] | None] = {}
        self._subjects: dict[tuple[str, FrontEnd], Subjects] = {}
        self._fronts: dict[str, FrontEnd] = {}

    def _networks(self, recipe: Recipe) -> Files:
        theirs = recipe.features == self.recipe.features
        return networks(recipe.features, {k: v for k, v in self.own.items() if theirs or k == "detector.onnx"})

    def reader(self, recipe: Recipe) -> Reader:
        return Reader(recipe.features, self._networks(recipe))

    def front(self, recipe: Recipe) -> FrontEnd:
        if recipe.features not in self._fronts:
            self._fronts[recipe.features] = front_end(recipe.features, self._networks(recipe))
        return self._fronts[recipe.features]

    def place(self, item: Item, image: Array) -> tuple[Array, float] | None:
        if item not in self._places:
            self._places[item] = self.locate(item, image)
        return self._places[item]

    def describe(self, items: list[Item], front: FrontEnd, spoil: Spoil | None = None) -> Subjects:
        return describe(items, self.locate if spoil else self.place, front, spoil)

    def subjects(self, name: str, front: FrontEnd) -> Subjects:
        if (name, front) not in self._subjects:
            self._subjects[name, front] = self.describe(self.items[name], front)
        return self._subjects[name, front]
