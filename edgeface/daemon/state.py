"""The state folder: private to its owner, and used by one daemon for each node."""

import contextlib
import fcntl
import logging
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from edgeface.config import Config, default_state
from edgeface.errors import UserError
from edgeface.store import roles

log = logging.getLogger(__name__)
PRIVATE = 0o700


def prepare(state: Path) -> None:
    """A folder that the user chose keeps its mode, since it may hold other things than ours."""
    try:
        state.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make the state folder {state}: {error.strerror}; choose one with --state") from error
    if state == default_state() and privacy_warning(state):
        with contextlib.suppress(OSError):  # the warning then stands
            state.chmod(PRIVATE)


def privacy_warning(state: Path) -> str | None:
    if state.stat().st_mode & stat.S_IRWXO:
        return f"other users can look into {state}, which holds faces; run chmod 700 on it"
    return None


def note_role(config: Config) -> None:
    """For commands that are given only the state folder."""
    try:
        roles.mark_satellite(config.state, config.role == "satellite")
    except OSError as error:  # a full or read-only disk does not stop recognition
        log.warning("cannot note this device's role in %s (%s)", config.state, error.strerror)


@contextlib.contextmanager
def occupied(config: Config) -> Iterator[None]:
    """Refuses a second daemon. The kernel frees the lock of one that is killed."""
    path = config.state / f".running-{config.node}"
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"another edgeface is already running as the node {config.node} on the state folder {config.state}; "
                "stop it, or give this one its own --node and --state"
            ) from None
        except OSError as error:  # a full or read-only disk does not stop recognition
            log.warning("cannot lock %s (%s), so a second daemon would not be refused", path, error.strerror)
        yield
