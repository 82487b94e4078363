"""Train, identify and run the daemon on another machine, such as the one that tools/arm.sh makes, and on this one."""

import json
import signal
import subprocess
import tempfile
from pathlib import Path

import click

from edgeface.demo import stage
from tools import rig

MOST_DIFFERENCE = 0.02  # of a score: processors round an 8-bit network differently
PHOTOS = {"Zoe": "Zoe", "Kofi": "Kofi", "Mei": "Mei", "stranger": None}  # with the name that each must get
COMMAND_S = 900  # emulation is tens of times slower
DAEMON_S = 180  # for each thing that the daemon must do


@click.command()
@click.argument("other", type=click.Path(exists=True, dir_okay=False))
def main(other: str) -> None:
    """OTHER is the edgeface command of the other machine."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = folder / "door/model"
        ours = folder / "model"
        _run(other, "train", stage.SAMPLE / "people", "-o", theirs)
        _run(rig.EDGEFACE, "train", stage.SAMPLE / "people", "-o", ours)
        reference = _scores(rig.EDGEFACE, ours)
        _compare("trained and run there", _scores(other, theirs), reference)
        _compare("trained there, run here", _scores(rig.EDGEFACE, theirs), reference)
        _check_daemon(other, folder)


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=COMMAND_S)
    if done.returncode != 0:
        raise click.ClickException(f"{command[1]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def _scores(program: str, model: Path) -> list[float]:
    files = [stage.SAMPLE / f"{photo}.webp" for photo in PHOTOS]
    lines = _run(program, "identify", "--json", "--model", model, *files).splitlines()
    faces = [json.loads(line)["faces"][0] for line in lines]
    names = [face["name"] for face in faces]
    if names != list(PHOTOS.values()):
        raise click.ClickException(f"{program} names {names} in the photos of {list(PHOTOS)}")
    return [face["score"] for face in faces]


def _compare(title: str, scores: list[float], reference: list[float]) -> None:
    difference = max(abs(score - expected) for score, expected in zip(scores, reference, strict=True))
    print(f"{title}: {scores}, against {reference}; they differ by at most {difference:.4f}")
    if difference > MOST_DIFFERENCE:
        raise click.ClickException(f"the scores differ by more than {MOST_DIFFERENCE}")


def _check_daemon(program: str, folder: Path) -> None:
    """From a camera's stream to the broker, with the page, and a clean stop."""
    with rig.Broker(folder) as broker, rig.Subscriber(broker.port) as heard, rig.Puppet() as camera:
        camera.show("Zoe")
        flags = "--source", f"{camera.url}/stream", "--broker", broker.url
        with rig.Node(folder / "door", "", *flags, program=[program]) as node:
            rig.until(lambda: heard.events("identified") or node.child.poll() is not None, DAEMON_S)
            names = [event["name"] for event in heard.events("identified")]
            if names[:1] != ["Zoe"]:
                raise click.ClickException(f"the daemon named {names}, not Zoe:\n{node.output}")
            rig.until(lambda: node.health()["ok"], DAEMON_S)
            status = node.stop(signal.SIGTERM, DAEMON_S)
            if status != 0 or "Traceback" in node.output:
                raise click.ClickException(f"the daemon ended with status {status}:\n{node.output}")
    print("the daemon named Zoe on the broker, was healthy, and stopped cleanly")


if __name__ == "__main__":
    main()
