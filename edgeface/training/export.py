"""The projection as an ONNX graph."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edgeface.vision.align import Array


def projection_graph(mean: Array, weight: Array) -> bytes:
    """(features - mean) @ weight, for any number of rows."""
    constants = {"mean": mean, "weight": weight}
    graph = helper.make_graph(
        [
            helper.make_node("Sub", ["features", "mean"], ["centred"]),
            helper.make_node("MatMul", ["centred", "weight"], ["projected"]),
        ],
        "projection",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["faces", weight.shape[0]])],
        [helper.make_tensor_value_info("projected", TensorProto.FLOAT, ["faces", weight.shape[1]])],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    # The defaults of onnx are newer than onnxruntime accepts.
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8, producer_name="edgeface"
    )
    return bytes(model.SerializeToString())
