"""Settings for a process that is edgeface's own. A program that imports the library keeps its settings."""

import os
import warnings

_claimed = False


def claim() -> None:
    """Call this before numpy or OpenCV is imported: each reads its variables once, as it loads."""
    global _claimed
    _claimed = True
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # an idle pool spins
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # its warnings are no concern of the user's
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.filterwarnings("ignore", module="PIL")  # odd metadata is no concern of the user's


def is_claimed() -> bool:
    return _claimed
