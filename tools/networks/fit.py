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


class Optimiser:
    """Muon for the hidden layers, and Adam for the rest."""

    MUON_RATE, ADAM_RATE, MOMENTUM = 0.02, 0.003, 0.93

    def __init__(self, model: nn.Module, decay: float = 0.02) -> None:
        self._hidden = [p for p in model.parameters() if p.ndim > 1 and len(p) >= 24 and p[0].numel() >= len(p)]
        others = [p for p in model.parameters() if all(p is not hidden for hidden in self._hidden)]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99))
        self._momenta = [torch.zeros_like(weight) for weight in self._hidden]
        self._decay = decay

    def step(self, pace: float) -> None:
        """`pace` is the share of the full learning rate."""
        self._adam.param_groups[0]["lr"] = self.ADAM_RATE * pace
        self._adam.step()
        rate = self.MUON_RATE * pace
        with torch.no_grad():
            for weight, momentum in zip(self._hidden, self._momenta, strict=True):
                momentum.lerp_(weight.grad, 1 - self.MOMENTUM)
                weight.mul_(1 - self._decay * rate)
                weight.sub_(_orthogonal(weight.grad.lerp(momentum, self.MOMENTUM)), alpha=rate)

    def state(self) -> tuple[dict[str, object], list[Tensor]]:
        return self._adam.state_dict(), self._momenta

    def restore(self, state: tuple[dict[str, object], list[Tensor]]) -> None:
        adam, self._momenta = state
        self._adam.load_state_dict(adam)


def save(content: object, checkpoint: Path) -> None:
    """A kill leaves the old checkpoint or the new one."""
    draft = checkpoint.with_suffix(".new")
    torch.save(content, draft)
    draft.replace(checkpoint)


def fit(model: nn.Module, loss_at: Callable[[int], Tensor], steps: int, checkpoint: Path, peak: float = 1.0) -> None:
    """A run resumes from its checkpoint. `peak` scales the learning rate."""
    model.to(memory_format=torch.channels_last)
    optimiser, done = Optimiser(model), 0
    if checkpoint.exists():
        weights, optimiser_state, done = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.restore(optimiser_state)
    started, losses = time.monotonic(), []
    for step in range(done, steps):
        seed(step)
        model.train().zero_grad()
        loss = loss_at(step)
        loss.backward()
        optimiser.step(pace=peak * min((step + 1) / 100, 1 - step / steps))
        losses.append(loss.item())
        if (step + 1) % 500 == 0 or step + 1 == steps:
            save((model.state_dict(), optimiser.state(), step + 1), checkpoint)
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
