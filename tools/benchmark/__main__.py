from pathlib import Path

import click

from edgeface.evaluate.report import show
from edgeface.recognition.model import Model
from tools.benchmark import baseline, clips, commands, door, page, stages, two_streams, video
from tools.networks.label import FOLDER

PARTS = ("replay", "live", "cameras", "latency", "two-replay", "two-live", "two-cameras", "stages", "commands", "page")


@click.command()
@click.option("--shared", type=FOLDER, required=True, help="Holds data/ and models/, as docs/development.md says.")
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--clip", "clip_names", metavar="NAME", multiple=True, help="Only these, in `replay` and `live`.")
@click.argument("work", type=Path)
def main(shared: Path, only: tuple[str, ...], clip_names: tuple[str, ...], work: Path) -> None:
    """Needs ffmpeg, mediamtx, mosquitto and GNU time. Clips and photos are made in WORK."""
    work = work.absolute()
    steps = baseline.steps(shared / "models")
    scenes = clips.prepare(shared / "data", work)
    chosen = {name: clip for name, clip in scenes.items() if name in clip_names or not clip_names}
    needs_doors = not only or any(name.startswith("two-") for name in only)
    doors = door.prepare(shared / "data", work) if needs_doors else {}
    parts = [
        video.replay(chosen, Model.load(work / "model"), steps),
        video.live(chosen, work, steps),
        video.eight_cameras(scenes["busy"], work),
        video.latency(work),
        two_streams.replay(doors, Model.load(work / "model")),
        two_streams.live(doors, work),
        two_streams.eight_cameras(doors, work),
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
