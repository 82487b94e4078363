"""Random views of the labelled faces and faceless scenes, for the detector and the landmark network."""

from pathlib import Path
from random import choice, choices, gauss, randint, random, uniform

import cv2
import numpy as np

from edgeface.vision.align import MIRRORED, Array, grey_of, turn_of, warp
from tools.networks import augment
from tools.networks.label import PATCH

Place = tuple[int, complex, complex]  # a scene's index, a point in it, and its pixels for each one of a crop
UNITS = np.array([[1.0, 0, -PATCH.left], [0, 1, -PATCH.top]])
SOURCE_WEIGHTS = {"lfw": 1.0, "lfpw": 3.0, "masks": 1.2, "masked": 1.0, "pointing": 0.8}


def similarity(scale: complex, source: complex, target: complex) -> Array:
    """The matrix that multiplies by `scale` and takes `source` to `target`."""
    shift = target - scale * source
    return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])


class Corpus:
    def __init__(self, work: Path) -> None:
        faces = np.load(work / "faces.npz")
        self.patches = [grey_of(patch) for patch in faces["patches"]]
        self.points, self.sources = faces["points"], faces["sources"]
        self.scenes = list(np.load(work / "scenes.npz").values())
        turned = [1 + min(abs(turn_of(points)[0]), 12) / 12 for points in self.points]
        self._totals = np.cumsum(np.multiply(turned, [SOURCE_WEIGHTS[source] for source in self.sources])).tolist()
        y, x = np.mgrid[: PATCH.height, : PATCH.width] + np.reshape([PATCH.top, PATCH.left], (2, 1, 1))
        self._lamps = [cv2.blur(augment.shading(x, y), (5, 5)) for _ in range(200)]

    def face(self) -> tuple[Array, Array, bool]:
        """A patch, its points, and whether part of the face is hidden."""
        index = choices(range(len(self.patches)), cum_weights=self._totals)[0]
        patch, points, hidden = self.patches[index], self.points[index], self.sources[index] == "masked"
        if random() < 0.5:
            patch, points = cv2.flip(patch, 1), points[MIRRORED] * (-1, 1) + (PATCH.width - 1, 0)
        if random() < 0.15:
            patch = cv2.multiply(patch, choice(self._lamps), dtype=cv2.CV_8U)
        if random() < 0.12:  # a photo cut close to the face, in a plain or a smeared border
            left, top, right, bottom = randint(42, 66), randint(36, 72), randint(42, 66), randint(40, 60)
            border = choice([cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE])
            patch = cv2.copyMakeBorder(patch[top:-bottom, left:-right], top, bottom, left, right, border)
        return patch, points, bool(hidden)

    def decoy(self) -> tuple[Array, Array, bool]:
        """What `face` gives, but with a printed face in the patch."""
        patch, points, _ = self.face()
        patch = augment.printed(patch, UNITS)
        return augment.hide(patch, UNITS) if random() < 0.2 else patch, points, False

    def background(self, size: int, around: Place | None = None) -> Array:
        """A random piece of a scene, or one near `around`."""
        if around:
            scene, place = self.scenes[around[0]], around[1]
            scale = around[2] * complex(gauss(1, 0.07), gauss(0, 0.07))
        else:
            scene = choice(self.scenes)
            place = complex(uniform(0.1, 0.9) * scene.shape[1], uniform(0.1, 0.9) * scene.shape[0])
            scale = complex(np.exp(complex(uniform(-1.1, 0.6), gauss(0, 0.4))) * min(scene.shape) / size * 0.6)
        middle = complex(gauss(size / 2, size / 16), gauss(size / 2, size / 16))
        piece = warp(scene, similarity(scale, middle, place), size, size)
        return cv2.flip(piece, 1) if random() < 0.5 else piece
