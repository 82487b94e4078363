"""Deepen the first release's grey network, and tune it to EdgeFace-XS on a CPU: the shipped weights' recipe."""

from pathlib import Path

import click
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tools.features.grey_spoil import Spoiler
from tools.features.student import FEATURES
from tools.networks.fit import Residual, conv, export, fit, halve, run, seed

BATCH, REAL_IN_BATCH = 256, 100
SAMPLE_BATCHES = 16  # that set the normalisation and the new last layer
PEAK = 0.6  # of the usual learning rate, since the network has already learned much
WEIGHT_NORM = 2  # of each filter. Batch normalisation ignores it, but it sets how fast the filter turns.
QUIET = 0.02  # the gain of a new block, so that it starts by changing next to nothing


class Labelled:
    def __init__(self, path: Path) -> None:
        saved = np.load(path)
        self._crops, self._targets = saved["crops"], saved["targets"]
        self._shares = saved["shares"] / saved["shares"].sum()  # of the real faces, which come first
        self._spoil = Spoiler()

    def batch(self) -> tuple[list[np.ndarray], Tensor]:
        real = np.random.choice(len(self._shares), REAL_IN_BATCH, p=self._shares)
        invented = np.random.randint(len(self._shares), len(self._crops), BATCH - REAL_IN_BATCH)
        rows = np.r_[real, invented]
        return [self._spoil(self._crops[row]) for row in rows], torch.from_numpy(self._targets[rows]).float()


def _layers_in(path: Path) -> list[tuple[Tensor, Tensor]]:
    """The weight and the bias of each convolution, and then of the last layer."""
    graph = onnx.load(path).graph
    arrays = {tensor.name.removesuffix(".f2"): onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = [node for node in graph.node if node.op_type in ("Conv", "Gemm")]
    return [
        (torch.tensor(arrays[node.input[1]]).float(), torch.tensor(arrays[node.input[2]]).float()) for node in nodes
    ]


def _unfold(convolution: nn.Conv2d, normalisation: nn.BatchNorm2d, weight: Tensor, bias: Tensor) -> None:
    """Undo the export's folding of the two. That is completed when the first sample passes."""
    gain = weight.flatten(1).norm(dim=1) / WEIGHT_NORM + 1e-6
    convolution.weight.copy_(weight / gain[:, None, None, None])

    def complete(_module: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        normalisation.running_mean.copy_(mean)
        normalisation.running_var.copy_(variance)
        normalisation.weight.copy_((variance + normalisation.eps).sqrt() * gain)
        normalisation.bias.copy_(bias + mean * gain)
        hook.remove()

    hook = normalisation.register_forward_pre_hook(complete)


def _new_block(channels: int) -> Residual:
    block = Residual(channels)
    nn.init.constant_(block.branch[1][1].weight, QUIET)
    return block


@torch.no_grad()
def deepened(start: Path, faces: Tensor, targets: Tensor) -> nn.Module:
    """The network in `start`, with four more blocks, and a last layer that best gives these targets for these faces."""
    front = [conv(2, 32, stride=4, kernel=8), Residual(32), conv(32, 64, stride=2), *(Residual(64) for _ in range(3))]
    back = [conv(64, 128, stride=2), Residual(128), Residual(128)]
    body = nn.Sequential(*front, *back, nn.Flatten()).eval()
    *layers, (last_weight, last_bias) = _layers_in(start)
    convolutions = [module for module in body.modules() if isinstance(module, nn.Conv2d)]
    normalisations = [module for module in body.modules() if isinstance(module, nn.BatchNorm2d)]
    for convolution, normalisation, (weight, bias) in zip(convolutions, normalisations, layers, strict=True):
        _unfold(convolution, normalisation, weight, bias)

    old_features = body(faces) @ last_weight.T + last_bias
    to_targets = torch.linalg.lstsq(old_features, targets * FEATURES**0.5).solution.T
    last = nn.Linear(last_weight.shape[1], FEATURES)
    last.weight.copy_(to_targets @ last_weight)
    last.bias.copy_(to_targets @ last_bias)
    return nn.Sequential(
        *front, _new_block(64), _new_block(64), *back, _new_block(128), _new_block(128), nn.Flatten(), last
    )


@click.command()
@click.option("--start", type=Path, required=True, help="features.onnx of the first release.")
@click.option(
    "--steps", "rounds", multiple=True, default=(9715, 18_000), help="Of each round, in which the rate falls."
)
@click.argument("work", type=Path)
@click.argument("output", type=Path)
def main(start: Path, rounds: tuple[int, ...], work: Path, output: Path) -> None:
    """Train on WORK/labelled.npz. A run resumes from WORK/tuned-N.pt."""
    seed(0)
    labelled = Labelled(work / "labelled.npz")
    faces, targets = zip(*(labelled.batch() for _ in range(SAMPLE_BATCHES)), strict=True)
    network = deepened(start, torch.from_numpy(np.concatenate(faces)).float(), torch.cat(targets))

    def cosine_distance(_step: int) -> Tensor:
        faces, targets = labelled.batch()
        return 1 - torch.cosine_similarity(run(network, faces), targets).mean()

    for number, steps in enumerate(rounds, 1):
        fit(network, cosine_distance, steps, work / f"tuned-{number}.pt", PEAK)
    export(network, torch.zeros(2, 2, 64, 64), output, ["features"], [0])
    halve(output)


if __name__ == "__main__":
    main()
