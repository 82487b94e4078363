"""What the history may keep: visits up to an age and a size, and the pictures that the owner allows."""

import time
from collections.abc import Collection
from typing import Literal

import msgspec

from edgeface.store.database import Database
from edgeface.store.sightings import MOST_AHEAD_S

Pictures = Literal["all", "members", "none"]

DAY_S = 86400
JOURNAL_BYTES = 400_000  # of the size limit, kept free for SQLite's journal
PRUNE_VISITS = 8  # deleted between two looks at the size: about 100 kB
DROP_PICTURES = 100  # deleted at a time: about 1 MB, for which the page has to wait
RUNNING_S = "coalesce((SELECT running FROM clock), 0)"
_UNWANTED = {"members": "person IS NULL", "none": "TRUE"}


def allows_picture(pictures: Pictures, person: str | None) -> bool:
    """A visit without a name may be a stranger's, even if it was only unclear."""
    if pictures == "members":
        return person is not None
    return pictures == "all"


class Limits:
    def __init__(self, database: Database, days: float, megabytes: float, pictures: Pictures) -> None:
        self.pictures = pictures
        self.awaits_hub = False  # on a satellite: a visit outlasts its age limit until the hub has it
        self.has_dropped_waiting = False  # for the size limit, which holds in any case
        self._database = database
        self._keep_s = days * DAY_S
        self._most_bytes = megabytes * 1e6 - JOURNAL_BYTES
        self._counted_s = time.monotonic()  # up to when the running time has been stored

    def count_running_time(self) -> None:
        now_s = time.monotonic()
        self._database.query(f"REPLACE INTO clock VALUES (1, {RUNNING_S} + ?)", now_s - self._counted_s)
        self._counted_s = now_s

    def delete_expired(self, now_s: float) -> None:
        """A visit that is recent by the date `now_s` stays in any case, so that the page shows no gap."""
        too_old = f"recorded < {RUNNING_S} - ? AND started NOT BETWEEN ? AND ?"
        if self.awaits_hub:
            too_old += " AND handed_over"
        self._expire(too_old, (self._keep_s, now_s - self._keep_s, now_s), now_s)
        oldest = "number IN (SELECT number FROM visits ORDER BY number LIMIT ?)"
        while self._size_bytes() > self._most_bytes:
            if not self._expire(oldest, (PRUNE_VISITS,), now_s):
                break

    def keep_last_seen_of(self, people: Collection[str]) -> None:
        """Nobody could ask to forget someone of whom nothing else is left."""
        ids = msgspec.json.encode(list(people)).decode()
        self._database.query("DELETE FROM expired WHERE person NOT IN (SELECT value FROM json_each(?))", ids)

    def drop_some_pictures(self) -> bool:
        """Of those that are not allowed, each with its vector. Says whether there were any."""
        if self.pictures == "all":
            return False
        unwanted = f"SELECT number FROM portraits JOIN visits USING (number) WHERE {_UNWANTED[self.pictures]} LIMIT ?"
        delete = f"DELETE FROM portraits WHERE number IN ({unwanted}) RETURNING number"
        return bool(self._database.query(delete, DROP_PICTURES))

    def _expire(self, condition: str, values: tuple[float, ...], now_s: float) -> bool:
        """Delete visits, keeping only when each person was last at each camera. Says whether there were any."""
        delete = f"DELETE FROM visits WHERE {condition} RETURNING person, camera, started + duration, handed_over"
        remember = (
            "INSERT INTO expired VALUES (?, ?, ?) ON CONFLICT (person, camera)"
            " DO UPDATE SET ended = excluded.ended WHERE ended < excluded.ended OR ended > ?"
        )
        elsewhere = "FROM expired WHERE person = ?1 AND instr(camera, '/') > 0"
        keep_one_for_satellites = f"DELETE {elsewhere} AND ended != (SELECT max(ended) {elsewhere} AND ended <= ?2)"
        latest_s = now_s + MOST_AHEAD_S
        with self._database.transaction() as connection:
            deleted = connection.execute(delete, values).fetchall()
            named = [row for row in deleted if row["person"]]
            connection.executemany(remember, [(*row[:3], latest_s) for row in named])
            connection.executemany(keep_one_for_satellites, {(row["person"], latest_s) for row in named})
        if self.awaits_hub and not all(row["handed_over"] for row in deleted):
            self.has_dropped_waiting = True
        return bool(deleted)

    def _size_bytes(self) -> int:
        [(size,)] = self._database.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(size)
