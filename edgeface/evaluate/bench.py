"""The public sets at hand, the recipe under test, and the faces described so far."""

from dataclasses import dataclass, field
from pathlib import Path

from edgeface.evaluate import datasets
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.households import Enroller, as_trained
from edgeface.evaluate.subjects import Locate, Place, Spoil, Subjects, describe, locator
from edgeface.recognition.features import FrontEnd
from edgeface.recognition.manifest import DETECTOR, Files
from edgeface.recognition.model import finder, front_end, networks
from edgeface.recognition.recipe import Recipe
from edgeface.training.background import Background, background_for
from edgeface.training.calibrate import ALL_SETS
from edgeface.training.reading import Reader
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
    """Where a method takes a recipe, None stands for the one under test."""

    folders: dict[str, Path]
    recipe: Recipe = field(default_factory=Recipe)
    own: Files = field(default_factory=dict)  # the user's networks
    peers: dict[str, bytes] = field(default_factory=dict)  # other feature networks to compare with, by name

    def __post_init__(self) -> None:
        self.items = {name: datasets.load(name, path) for name, path in self.folders.items() if name in datasets.SETS}
        self.find = finder(self.own)
        self.locate: Locate = locator(self.find)
        self._places: dict[Item, Place | None] = {}
        self._subjects: dict[tuple[str, FrontEnd], Subjects] = {}
        self._fronts: dict[str, FrontEnd] = {}
        self._backgrounds: dict[Recipe, Background] = {}

    @property
    def has_options(self) -> bool:
        return self.recipe != Recipe()

    def chosen(self) -> dict[str, Recipe]:
        """The recipe under test by its title, if the user gave any option."""
        if not self.has_options:
            return {}
        return {f"Chosen: {self.recipe.method}, {self.recipe.features}": self.recipe}

    def _networks(self, recipe: Recipe) -> Files:
        if recipe.features == self.recipe.features:
            return networks(recipe.features, self.own)
        return networks(recipe.features, {name: file for name, file in self.own.items() if name == DETECTOR})

    def reader(self, recipe: Recipe) -> Reader:
        return Reader(recipe.features, self._networks(recipe))

    def front(self, recipe: Recipe | None = None) -> FrontEnd:
        recipe = recipe or self.recipe
        if recipe.features not in self._fronts:
            self._fronts[recipe.features] = front_end(recipe.features, self._networks(recipe))
        return self._fronts[recipe.features]

    def background(self, recipe: Recipe | None = None) -> Background:
        recipe = recipe or self.recipe
        if recipe not in self._backgrounds:
            self._backgrounds[recipe] = background_for(recipe, self.reader(recipe))
        return self._backgrounds[recipe]

    def enroller(self, recipe: Recipe | None = None, left_out: str = ALL_SETS) -> Enroller:
        return as_trained(recipe or self.recipe, self.background(recipe), left_out)

    def place(self, item: Item, image: Array) -> Place | None:
        if item not in self._places:
            self._places[item] = self.locate(item, image)
        return self._places[item]

    def describe(self, items: list[Item], front: FrontEnd, spoil: Spoil | None = None) -> Subjects:
        return describe(items, self.locate if spoil else self.place, front, spoil)

    def subjects(self, name: str, front: FrontEnd | None = None) -> Subjects:
        front = front or self.front()
        if (name, front) not in self._subjects:
            self._subjects[name, front] = self.describe(self.items[name], front)
        return self._subjects[name, front]
