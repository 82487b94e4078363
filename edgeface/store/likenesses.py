"""The embedder's features of the history's portraits. Those of an earlier embedder are computed again."""

import functools
import sqlite3

import cv2
import numpy as np

from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.database import Database
from edgeface.vision.align import TEMPLATE, Array

BATCH = 16  # portraits, which hold a visit up by some tens of milliseconds


def packed(likeness: Array) -> bytes:
    return likeness.astype(np.float16).tobytes()


def unpacked(likeness: bytes) -> Array:
    return np.frombuffer(likeness, np.float16).astype(np.float32)


@functools.cache
def likeness_bytes() -> int:
    """The size of a packed one."""
    return len(packed(_likeness_in(b"", b"")))


def _likeness_in(jpeg: bytes, points: bytes) -> Array:
    """Zero for a damaged picture, which then resembles nobody."""
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if image is None:
        return 0 * EMBEDDER.describe(np.zeros((1, 1, 3), np.uint8), TEMPLATE)
    return EMBEDDER.describe(image, np.frombuffer(points, np.float32).reshape(5, 2))


class Likenesses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, rows: list[sqlite3.Row]) -> Array:
        """A vector for each row of `number`, `likeness` and `embedder`, all of them from today's embedder."""
        vectors = [row["likeness"] if row["embedder"] == EMBEDDER.id else self._renew(row["number"]) for row in rows]
        return np.array([np.frombuffer(vector, np.float16) for vector in vectors], np.float32)

    def renew_some(self) -> bool:
        """Says whether there were any to renew. Each is stored as it is done, so a restart loses no work."""
        outdated = "SELECT number FROM portraits WHERE embedder < ? OR embedder > ? LIMIT ?"  # `!=` uses no index
        rows = self._database.query(outdated, EMBEDDER.id, EMBEDDER.id, BATCH)
        for row in rows:
            self._renew(row["number"])
        return bool(rows)

    def _renew(self, number: int) -> bytes:
        with self._database.transaction() as connection:
            row = connection.execute("SELECT jpeg, points FROM portraits WHERE number = ?", (number,)).fetchone()
            jpeg, points = row or (b"", b"")  # its visit may have been deleted since it was listed
            likeness = packed(_likeness_in(jpeg, points))
            update = "UPDATE portraits SET likeness = ?, embedder = ? WHERE number = ?"
            connection.execute(update, (likeness, EMBEDDER.id, number))
        return likeness
