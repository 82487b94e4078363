"""edgeface evaluate."""

import os
from pathlib import Path
from typing import Any

import click

from edgeface.cli import options
from edgeface.cli.train import recipe_options
from edgeface.errors import UserError

SETS = {
    "families": "Families in the Wild.",
    "utk": "UTKFace.",
    "occluded": "Real World Occluded Faces.",
    "yale": "The Yale face database.",
    "orl": "The ORL database.",
    "yaleb": "Extended Yale B, cropped.",
    "london": "The Face Research Lab London Set.",
    "imm": "The IMM face database.",
    "pointing": "Pointing'04.",
    "lfw": "Labeled Faces in the Wild.",
    "signers": "The sign language clips of Intel's sample videos.",
    "walkers": "The folder of Intel's other sample videos.",
}


@click.command(
    params=[click.Option([f"--{name}"], type=options.PATH, metavar="DIR", help=text) for name, text in SETS.items()]
)
@click.argument("people", type=options.PATH, required=False)
@click.option("--only", multiple=True, metavar="NAME", help="Run just this evaluation; docs/methods.md lists them.")
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write a self-contained report, with pictures.")
@click.option(
    "--peer",
    "peers",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    metavar="FILE.onnx",
    help="Another feature network to show beside ours on the families.",
)
@options.as_json
@recipe_options
def evaluate(
    only: tuple[str, ...], html: Path | None, peers: tuple[Path, ...], as_json: bool, rate: float | None, **choices: Any
) -> None:
    """Measure the methods on your own people folder, or on public sets."""
    given = {name: choices.pop(name) for name in ("people", *SETS)}
    folders = {name: folder for name, folder in given.items() if folder}
    if not folders:
        raise UserError("nothing to evaluate; give a people folder, or a public set such as --yale DIR")
    if html:
        _check_writable(html)
    from edgeface.evaluate import plan, report
    from edgeface.evaluate.bench import Bench
    from edgeface.training.options import checked_order

    recipe, own = checked_order(false_naming_rate=rate, **choices)
    bench = Bench(folders, recipe, own, {peer.stem: peer.read_bytes() for peer in peers})
    done = []
    for table in plan.tables(bench, only):
        done.append(table)
        if as_json:
            click.echo(f"Done: {table.title}", err=True)
        else:
            report.show(table)
    if as_json:
        click.echo(report.as_json(done))
    if html:
        html.write_text(report.as_html(done), "utf-8")


def _check_writable(file: Path) -> None:
    """So that a bad path fails now, not after the work. A run that fails leaves the path as it found it."""
    was_there = os.path.lexists(file)
    file.open("a").close()
    if not was_there:
        file.unlink()
