"""The only place that creates onnxruntime sessions, and where the shipped files are."""

from pathlib import Path

import onnxruntime

from edgeface.errors import UserError
from edgeface.vision.align import Array

_PACKAGE = Path(__file__).parents[1]
# A wheel holds models/ inside the package; a checkout holds it beside the package.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


class Network:
    """An ONNX graph with one input, run on the calling thread: a pool would spin while idle."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise UserError(f"onnxruntime cannot load the network; give a valid ONNX file ({error})") from error
        self._session.disable_fallback()
        self._session._model_bytes = None  # kept only for that fallback
        first = self._session.get_inputs()[0]
        self._input = first.name
        self.input_shape: list[int | str | None] = first.shape

    def __call__(self, batch: Array) -> Array:
        output: Array = self._session.run(None, {self._input: batch})[0]
        return output
