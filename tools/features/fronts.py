"""The front ends for which a cohort ships."""

from pathlib import Path
from typing import NamedTuple

from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import FrontEnd
from edgeface.recognition.manifest import FEATURES
from edgeface.recognition.model import front_end
from edgeface.recognition.recipe import FrontEndName


class Shipped(NamedTuple):
    features: FrontEndName
    components: int  # that its cohort is stored in


FRONT_ENDS = {
    EMBEDDER.cohort: Shipped("learned", 192),
    "edgeface-xs": Shipped("arcface", 192),  # the rank of its 512 features
    "gabor": Shipped("gabor", 500),
    "pixels": Shipped("pixels", 300),
    "graphs": Shipped("graphs", 200),
}


def front_named(name: str, teacher: Path) -> FrontEnd:
    features = FRONT_ENDS[name].features
    return front_end(features, {FEATURES: teacher.read_bytes()} if features == "arcface" else {})
