"""The larger feature network. Plain convolutions and ReLU, because those run fastest in 8 bits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tools.networks.fit import Residual, conv

FEATURES = 192  # the rank of the teacher's last layer


class Shape(NamedTuple):
    side_px: int = 112  # of the 112 that it is given
    widths: tuple[int, int, int] = (64, 128, 256)
    depths: tuple[int, int, int] = (1, 4, 2)
    colour: bool = True


class Planes(nn.Module):
    """RGB in -1..1 to what the convolutions see, which does not depend on the exposure.

    The planes are the standardised picture, and its contrast against the local light, which shows what is in shadow.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._shape = shape

    def forward(self, faces: Tensor) -> Tensor:
        side = self._shape.side_px
        left, top = (112 - side) // 2, (112 - side) * 3 // 4
        colours = faces[:, :, top : top + side, left : left + side] + 1
        grey = colours.mean(1, keepdim=True)
        middle = grey[:, :, side // 4 : -side // 8, side // 4 : -side // 4]
        mean = middle.mean((2, 3), keepdim=True)
        deviation = (middle - mean).square().mean((2, 3), keepdim=True).sqrt() + 0.02
        standardised = ((colours if self._shape.colour else grey) - mean) / deviation
        light = nn.functional.avg_pool2d(grey, 4)
        light = nn.functional.avg_pool2d(light, 3, 1, 1, count_include_pad=False)
        light = nn.functional.interpolate(light, scale_factor=4, mode="bilinear")
        contrast = 5 * (grey - light) / (light + 0.03)
        return torch.cat([standardised, contrast], 1).clamp(-5, 5)


class Student(nn.Module):
    """Takes what the teacher takes. The length of its output is how sure it is of the direction."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        inputs = 4 if shape.colour else 2
        layers: list[nn.Module] = []
        for stage, (width, depth) in enumerate(zip(shape.widths, shape.depths, strict=True)):
            layers.append(conv(inputs, width, stride=2) if stage else conv(inputs, width, stride=4, kernel=8))
            layers += [Residual(width) for _ in range(depth)]
            inputs = width
        cells = (shape.side_px // 16) ** 2
        head = [conv(inputs, 128, kernel=1, relu=False), nn.Flatten(), nn.Linear(128 * cells, FEATURES)]
        self.planes = Planes(shape)
        self.body = nn.Sequential(*layers, *head)

    def forward(self, faces: Tensor) -> Tensor:
        planes = self.planes(faces).contiguous(memory_format=torch.channels_last)
        return self.body(planes) / FEATURES**0.5
