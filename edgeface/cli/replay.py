"""edgeface replay."""

from pathlib import Path

import click

from edgeface.cli import options


@click.command()
@options.trained_model
@click.argument("video", type=options.PATH)
@options.as_json
@click.option("--annotate", type=options.PATH, metavar="OUT.mp4", help="Also write the video with boxes and names.")
def replay(model: Path, video: Path, as_json: bool, annotate: Path | None) -> None:
    """Print the events of a video file, as fast as possible."""
    import msgspec

    from edgeface.cameras.decoder import video_frames
    from edgeface.errors import UserError
    from edgeface.recognition.model import Model
    from edgeface.vision.frames import always
    from edgeface.visits.watcher import Watcher

    watcher = Watcher(Model.load(model), "replay", "video")
    frames = video_frames(video, always if annotate else watcher.wants)
    if annotate:
        from edgeface.cli.annotate import annotated

        if annotate.exists() and video.exists() and annotate.samefile(video):
            raise UserError("--annotate would overwrite the video; name another file")
        frames = annotated(frames, watcher, annotate)
    for event, *_ in watcher.play(frames):
        if as_json:
            click.echo(msgspec.json.encode(event))
        else:
            lasted = "" if event.duration is None else f" after {event.duration:.1f} s"
            click.echo(f"{event.time_s:8.1f} s  {event.event:<10}  {event.name or '-'}{lasted}")
