"""Each kind of camera as an iterator of frames. One that fails raises UserError, with no secret in it."""

import contextlib
import http.client
import io
import os
import queue
import signal
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Generator
from pathlib import Path
from subprocess import DEVNULL
from urllib.parse import unquote, urlsplit

import cv2

from edgeface.cameras.decoder import TIMEOUT_S, frames_of, open_stream, video_frames
from edgeface.config import CameraSettings
from edgeface.errors import UserError
from edgeface.vision import photos
from edgeface.vision.frames import Frame, Wanted, always, is_black

Frames = Generator[Frame, None, None]
MOST_IMAGE_BYTES = 32_000_000
STILL_PX = 1280


class Source:
    def __init__(self, settings: CameraSettings, wanted: Wanted = always) -> None:
        self._settings, self._wanted = settings, wanted
        self._child: subprocess.Popen[bytes] | None = None
        self._images: queue.Queue[bytes] = queue.Queue(4)
        self.sparse = settings.kind == "mqtt"  # its frames are lone pictures, seconds apart

    def frames(self, stop: threading.Event) -> Frames:
        """Open the camera, and read until it fails or `stop` is set."""
        kinds = {
            "file": self._file,
            "usb": self._usb,
            "stream": self._stream,
            "http": self._http,
            "command": self._command,
            "mqtt": self._topic,
        }
        with contextlib.closing(kinds[self._settings.kind](stop)) as frames:
            for frame in frames:
                if stop.is_set():
                    return
                yield frame

    def offer(self, image: bytes) -> None:
        """A picture from the camera's MQTT topic."""
        with contextlib.suppress(queue.Full):
            self._images.put_nowait(image)

    def interrupt(self) -> None:
        """End a read that no timeout applies to."""
        if child := self._child:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # a shell's children hold the pipe too

    def _file(self, stop: threading.Event) -> Frames:
        started_s = None
        for frame in video_frames(Path(self._settings.address)):
            started_s = started_s or time.monotonic() - frame.time_s
            stop.wait(started_s + frame.time_s - time.monotonic())
            yield frame._replace(time_s=started_s + frame.time_s)

    def _usb(self, _: threading.Event) -> Frames:
        address = self._settings.address
        capture = cv2.VideoCapture(int(address) if address.isdecimal() else address)
        return self._live(capture, "cannot open it; is it plugged in, free, and is this user in the video group?")

    def _stream(self, _: threading.Event) -> Frames:
        capture = open_stream(self._settings.address)
        return self._live(capture, "cannot open it; check the address, path, login and network")

    def _command(self, _: threading.Event) -> Frames:
        assert self._settings.command is not None
        try:  # its complaints are dropped, since they can hold a password from its arguments
            child = self._child = subprocess.Popen(
                self._settings.command, stdin=DEVNULL, stdout=subprocess.PIPE, stderr=DEVNULL, start_new_session=True
            )
        except OSError as error:
            raise UserError(f"cannot run it: {error.strerror}") from error
        with child:
            assert child.stdout is not None
            try:
                yield from frames_of(open_stream(f"pipe:{child.stdout.fileno()}"), self._wanted, live=True)
            finally:
                self.interrupt()
                self._child = None
        raise UserError(f"the command ended with status {child.returncode}; run it by hand to see why")

    def _http(self, stop: threading.Event) -> Frames:
        """A URL that answers with one image is polled; anything else is a stream."""
        while (image := _fetch_image(self._settings.address)) is not None:
            self.sparse = True
            yield _still(image)
            stop.wait(self._settings.poll_s)
        yield from self._stream(stop)

    def _topic(self, stop: threading.Event) -> Frames:
        while not stop.is_set():
            with contextlib.suppress(queue.Empty):
                yield _still(self._images.get(timeout=0.5))

    def _live(self, capture: cv2.VideoCapture, problem: str) -> Frames:
        if not capture.isOpened():
            raise UserError(problem)
        yield from frames_of(capture, self._wanted, live=True)
        raise UserError("the stream ended")


def _still(image: bytes) -> Frame:
    try:
        pixels = photos.read(io.BytesIO(image), STILL_PX)[0]
    except UserError as error:
        raise UserError(f"its picture is {error}") from error
    return Frame(pixels, time.monotonic(), still=True, black=is_black(pixels))


def _fetch_image(address: str) -> bytes | None:
    parts = urlsplit(address)
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username:
        logins.add_password(None, url, unquote(parts.username), unquote(parts.password or ""))
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),  # a proxy from the environment has no business seeing the camera
        urllib.request.HTTPDigestAuthHandler(logins),
        urllib.request.HTTPBasicAuthHandler(logins),
    )
    try:
        with opener.open(url, timeout=TIMEOUT_S) as response:
            is_image = response.headers.get_content_maintype() == "image" or response.peek(2)[:2] == b"\xff\xd8"
            return response.read(MOST_IMAGE_BYTES) if is_image else None
    except urllib.error.HTTPError as error:
        raise UserError(f"it answered HTTP {error.code}; check the path and the login") from None
    except OSError as error:
        raise UserError(f"cannot reach it ({getattr(error, 'reason', error)}); check the address") from None
    except (http.client.HTTPException, ValueError) as error:  # their messages can quote the URL
        raise UserError(f"the request failed ({type(error).__name__}); check the address") from None
