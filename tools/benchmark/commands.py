"""Wall time of each command and of the page, on small and large inputs; and the work in each stage."""

import json
import math
import os
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import onnx

from edgeface.evaluate.tables import Cell, Table
from edgeface.recognition.features import features_of, unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.model import Model, front_end
from edgeface.store.history import History
from edgeface.vision import photos
from edgeface.vision.align import Array
from edgeface.vision.frames import video_frames
from edgeface.vision.network import SHIPPED
from tools import rig
from tools.benchmark.baseline import Step
from tools.benchmark.video import cpu_ms


def _timed(title: str, *arguments: object) -> list[Cell]:
    started_s = time.monotonic()
    timer = ["/usr/bin/time", "-f", "%M"]  # a child's own count would start from this process's memory
    done = subprocess.run([*timer, rig.EDGEFACE, *map(str, arguments)], capture_output=True, check=True)
    return [title, time.monotonic() - started_s, int(done.stderr.split()[-1]) / 1000]


def _album(folder: Path, people: list[list[Path]], size: tuple[int, int]) -> Path:
    """Each photo is enlarged, shifted by its number and given a sensor's noise, so that no two files are equal."""
    grain = np.random.default_rng(0).integers(0, 12, (size[1], size[0], 3), np.uint8)
    for person, files in enumerate([] if folder.exists() else people):
        (folder / f"p{person}").mkdir(parents=True)
        for number, file in enumerate(files):
            matrix = np.array([[1, 0, 42 + number / 2], [0, 1, 0]]) * size[1] / 250
            image = cv2.warpAffine(photos.read(file)[0], matrix, size, borderMode=cv2.BORDER_REPLICATE)
            (folder / f"p{person}/{number}.jpg").write_bytes(photos.jpeg(cv2.add(image, grain), 92))
    return folder


def commands(data: Path, work: Path) -> Iterator[Table]:
    members = [sorted(folder.iterdir()) for folder in sorted((data / "lfw-test/members").iterdir())]
    phone = _album(work / "phone", [files[:10] for files in members[:5]], (4000, 3000))
    many = _album(work / "many", [[file] * 10 for file in sorted((data / "lfw-test/strangers").iterdir())], (640, 480))
    family = _album(work / "family", [files * 2 for files in members[:10]], (640, 480))
    shutil.rmtree(out := work / "timed", ignore_errors=True)
    (extra := phone / "p0/extra.jpg").unlink(missing_ok=True)
    rows = [_timed("--help", "--help"), _timed("train: 5 people x 10 photos of 12 MP", "train", phone, "-o", out / "a")]
    extra.write_bytes(photos.jpeg(cv2.resize(photos.read(members[0][-1])[0], (3500, 3500))))
    rows += [
        _timed("train: again, with one more photo", "train", phone, "-o", out / "a"),
        _timed("train: 10 people x 30 photos of 640x480", "train", family, "-o", out / "b"),
        _timed("train: 1,000 people x 10 photos of 640x480", "train", many, "-o", out / "c"),
        _timed("identify: one photo of 12 MP", "identify", "--model", out / "a", phone / "p0/0.jpg"),
        _timed("identify: 2,000 photos, 1,000 people", "identify", "--model", out / "c", *many.glob("*/[01].jpg")),
        _timed("evaluate: 10 people x 30 photos", "evaluate", family),
        _timed("evaluate: the Yale tables", "evaluate", "--yale", data / "yale", "--only", "yale"),
    ]
    yield Table("Commands", f"With start-up, on {os.cpu_count()} cores.", ["Command", "Seconds", "Peak MB"], rows)


def multiply_adds(file: Path, shape: tuple[int, ...]) -> float:
    """In millions, of the convolutions and matrix products."""
    model = onnx.load(file)
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = size
    del model.graph.value_info[:]
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {
        v.name: [d.dim_value or 1 for d in v.type.tensor_type.shape.dim] for v in (*graph.value_info, *graph.output)
    }
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    convolutions = [
        math.prod(shapes[n.output[0]]) * math.prod(shapes[n.input[1]][1:]) for n in graph.node if n.op_type == "Conv"
    ]
    products = [shape[0] * math.prod(shapes[n.input[1]]) for n in graph.node if n.op_type in ("Gemm", "MatMul")]
    return sum(convolutions + products) / 1e6


def _gallery(people: int, size: int) -> tuple[Gallery, Array]:
    templates = unit(np.random.default_rng(0).standard_normal((people, size), np.float32))
    everyone = [Person(str(number), "") for number in range(people)]
    return Gallery(everyone, templates, np.arange(people), np.ones(people), templates[:0], 0.1), templates[0]


