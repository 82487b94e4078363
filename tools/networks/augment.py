"""What cameras and weather do to a grey face. Draws come from the seeded `random` module."""

from functools import cache
from random import choice, gauss, randint, random, randrange, uniform

import cv2
import numpy as np

from edgeface.vision.align import Array, transform

_LEVELS = np.arange(256) / 255


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal((1024, 1024), np.float32)


def noise(shape: tuple[int, ...]) -> Array:
    top, left = randrange(1024 - shape[0]), randrange(1024 - shape[1])
    return _noise()[top : top + shape[0], left : left + shape[1]]


def smooth_noise(size: int, cells: int) -> Array:
    return cv2.resize(noise((cells, cells)), (size, size), interpolation=cv2.INTER_CUBIC)


def depth_of(x: Array, y: Array) -> Array:
    """A generic head, in units towards the camera, with the eyes near zero."""
    skull = 42 * np.sqrt(np.clip(1 - ((x - 56) / 47) ** 2 - ((y - 66) / 75) ** 2, 0.02, 1)) - 38
    nose = 15 * np.exp(-(((x - 56) / 7.5) ** 2) - ((y - 71) / np.where(y < 71, 16, 7)) ** 2)
    sockets = 4 * np.exp(-(((np.abs(x - 56) - 17) / 11) ** 2) - ((y - 52) / 7) ** 2)
    return skull + nose - sockets


def shading(x: Array, y: Array) -> Array:
    """The gain at each point of the generic head under one lamp and some ambient light."""
    depth = depth_of(x, y)
    across, down = (depth_of(x + 1, y) - depth).clip(-3, 3), (depth_of(x, y + 1) - depth).clip(-3, 3)
    azimuth, elevation, ambient = uniform(-1.6, 1.6), gauss(-0.15, 0.55), uniform(0.13, 0.65) ** 2
    right, below, front = np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)
    facing = (front - across * right - down * below) / np.sqrt(1 + across**2 + down**2)
    blocked = np.max([depth_of(x + t * right, y + t * below) - depth - t * front for t in range(2, 30, 3)], axis=0)
    gain = facing.clip(0) * (1 - blocked / uniform(0.7, 4)).clip(0, 1) + ambient
    return (gain / np.percentile(gain, 90)).astype(np.float32)


def retone(image: Array) -> Array:
    """A random response curve. A low gamma gives the pale, flat skin of an infrared camera."""
    curve = _LEVELS ** np.exp(gauss(0, 0.35)) * 255 * uniform(0.8, 1.25)
    return cv2.LUT(image, curve.clip(0, 255).astype(np.uint8))


def flatten(image: Array) -> Array:
    """Haze or backlight: little contrast, around any grey."""
    gain = uniform(0.2, 0.7)
    return cv2.convertScaleAbs(image, alpha=gain, beta=uniform(0, 160) * (1 - gain))


def degrade(image: Array, strength: float) -> Array:
    """Some of: small size, defocus, motion, darkness with noise, compression. Strength 1 suits a 55 px face."""
    size = image.shape[1::-1]
    if random() < 0.4:
        scale = 1 / (1 + uniform(0.1, 1.3) * strength)
        image = cv2.resize(cv2.resize(cv2.GaussianBlur(image, (3, 3), 0.3 / scale), None, fx=scale, fy=scale), size)
    elif random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), 0.3 + uniform(0, 1.2) * strength)
    if random() < 0.25:
        kernel, reach = np.zeros((11, 11), np.uint8), min(uniform(1, 3.8) * strength, 5) * np.exp(1j * gauss(0, 0.9))
        dx, dy = round(reach.real), round(reach.imag)
        cv2.line(kernel, (5 - dx, 5 - dy), (5 + dx, 5 + dy), 1)
        image = cv2.filter2D(image, -1, kernel.astype(np.float32) / kernel.sum())
    if random() < 0.45:
        grain = noise(image.shape) if random() < 0.6 else cv2.GaussianBlur(noise(image.shape), (3, 3), 0.7) * 2
        gain = uniform(0.12, 1)
        image = cv2.addWeighted(image, gain, grain, uniform(0, 5 + 5 * gain) * strength, 0, dtype=cv2.CV_8U)
    if random() < 0.3:
        image = _compressed(image, quality=randint(12, 70))
    return image


def far_away(image: Array, scale: float) -> Array:
    """The same picture at `scale` times the size, where noise and blocks are that much coarser."""
    size = image.shape[1::-1]
    small = cv2.resize(cv2.GaussianBlur(image, (5, 5), uniform(0.3, 0.5) / scale), None, fx=scale, fy=scale)
    if random() < 0.6:  # at night, or against the light
        gain, glare = uniform(0.15, 0.7), uniform(0, 40)
        small = cv2.addWeighted(small, gain, noise(small.shape), uniform(0, 3 + 9 * gain), glare, dtype=cv2.CV_8U)
    if random() < 0.7:
        small = _compressed(small, quality=randint(35, 90))
    return cv2.resize(small, size)


def _compressed(image: Array, quality: int) -> Array:
    shift = (randrange(8), randrange(8))  # of the grid of blocks
    packed = cv2.imencode(".jpg", np.roll(image, shift, (0, 1)), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.roll(np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)), np.negative(shift), (0, 1))


