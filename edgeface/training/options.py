"""Training options as a user gives them, checked."""

from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from edgeface.errors import OptionError
from edgeface.recognition.manifest import DETECTOR, FEATURES
from edgeface.recognition.recipe import FrontEndName, Method, Recipe
from edgeface.store.orders import Order

Location = str | PathLike[str]
LOWEST_RATE, HIGHEST_RATE = 1e-6, 0.2
_NAMED_FRONT_ENDS: dict[object, FrontEndName] = {
    None: "learned",
    "learned": "learned",
    "gabor": "gabor",
    "pixels": "pixels",
}


def checked_order(
    method: Method = "skku",
    features: Location | None = None,
    drop: int | Literal["auto"] = "auto",
    cohort: Location | None = None,
    detector: Location | None = None,
    false_naming_rate: float | None = None,
    components: int | None = None,
) -> Order:
    rate = Recipe().false_naming_rate if false_naming_rate is None else false_naming_rate
    _check_values(method, drop, rate, components)
    own = {DETECTOR: _network(detector, "detector")} if detector else {}
    front: FrontEndName
    if method == "ebgm":
        if features not in (None, "gabor") or cohort not in (None, "none") or components:
            raise OptionError("the method ebgm compares its own Gabor jets; give it no features, cohort or components")
        front = "graphs"
    elif features is None or features in _NAMED_FRONT_ENDS:
        front = _NAMED_FRONT_ENDS[features]
    else:
        front = "arcface"
        own[FEATURES] = _network(features, "feature network")
    return Order(Recipe(method, front, drop, _cohort_place(cohort), rate, bool(detector), components), own)


def _check_values(method: str, drop: object, rate: object, components: object) -> None:
    if method not in get_args(Method):
        raise OptionError(f"there is no method {method!r}; choose among {', '.join(get_args(Method))}")
    if drop != "auto" and not (isinstance(drop, int) and drop >= 0):
        raise OptionError(f"the components to drop must be a whole number from 0, or auto, not {drop!r}")
    if method in ("fisher", "ebgm") and drop not in ("auto", 0):
        raise OptionError(f"the method {method} drops no components; drop none, or use the method skku")
    if not (isinstance(rate, float) and LOWEST_RATE <= rate <= HIGHEST_RATE):
        raise OptionError(f"the false-naming rate must be from {LOWEST_RATE:f} to {HIGHEST_RATE}, not {rate!r}")
    if components is not None and not (isinstance(components, int) and components >= 1):
        raise OptionError(f"the number of components must be a whole number from 1, not {components!r}")


def _cohort_place(cohort: Location | None) -> str:
    if cohort is None:
        return "shipped"
    return "none" if cohort == "none" else str(Path(cohort).absolute())


def _network(path: Location, role: str) -> bytes:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise OptionError(f"cannot read the {role} {path}: {error.strerror}; give an ONNX file") from error
    if not content:
        raise OptionError(f"the {role} {path} is empty; give an ONNX file")
    return content
