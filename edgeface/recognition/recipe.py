"""What a user may ask of the trainer."""

from typing import Literal

import msgspec

Method = Literal["skku", "fisher", "eigen", "ebgm"]
# `arcface` is a user's own network, and `graphs` is EBGM's.
FrontEndName = Literal["learned", "gabor", "pixels", "arcface", "graphs"]


class Recipe(msgspec.Struct, frozen=True):
    """It is kept in the model, and retraining asks for the same again."""

    method: Method = "skku"
    features: FrontEndName = "learned"
    drop: int | Literal["auto"] = "auto"
    cohort: str = "shipped"  # or "none", or a folder
    false_naming_rate: float = 0.005
    own_detector: bool = False
    components: int | None = None  # principal components; None leaves it to the front end
