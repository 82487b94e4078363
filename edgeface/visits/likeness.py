"""When two views show one face, whoever it is. No other number in this package depends on the feature network."""

from typing import NamedTuple

import numpy as np


class SameFace(NamedTuple):
    """The least product of two likenesses of one face, as a pair: for views of quality 0, and of quality 1.

    Clear views of one face agree more than poor ones, so more is asked of them. More is also asked where a name would
    pass from one view to the other, since a wrong name is worse than a second visit.
    """

    unnamed: tuple[float, float]
    named: tuple[float, float]

    def least_product(self, quality: float, *, named: bool) -> float:
        limits = self.named if named else self.unnamed
        return float(np.interp(quality, (0, 1), limits))


# For the shipped feature network. Another network needs its own.
SAME_FACE = SameFace(unnamed=(0.3, 0.42), named=(0.45, 0.68))
