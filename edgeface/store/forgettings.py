"""A hub's list of forgettings, from which each satellite catches up, however long it was away."""

import hashlib
import secrets
import time
from typing import NamedTuple

import msgspec

from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.database import Database

LAST_FORGETTING = "coalesce((SELECT id FROM forgettings ORDER BY number DESC LIMIT 1), '')"


class Clues(msgspec.Struct, frozen=True):
    """By these a satellite finds the person's nameless visits. They go once every device has confirmed."""

    embedder: str = ""  # the id of the one that made `likeness`
    likeness: list[float] = []
    visits: list[str] = []


class Forgotten(msgspec.Struct, frozen=True):
    id: str  # random, so that a restored hub never gives an earlier forgetting's id to another
    person: str  # by `digest_of`
    clues: Clues = Clues()


class Dated(NamedTuple):
    id: str
    time_s: float  # since the epoch


def digest_of(person_id: str) -> str:
    """It finds a person whom a device still knows, and spells no name."""
    return hashlib.sha256(f"forgotten {person_id}".encode()).hexdigest()[:32]


class Forgettings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, person_id: str, likeness: list[float], visits: list[str]) -> None:
        """Without a satellite there is nobody to keep clues for."""
        clues = msgspec.msgpack.encode(Clues(EMBEDDER.id, likeness, visits))
        self._database.query(
            "INSERT INTO forgettings VALUES (NULL, ?, ?, ?, (SELECT ? FROM devices LIMIT 1))",
            secrets.token_hex(8),
            digest_of(person_id),
            time.time(),
            clues,
        )

    def last(self) -> str:
        """Its id, or nothing."""
        [(last,)] = self._database.query(f"SELECT {LAST_FORGETTING}")
        return str(last)

    def all(self) -> list[Forgotten]:
        """Oldest first."""
        rows = self._database.query("SELECT id, person, clues FROM forgettings ORDER BY number")
        return [Forgotten(row["id"], row["person"], _clues_in(row["clues"])) for row in rows]

    def dates(self) -> list[Dated]:
        """Oldest first."""
        return [Dated(*row) for row in self._database.query("SELECT id, time FROM forgettings ORDER BY number")]

    def drop_clues(self, up_to: str) -> bool:
        """Of that forgetting and all before it. Says whether there were any."""
        drop = (
            "UPDATE forgettings SET clues = NULL"
            " WHERE clues IS NOT NULL AND number <= (SELECT number FROM forgettings WHERE id = ?) RETURNING number"
        )
        if not self._database.query(drop, up_to):
            return False
        self._database.empty_journal(wait_s=0)  # if a reader prevents it, the recorder does it later
        return True


def _clues_in(stored: bytes | None) -> Clues:
    return msgspec.msgpack.decode(stored, type=Clues) if stored else Clues()