def _oval(x: float, y: float, across: float, down: float, power: float = 1) -> Array:
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    return np.sign(circle) * np.abs(circle) ** power * (across, down) + (x, y)


def _draw(
    image: Array, units: Array, shapes: list[Array], opacity: float, line_px: int = 0, glare: bool = False
) -> Array:
    """Blend polygons, given in units, into the image. `units` takes units to pixels."""
    cover = np.zeros_like(image)
    polygons = [(transform(shape, units) * 16).astype(np.int32) for shape in shapes]
    if line_px:
        cv2.polylines(cover, polygons, True, 255, line_px, cv2.LINE_AA, 4)
    else:
        cv2.fillPoly(cover, polygons, 255, cv2.LINE_AA, 4)
    tone = uniform(170, 255) if glare else choice([uniform(0, 60), uniform(0, 255)])
    cloth = tone + smooth_noise(len(image), randint(3, 16)) * uniform(0, 8 + tone / 8)
    return cv2.convertScaleAbs(image + cover * np.float32(opacity / 255) * (cloth - image))


def accessorise(image: Array, units: Array) -> Array:
    """Add what leaves a face recognisable: glasses or a hat."""
    if random() < 0.65:
        across, down, power, y = uniform(12, 16.5), uniform(7, 12), uniform(0.5, 1), uniform(49, 56)
        lenses = [_oval(x, y, across, down, power) for x in (38, 74)]
        bars = [np.array([(a, y - 3), (b, y - 3)]) for a, b in ((38 + across, 74 - across), (14, 24), (88, 98))]
        image = _draw(image, units, lenses, uniform(0, 0.3))
        if random() < 0.3:
            spots = [_oval(gauss(x, 5), gauss(y - 2, 3), uniform(3, 10), uniform(2, 5)) for x in (38, 74)]
            image = _draw(image, units, spots, uniform(0.2, 0.8), glare=True)
        return _draw(image, units, lenses + bars, uniform(0.3, 0.9), choice([1, 1, 2]), glare=random() < 0.25)
    return _draw(image, units, [_oval(gauss(56, 5), uniform(-5, 14), uniform(50, 65), 32, uniform(0.4, 0.8))], 1)


def hide(image: Array, units: Array) -> Array:
    """Add what hides a good part of a face: a mask, dark glasses, or something in front of it."""
    kind = random()
    if kind < 0.45:
        top, x = uniform(57, 70), gauss(56, 3)
        outline = [(x, top), (x + 14, top + 5), (97, top + 7), (90, 104), (56, 124), (22, 104), (15, top + 7)]
        return _draw(image, units, [np.array([*outline, (x - 14, top + 5)])], 1)
    if kind < 0.65:
        return _draw(image, units, [_oval(x, 53, 16, uniform(10, 13), 0.7) for x in (38, 74)], uniform(0.85, 1))
    x, y = choice([(30, 60), (82, 60), (56, 92), (36, 86), (76, 86)])
    return _draw(image, units, [_oval(gauss(x, 5), gauss(y, 5), uniform(18, 30), uniform(20, 34), uniform(0.6, 1))], 1)


def printed(image: Array, units: Array) -> Array:
    """A face as a shirt or a poster shows one: two tones, as a stencil of the photo or as a drawing over it."""
    size = len(image)
    if random() < 0.3:
        soft = cv2.GaussianBlur(image, (0, 0), uniform(0.5, 1.5) * size / 200) + smooth_noise(size, 24) * 6
        ink = (soft > np.percentile(soft, uniform(30, 60))).astype(np.uint8) * 255
        holes = []
    else:
        ink = (smooth_noise(size, randint(4, 20)) > uniform(0.5, 3)).astype(np.uint8) * 255
        head = _oval(56, 62, uniform(36, 50), uniform(45, 60), uniform(0.6, 1.1))
        cv2.fillPoly(ink, [transform(head, units).astype(np.int32)], 255)
        across, down, power = uniform(4, 15), uniform(4, 14), uniform(0.6, 1.6)
        holes = [_oval(x, 52, across, down, power) for x in (38, 74)]
        holes += [_oval(56, 72, uniform(0, 7), uniform(0, 9), 1.5), _oval(56, 93, uniform(12, 32), uniform(2, 9))]
        holes += [_oval(x, 93, 1, uniform(6, 14)) for x in range(28, 88, 7)] * (random() < 0.5)
        holes += [_oval(gauss(56, 28), gauss(70, 25), uniform(1, 8), uniform(1, 8)) for _ in range(randint(0, 14))]
    for hole in holes:
        cv2.fillPoly(ink, [transform(hole + noise(hole.shape) * uniform(0, 2), units).astype(np.int32)], 0)
    return on_cloth(ink)


def on_cloth(ink: Array) -> Array:
    """A square drawing in two greys, with folds."""
    dark, light = uniform(0, 80), uniform(130, 255)
    cloth = cv2.GaussianBlur(ink, (3, 3), 0) * np.float32((light - dark) / 255) + dark
    return cv2.convertScaleAbs(cloth * (1 + 0.08 * smooth_noise(len(ink), randint(3, 12))))
