"""What an evaluation gives: tables, some with figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from edgeface.vision.align import Array

Z = 1.96  # deviations to each side of a 95% interval
RESAMPLINGS = 1000


def _wilson_interval(count: int, of: int) -> Array:
    reach = Z * (count * (of - count) / of + Z**2 / 4) ** 0.5
    return (count + Z**2 / 2 + np.array([-reach, reach])) / (of + Z**2)


def _resampled_interval(hits: Array, groups: Array) -> Array:
    counts, sizes = np.bincount(groups, hits), np.bincount(groups)
    present = np.flatnonzero(sizes)
    picks = np.random.default_rng(0).choice(present, (RESAMPLINGS, len(present)))
    shares = counts[picks].sum(axis=1) / sizes[picks].sum(axis=1)
    return np.quantile(shares, [0.025, 0.975])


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
        ends = [*_wilson_interval(count, of), *_resampled_interval(hits, groups)]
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
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.3g}" if abs(cell) < 100 else str(round(cell))


@dataclass
class Table:
    title: str
    method: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    figures: list[str] = field(default_factory=list)  # HTML, for the report alone
