"""CPU for video, in replay and live, beside the usual loop."""

import contextlib
import re
import shutil
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.cameras.packets import file_packets
from edgeface.evaluate.tables import Cell, Table
from edgeface.evaluate.video import SIGNERS
from edgeface.liveness.rules import Mode
from edgeface.recognition.model import Model
from edgeface.visits.watcher import Watcher
from tools import rig
from tools.benchmark.baseline import Step
from tools.benchmark.clips import MEMBERS

LIVE_S = 20
COLUMNS = ["Clip", "edgeface", "OpenCV loop", "Ratio", "onnxruntime loop", "Ratio", "read() alone", "Against it"]


def cpu_ms(job: Callable[[], object]) -> float:
    started_s = time.thread_time()
    job()
    return 1000 * (time.thread_time() - started_s)


def side_by_side(jobs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median CPU ms of each. They take turns, so that a change in the machine's speed meets them all."""
    times = [[cpu_ms(job) for job in jobs.values()] for _ in range(rounds)]
    return dict(zip(jobs, np.median(times, axis=0).tolist(), strict=True))


def open_stream(address: str) -> cv2.VideoCapture:
    """As the usual loop opens it, but on one thread."""
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])


def _loop(capture: cv2.VideoCapture, step: Step, frames: int) -> None:
    for _ in range(frames):
        step(capture.read()[1])


def _play(clip: Path, step: Step, frames: int) -> None:
    _loop(open_stream(str(clip)), step, frames)


def _row(name: str, ours: float, theirs: dict[str, float]) -> list[Cell]:
    opencv, runtime, bare = theirs["OpenCV"], theirs["onnxruntime"], theirs["read"]
    return [name, ours, opencv, f"{opencv / ours:.1f}x", runtime, f"{runtime / ours:.1f}x", bare, f"{ours / bare:.2f}x"]


def _liveness_of(clip: Path) -> Mode:
    """The crowd is of stills, which are pictures."""
    return "off" if clip.stem == "crowd" else "on"


def _arrivals(model: Model, clip: Path) -> list[str]:
    watcher = Watcher(model, "bench", "clip", liveness=_liveness_of(clip))
    events = [notice.event for notice in watcher.play(video_frames(clip, watcher.wants))]
    return [event.name or event.event for event in events if event.event != "left"]


def replay(clips: dict[str, Path], model: Model, steps: dict[str, Step]) -> Iterator[Table]:
    expected = [signer if signer in MEMBERS else "stranger" for signer in SIGNERS]
    rows = []
    for name, clip in clips.items():
        arrivals, frames = _arrivals(model, clip), int(open_stream(str(clip)).get(cv2.CAP_PROP_FRAME_COUNT))
        wanted = {"busy": expected, "1080p": expected, "crowd": ["stranger"] * 36}.get(name, [])
        jobs: dict[str, Callable[[], object]] = {
            kind: partial(_play, clip, step, frames) for kind, step in steps.items()
        }
        totals = side_by_side(
            jobs | {"ours": partial(_arrivals, model, clip)}, 5 if name in ("busy", "idle", "idle MJPEG") else 1
        )
        times = {kind: total / frames for kind, total in totals.items()}
        rows.append([*_row(name, times["ours"], times), "right" if arrivals == wanted else " ".join(arrivals)])
    yield Table("Replay", "CPU ms a frame, with decoding and without start-up.", [*COLUMNS, "Events"], rows)


def start_node(work: Path, broker: rig.Broker, cameras: list[str], liveness: Mode = "on") -> rig.Node:
    """With the settings of each camera."""
    settings = "".join(f'[[camera]]\nname = "c{number}"\n{camera}\n' for number, camera in enumerate(cameras))
    shutil.rmtree(work / "node", ignore_errors=True)  # or the last run's open visits would end in this one
    return rig.Node(work / "node", settings, "--model", work / "model", "--broker", broker.url, liveness=liveness)


def _source(address: str) -> str:
    return f'source = "{address}"'


