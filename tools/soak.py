"""Long runs: a day of video for memory, and a barrage of faults for lost or stale events."""

import itertools
import os
import random
import resource
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click

from edgeface import config
from edgeface.cameras.decoder import video_frames
from edgeface.daemon.app import open_daemon
from edgeface.demo import stage
from edgeface.mqtt.topics import LATE_AFTER_S
from edgeface.recognition.recipe import Recipe
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.training.pipeline import train
from edgeface.vision.frames import Frame
from tools import rig
from tools.networks.label import FILE, FOLDER

RATE = 10  # frames a second
CYCLE_FRAMES = 10 * 60 * RATE
HOUR_FRAMES = 60 * 60 * RATE
MOST_GROWTH = 0.05
LONG_FAULT_S = LATE_AFTER_S + 10  # makes events late
SHORT_FAULTS_S = [0.2, 0.2, 1, 2, 7]  # the last outlasts the wait for the broker's answer


@click.group()
def main() -> None:
    """Both need mosquitto."""


@main.command()
@click.option("--model", type=FOLDER, required=True)
@click.option("--hours", default=24)
@click.argument("busy", type=FILE)
@click.argument("idle", type=FILE)
def memory(model: Path, hours: int, busy: Path, idle: Path) -> None:
    """Feed a daemon, with its history and broker, one BUSY clip in every ten minutes of IDLE, as fast as it takes them.

    The clips are decoded once, and each frame is handed over as a new copy.
    """
    visit, room = ([frame.image for frame in video_frames(clip)] for clip in (busy, idle))
    quiet = itertools.islice(itertools.cycle(room), CYCLE_FRAMES - len(visit))
    day = itertools.cycle([*visit, *quiet])
    clips_mb = sum(image.nbytes for image in visit + room) / 1e6
    sizes_mb = []
    with tempfile.TemporaryDirectory() as folder, rig.Broker(Path(folder)) as broker:
        settings = config.load(None, source=str(busy), state=Path(folder), model=model, broker=broker.url, web="off")
        with open_daemon(settings) as daemon:
            daemon.start_workers()
            start_s = time.monotonic()
            for number in range(hours * HOUR_FRAMES):
                daemon.loop.watch(settings.camera[0].name, Frame(next(day).copy(), start_s + number / RATE))
                if (number + 1) % HOUR_FRAMES == 0:
                    sizes_mb.append(rig.memory_mb(os.getpid()) - clips_mb)
        with History(settings.state, settings.history.days, settings.history.megabytes) as history:
            [(visits,)] = history.database.query("SELECT count(*) FROM visits")
    growth = max(sizes_mb) / sizes_mb[0] - 1
    print(f"{visits} visits; MB at each hour, without the clips:", *(f"{size:.1f}" for size in sizes_mb))
    print(f"growth after the first hour: {growth:.1%}")
    raise SystemExit(int(growth > MOST_GROWTH))


def _faults(node: rig.Node, broker: rig.Broker, camera: rig.Rtsp) -> dict[str, Callable[[float], None]]:
    def restart(process: rig.Process, number: int) -> Callable[[float], None]:
        def fault(length_s: float) -> None:
            status = process.stop(number, timeout_s=5)
            assert status in (0, -number), f"status {status} after signal {number}"
            time.sleep(length_s)
            if process is camera.server:
                camera.restart()
            else:
                process.start()

        return fault

    def freeze(process: rig.Process) -> Callable[[float], None]:
        def fault(length_s: float) -> None:
            process.freeze()
            time.sleep(length_s)
            process.freeze(False)

        return fault

    def full_disk(length_s: float) -> None:
        """No file of the daemon's can grow or be written to."""
        resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        time.sleep(length_s)
        resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    faults: dict[str, Callable[[float], None]] = {"full disk": full_disk}
    for name, process in {"daemon": node, "broker": broker, "camera": camera.server}.items():
        faults[f"kill {name}"] = restart(process, signal.SIGKILL)
        faults[f"restart {name}"] = restart(process, signal.SIGTERM)
        faults[f"freeze {name}"] = freeze(process)
    return faults


@main.command()
@click.option("--count", default=200)
@click.option("--seed", default=0)
def faults(count: int, seed: int) -> None:
    """Break the daemon, the broker, the RTSP camera and the disk in turn, while the demo's scene plays."""
    random.seed(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        state = folder / "door"
        train(stage.SAMPLE / "people", state / "model", Recipe(), {})
        rig.encode(stage.scene(), folder / "scene.mp4")
        # A trigger copies the id of every event that reaches the outbox's file.
        outbox = Outbox(state, "door").database
        outbox.query("CREATE TABLE recorded (id TEXT)")
        copy = "INSERT INTO recorded VALUES (CAST(new.event AS TEXT) ->> 'id')"
        outbox.query(f"CREATE TRIGGER copy AFTER INSERT ON waiting BEGIN {copy}; END")
        outbox.close()
        # The broker saves each change, so that what it acknowledged reaches the subscriber after a kill.
        saving = f"allow_anonymous true\npersistence true\npersistence_location {folder}/\n"
        saving += "autosave_on_changes true\nautosave_interval 1"
        with (
            rig.Broker(folder, saving) as broker,
            rig.Subscriber(broker.port, session="soak") as heard,
            rig.Rtsp(folder, folder / "scene.mp4") as camera,
            rig.Node(state, "", "--source", camera.url, "--broker", broker.url) as node,
        ):
            kinds = _faults(node, broker, camera)
            plan = random.choices(list(kinds), k=count)
            for number, kind in enumerate(plan):
                is_long = number % 12 == 0 and "camera" not in kind
                kinds[kind](LONG_FAULT_S if is_long else random.choice(SHORT_FAULTS_S))
                time.sleep(random.uniform(1, 4))
                assert node.child.poll() is None, f"the daemon crashed after: {kind}\n{node.output[-2000:]}"
            before = len(heard.events("identified"))
            rig.until(lambda: len(heard.events("identified")) > before, 60)
            node.stop(signal.SIGTERM)
            time.sleep(2)
            recorded = {row[0] for row in sqlite3.connect(state / "outbox.db").execute("SELECT id FROM recorded")}
            _report(Counter(plan), recorded, heard, node.output)


def _report(plan: Counter[str], recorded: set[str], heard: rig.Subscriber, log: str) -> None:
    fresh = heard.events()
    late = heard.events(topic="identity_late")
    ids = [event["id"] for event in fresh + late]
    ages = heard.delays_s()
    wrong = {
        "lost": len(recorded - set(ids)),
        "stale on the identity topic": sum(age > LATE_AFTER_S + 1 for age in ages),
        "tracebacks": log.count("Traceback"),
    }
    print(f"{plan.total()} faults: {dict(sorted(plan.items()))}")
    print(f"{len(recorded)} recorded; {len(fresh)} heard in time, {len(late)} late, {len(ids) - len(set(ids))} twice")
    print(f"oldest on the identity topic: {max(ages):.1f} s; {wrong}")
    raise SystemExit(int(any(wrong.values())))


if __name__ == "__main__":
    main()
