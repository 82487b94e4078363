"""EdgeFace-XS in torch, so that it can label each batch where the batch is made."""

from pathlib import Path

import onnx
import timm
import torch
from torch import nn


def _parameter_of(node: onnx.NodeProto) -> str:
    """The exporter renames a linear layer's weight, but its node keeps the path: /blocks/blocks.0/mlp/fc1/MatMul."""
    steps = node.name.split("/")[1:-1]
    return ".".join([step for step in steps if step not in ("stages", "blocks")] + ["weight"])


def load_teacher(path: Path) -> nn.Module:
    """Takes RGB faces scaled to -1..1, as (faces, 3, 112, 112), and gives 512 features each."""
    graph = onnx.load(path).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            weights[_parameter_of(node)] = weights.pop(node.input[1]).T
    teacher = timm.create_model("edgenext_x_small", num_classes=512)
    teacher.load_state_dict(weights)
    return teacher.eval().requires_grad_(False)
