"""What a door does to a face: angle, things worn, light, night vision, few pixels, noise and a starved encoder.

The student sees the result, and must still give the teacher's features of the unspoiled face.
"""

import numpy as np
import scipy.fft
import torch
from torch import Tensor
from torch.nn import functional

from tools.features.draws import SIDE, chance, grid, normal, sample, smooth_noise, uniform
from tools.networks import augment

# The camera's pixels across the crop, for each sixteenth of a batch. At 32 the face is 23 px wide, and at 88 it is 63.
CAMERA_PX = (32, 40, 48, 56, 72, 88, 112)
SIXTEENTHS = 16
LAMPS = 600


def _oval(batch: Tensor, x: Tensor, y: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """How far each pixel is inside a rounded box, roughly in pixels."""
    grid_x, grid_y = grid(batch)
    radius = (((grid_x - x).abs() / across) ** 3 + ((grid_y - y).abs() / down) ** 3) ** (1 / 3)
    return (1 - radius) * torch.minimum(across, down)


def _paint(batch: Tensor, depth_px: Tensor, opacity: Tensor, colour: Tensor) -> Tensor:
    return batch + (depth_px + 0.5).clamp(0, 1) * opacity * (colour - batch)


def _cloth(batch: Tensor) -> Tensor:
    colour = uniform(batch, 0, 1) ** 1.5 + normal(batch, 0, 0.1, planes=3)
    return (colour * (1 + 0.12 * smooth_noise(batch, 10))).clamp(0, 1)


def _glasses(batch: Tensor) -> Tensor:
    """Clear, glaring or dark."""
    x, y = grid(batch)
    worn, height = chance(batch, 0.1), uniform(batch, 50, 56)
    across, down = uniform(batch, 12, 16.5), uniform(batch, 7, 12)
    lenses = torch.maximum(*(_oval(batch, height * 0 + eye, height, across, down) for eye in (38, 74)))
    tint = torch.maximum(uniform(batch, 0, 0.25), chance(batch, 0.2) * uniform(batch, 0.75, 1))
    batch = _paint(batch, lenses, worn * tint, uniform(batch, 0, 0.15))
    glare = chance(batch, 0.4) * (smooth_noise(batch, 14) * 0.5 + uniform(batch, -0.2, 0.4)).clamp(0, 0.85)
    batch = _paint(batch, lenses, worn * glare, uniform(batch, 0.7, 1, planes=3))
    thickness = uniform(batch, 0.2, 1.3)
    bar = torch.minimum(thickness - (y - height + 3).abs(), torch.minimum(-lenses, 42 - (x - 56).abs()))
    frame = torch.maximum(thickness - lenses.abs(), bar)
    return _paint(batch, frame, worn * uniform(batch, 0.4, 1), uniform(batch, 0, 0.9) ** 3)


def _covers(batch: Tensor) -> Tensor:
    """A hat, a mask, or a hand."""
    x, y = grid(batch)
    hat = _oval(batch, normal(batch, 56, 5), uniform(batch, -5, 14), uniform(batch, 50, 65), uniform(batch, 28, 34))
    batch = _paint(batch, hat, chance(batch, 0.07), _cloth(batch))
    jaw = _oval(batch, normal(batch, 56, 2), normal(batch, 78, 2), uniform(batch, 38, 44), uniform(batch, 38, 44))
    below_edge = y - uniform(batch, 58, 72) - 0.25 * (x - 56).abs()
    batch = _paint(batch, torch.minimum(jaw, below_edge), chance(batch, 0.025), _cloth(batch))
    hand = _oval(batch, uniform(batch, 10, 102), uniform(batch, 55, 112), uniform(batch, 8, 22), uniform(batch, 10, 26))
    return _paint(batch, hand, chance(batch, 0.04), _cloth(batch))


def _cut_close(batch: Tensor) -> Tensor:
    """A photo cut close to the face, or a face at the frame's edge: beyond it is grey, or the last pixels smeared."""
    x, y = grid(batch)
    cut = chance(batch, 0.14)
    reach = cut * uniform(batch, 0.3, 1.25).clamp(max=1)
    left, right = reach * uniform(batch, 18, 27), SIDE - 1 - reach * uniform(batch, 18, 27)
    top, bottom = reach * uniform(batch, 22, 36), SIDE - 1 - reach * uniform(batch, 0, 8)
    inside_x, inside_y = x.clamp(left, right), y.clamp(top, bottom)
    outside = ((inside_x != x) | (inside_y != y)).float()
    smeared = sample(batch, inside_x, inside_y)
    return smeared + outside * chance(batch, 0.3) * (0.5 - smeared)


def _exposed(batch: Tensor) -> Tensor:
    """White balance, night vision (which sees mostly red), the response curve, backlight's veil, and darkness."""
    batch = batch * (1 + chance(batch, 0.4) * normal(batch, 0, 0.09, planes=3))
    red, green, blue = batch.split(1, 1)
    grey = (0.3 * red + 0.59 * green + 0.11 * blue).lerp(red, chance(batch, 0.4) * uniform(batch, 0, 1))
    batch = batch + torch.maximum(chance(batch, 0.3), chance(batch, 0.1) * uniform(batch, 0, 1)) * (grey - batch)
    curved = chance(batch, 0.5)
    batch = batch.clamp(1e-4, 1) ** (curved * normal(batch, 0, 0.3)).exp() * (1 + curved * uniform(batch, -0.2, 0.3))
    veil = chance(batch, 0.1) * uniform(batch, 0.3, 0.8)
    batch = batch + veil * (uniform(batch, 0, 0.5) * (1 + 0.15 * smooth_noise(batch, 3)) - batch)
    return (batch * (1 - chance(batch, 0.18) * uniform(batch, 0.3, 0.85))).clamp(0, 1)


def _shaken(batch: Tensor) -> Tensor:
    """Motion blur of up to a tenth of the crop."""
    x, y = grid(batch)
    reach, angle = chance(batch, 0.3) * uniform(batch, 1, 6), normal(batch, 0, 0.9)
    steps = (-1, -0.5, 0, 0.5, 1)
    views = [sample(batch, x + step * reach * angle.cos(), y + step * reach * angle.sin()) for step in steps]
    return torch.stack(views).mean(0)


class Door:
    def __init__(self, device: torch.device) -> None:
        y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32)
        self._depth = torch.tensor(augment.depth_of(x, y), device=device).float()
        lamps = torch.tensor(np.array([augment.shading(x, y) for _ in range(LAMPS)]), device=device)[:, None]
        self._lamps = functional.avg_pool2d(lamps, 3, 1, 1, count_include_pad=False)
        self._dct = torch.tensor(scipy.fft.dct(np.eye(8), norm="ortho", axis=0), device=device).float()
        self._coarseness = torch.tensor(1 + np.add.outer(range(8), range(8)) / 3, device=device).float()

    def scene(self, batch: Tensor) -> Tensor:
        """Everything before the sensor."""
        batch = self._lit(_covers(_glasses(batch)))
        return _exposed(_cut_close(self._turned(batch)))

    def camera(self, batch: Tensor) -> Tensor:
        """The first faces of the batch go through ever better cameras, and the others stay sharp."""
        parts = list(batch.chunk(SIXTEENTHS))
        shaken = _shaken(torch.cat(parts[: len(CAMERA_PX)])).chunk(len(CAMERA_PX))
        parts[: len(CAMERA_PX)] = [self._recorded(part, side) for part, side in zip(shaken, CAMERA_PX, strict=True)]
        return (torch.cat(parts).clamp(0, 1) * 255).round() / 255

    def _lit(self, batch: Tensor) -> Tensor:
        lamps = self._lamps[torch.randint(LAMPS, (len(batch),), device=batch.device)]
        gain = lamps ** uniform(batch, 0.45, 1.15) * uniform(batch, 0.9, 1.4)
        lit = batch * gain + torch.randn_like(gain) * uniform(batch, 0, 0.005)
        return batch.lerp(lit.clamp(0, 1), chance(batch, 0.22))

    def _turned(self, batch: Tensor) -> Tensor:
        """A generic head turned a little, or seen from above, or in narrow pixels; then aligned with some error."""
        x, y = grid(batch)
        turned = chance(batch, 0.5)
        yaw = turned * normal(batch, 0, 0.2)
        pitch = turned * normal(batch, 0, 0.2) - chance(batch, 0.12) * uniform(batch, 0.2, 0.6)
        narrowing = 1 + (yaw**2 - pitch**2) / 5 + chance(batch, 0.04) * uniform(batch, -0.08, 0.16)
        across = (x - 56) * narrowing + self._depth * yaw
        down = (y - 72) / narrowing + self._depth * pitch
        scale, roll = normal(batch, 1, 0.02), normal(batch, 0, 0.02)
        x = 56 + scale * across - roll * down + normal(batch, 0, 0.9)
        y = 72 + roll * across + scale * down + normal(batch, 0, 0.9)
        return sample(batch, x, y)

    def _recorded(self, batch: Tensor, side_px: int) -> Tensor:
        small = functional.interpolate(batch, side_px, mode="bilinear", antialias=True)
        is_colour = (small[:, :1] - small[:, 2:]).abs().amax((2, 3), keepdim=True) > 0.004
        grain = torch.randn_like(small[:, :1]) + is_colour * uniform(batch, 0, 1) * torch.randn_like(small)
        noisy = small + grain * chance(batch, 0.6) * uniform(batch, 0, 0.03)
        compressed = noisy.lerp(self._compressed(noisy), chance(batch, 0.55))
        return functional.interpolate(compressed, SIDE, mode="bilinear")

    def _compressed(self, batch: Tensor) -> Tensor:
        """Blocks of 8 pixels, with their cosine coefficients rounded."""
        shift = tuple(np.random.randint(8, size=2).tolist())
        blocks = batch.roll(shift, (2, 3)).unfold(2, 8, 8).unfold(3, 8, 8)
        step = (uniform(batch, 0.1, 0.32) ** 2)[..., None, None] * self._coarseness
        coefficients = (self._dct @ blocks @ self._dct.T / step).round() * step
        restored = (self._dct.T @ coefficients @ self._dct).transpose(3, 4).reshape(batch.shape)
        return restored.roll((-shift[0], -shift[1]), (2, 3))
