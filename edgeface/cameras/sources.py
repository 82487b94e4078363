"""A class for each kind of camera. One that fails raises UserError, with no secret in it."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from edgeface.cameras.decoder import Decoder, video_frames
from edgeface.cameras.pacer import Frames
from edgeface.cameras.snapshots import fetch_image, still_frame
from edgeface.errors import UserError
from edgeface.vision.frames import Wanted

WAITING_PICTURES = 4  # from a topic; more are dropped, so that a burst cannot fill the memory
CHECK_STOP_S = 0.5  # how often a reader that waits for such a picture looks whether it should stop


class Source(ABC):
    """Where a camera's frames come from. It can be read again after it has failed or been stopped."""

    is_recording = False  # it ends for good, and may show the same picture for as long as it likes
    is_occasional = False  # it sends a picture only when something happens, so silence is no fault
    pause_s = 0.0  # how long it waits between frames on purpose

    @abstractmethod
    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        """Open the camera, and read until it fails or the caller closes the generator. `stop` cuts any wait short."""

    def interrupt(self) -> None:  # noqa: B027 (most sources have no such read)
        """From any thread: end a read that no timeout applies to, and drop what waits to be read."""

    def offer(self, image: bytes) -> None:
        """From any thread: hand over a picture, to a source that does not fetch its own."""
        raise TypeError(f"a {type(self).__name__} fetches its own pictures")


class FileSource(Source):
    """A video file, played once at its own pace."""

    is_recording = True

    def __init__(self, path: Path) -> None:
        self._path = path

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        started_s = None
        for frame in video_frames(self._path):  # `wanted` goes by the clock, and this reads ahead of it
            if started_s is None:
                started_s = time.monotonic() - frame.time_s
            shown_s = started_s + frame.time_s
            stop.wait(shown_s - time.monotonic())
            yield frame._replace(time_s=shown_s)


class UsbSource(Source):
    """A video device, by its number or its path."""

    def __init__(self, address: str) -> None:
        self._address = address

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        decoder = Decoder.of_device(self._address)
        if not decoder.is_open:
            raise UserError("cannot open it; is it plugged in, free, and is this user in the video group?")
        yield from decoder.frames(wanted)
        raise UserError("the stream ended")


class StreamSource(Source):
    """RTSP, or any other URL that FFmpeg can read."""

    def __init__(self, address: str) -> None:
        self._address = address

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        decoder = Decoder.of_stream(self._address)
        if not decoder.is_open:
            raise UserError("cannot open it; check the address, path, login and network")
        yield from decoder.frames(wanted)
        raise UserError("the stream ended")


class HttpSource(Source):
    """A URL that answers with one image is polled; anything else is a stream."""

    def __init__(self, address: str, poll_s: float) -> None:
        self._address = address
        self._poll_s = poll_s

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        while True:
            image = fetch_image(self._address)
            if image is None:
                break
            self.pause_s = self._poll_s
            yield still_frame(image)
            stop.wait(self._poll_s)
        yield from StreamSource(self._address).frames(stop, wanted)


class CommandSource(Source):
    """A program that writes video to its standard output."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._child: subprocess.Popen[bytes] | None = None

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        with self._start() as child:
            self._child = child
            assert child.stdout is not None
            try:
                yield from Decoder.of_pipe(child.stdout.fileno()).frames(wanted)
            finally:
                self.interrupt()
                self._child = None
        raise UserError(f"the command ended with status {child.returncode}; run it by hand to see why")

    def interrupt(self) -> None:
        child = self._child  # read once, since the reader may clear it meanwhile
        if child:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # a shell's children hold the pipe too

    def _start(self) -> "subprocess.Popen[bytes]":
        try:
            return subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # its complaints can hold a password from its arguments
                start_new_session=True,  # a process group of its own, for `interrupt`
            )
        except OSError as error:
            raise UserError(f"cannot run it: {error.strerror}") from error


class TopicSource(Source):
    """Pictures from an MQTT topic, which the broker link offers as they come."""

    is_occasional = True

    def __init__(self) -> None:
        self._images: queue.Queue[bytes] = queue.Queue(WAITING_PICTURES)

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        while not stop.is_set():
            try:
                image = self._images.get(timeout=CHECK_STOP_S)
            except queue.Empty:
                continue
            yield still_frame(image)

    def interrupt(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._images.get_nowait()

    def offer(self, image: bytes) -> None:
        with contextlib.suppress(queue.Full):
            self._images.put_nowait(image)
