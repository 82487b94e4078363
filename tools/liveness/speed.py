"""What one view costs, from the frame to the tally."""

import time
from pathlib import Path
from statistics import median

import click

from edgeface.cameras.decoder import video_frames
from edgeface.liveness.check import Check
from edgeface.liveness.examiner import Examiner
from edgeface.liveness.surroundings import surroundings_of
from edgeface.recognition.model import finder
from edgeface.vision.frames import Frame
from tools.networks.label import FILE

ROUNDS = 10


@click.command()
@click.argument("video", type=FILE)
def main(video: Path) -> None:
    """Print the median CPU time of a view of the largest face in VIDEO, with its motion."""
    find = finder()
    frames = [Frame(frame.image, frame.time_s) for frame in video_frames(video)]
    views = [(frame, face) for frame in frames for face in find(frame.image)[:1]]
    examiner = Examiner()
    times_s = []
    for _ in range(ROUNDS):
        check = Check("on")
        earlier = None
        for frame, face in views:
            started_s = time.process_time()
            earlier = examiner(surroundings_of(frame.image, face.points), face.box, frame.time_s, earlier)
            check.add(earlier)
            times_s.append(time.process_time() - started_s)
    click.echo(f"{1000 * median(times_s):.2f} ms a view, of a face of {views[0][1].width_px} px")


if __name__ == "__main__":
    main()
