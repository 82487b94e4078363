"""Batches for a student: spoiled faces, each with the teacher's features of the unspoiled one."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from tools.features.draws import chance, mirror_half
from tools.features.invent import invent
from tools.features.spoil import Door
from tools.features.student import FEATURES

INVENTED = 0.65  # the share of each batch
LIKE_POSE = 0.04  # a partner is about this share of all faces away, in the order of how far they are turned


class Crops(NamedTuple):
    """All mirrored to look to the right, and ordered by how far they do."""

    pixels: Tensor  # (faces, 3, 112, 112), RGB bytes
    people: Tensor
    shares: Tensor

    @classmethod
    def read(cls, paths: list[Path], device: torch.device) -> "Crops":
        shards = [np.load(path) for path in paths]
        webp, sizes, turns, people, shares = (
            np.concatenate([shard[key] for shard in shards]) for key in ("webp", "sizes", "turns", "people", "shares")
        )
        files = np.split(webp, np.cumsum(sizes)[:-1])
        order = np.argsort(np.abs(turns))
        with ThreadPoolExecutor() as pool:
            images = list(pool.map(lambda row: _decoded(files[row], mirrored=turns[row] < 0), order))
        pixels = torch.from_numpy(np.array(images)).to(device).permute(0, 3, 1, 2).contiguous()
        return cls(pixels, torch.tensor(people[order], device=device), torch.tensor(shares[order], device=device))


def _decoded(file: np.ndarray, mirrored: bool) -> np.ndarray:
    image = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))
    return cv2.flip(image, 1) if mirrored else image


def as_input(batch: Tensor) -> Tensor:
    return (batch * 255 - 127.5) / 128


class Lessons:
    def __init__(self, crops: Crops, teacher: nn.Module, compiled: bool) -> None:
        self._crops, self._device = crops, crops.pixels.device
        self._teacher = teacher.to(self._device, memory_format=torch.channels_last)
        self.door = Door(self._device)
        self._totals = crops.shares.cumsum(0) / crops.shares.sum()
        sample = crops.pixels[:: max(len(crops.pixels) // 4096, 1)]
        features = torch.cat([self._taught(part / 255) for part in sample.split(512)])
        self._axes = torch.linalg.svd(features, full_matrices=False).Vh[:FEATURES].T
        self._make = torch.compile(self._lesson) if compiled else self._lesson

    def _taught(self, batch: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            features = self._teacher(as_input(batch).contiguous(memory_format=torch.channels_last))
        return nn.functional.normalize(features.float())

    def targets(self, batch: Tensor) -> Tensor:
        return nn.functional.normalize(self._taught(batch) @ self._axes)

    def _lesson(self, faces: Tensor, partners: Tensor) -> tuple[Tensor, Tensor]:
        clean = mirror_half(invent(faces / 255, partners / 255, chance(faces, INVENTED)))
        return self.door.scene(mirror_half(clean)), self.targets(clean)

    def pairs(self, size: int) -> tuple[Tensor, Tensor]:
        """Random faces, and for each a partner of like pose."""
        places = torch.rand(size, device=self._device)
        near = places + LIKE_POSE * torch.randn_like(places)
        reflected = 1 - (1 - near.abs()).abs()
        rows, partners = (torch.searchsorted(self._totals[:-1], where.double()) for where in (places, reflected))
        return self._crops.pixels[rows], self._crops.pixels[partners]

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        scenes, targets = self._make(*self.pairs(size))
        return as_input(self.door.camera(scenes)), targets
