"""What an evaluation gives: tables, some with figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from edgeface.vision.align import Array


class Rate(msgspec.Struct):
    count: int
    of: int
    interval: tuple[float, float] | None = None  # 95%

    @classmethod
    def among(cls, hits: Array, groups: Array | None = None) -> "Rate":
        """With `groups` it has an interval: Wilson's, widened to that of resampling whole groups."""
        count, of = int(np.sum(hits)), len(hits)
        if groups is None or not of:
            return cls(count, of)
        reach = 1.96 * (count * (of - count) / of + 0.96) ** 0.5
        wilson = (count + 1.92 + np.array([-reach, reach])) / (of + 3.84)
        counts, sizes = np.bincount(groups, hits), np.bincount(groups)
        picks = np.random.default_rng(0).choice(np.flatnonzero(sizes), (1000, np.count_nonzero(sizes)))
        ends = [*wilson, *np.quantile(counts[picks].sum(axis=1) / sizes[picks].sum(axis=1), [0.025, 0.975])]
        return cls(count, of, (max(float(min(ends)), 0), min(float(max(ends)), 1)))

    @property
    def share(self) -> float:
        return self.count / max(self.of, 1)

    def __str__(self) -> str:
        digits = 2 if self.interval and self.share < 0.02 else 1
        text = f"{self.share:.{digits}%}" if self.of else "-"
        if not self.interval:
            return text
        low, high = (f"{100 * end:.{digits}f}" for end in self.interval)
        return f"{text} ({self.count}/{self.of}; {low} to {high})"


Cell = str | int | float | Rate


def text_of(cell: Cell) -> str:
    return (
        f"{cell:.3g}"
        if isinstance(cell, float) and abs(cell) < 100
        else str(round(cell) if isinstance(cell, float) else cell)
    )


@dataclass
class Table:
    title: str
    method: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    figures: list[str] = field(default_factory=list)  # HTML, for the report alone