def stages(shared: Path, work: Path, steps: dict[str, Step]) -> Iterator[Table]:
    model, image = Model.load(work / "model"), next(video_frames(shared / "data/videos/signers/book.mkv")).image
    points, peer = model.find(image)[0].points, (shared / "models/mobilefacenet.onnx")
    fronts = {name: front_end(name, {"features.onnx": peer.read_bytes()}) for name in ("arcface", "gabor", "graphs")}
    (town, vector), (graphs, _) = _gallery(10_000, 128), _gallery(50, len(features_of(fronts["graphs"], image, points)))
    jobs: list[tuple[str, Step, Cell]] = [
        ("One photo: edgeface", lambda _: model.identify(image, model.find(image)), "-"),
        ("One photo: YuNet in OpenCV, MobileFaceNet", steps["OpenCV"], "-"),
        (
            "One photo: YuNet in onnxruntime, MobileFaceNet",
            steps["onnxruntime"],
            multiply_adds(shared / "models/yunet_s_dynamic.onnx", (1, 3, 480, 640))
            + multiply_adds(peer, (1, 3, 112, 112)),
        ),
        (
            "Detector, a pass at 640x480",
            model.find.detect.once,
            multiply_adds(SHIPPED / "detector.onnx", (1, 3, 480, 640)),
        ),
        (
            "Landmarks",
            lambda _: model.find.look(image, points),
            multiply_adds(SHIPPED / "landmarks.onnx", (1, 1, 48, 48)),
        ),
        (
            "Learned features, with the mirror",
            lambda _: features_of(model.front, image, points),
            multiply_adds(SHIPPED / "features.onnx", (2, 2, 64, 64)),
        ),
        (
            "MobileFaceNet",
            lambda _: features_of(fronts["arcface"], image, points),
            multiply_adds(peer, (1, 3, 112, 112)),
        ),
        ("Gabor features", lambda _: features_of(fronts["gabor"], image, points), "-"),
        ("EBGM, with 50 gallery graphs", lambda _: graphs.match(features_of(fronts["graphs"], image, points)), "-"),
        (
            "Projection",
            lambda _: model.projection and model.projection(vector[None]),
            multiply_adds(work / "model/projection.onnx", (1, 128)),
        ),
        ("Matching, 10,000 people", lambda _: town.match(vector), town.templates.size / 1e6),
    ]
    rows: list[list[Cell]] = [[title, cpu_ms(lambda job=job: job(image), 40), count] for title, job, count in jobs]  # type: ignore[misc]
    yield Table(
        "Stages",
        "A 640x480 frame with one face; nothing is skipped.",
        ["Stage", "CPU ms", "Million multiply-adds"],
        rows,
    )


def _fill(state: Path, visits: int) -> None:
    """One visit every 20 s; a quarter are of one stranger."""
    likeness = np.zeros(128, np.float16).tobytes()
    columns = "number, id, started, duration, camera, outcome, person, name, lookalikes"
    kinds = [("stranger", None, None, "v0"), *(("identified", name, name, None) for name in "ace")]
    rows = [(n, f"v{n}", time.time() - 20 * n, 2, "c0", *kinds[n % 4]) for n in range(visits)]
    with History(state, 30, 1e4).database.transaction() as connection:
        connection.executemany(f"INSERT INTO visits ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        connection.executemany(
            "INSERT INTO portraits VALUES (?, ?, zeroblob(40), zeroblob(8000))", [(n, likeness) for n in range(visits)]
        )


def page(work: Path) -> Iterator[Table]:
    shutil.rmtree(state := work / "page", ignore_errors=True)
    _fill(state, 100_000)
    settings, rows = "history.megabytes = 10000", []
    with (
        rig.Puppet() as camera,
        rig.Node(state, settings, "--source", f"{camera.url}/stream", "--model", work / "model") as node,
    ):
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        browser.open(
            f"{node.url}/api/login", json.dumps({"password": (state / "first-password").read_text().strip()}).encode()
        )
        queries = [
            "",
            "?outcome=stranger",
            "?person=a",
            "?person=a&outcome=unclear",
            f"?before={time.time() - 1e6:.0f}",
            "/v99999/picture",
        ]
        for path in ["/", "/api/status", "/api/people", *(f"/api/visits{query}" for query in queries)]:
            times = []
            for _ in range(10):
                started_s = time.monotonic()
                browser.open(node.url + path).read()
                times.append(1000 * (time.monotonic() - started_s))
            rows.append([path.rstrip("0123456789"), max(times)])
    shutil.rmtree(state)
    yield Table("The page", "With 100,000 visits.", ["Request", "Slowest of 10, ms"], rows)  # type: ignore[arg-type]
