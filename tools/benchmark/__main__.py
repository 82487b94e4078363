from pathlib import Path

import click

from edgeface.evaluate.report import show
from edgeface.recognition.model import Model
from tools.benchmark import baseline, clips, commands, page, stages, video
from tools.networks.label import FOLDER

PARTS = ("replay", "live", "cameras", "latency", "stages", "commands", "page")


@click.command()
@click.option("--shared", type=FOLDER, required=True, help="Holds data/ and models/, as docs/development.md says.")
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.argument("work", type=Path)
def main(shared: Path, only: tuple[str, ...], work: Path) -> None:
    """Needs ffmpeg, mediamtx, mosquitto and GNU time. Clips and photos are made in WORK."""
    work = work.absolute()
    steps = baseline.steps(shared / "models")
    scenes = clips.prepare(shared / "data", work)
    parts = [
        video.replay(scenes, Model.load(work / "model"), steps),
        video.live(scenes, work, steps),
        video.eight_cameras(scenes["busy"], work),
        video.latency(work),
        stages.stages(shared, work, steps),
        commands.commands(shared / "data", work),
        page.page(work),
    ]
    for name, tables in zip(PARTS, parts, strict=True):
        if only and name not in only:
            continue
        for table in tables:
            show(table)


main()
