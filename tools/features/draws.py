"""Random values for a batch of faces, and the pixel grid that they apply to.

A batch is (faces, 3, 112, 112), RGB from 0 to 1. A draw is (faces, 1, 1, 1), so that it differs from face to face.
"""

import torch
from torch import Tensor
from torch.nn import functional

SIDE = 112


def uniform(batch: Tensor, low: float, high: float, planes: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(batch), planes, 1, 1, device=batch.device)


def normal(batch: Tensor, mean: float, deviation: float, planes: int = 1) -> Tensor:
    return mean + deviation * torch.randn(len(batch), planes, 1, 1, device=batch.device)


def chance(batch: Tensor, share: float) -> Tensor:
    """1 for this share of the faces, and 0 for the others."""
    return (uniform(batch, 0, 1) < share).float()


def smooth_noise(batch: Tensor, cells: int) -> Tensor:
    coarse = torch.randn(len(batch), 1, cells, cells, device=batch.device)
    return functional.interpolate(coarse, SIDE, mode="bilinear", align_corners=True)


def grid(batch: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's x and y."""
    steps = torch.arange(SIDE, device=batch.device).float()
    return steps.view(1, 1, 1, SIDE), steps.view(1, 1, SIDE, 1)


def sample(batch: Tensor, x: Tensor, y: Tensor) -> Tensor:
    places = torch.stack(torch.broadcast_tensors(x[:, 0], y[:, 0]), -1) * (2 / (SIDE - 1)) - 1
    return functional.grid_sample(batch, places, padding_mode="border", align_corners=True)


def mirror_half(batch: Tensor) -> Tensor:
    return batch.lerp(batch.flip(3), chance(batch, 0.5))


def soften(batch: Tensor) -> Tensor:
    return functional.avg_pool2d(batch, 3, 1, 1, count_include_pad=False)
