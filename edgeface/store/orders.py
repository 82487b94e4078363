"""The owner's training options, kept beside the model so that they outlast it."""

import contextlib
import logging
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgeface.errors import ModelError
from edgeface.recognition import model_folder
from edgeface.recognition.manifest import DETECTOR, FEATURES, Files, Manifest
from edgeface.recognition.recipe import Recipe
from edgeface.store.files import write_whole

log = logging.getLogger(__name__)


class Order(NamedTuple):
    """All that the trainer needs beside the photos."""

    recipe: Recipe
    own: Files  # the user's own networks

    @classmethod
    def behind(cls, manifest: Manifest, files: Files) -> "Order":
        """The one that made a model."""
        own = {}
        if manifest.recipe.own_detector:
            own[DETECTOR] = files[DETECTOR]
        if manifest.recipe.features == "arcface":
            own[FEATURES] = files[FEATURES]
        return cls(manifest.recipe, own)


def order_file(model: Path) -> Path:
    return model_folder.beside(model, "options")


def keep_order(model: Path, order: Order) -> None:
    """A place that cannot be written is no error: the model and its spare hold the options too."""
    file = order_file(model)
    content = msgspec.msgpack.encode(order)
    try:
        if not file.exists() or file.read_bytes() != content:
            write_whole(file, content)
    except OSError as error:
        log.debug("the options are not kept in %s: %s", file, error)


def last_order(model: Path, spare: Path | None = None) -> Order:
    """From the first place that can still be read; the defaults if no model was ever here."""
    try:
        return Order.behind(*model_folder.read(model))
    except model_folder.NewerFormatError:
        raise
    except ModelError:
        pass
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(order_file(model).read_bytes(), type=Order)
    if spare:
        with contextlib.suppress(ModelError):
            return Order.behind(*model_folder.read(spare))
    manifest = model_folder.unverified_manifest(model)
    if manifest is None:
        return Order(Recipe(), {})
    if manifest.recipe.own_detector or manifest.recipe.features == "arcface":
        raise ModelError(f"the damaged model {model} held a network of your own; train it anew, with that network")
    return Order(manifest.recipe, {})
