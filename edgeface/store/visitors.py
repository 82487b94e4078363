"""The faces of recent nameless visits, in memory, to tell at once how often a stranger has come before."""

from dataclasses import dataclass
from typing import Self

from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.history import History
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

RECENT_VISITS = 1000  # under 1 MB. An older visit counts if it is grouped with one of these.
_RECENT = """
    SELECT coalesce(lookalikes, id) AS visitor, number, likeness, embedder FROM visits JOIN portraits USING (number)
    WHERE person IS NULL AND quality >= ? ORDER BY started DESC LIMIT ?
"""
_GROUP_SIZES = "SELECT lookalikes, count(*) AS size FROM visits WHERE lookalikes IS NOT NULL GROUP BY lookalikes"


@dataclass(frozen=True)
class Visitors:
    likenesses: Array  # (N, D)
    visitors: list[str]  # for each row, the id of its group, or of its visit if it has none
    visits: dict[str, int]  # how many each of those stands for

    @classmethod
    def read(cls, history: History) -> Self:
        rows = history.database.query(_RECENT, USABLE, RECENT_VISITS)
        sizes = {row["lookalikes"]: row["size"] for row in history.database.query(_GROUP_SIZES)}
        visitors = [row["visitor"] for row in rows]
        return cls(history.likenesses.of(rows), visitors, {visitor: sizes.get(visitor, 1) for visitor in visitors})

    def visits_showing(self, likeness: Array) -> int:
        if not self.visitors:
            return 0
        are_alike = self.likenesses @ likeness >= EMBEDDER.likeness.same_visitor
        alike = {visitor for visitor, is_alike in zip(self.visitors, are_alike, strict=True) if is_alike}
        return sum(self.visits[visitor] for visitor in alike)
