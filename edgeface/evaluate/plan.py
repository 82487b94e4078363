"""Which evaluations there are, and which of them the given folders allow."""

from collections.abc import Callable, Iterator, Sequence

from edgeface.errors import UserError
from edgeface.evaluate import door, families, groups, own, papers, pictures, protocols, variation, video
from edgeface.evaluate.bench import SAME_CAMERA, Bench
from edgeface.evaluate.tables import Table

# By name: the evaluation, and the folders of which it needs one.
EVALUATIONS: dict[str, tuple[Callable[[Bench], Iterator[Table]], Sequence[str]]] = {
    "people": (own.own, ["people"]),
    "yale": (papers.yale, ["yale"]),
    "pictures": (pictures.pictures, ["yale"]),
    "orl": (papers.orl, ["orl"]),
    "savings": (papers.savings, ["orl"]),
    "roll": (variation.roll_and_size, ["orl"]),
    "sweep": (papers.sweep, ["yaleb"]),
    "lighting": (variation.lighting, ["yaleb"]),
    "turn": (variation.turn, ["pointing"]),
    "imm": (variation.pose, ["imm"]),
    "families": (families.families, ["families"]),
    "groups": (groups.groups, ["utk"]),
    "lfw": (protocols.lfw, ["lfw"]),
    "degraded": (protocols.degraded, ["lfw"]),
    "covered": (protocols.covered, ["occluded"]),
    "same-camera": (protocols.same_camera, SAME_CAMERA),
    "video": (video.video, ["signers"]),
    "door": (door.door, ["signers", "lfw", "pointing"]),
}
# These show the papers' own set-up, to which no training option applies.
WITHOUT_OPTIONS = ("pictures", "savings", "sweep")


def tables(bench: Bench, only: Sequence[str]) -> Iterator[Table]:
    possible = [name for name, (_, needs) in EVALUATIONS.items() if set(needs) & set(bench.folders)]
    if bench.has_options:
        possible = [name for name in possible if name not in WITHOUT_OPTIONS]
        fixed = set(only) & set(WITHOUT_OPTIONS)
        if fixed:
            raise UserError(f"--only {min(fixed)} shows the papers' own set-up; leave out the training options")
    missing = set(only) - set(possible)
    if missing:
        raise UserError(f"--only {min(missing)} is not among what these folders allow: {', '.join(possible)}")
    for name in only or possible:
        evaluation, _ = EVALUATIONS[name]
        yield from evaluation(bench)
