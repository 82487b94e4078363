"""Wall time and memory of each command, on small and large inputs."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edgeface.evaluate.tables import Cell, Table
from edgeface.vision import photos
from tools import rig


def _timed(title: str, *arguments: object) -> list[Cell]:
    started_s = time.monotonic()
    timer = ["/usr/bin/time", "-f", "%M"]  # a child's own count would start from this process's memory
    done = subprocess.run([*timer, rig.EDGEFACE, *map(str, arguments)], capture_output=True)
    if done.returncode not in (0, 3):  # 3: the model is written, but one of the thousand people had no usable photo
        raise RuntimeError(done.stderr.decode())
    return [title, time.monotonic() - started_s, int(done.stderr.split()[-1]) / 1000]


def _album(folder: Path, people: list[list[Path]], size: tuple[int, int]) -> Path:
    """Each photo is enlarged, shifted by its number and given a sensor's noise, so that no two files are equal."""
    if folder.exists():
        return folder
    grain = np.random.default_rng(0).integers(0, 12, (size[1], size[0], 3), np.uint8)
    for person, files in enumerate(people):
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
    out = work / "timed"
    shutil.rmtree(out, ignore_errors=True)
    extra = phone / "p0/extra.jpg"
    extra.unlink(missing_ok=True)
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
