"""edgeface replay."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import edgeface
from edgeface.cli import options

if TYPE_CHECKING:
    from edgeface.liveness.rules import Mode


@click.command()
@options.trained_model
@click.argument("video", type=options.PATH)
@options.as_json
@click.option("--annotate", type=options.PATH, metavar="OUT.mp4", help="Also write the video with boxes and names.")
@click.option("--detail", type=options.PATH, metavar="VIDEO", help="The same recording in more pixels.")
@options.liveness
@options.config
@click.option("--camera", metavar="NAME", help="Whose settings in that file apply.  [default: the first camera's]")
def replay(
    model: Path,
    video: Path,
    as_json: bool,
    annotate: Path | None,
    detail: Path | None,
    liveness: "Mode | None",
    config_file: Path | None,
    camera: str | None,
) -> None:
    """Print the events of a video file, as fast as possible."""
    import msgspec

    recogniser = edgeface.load(model)
    events = recogniser.replay(video, annotate, detail=detail, config=config_file, camera=camera, liveness=liveness)
    for event in events:
        if as_json:
            click.echo(msgspec.json.encode(event))
        else:
            lasted = "" if event.duration is None else f" after {event.duration:.1f} s"
            who = event.name or ("a print or a screen" if event.live is False else "-")
            click.echo(f"{event.time_s:8.1f} s  {event.event:<10}  {who}{lasted}")
