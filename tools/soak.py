"""Long runs: a day of video for memory, and a barrage of faults for lost or stale events."""

import itertools
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from edgeface import config
from edgeface.cameras.decoder import video_frames
from edgeface.daemon.app import open_daemon
from edgeface.mqtt.topics import LATE_AFTER_S
from edgeface.store.history import History
from edgeface.vision.frames import Frame
from tools import rig
from tools.faults import Fault, Site
from tools.networks.label import FILE, FOLDER

RATE = 10  # frames a second
CYCLE_FRAMES = 10 * 60 * RATE
HOUR_FRAMES = 60 * 60 * RATE
MOST_GROWTH = 0.05
LONG_FAULT_S = LATE_AFTER_S + 10  # makes events late
SHORT_FAULTS_S = [0.2, 0.2, 1, 2, 7]  # the last outlasts the wait for the broker's answer
LONG_EVERY = 17  # faults: twelve long ones in 200
MOST_NESTED = 7  # in a long fault, so that most of the daemon's faults still strike while it delivers
PAUSE_S = (0.5, 2.5)  # after a fault, at least and at most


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


@main.command()
@click.option("--count", default=200)
@click.option("--seed", default=0)
@click.option("--protocol", type=click.Choice(["5", "3.1.1"]), default="5", help="The daemon's version of MQTT.")
def faults(count: int, seed: int, protocol: str) -> None:
    """Break the daemon, the broker, the RTSP camera, the disk and the clock, while the demo's scene plays."""
    random.seed(seed)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), protocol) as site:
        plan = _plan(site.faults(), count)
        waiting = list(plan)
        long_done = 0
        while waiting:
            fault = waiting.pop(0)
            is_long_due = long_done * LONG_EVERY < count - len(waiting)
            if is_long_due and fault.part in ("broker", "daemon"):
                long_done += 1
                _inflict_long(site, fault, waiting)
            else:
                _inflict_short(site, fault)
        site.finish()
        _report(plan, long_done, site)


def _plan(kinds: list[Fault], count: int) -> list[Fault]:
    """Each kind about equally often."""
    plan = list(itertools.islice(itertools.cycle(kinds), count))
    random.shuffle(plan)
    return plan


def _inflict_short(site: Site, fault: Fault) -> None:
    with fault.lasting():
        time.sleep(random.choice(SHORT_FAULTS_S))
    _recover(site, fault)


def _inflict_long(site: Site, fault: Fault, waiting: list[Fault]) -> None:
    """While the broker is out, the next faults of the daemon and its clock strike an outbox that is filling."""
    with fault.lasting():
        end_s = time.monotonic() + LONG_FAULT_S
        others = [other for other in waiting if fault.part == "broker" and other.part in ("daemon", "clock")]
        for other in others[:MOST_NESTED]:
            if time.monotonic() < end_s:
                waiting.remove(other)
                _inflict_short(site, other)
        time.sleep(max(end_s - time.monotonic(), 0))
    _recover(site, fault)


def _recover(site: Site, fault: Fault) -> None:
    time.sleep(random.uniform(*PAUSE_S))
    site.check_after(fault)


def _report(plan: list[Fault], long_done: int, site: Site) -> None:
    fresh = site.heard.events()
    late = site.heard.events(topic="identity_late")
    ids = [event["id"] for event in fresh + late]
    made = site.probe.event_ids
    ages_s = [site.probe.true_age_s(delay_s) for delay_s in site.heard.delays_s()]
    wrong = {
        "lost": len(made - set(ids)),
        "stale on the identity topic": sum(age_s > LATE_AFTER_S + 1 for age_s in ages_s),
        "visits deleted": site.visits_deleted,
        "tracebacks": site.node.output.count("Traceback"),
    }
    kinds = Counter(fault.name for fault in plan)
    print(f"{len(plan)} faults, {long_done} of them long: {dict(sorted(kinds.items()))}")
    print(f"{len(made)} made; {len(fresh)} heard in time, {len(late)} late, {len(ids) - len(set(ids))} twice")
    print(f"oldest on the identity topic: {max(ages_s):.1f} s; {wrong}")
    raise SystemExit(int(any(wrong.values())))


if __name__ == "__main__":
    main()
