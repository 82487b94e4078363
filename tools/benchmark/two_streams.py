"""A sub-stream with its main stream as `detail`, beside decoding the main stream alone."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av

from edgeface.config_camera import CameraSettings
from edgeface.evaluate.tables import Cell, Table
from edgeface.library.replay import events_of
from edgeface.liveness.rules import Mode
from edgeface.recognition.model import Model
from edgeface.visits.events import Event
from tools import rig
from tools.benchmark import door
from tools.benchmark.door import Pair
from tools.benchmark.video import cpu_ms, side_by_side, start_node, watch_on_one_core

LENGTHS_S = {"visited": door.LENGTH_S, "idle": door.IDLE_S}
WARM_UP_S = 4
LIVENESS: Mode = "off"  # the visitor is a rectangle of video that slides through a room, as a screen would
COLUMNS = ["Scene", "edgeface", "Decoding the main stream", "Share of it"]


def _decoded(address: str) -> Iterator[av.VideoFrame]:
    """The baseline: one thread, and no conversion."""
    with av.open(address, "r", options={"rtsp_transport": "tcp"}) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        yield from container.decode(stream)


def _consume(frames: Iterator[av.VideoFrame], count: int | None = None) -> None:
    for _ in itertools.islice(frames, count):
        pass


def _decode(clip: Path) -> None:
    _consume(_decoded(str(clip)))


def _arrivals(model: Model, source: Path, detail: Path | None = None) -> list[Event]:
    settings = CameraSettings(source=str(source), detail=str(detail) if detail else None, liveness=LIVENESS)
    return [event for event in events_of(model, settings) if event.event != "left"]


def _in_words(arrivals: list[Event]) -> str:
    return ", ".join(f"{event.name or event.event} at {event.time_s:.1f} s" for event in arrivals) or "none"


def replay(scenes: dict[str, Pair], model: Model) -> Iterator[Table]:
    first = scenes["idle"].sub.with_name("door-first-sub.mp4"), scenes["idle"].main.with_name("door-first-main.mp4")
    for clip, start in zip((scenes["idle"].sub, scenes["idle"].main), first, strict=True):
        rig.ffmpeg("-i", clip, "-frames:v", 1, "-c", "copy", start)
    rows: list[list[Cell]] = []
    for name, (main, sub) in scenes.items():
        jobs: dict[str, Callable[[], object]] = {
            "ours": partial(_arrivals, model, sub, main),
            "our start": partial(_arrivals, model, *first),
            "theirs": partial(_decode, main),
            "their start": partial(_decode, first[1]),
        }
        totals = side_by_side(jobs, 3)
        frames = LENGTHS_S[name] * door.RATE - 1
        ours = (totals["ours"] - totals["our start"]) / frames
        theirs = (totals["theirs"] - totals["their start"]) / frames
        events = _in_words(_arrivals(model, sub, main)), _in_words(_arrivals(model, main))
        rows.append([name, ours, theirs, f"{ours / theirs:.2f}", *events])
    columns = [*COLUMNS, "Events", "From the main stream alone"]
    yield Table("Two streams, replayed", "CPU ms a frame, less the cost of replaying one frame.", columns, rows)


def _camera(stack: contextlib.ExitStack, work: Path, pair: Pair) -> tuple[str, str]:
    """Its settings, and the main stream's address."""
    rtsp = stack.enter_context(rig.Rtsp(work, pair.sub, pair.main))
    return f'source = "{rtsp.url}"\ndetail = "{rtsp.detail_url}"', rtsp.detail_url


def _live_baseline(address: str, frames: int) -> float:
    decoded = _decoded(address)
    _consume(decoded, WARM_UP_S * door.RATE)
    return cpu_ms(partial(_consume, decoded, frames)) / frames


def live(scenes: dict[str, Pair], work: Path) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for name, pair in scenes.items():
        frames = LENGTHS_S[name] * door.RATE
        with contextlib.ExitStack() as stack:
            broker = stack.enter_context(rig.Broker(work))
            heard = stack.enter_context(rig.Subscriber(broker.port))
            camera, main_address = _camera(stack, work, pair)
            node = stack.enter_context(start_node(work, broker, [camera], LIVENESS))
            baseline = stack.enter_context(ThreadPoolExecutor()).submit(_live_baseline, main_address, frames)
            time.sleep(WARM_UP_S)
            before_s = node.cpu_s()
            time.sleep(LENGTHS_S[name])
            ours = 1000 * (node.cpu_s() - before_s) / frames
            theirs = baseline.result()
            arrivals = [event["name"] or event["event"] for event in heard.events() if event["event"] != "left"]
            rows.append([name, ours, theirs, f"{ours / theirs:.2f}", node.peak_mb(), ", ".join(arrivals) or "none"])
    method = "CPU ms a frame over the scene's length of RTSP: the whole daemon, and the baseline beside it."
    yield Table("Two streams, live", method, [*COLUMNS, "Peak MB", "Events"], rows)


def eight_cameras(scenes: dict[str, Pair], work: Path) -> Iterator[Table]:
    with contextlib.ExitStack() as stack:
        camera, _ = _camera(stack, work, scenes["visited"])
        yield watch_on_one_core("Eight cameras with two streams", work, [camera] * 8)
