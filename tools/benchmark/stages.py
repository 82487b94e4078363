"""The time and the multiply-adds of each stage."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.tables import Cell, Table
from edgeface.recognition.features import features_of, unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.model import Model, front_end
from edgeface.training.cohort import MOST_AVERAGES
from edgeface.vision.align import Array
from edgeface.vision.network import SHIPPED
from tools.benchmark.baseline import Step
from tools.benchmark.video import side_by_side

REPEATS = 10


def _repeat(job: Step, image: Array) -> None:
    for _ in range(REPEATS):
        job(image)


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
    cohort = np.resize(templates, (MOST_AVERAGES, size))
    return Gallery(everyone, templates, np.arange(people), np.ones(people), templates[:0], cohort, 0.1), templates[0]


def _match(gallery: Gallery, vector: Array) -> None:
    gallery.match(gallery.probes(vector[None])[0])


def stages(shared: Path, work: Path, steps: dict[str, Step]) -> Iterator[Table]:
    model, image = Model.load(work / "model"), next(video_frames(shared / "data/videos/signers/book.mkv")).image
    points, peer = model.find(image)[0].points, (shared / "models/mobilefacenet.onnx")
    fronts = {name: front_end(name, {"features.onnx": peer.read_bytes()}) for name in ("arcface", "gabor", "graphs")}
    town, vector = _gallery(10_000, len(features_of(model.front, image, points)))
    graphs, _ = _gallery(50, len(features_of(fronts["graphs"], image, points)))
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
        ("EBGM, with 50 gallery graphs", lambda _: _match(graphs, features_of(fronts["graphs"], image, points)), "-"),
        (
            "Projection",
            lambda _: model.projection and model.projection(vector[None]),
            multiply_adds(work / "model/projection.onnx", (1, len(vector))),
        ),
        ("Matching, 10,000 people", lambda _: _match(town, vector), town.templates.size / 1e6),
    ]
    times = side_by_side({title: partial(_repeat, job, image) for title, job, _ in jobs}, 15)
    rows: list[list[Cell]] = [[title, times[title] / REPEATS, count] for title, _, count in jobs]
    yield Table(
        "Stages",
        "A 640x480 frame with one face; nothing is skipped.",
        ["Stage", "CPU ms", "Million multiply-adds"],
        rows,
    )
