"""What a satellite remembers of its household across restarts."""

import logging
from pathlib import Path

import msgspec

from edgeface.store.files import write_whole
from edgeface.store.roles import MEMORY

log = logging.getLogger(__name__)


class Remembered(msgspec.Struct, frozen=True):
    """People are given by `digest_of`, and forgettings by their ids."""

    hub: str | None = None  # its node
    salt: bytes = b""
    has_set_model_aside: bool = False
    forgotten_to: str | None = None  # None until it has first caught up
    carried_out: frozenset[str] = frozenset()
    gone: dict[str, str] = {}  # each person's last forgetting, until the hub knowingly enrols them again
    unknown_to_hub: frozenset[str] = frozenset()  # those people whose forgetting the hub has lost


class Memory:
    def __init__(self, state: Path) -> None:
        self._file = state / MEMORY
        self.now = Remembered()
        try:
            self.now = msgspec.json.decode(self._file.read_bytes(), type=Remembered)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            log.error("cannot read %s (%s); this device joins its household anew", self._file, error)

    def change(self, **fields: object) -> None:
        """Nothing changes unless it is on the disk."""
        changed = msgspec.structs.replace(self.now, **fields)
        if changed != self.now:
            write_whole(self._file, msgspec.json.encode(changed))
            self.now = changed
