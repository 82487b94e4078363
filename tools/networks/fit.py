"""Layers, the training loop and ONNX export, shared by the three networks."""

import random
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3, relu: bool = True) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True) if relu else nn.Identity())


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        last = conv(channels, channels, relu=False)
        nn.init.constant_(last[1].weight, 0.3)
        self.branch = nn.Sequential(conv(channels, channels), last)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(x + self.branch(x))


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    torch.manual_seed(value)


def _orthogonal(update: Tensor) -> Tensor:
    """Muon's step: Newton-Schulz iterations bring every singular value near 1."""
    x = update.reshape(len(update), -1).bfloat16()
    x = x / (x.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x.reshape(update.shape)


def fit(model: nn.Module, loss_at: Callable[[int], Tensor], steps: int, checkpoint: Path, rate: float = 0.02) -> None:
    """Muon for the hidden layers, Adam for the rest. A run resumes from its checkpoint."""
    model.to(memory_format=torch.channels_last)
    hidden = [p for p in model.parameters() if p.ndim > 1 and len(p) >= 24 and p[0].numel() >= len(p)]
    adam = torch.optim.Adam([p for p in model.parameters() if all(p is not h for h in hidden)], betas=(0.9, 0.99))
    momenta, done = [torch.zeros_like(p) for p in hidden], 0
    if checkpoint.exists():
        weights, optimiser, momenta, done = torch.load(checkpoint)
        model.load_state_dict(weights)
        adam.load_state_dict(optimiser)
    started, losses = time.monotonic(), []
    for step in range(done, steps):
        seed(step)
        pace = min((step + 1) / 100, 1 - step / steps)
        adam.param_groups[0]["lr"] = 0.003 * pace
        model.train().zero_grad()
        loss = loss_at(step)
        loss.backward()
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(hidden, momenta, strict=True):
                assert weight.grad is not None
                momentum.lerp_(weight.grad, 0.07)
                weight.mul_(1 - 0.02 * rate * pace).sub_(
                    _orthogonal(weight.grad.lerp(momentum, 0.93)), alpha=rate * pace
                )
        losses.append(loss.item())
        if (step + 1) % 500 == 0 or step + 1 == steps:
            torch.save((model.state_dict(), adam.state_dict(), momenta, step + 1), checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)
            print(f"step {step + 1}: loss {np.mean(losses[-500:]):.4f}, {time.monotonic() - started:.0f} s", flush=True)


def run(model: nn.Module, images: list[np.ndarray]) -> Tensor:
    """Images of one plane or more through the model, in bfloat16."""
    planes = np.stack(images).reshape(len(images), -1, *images[0].shape[-2:])
    batch = torch.from_numpy(planes).float().contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        output: Tensor = model(batch)
    return output.float()


def export(model: nn.Module, example: Tensor, path: Path, outputs: list[str], free_axes: list[int]) -> None:
    axes = {"input": {axis: f"input{axis}" for axis in free_axes}}
    torch.onnx.export(
        model.eval(),
        (example,),
        path,
        dynamo=False,
        opset_version=13,
        input_names=["input"],
        output_names=outputs,
        dynamic_axes=axes,
    )


def halve(path: Path) -> None:
    """Store the weights as float16. onnxruntime casts them back once, as it loads the graph."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype("f2"), name + ".f2"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
