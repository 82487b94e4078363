"""A program that writes video to its standard output."""

import contextlib
import io
import os
import re
import signal
import subprocess
from collections.abc import Sequence

import av

from edgeface.cameras import jpegs
from edgeface.cameras.network import QUICK_START
from edgeface.cameras.packets import Packets, live_packets
from edgeface.errors import UserError

EXIT_S = 1  # from closing its output to its end
CHUNK_BYTES = 1 << 16  # all that a pipe holds
# Bare video begins with a start code and the header of a unit. FFmpeg itself knows it only from a keyframe on.
_BARE_HEVC = re.compile(rb"\x00{2,3}\x01[\x00\x02\x26\x28\x2a\x40\x42\x44\x46\x4e]\x01")
_BARE_H264 = re.compile(rb"\x00{2,3}\x01[\x01-\x7f]")


class Command:
    """One run of the program."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # its complaints can hold a password from its arguments
                start_new_session=True,  # a process group of its own, for `kill`
            )
        except OSError as error:
            raise UserError(f"cannot run it: {error.strerror}") from error
        self._is_over = False

    def packets(self) -> Packets:
        """Until the program ends, which is always a failure."""
        with self._child:
            assert isinstance(self._child.stdout, io.BufferedReader)
            try:
                yield from _packets_in(self._child.stdout)
                failure = self._failure("the command closed its output")
            except (av.FFmpegError, UserError):
                failure = self._failure("what the command writes is no video")
            finally:
                self.kill()
                self._is_over = True
        raise failure

    def kill(self) -> None:
        """From any thread. It also ends a read."""
        if not self._is_over:  # after that, the number may be another's
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)  # a shell's children hold the pipe too

    def _failure(self, if_it_runs: str) -> UserError:
        try:
            cause = f"the command ended with status {self._child.wait(EXIT_S)}"
        except subprocess.TimeoutExpired:
            cause = if_it_runs
        return UserError(f"{cause}; run it by hand to see why")


class _Pipe:
    """Hands FFmpeg what has come, where a buffered read would wait for more."""

    def __init__(self, output: io.BufferedReader) -> None:
        self.read = output.read1


def _packets_in(output: io.BufferedReader) -> Packets:
    start = output.peek()
    if start.startswith(jpegs.START):
        splitter = jpegs.JpegSplitter()
        while chunk := output.read1(CHUNK_BYTES):
            yield from splitter.feed(chunk)
        return
    demuxer = _bare_demuxer(start)
    options = {"probesize": "32"} if demuxer else QUICK_START
    with av.open(_Pipe(output), "r", format=demuxer, options=options) as container:
        yield from live_packets(container)


def _bare_demuxer(start: bytes) -> str | None:
    if _BARE_HEVC.match(start):
        return "hevc"
    return "h264" if _BARE_H264.match(start) else None
