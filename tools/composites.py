"""Make the demo's fictional people, each an average of four faces of the London set.

The gallery comes from the neutral photos, and the cut-outs for the scene from the smiling ones.
"""

import json
from pathlib import Path

import click
import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from edgeface.recognition.model import finder
from edgeface.vision.align import Array, Framing, crop, grey_of, to_crop, transform
from tools.networks.label import FOLDER, read

PEOPLE = {
    "Zoe": (("002", "009", "090", "139"), (120, 90, 190)),  # the London faces, and the colour of the shirt
    "Kofi": (("042", "043", "082", "114"), (150, 110, 40)),
    "Mei": (("030", "034", "087", "127"), (70, 160, 215)),
    "stranger": (("017", "033", "108", "142"), (70, 80, 70)),
}
FRAMING = Framing(300, 360, -44, -40, 200)
GRID = np.dstack(np.meshgrid(np.arange(FRAMING.width), np.arange(FRAMING.height))).astype(np.float32)
CORNERS = [(x, y) for x in (0, 150, 299) for y in (0, 359)]
NODES = [18, 22, 23, 27, 87, 93, 129]  # the corners of the eyes and the mouth, and the chin, as in the bunch graph


def source(london: Path, number: str) -> list[tuple[Array, Array]]:
    """The neutral and the smiling crop, each with 189 points. Optical flow carries the published ones to the smile."""
    (neutral, scale), (smiling, _) = (
        read(london / name.format(number), 675) for name in ("neutral_front/{}_03.jpg", "smiling_front/{}_08.jpg")
    )
    places = [finder()(image)[0].points for image in (neutral, smiling)]
    crops = [crop(image, points, FRAMING) for image, points in zip((neutral, smiling), places, strict=True)]
    marks = np.loadtxt(london / f"neutral_front/{number}_03.tem", skiprows=1, max_rows=189) * scale
    marks = transform(marks, to_crop(places[0], FRAMING))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(
        grey_of(crops[0]), grey_of(crops[1]), np.empty(0)
    )
    return [(crops[0], marks), (crops[1], marks + flow[tuple(marks.astype(int).T[::-1])])]


def with_outline(image: Array) -> Array:
    """The backdrop and the shirt are pale and grey; all else is the person."""
    _, saturation, value = cv2.split(cv2.cvtColor(cv2.GaussianBlur(image, (3, 3), 0), cv2.COLOR_BGR2HSV))
    outlines = cv2.findContours(
        ((saturation > 26) | (value < 150)).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    return np.dstack([image, cv2.fillPoly(np.zeros_like(value), [max(outlines, key=cv2.contourArea)], 255)])


def average(faces: list[tuple[Array, Array]], weights: Array) -> tuple[Array, Array]:
    shape, total = np.average([marks for _, marks in faces], 0, weights), np.zeros((*GRID.shape[:2], 4))
    for (image, marks), weight in zip(faces, weights, strict=True):
        spline = RBFInterpolator(
            np.vstack([shape, CORNERS]), np.vstack([marks - shape, np.zeros((6, 2))]), smoothing=30
        )
        shift = cv2.resize(spline(GRID[1::3, 1::3].reshape(-1, 2)).reshape(120, 100, 2), FRAMING[:2])
        total += weight * cv2.remap(
            with_outline(image), (GRID + shift).astype("f"), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    return cv2.convertScaleAbs(1.5 * total - 0.5 * cv2.GaussianBlur(total, (0, 0), 1.5)), shape


def dressed(head: Array, colour: tuple[int, int, int]) -> Array:
    """The head over plain shoulders, on a clear ground."""
    x, y = GRID[..., :1] - 150, GRID[..., 1:]
    shirt = np.clip((1 - np.hypot(np.abs(x / 148) ** 1.3, (y - 400) / 148)) * 120, 0, 1)
    collar = np.clip((1 - np.hypot(x / 58, (y - 235) / 62)) * 40, 0, 1)
    skin = np.clip(cv2.GaussianBlur(head[..., 3], (0, 0), 1.5)[..., None] / 50 - 3.6, 0, 1) * np.maximum(
        collar, y < 240
    )
    cloth = np.multiply(colour, 1.1 - (x / 220) ** 2 - (y - 250) / 900)
    cover = skin + shirt * (1 - skin)
    return cv2.convertScaleAbs(
        np.dstack([(head[..., :3] * skin + cloth * (cover - skin)) / (cover + 1e-6), 255 * cover])
    )


@click.command()
@click.option("--london", type=FOLDER, required=True)
@click.argument("output", type=FOLDER)
def main(london: Path, output: Path) -> None:
    random, nodes = np.random.default_rng(0), {}
    for name, (numbers, colour) in PEOPLE.items():
        neutral, smiling = map(list, zip(*(source(london, number) for number in numbers), strict=True))
        cut_out = dressed(average(smiling, np.full(4, 0.25))[0], colour)
        cv2.imwrite(str(output / f"{name}.webp"), cut_out, [cv2.IMWRITE_WEBP_QUALITY, 92])
        for photo in range(1, 5) if name != "stranger" else ():
            image, shape = average(neutral, random.dirichlet([6] * 4))
            (folder := output / "people" / name).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / f"{photo}.jpg"), image[:280, :, :3], [cv2.IMWRITE_JPEG_QUALITY, 88])
            nodes[f"{name}/{photo}.jpg"] = shape[NODES].round(1).tolist()
    (output / "points.json").write_text(json.dumps(nodes) + "\n")


if __name__ == "__main__":
    main()
