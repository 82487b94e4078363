"""Fit what each method and front end must add to its thresholds, with each same-camera set left out in turn."""

import json
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from edgeface.evaluate.bench import SAME_CAMERA, Bench
from edgeface.evaluate.households import faces_in, numbered
from edgeface.evaluate.protocols import same_camera_draws, same_camera_sets, same_camera_shapes
from edgeface.recognition.manifest import FEATURES, FrontEndName, Recipe
from edgeface.recognition.model import project
from edgeface.train.calibrate import NARROW, kind_of, stretched
from edgeface.train.enrol import enrol
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE
from tools.networks.label import FILE, FOLDER
from tools.peers import set_folders

RATE = Recipe().false_naming_rate
Needs = dict[tuple[str, bool], float]  # by set, and by whether the templates are lone photos


def needs_of(bench: Bench, recipe: Recipe, households: int) -> Needs:
    """The least addition that holds every shape of household to the rate."""
    excess: dict[tuple[str, bool, int], list[Array]] = defaultdict(list)
    cohort = None if recipe.cohort == "none" else bench.cohort
    for name, subjects in same_camera_sets(bench):
        counted = (subjects.quality >= USABLE) & ~((subjects.conditions == "5") & (name == "yaleb"))
        for size, photos in same_camera_shapes(subjects):
            for split in same_camera_draws(name, subjects, size, photos, households):
                faces, known = faces_in(subjects, split.enrolled)
                if not len(known):
                    continue
                trained = enrol(numbered(faces.labels), faces, recipe, cohort)
                strangers = project(trained.network, subjects.features[split.strangers[counted[split.strangers]]])
                scores, statistics = stretched(strangers @ trained.gallery.templates.T), trained.statistics
                over = scores.max(axis=1) - statistics.expected(RATE)[scores.argmax(axis=1)]
                over[scores.max(axis=1) < statistics.observed(RATE)] = -9
                excess[name, bool(statistics.lone.all()), size].append(over)
    needs: Needs = defaultdict(float)
    for (name, lone, _), overs in excess.items():
        needs[name, lone] = max(needs[name, lone], float(np.quantile(np.concatenate(overs), 1 - RATE)))
    return needs


def rule_without(needs: Needs, left_out: str) -> list[float]:
    """The worst set's need, and for sets unseen a margin of the deviation between sets."""
    kinds = [
        [need for (name, is_lone), need in needs.items() if name != left_out and is_lone == lone] for lone in (0, 1)
    ]
    return [round(float(max(kind) + np.std(kind)), 4) for kind in (kinds[0] or kinds[1], kinds[1])]


@click.command()
@click.option("--features", multiple=True, default=["learned", "gabor", "pixels", "graphs", "arcface"])
@click.option("--arcface", type=FILE, required=True, help="A network that stands for a user's own.")
@click.option("--cohort", type=FOLDER, required=True, help="Background people for that network.")
@click.argument("output", type=FILE)
@click.argument("sets", nargs=-1)
def main(features: list[FrontEndName], arcface: Path, cohort: Path, output: Path, sets: tuple[str, ...]) -> None:
    """Update OUTPUT, from SETS given as NAME=FOLDER. Run tools.cohort first."""
    rules = json.loads(output.read_text())
    for name in features:
        own = {FEATURES: arcface.read_bytes()} if name == "arcface" else {}
        base = Recipe("ebgm" if name == "graphs" else "skku", name, 0, str(cohort) if own else "shipped")
        variants = [replace(base, method=m, cohort=c) for m in ("skku", "eigen") for c in (base.cohort, "none")]
        bench = Bench(set_folders(sets), base, own)
        for recipe in [base] if name == "graphs" else variants:
            needs = needs_of(bench, recipe, 150 if name == "learned" else 10 if name == "gabor" else 20)
            rules[kind := kind_of(recipe, NARROW)] = {out: rule_without(needs, out) for out in ("none", *SAME_CAMERA)}
            print(kind, rules[kind]["none"], {key: round(need, 2) for key, need in needs.items()}, flush=True)
            lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(rules.items())]
            output.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
