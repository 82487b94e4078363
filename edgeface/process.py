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
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # its warnings hold camera URLs, with passwords
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")  # one slow camera must not block the others
    # By default FFmpeg studies a megabyte and 50 frames of a bare stream, which at a camera's pace outlasts the
    # timeout. A few frames must stay, or a file with B-frames gets wrong timestamps.
    os.environ.setdefault(
        "OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|formatprobesize;32768|max_ts_probe;10|fpsprobesize;3"
    )
    warnings.filterwarnings("ignore", module="PIL")  # odd metadata is no concern of the user's


def is_claimed() -> bool:
    return _claimed