@contextlib.contextmanager
def _served(work: Path, clip: Path) -> Iterator[str]:
    if clip.suffix == ".avi":
        with rig.Puppet() as camera:
            camera.reel = [bytes(packet.data) for packet in file_packets(clip)]
            yield f"{camera.url}/stream"
    else:
        with rig.Rtsp(work, clip) as rtsp:
            yield rtsp.url


def live(clips: dict[str, Path], work: Path, steps: dict[str, Step]) -> Iterator[Table]:
    def theirs(url: str, step: Step) -> float:
        capture = open_stream(url)
        _loop(capture, id, 30)  # what was buffered while it opened
        return cpu_ms(lambda: _loop(capture, step, 10 * LIVE_S)) / (10 * LIVE_S)

    rows = []
    for name, clip in clips.items():
        with (
            rig.Broker(work) as broker,
            _served(work, clip) as url,
            start_node(work, broker, [_source(url)], _liveness_of(clip)) as node,
        ):
            with ThreadPoolExecutor() as pool:
                loops = {kind: pool.submit(theirs, url, step) for kind, step in steps.items()}
                time.sleep(4)
                before_s = node.cpu_s()
                time.sleep(LIVE_S)
                ours = 100 * (node.cpu_s() - before_s) / LIVE_S
            rows.append([*_row(name, ours, {kind: loop.result() for kind, loop in loops.items()}), node.peak_mb()])
    method = f"CPU ms a frame over {LIVE_S} s of RTSP, or of HTTP for MJPEG: the whole daemon, and the loops beside it."
    yield Table("Live", method, [*COLUMNS, "Peak MB"], rows)


def eight_cameras(clip: Path, work: Path) -> Iterator[Table]:
    with rig.Rtsp(work, clip) as rtsp:
        yield watch_on_one_core("Eight busy cameras", work, [_source(rtsp.url)] * 8)


def watch_on_one_core(title: str, work: Path, cameras: list[str]) -> Table:
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(rig.Broker(work))
        heard = stack.enter_context(rig.Subscriber(broker.port))
        node = stack.enter_context(start_node(work, broker, cameras))
        time.sleep(5)
        node.pin()
        before_s = node.cpu_s()
        time.sleep(60)
        share = (node.cpu_s() - before_s) / 60
        metrics = urllib.request.urlopen(f"{node.url}/metrics").read().decode()
        fresh = _frames_younger_than("0.2", metrics)
        frames = _frames_younger_than("+Inf", metrics)
        row: list[Cell] = [
            f"{share:.0%}",
            int(frames),
            f"{fresh / frames:.2%}",
            node.peak_mb(),
            *_delays(heard),
        ]
    columns = ["Of one core", "Frames", "Under 200 ms old", "Peak MB", "Events", "Median ms", "99th percentile"]
    return Table(title, "A minute of RTSP, in step, with the daemon held to one core.", columns, [row])


def _frames_younger_than(bound_s: str, metrics: str) -> float:
    """Of all cameras, by one of the histogram's bounds."""
    counts = re.findall(rf'le="{re.escape(bound_s)}"}} (\S+)', metrics)
    return sum(map(float, counts))


def _delays(heard: rig.Subscriber) -> list[Cell]:
    """An event's time is that of the frame that decided it, taken as it leaves the decoder."""
    delays = 1000 * np.array(heard.delays_s())
    return [len(delays), *np.quantile(delays, [0.5, 0.99]).tolist()]


def latency(work: Path) -> Iterator[Table]:
    with rig.Broker(work) as broker, rig.Subscriber(broker.port) as heard, rig.Puppet() as camera:
        started_s = time.monotonic()
        with start_node(work, broker, [_source(f"{camera.url}/stream")], "off"):
            rig.until(lambda: b"online" in heard.payloads("status"))
            ready_s = time.monotonic() - started_s
            for names in [("Zoe", "Kofi"), ("Mei", "stranger")] * 13:
                camera.show(*names)
                time.sleep(3.5)
    columns = ["Ready, s", "Events", "Median ms", "99th percentile"]
    yield Table(
        "One camera",
        "From start to `online`, and from a frame to the subscriber.",
        columns,
        [[ready_s, *_delays(heard)]],
    )
