"""One writer of the photos and the model at a time, across processes."""

import contextlib
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from edgeface.config import Config
from edgeface.recognition import model_folder
from edgeface.store.files import make_private_folder

log = logging.getLogger(__name__)


def can_create(path: Path) -> bool:
    nearest = next(folder for folder in path.resolve().parents if folder.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def beside_model(config: Config, suffix: str) -> Path:
    """A hidden file that every process with this model finds, whatever its state folder.

    It cannot be inside the model, which is replaced whole. For a model on a read-only disk it is in the state folder.
    """
    model = config.model_folder.resolve()
    folder = model.parent if can_create(model) else config.state
    return folder / f".{model.name}.{suffix}"


def locked(config: Config) -> contextlib.AbstractContextManager[None]:
    return _holding(beside_model(config, "lock"))


def model_locked(model: Path) -> contextlib.AbstractContextManager[None]:
    """The same lock, for a training that knows of no state folder."""
    if not can_create(model):
        return contextlib.nullcontext()
    return _holding(model_folder.beside(model, "lock"))


@contextlib.contextmanager
def _holding(path: Path) -> Iterator[None]:
    """Waits for any other holder, also one in this process. The kernel frees the lock of a process that is killed."""
    make_private_folder(path.parent)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)  # the service's user can lock a file that root made
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("waiting for another change or retraining to end")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
