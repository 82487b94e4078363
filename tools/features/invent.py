"""New people, blended and reshaped from real ones. The teacher says who they are."""

import torch
from torch import Tensor

from tools.features.draws import chance, grid, normal, sample, smooth_noise, soften, uniform


def _second_face_share(batch: Tensor) -> Tensor:
    """Where a second face shows through: everywhere, above or below a line, in a band, or in the middle."""
    x, y = grid(batch)
    side = 2 * chance(batch, 0.5) - 1
    beyond_line = (y - uniform(batch, 55, 85)) * side
    in_band = uniform(batch, 9, 18) - (y - uniform(batch, 40, 90)).abs()
    across = (x - 56) / uniform(batch, 14, 34)
    down = (y - uniform(batch, 60, 85)) / uniform(batch, 20, 40)
    in_middle = 25 * (1 - torch.hypot(across, down))
    kind = uniform(batch, 0, 1)
    depth_px = torch.where(kind < 0.4, beyond_line, torch.where(kind < 0.7, in_band, in_middle))
    in_region = (depth_px / 14 + 0.5).clamp(0, 1) * uniform(batch, 0.7, 1)
    return torch.where(chance(batch, 0.35) > 0, uniform(batch, 0.25, 0.55), in_region)


def _skin(batch: Tensor) -> Tensor:
    return batch[:, :, 45:100, 34:78].mean((2, 3), keepdim=True) + 0.02


def invent(faces: Tensor, partners: Tensor, changed: Tensor) -> Tensor:
    """Blend each face with a partner of like pose, and reshape it. `changed` is 0 for a face that stays as it is."""
    matched = partners * (_skin(faces) / _skin(partners))
    mixed = faces.lerp(matched, _second_face_share(faces) * chance(faces, 0.8) * changed)
    x, y = grid(faces)
    across, down = smooth_noise(faces, 8), smooth_noise(faces, 8)
    amount = uniform(faces, 0, 1.6) * changed
    reshaped = sample(mixed, x + amount * (across - across.flip(3)), y + amount * (down + down.flip(3)))
    sharpened = reshaped + uniform(faces, 0, 1.2) * changed * (reshaped - soften(reshaped))
    tint = 1 + changed * (normal(faces, 0, 0.1) + normal(faces, 0, 0.03, planes=3))
    return (sharpened * tint).clamp(0, 1)
