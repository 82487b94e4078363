"""edgeface train."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeface.cli import options
from edgeface.errors import UserError

if TYPE_CHECKING:
    from edgeface.people import Report
    from edgeface.recognition.manifest import Files, Manifest, Recipe


def _content(path: Path, option: str) -> bytes:
    try:
        if content := path.read_bytes():
            return content
        raise UserError(f"{path} is empty; give {option} an ONNX file")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; see {option} in --help") from error


def recipe_of(
    method: Any, features: str | None, drop: str, cohort: str | None, detector: Path | None, rate: float | None
) -> tuple["Recipe", "Files"]:
    """The options as a recipe, and the user's own networks."""
    from edgeface.recognition import manifest as disk

    own = {disk.DETECTOR: _content(detector, "--detector")} if detector else {}
    front: Any = features or "learned"
    if drop != "auto" and not drop.isdecimal():
        raise UserError(f"--drop takes a whole number from 0, or auto, not {drop!r}")
    if rate is not None and math.isnan(rate):
        raise UserError("--false-naming-rate takes a number such as 0.001")
    if method in ("fisher", "ebgm") and drop not in ("auto", "0"):
        raise UserError(f"--method {method} drops no components; leave out --drop, or use --method skku")
    if method == "ebgm":
        if features not in (None, "gabor") or cohort not in (None, "none"):
            raise UserError("--method ebgm compares its own Gabor jets; leave out --features and --cohort")
        front = "graphs"
    elif front not in ("learned", "gabor", "pixels"):
        own[disk.FEATURES], front = _content(Path(front), "--features"), "arcface"
        if cohort is None:
            raise UserError("no cohort ships for your own network; add --cohort DIR, with photos of other people")
    place = "shipped" if cohort is None else cohort if cohort == "none" else str(Path(cohort).absolute())
    rate = rate or disk.Recipe().false_naming_rate
    return disk.Recipe(method, front, int(drop) if drop != "auto" else "auto", place, rate, bool(detector)), own


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.false_naming_rate,
        click.option("--detector", type=options.PATH, metavar="FILE.onnx", help="Another detector in YuNet's format."),
        click.option(
            "--cohort", metavar="DIR|none", help="Photos of background people.  [default: the shipped statistics]"
        ),
        click.option("--drop", metavar="K|auto", default="auto", help="How many leading principal components to drop."),
        click.option("--features", metavar="learned|gabor|pixels|FILE.onnx", help="The front end.  [default: learned]"),
        click.option("--method", type=click.Choice(["skku", "fisher", "eigen", "ebgm"]), default="skku"),
    ):
        command = option(command)
    return command


def show(model: Path, manifest: "Manifest", report: "Report") -> None:
    from collections import Counter

    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    counts = Counter((outcome.person, outcome.status == "used") for outcome in report.outcomes)
    table = Table("Person", "Id", "Used", "Left out", "Told apart", box=None, pad_edge=False)
    for person in manifest.people:
        apart = "{} of {}".format(*report.told_apart[person.id]) if person.id in report.told_apart else "-"
        table.add_row(person.name, person.id, str(counts[person.id, True]), str(counts[person.id, False]), apart)
    console.print(table)
    lines = [f"{o.status} {o.file}: {o.reason}" for o in report.outcomes if o.status != "used"]
    lines += [f"warning: {warning}" for warning in report.warnings]
    recipe, known = manifest.recipe, f", {counts[None, True]} photos of strangers" * bool(counts[None, True])
    lines.append(
        f"Wrote {model}: {len(manifest.people)} people{known}; {recipe.method} on {recipe.features} features, "
        f"{manifest.dropped} components dropped; false-naming rate {recipe.false_naming_rate:g}."
    )
    click.echo("\n" + "\n".join(lines).encode(errors="replace").decode())


@click.command()
@click.argument("people", type=options.PATH)
@click.option("-o", "--output", "model", type=options.PATH, metavar="MODEL", required=True, help="The folder to write.")
@recipe_options
def train(people: Path, model: Path, **choices: Any) -> None:
    """Make a model from a folder of photos for each person."""
    recipe, own = recipe_of(**choices)
    from edgeface.train import pipeline

    show(model, *pipeline.train(people, model, recipe, own))
