"""A class for each kind of camera. One that fails raises UserError, with no secret in it."""

import contextlib
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from edgeface.cameras import failures
from edgeface.cameras.command import Command
from edgeface.cameras.live import CHECK_STOP_S, Connection
from edgeface.cameras.network import stream_packets
from edgeface.cameras.pacer import Frames
from edgeface.cameras.packets import TICKS_PER_S, Packets, file_packets
from edgeface.cameras.snapshots import still_frame
from edgeface.cameras.usb import usb_packets
from edgeface.cameras.web import WebCamera
from edgeface.config_camera import CameraSettings
from edgeface.errors import UserError
from edgeface.vision.frames import Wanted

WAITING_PICTURES = 4  # from a topic; more are dropped, so that a burst cannot fill the memory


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


class VideoSource(Source):
    def __init__(self, settings: CameraSettings, on_behind: Callable[[], None] = lambda: None) -> None:
        """`on_behind` is called whenever decoding does not keep up."""
        self._settings = settings
        self._on_behind = on_behind

    @abstractmethod
    def packets(self, stop: threading.Event) -> Packets:
        """Open the camera, and read as they come, with times on the monotonic clock."""

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        return self._frames_of(self.packets(stop), stop, wanted)

    def _frames_of(self, packets: Packets, stop: threading.Event, wanted: Wanted) -> Frames:
        connection = Connection(packets, wanted, hardware=self._settings.hardware_decoding, on_behind=self._on_behind)
        try:
            yield from connection.frames(stop, may_pause=self.is_recording)
        finally:
            self.interrupt()
            connection.close()
        if not self.is_recording:
            raise UserError(failures.ENDED)


class FileSource(VideoSource):
    """A video file, played once at its own pace."""

    is_recording = True

    def packets(self, stop: threading.Event) -> Packets:
        started_s = None
        for packet in file_packets(Path(self._settings.address)):
            if started_s is None:
                started_s = time.monotonic() - packet.time_s
            if stop.wait(started_s + packet.time_s - time.monotonic()):
                return
            if packet.data.pts is not None:
                packet.data.pts += round(started_s * TICKS_PER_S)
            yield packet._replace(time_s=started_s + packet.time_s)


class UsbSource(VideoSource):
    """A video device, by its number or its path."""

    def packets(self, stop: threading.Event) -> Packets:
        return usb_packets(self._settings)


class StreamSource(VideoSource):
    """RTSP, or any other URL that FFmpeg can read."""

    def packets(self, stop: threading.Event) -> Packets:
        return stream_packets(self._settings.address, self._settings.ca_file)


class HttpSource(StreamSource):
    """A URL that answers with one image is polled. MJPEG is read here, and other video by FFmpeg."""

    def frames(self, stop: threading.Event, wanted: Wanted) -> Frames:
        with contextlib.ExitStack() as stack:
            camera = stack.enter_context(WebCamera(self._settings.address, self._settings.ca_file))
            while (answer := camera.ask()) == "image":
                self.pause_s = self._settings.poll_s
                yield still_frame(camera.image())
                if stop.wait(self._settings.poll_s):
                    return
            if answer == "mjpeg":
                stack.pop_all()  # the thread that reads its packets closes it
        packets = camera.packets() if answer == "mjpeg" else super().packets(stop)
        yield from self._frames_of(packets, stop, wanted)

    def packets(self, stop: threading.Event) -> Packets:
        with contextlib.ExitStack() as stack:
            camera = stack.enter_context(WebCamera(self._settings.address, self._settings.ca_file))
            answer = camera.ask()
            if answer == "image":
                raise UserError("it answers with one image; give the address of a stream")
            if answer == "mjpeg":
                stack.pop_all()
        yield from camera.packets() if answer == "mjpeg" else super().packets(stop)


class CommandSource(VideoSource):
    """A program that writes video to its standard output."""

    _running: Command | None = None

    def packets(self, stop: threading.Event) -> Packets:
        assert self._settings.command is not None
        self._running = Command(self._settings.command)
        return self._running.packets()

    def interrupt(self) -> None:
        if self._running:
            self._running.kill()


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


VIDEO_SOURCES: dict[str, Callable[..., VideoSource]] = {
    "file": FileSource,
    "usb": UsbSource,
    "stream": StreamSource,
    "http": HttpSource,
    "command": CommandSource,
}
