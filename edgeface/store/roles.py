"""What the state folder says of the device's place in a household, also to commands without its configuration."""

import secrets
from pathlib import Path

from edgeface.store.files import write_whole

SALT_BYTES = 16
HUB_SALT = "hub-salt"  # it stays for good, so that a hub that stands alone for a while misses no forgetting
SATELLITE_MARK = "is-satellite"
MEMORY = "household.json"  # a satellite's
OWN_MODEL = "model-before-household"  # the one that a satellite had before it took the hub's


def hub_salt(state: Path) -> bytes:
    """No backup holds it. By a new one the satellites know that the hub may lack visits which it once took."""
    file = state / HUB_SALT
    if not file.exists() or file.stat().st_size != SALT_BYTES:
        write_whole(file, secrets.token_bytes(SALT_BYTES))
    return file.read_bytes()


def begin_anew(state: Path) -> None:
    """As a history is restored. A hub then gets its satellites' visits again, and a satellite every forgetting."""
    (state / MEMORY).unlink(missing_ok=True)
    if has_been_hub(state):
        write_whole(state / HUB_SALT, secrets.token_bytes(SALT_BYTES))


def has_been_hub(state: Path) -> bool:
    return (state / HUB_SALT).exists()


def mark_satellite(state: Path, is_one: bool) -> None:
    mark = state / SATELLITE_MARK
    if is_one and not mark.exists():
        write_whole(mark, b"")
    elif not is_one and mark.exists():
        mark.unlink()


def last_ran_as_satellite(state: Path) -> bool:
    return (state / SATELLITE_MARK).exists()
