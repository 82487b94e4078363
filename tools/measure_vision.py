"""Measure the detector and the landmark network against YuNet, on data that neither was trained on here."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import click
import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.datasets import load
from edgeface.evaluate.subjects import rolled
from edgeface.recognition.model import finder
from edgeface.vision.align import Array, box_of, grey_of, overlap
from edgeface.vision.detect import Detector
from tools.networks.label import FILE, FOLDER, faceless, is_held_out, photos_in, read

AGES = (0, 3, 13, 20, 40, 60, 80, 200)
ORIGINS = ("White", "Black", "Asian", "Indian", "Other")
find = finder()


def recall(title: str, images: Iterable[Array], yunet: Detector) -> None:
    rows = []
    for image in images:
        ours = [face.box for face in find(image)]
        for row in yunet.once(image):
            if row[2] >= 36:
                rows.append((row[14], any(overlap(tuple(row[:4]), box) > 0.5 for box in ours)))
    scores, found = np.array(rows).T
    shares = [f"{found[scores >= t].mean():.2%} of {(scores >= t).sum()} at YuNet's score {t}" for t in (0.9, 0.6)]
    print(f"recall, {title}:", "; ".join(shares), flush=True)


def by_group(paths: list[Path]) -> None:
    groups = defaultdict(list)
    for path in paths:
        age, _, origin, *_ = path.name.split("_")
        if len(origin) == 1:
            found, band = bool(find(read(path, 200)[0])), int(np.searchsorted(AGES, int(age), "right"))
            groups[f"age {AGES[band - 1]:2} to {AGES[band] - 1}"].append(found)
            groups[f"origin {ORIGINS[int(origin)]}"].append(found)
    for group, results in sorted(groups.items()):
        print(f"recall, UTKFace {group}: {np.mean(results):.2%} of {len(results)}", flush=True)


def nearest(candidates: list[Array], target: Array) -> Array | None:
    return min(candidates, key=lambda points: float(np.abs(points - target).sum()), default=None)


def point_errors(imm: Path, yunet: Detector) -> None:
    """IMM marks no nose tip, so this compares the eyes and the corners of the mouth."""
    errors = []
    for item in load("imm", imm):
        image, marks = read(item.path, 640)[0], np.loadtxt(item.path.with_suffix(".dat"))[:, 1:]
        truth = np.array([marks[21:29].mean(axis=0), marks[13:21].mean(axis=0), marks[39], marks[43]])
        ours = nearest([face.points[[0, 1, 3, 4]] for face in find(image)], truth)
        theirs = nearest([row[4:14].reshape(5, 2)[[0, 1, 3, 4]] for row in yunet.once(image, 0.5)], truth)
        if ours is not None and theirs is not None:
            eyes = np.linalg.norm(truth[0] - truth[1])
            errors.append([np.linalg.norm(points - truth, axis=1).mean() / eyes for points in (ours, theirs)])
    print(
        "error on {} IMM faces, of the eye distance: ours {:.2%}, YuNet {:.2%}".format(len(errors), *np.mean(errors, 0))
    )


def jitter(clips: list[Path], yunet: Detector) -> None:
    """The second difference of the points over consecutive frames, which smooth motion leaves near zero."""
    shakes: tuple[list[float], list[float]] = ([], [])
    for clip in clips:
        capture, ours, theirs = cv2.VideoCapture(str(clip)), list[Array](), []
        while (image := capture.read()[1]) is not None and len(rows := yunet.once(image)):
            ours.append(find.look(image, ours[-1] if ours else rows[0, 4:14].reshape(5, 2)).points)
            theirs.append(nearest(list(rows[:, 4:14].reshape(-1, 5, 2)), ours[-1]))
        for found, points in zip(shakes, (ours, theirs), strict=True):
            found += np.linalg.norm(np.diff(np.array(points), 2, axis=0), axis=2).mean(axis=1).tolist()
    print("median jitter in {} frames: ours {:.2f} px, YuNet {:.2f} px".format(len(shakes[0]), *np.median(shakes, 1)))


def speed(image: Array, yunet: Detector) -> None:
    points = find(image)[0].points
    jobs: dict[str, Callable[[], object]] = {
        "YuNet": lambda: yunet.once(image),
        "detector, same size": lambda: find.detect.once(image),
        "detector and landmark check, as used": lambda: find(image),
        "landmarks": lambda: find.look(image, points),
    }
    for title, job in jobs.items():
        times = []
        for _ in range(50):
            started = time.process_time()
            job()
            times.append(time.process_time() - started)
        print(f"{title}: {np.median(times) * 1000:.2f} ms; the face is {box_of(points)[2]} px")


@click.command()
@click.option("--yunet", "yunet_file", type=FILE, required=True)
@click.option("--videos", type=FOLDER, required=True)
@click.option("--lfw", type=FOLDER, required=True)
@click.option("--imm", type=FOLDER, required=True)
@click.option("--utk", type=FOLDER, required=True)
@click.argument("scenes", type=FOLDER, nargs=-1)
def main(yunet_file: Path, videos: Path, lfw: Path, imm: Path, utk: Path, scenes: tuple[Path, ...]) -> None:
    yunet, clips = Detector(yunet_file.read_bytes(), 0.6), sorted(videos.rglob("*.m[pk][4v]"))
    tests = [item.path for item in load("lfw", lfw)]
    recall("videos", (frame.image for clip in clips for frame in list(video_frames(clip))[::2]), yunet)
    recall("LFW test identities", (read(path, 250)[0] for path in tests), yunet)
    recall("LFW, rolled 35 degrees", (rolled(35)(read(path, 250)[0]) for path in tests[::10]), yunet)
    recall(
        "LFW, red channel, pale",
        (cv2.sqrt(read(path, 250)[0][..., 2] * 255.0).astype("u1") for path in tests[::10]),
        yunet,
    )
    held_out = [path for folder in scenes for path in photos_in(folder) if is_held_out(path)]
    empty = {"photos": [image for _, image in faceless(yunet, held_out)]}
    empty["frames"] = [grey_of(frame.image) for frame in video_frames(videos / "bottle-detection.mp4")]
    for kind, images in empty.items():
        print(f"false faces: {sum(len(find(image)) for image in images)} in {len(images)} faceless {kind}", flush=True)
    by_group(photos_in(utk)[::3])
    point_errors(imm, yunet)
    jitter([clip for clip in clips if clip.suffix == ".mkv"][::3], yunet)
    speed(next(video_frames(videos / "signers" / "book.mkv")).image, yunet)


if __name__ == "__main__":
    main()
