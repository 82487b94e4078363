"""Keeping glibc's heap small."""

import contextlib
import ctypes

_M_ARENA_MAX = -8


def tighten() -> None:
    """Have all threads share one heap, and hand back the 10 MB that onnxruntime frees after it loads a model."""
    with contextlib.suppress(AttributeError):  # other C libraries
        library = ctypes.CDLL(None)
        library.mallopt(_M_ARENA_MAX, 1)
        library.malloc_trim(0)
