"""Letting go of the libraries' pages that were needed only to load them. Without Linux this does nothing."""

import contextlib
import ctypes
import mmap
import re
from pathlib import Path

# A library's mapping that cannot be written, up to the line that says how much of it has been, by the loader
_READ_ONLY = re.compile(
    r"^([0-9a-f]+)-([0-9a-f]+) r-.p .*\.so[.0-9]*\n(?:[A-Z].*\n)*?Anonymous: +(\d+) kB", flags=re.MULTILINE
)


def release() -> None:
    """Two FFmpegs and onnxruntime leave 20 MB mapped that never runs again. What does is read back from its file."""
    with contextlib.suppress(OSError, AttributeError):
        madvise = ctypes.CDLL(None).madvise
        for first, end, changed_kb in _READ_ONLY.findall(Path("/proc/self/smaps").read_text(errors="replace")):
            if int(changed_kb) == 0:  # a change would be lost
                length = int(end, 16) - int(first, 16)
                madvise(ctypes.c_void_p(int(first, 16)), ctypes.c_size_t(length), mmap.MADV_DONTNEED)
