"""The only place that creates onnxruntime sessions, and where the shipped files are."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from edgeface.errors import UserError
from edgeface.vision.align import Array


@contextlib.contextmanager
def _variable_set(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


with _variable_set("ORT_DISABLE_TELEMETRY", "1"):  # without it, the import writes a device id and contacts Microsoft
    import onnxruntime

Made = TypeVar("Made")
_IN_USE = WeakValueDictionary[object, Any]()
_PACKAGE = Path(__file__).parents[1]
# A wheel holds models/ inside the package; a checkout holds it beside the package.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def shared(make: Callable[..., Made], *contents: bytes) -> Made:
    """`make(*contents)`, or the one that is in use already: a retrained model has the networks of the last one."""
    key = (make, *(hashlib.sha256(content).digest() for content in contents))
    return _IN_USE.get(key) or _IN_USE.setdefault(key, make(*contents))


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
