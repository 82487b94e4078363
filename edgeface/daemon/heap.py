"""Keeping glibc's heap small. With another C library these do nothing."""

import contextlib
import ctypes

_M_ARENA_MAX = -8  # from malloc.h


def share_between_threads() -> None:
    """A heap for each thread would keep each one's largest need for good. This holds for the whole process."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """Hand back what is free, such as the 10 MB that onnxruntime needs only while it loads a model."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
