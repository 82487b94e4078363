"""Face recognition for a camera device: photos in, names out over MQTT. docs/library.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from edgeface.errors import ImageError, ModelError, OptionError, UserError

if TYPE_CHECKING:
    from edgeface.library.feed import Feed
    from edgeface.library.recogniser import Identification, Recogniser, Subspace, load
    from edgeface.library.trainer import LeftOut, Member, Training, train
    from edgeface.visits.events import Event, FaceInView

__version__ = "0.2.0"
__all__ = [
    "Event",
    "FaceInView",
    "Feed",
    "Identification",
    "ImageError",
    "LeftOut",
    "Member",
    "ModelError",
    "OptionError",
    "Recogniser",
    "Subspace",
    "Training",
    "UserError",
    "load",
    "train",
]

# Loaded at first use: the command line sets its threads before numpy loads, and only training needs scipy.
_HOMES = {
    **dict.fromkeys(("Event", "FaceInView"), "visits.events"),
    "Feed": "library.feed",
    **dict.fromkeys(("Identification", "Recogniser", "Subspace", "load"), "library.recogniser"),
    **dict.fromkeys(("LeftOut", "Member", "Training", "train"), "library.trainer"),
}

if not TYPE_CHECKING:  # a type checker would take every misspelt name for one of these

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edgeface' has no attribute {name!r}")
        return getattr(import_module(f"edgeface.{_HOMES[name]}"), name)
