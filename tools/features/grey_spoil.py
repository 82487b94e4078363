"""What a door does to one stored grey crop. Draws come from the seeded `random` module."""

from random import choice, gauss, randint, random, uniform

import cv2
import numpy as np

from edgeface.recognition.grey_network import GreyNetwork, planes_of
from edgeface.vision.align import FACE_WIDTH, Array
from tools.features.label import STORED
from tools.networks import augment

FRAMING = GreyNetwork.framing
STEP = FRAMING.span / FRAMING.width
Y, X = (np.mgrid[:64, :64] + 0.5) * STEP - 0.5 + np.reshape([FRAMING.top, FRAMING.left], (2, 1, 1))
UNITS = np.array([[1, 0, -FRAMING.left], [0, 1, -FRAMING.top]]) / STEP
FACE_PX = FACE_WIDTH / STEP
VIEWS, LAMPS = 4000, 1000


def _view() -> Array:
    """Where to sample a stored crop for a slightly misaligned, turned and perhaps mirrored view."""
    depth, yaw, pitch = augment.depth_of(X, Y), gauss(0, 0.24), gauss(0, 0.24)
    across = (X - 56) * (1 + yaw**2 / 4) + depth * yaw
    down = (Y - 72) * (1 + pitch**2 / 4) + depth * pitch
    scale_and_roll, shift = complex(gauss(1, 0.025), gauss(0, 0.025)), complex(gauss(0, 1.1), gauss(0, 1.1))
    places = (across + 1j * down) * scale_and_roll + shift
    units = np.dstack([56 + places.real * choice([-1, 1]) - STORED.left, 72 + places.imag - STORED.top])
    return ((units + 0.5) * STORED.width / STORED.span - 0.5).astype(np.float32)


class Spoiler:
    def __init__(self) -> None:
        self._views = [_view() for _ in range(VIEWS)]
        self._lamps = [augment.shading(X, Y) for _ in range(LAMPS)]

    def __call__(self, stored: Array) -> Array:
        """The network's input."""
        image = cv2.remap(stored, choice(self._views), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if random() < 0.22:
            image = augment.accessorise(image, UNITS)
        if random() < 0.05:
            image = augment.hide(image, UNITS)
        if random() < 0.28:
            lit = cv2.multiply(image, choice(self._lamps), dtype=cv2.CV_32F)
            image = cv2.convertScaleAbs(lit + augment.noise(lit.shape) * uniform(0, 1))
        if random() < 0.1:  # a photo cut close to the face, or a face at the frame's edge
            top, bottom, left, right = (randint(1, most) for most in (14, 6, 13, 13))
            image = cv2.copyMakeBorder(image[top:-bottom, left:-right], top, bottom, left, right, cv2.BORDER_REPLICATE)
        if random() < 0.6:
            image = augment.retone(image)
        camera = random()
        if camera < 0.25:
            image = augment.degrade(image, 1)
        elif camera < 0.5:
            image = augment.far_away(image, uniform(24, 48) / FACE_PX)
        return planes_of(image)
