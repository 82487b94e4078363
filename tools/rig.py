"""Real servers on loopback, a camera to direct, and the installed daemon: for the tests, the soak and the benchmark."""

import contextlib
import http.client
import itertools
import json
import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import cv2
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgeface.demo import stage
from edgeface.demo.show import free_port
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg

Result = TypeVar("Result")
START_S = 120  # enough for an emulated machine
EDGEFACE = str(Path(sys.executable).with_name("edgeface"))
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def until(condition: Callable[[], Result | None], timeout_s: float = 30) -> Result:
    end_s = time.monotonic() + timeout_s
    while True:
        result = condition()
        if result:
            return result
        if time.monotonic() > end_s:
            raise TimeoutError(f"still not so after {timeout_s} s")
        time.sleep(0.05)


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def encode(images: Iterable[Array], path: Path) -> None:
    command = "ffmpeg -v error -f image2pipe -r 10 -i - -c:v libx264 -preset veryfast -bf 0 -g 20 -pix_fmt yuv420p"
    with subprocess.Popen([*command.split(), path], stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin is not None
        for image in images:
            encoder.stdin.write(cv2.imencode(".bmp", image)[1].tobytes())


def certificate(stem: Path, name: str, signed_by: Path | None = None) -> Path:
    """A new one for `name`, such as IP:127.0.0.1. Its key lies beside it, with the suffix .key."""
    file = stem.with_suffix(".pem")
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={stem.name}", "-addext", f"subjectAltName={name}"]
    if signed_by:
        command += ["-CA", str(signed_by), "-CAkey", str(signed_by.with_suffix(".key"))]
    subprocess.run([*command, "-keyout", stem.with_suffix(".key"), "-out", file], check=True, capture_output=True)
    return file


def memory_mb(pid: int, kind: str = "VmRSS") -> float:
    _, _, rest = Path(f"/proc/{pid}/status").read_text().partition(f"{kind}:")
    kibibytes = int(rest.split()[0])
    return kibibytes * 1024 / 1e6


class Process:
    """A program that can be started, frozen, killed and started again. Its output is added to one log."""

    def __init__(self, command: Sequence[object], log: Path, port: int = 0, env: dict[str, str] | None = None) -> None:
        self.command = [str(part) for part in command]
        self.log = log
        self.port = port  # if there is one, a start waits until it listens
        self._env = env or {}
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            environment = os.environ | self._env
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )
        until(lambda: not self.port or listening(self.port) or self.child.poll() is not None, START_S)

    def stop(self, number: int = signal.SIGKILL, timeout_s: float = 10) -> int:
        self.child.send_signal(number)
        return self.child.wait(timeout_s)

    def freeze(self, frozen: bool = True) -> None:
        self.child.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def pin(self) -> None:
        """To one core, with the threads that it has."""
        for thread in Path(f"/proc/{self.child.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {0})

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.child.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def peak_mb(self) -> float:
        return memory_mb(self.child.pid, "VmHWM")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Broker(Process):
    """Mosquitto where it is installed, and amqtt from pip elsewhere."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        port = free_port()
        file = folder / f"broker-{port}.conf"
        file.write_text(f"user root\nlistener {port} 127.0.0.1\nset_tcp_nodelay true\n{settings}\n")
        command = [MOSQUITTO, "-c", file] if MOSQUITTO else [sys.executable, "-m", "edgeface.demo.broker", port]
        self.url = f"mqtt://127.0.0.1:{port}"
        super().__init__(command, file.with_suffix(".log"), port)


class GuardedBroker(Broker):
    """Mosquitto with an ACL for the user `door`. Clients without a name may do anything."""

    ALL = "topic readwrite #"

    def __init__(self, folder: Path, rules: str = ALL, settings: str = "") -> None:
        self._acl = folder / "acl"
        self._write(rules)
        super().__init__(folder, f"allow_anonymous true\nacl_file {self._acl}\n{settings}")
        self.door_url = self.url.replace("//", "//door@")

    def allow(self, rules: str) -> None:
        """In place of the user's present rules."""
        reloads = self.output.count("Reloading config")
        self._write(rules)
        self.child.send_signal(signal.SIGHUP)
        until(lambda: self.output.count("Reloading config") > reloads)

    def _write(self, rules: str) -> None:
        self._acl.write_text(f"{self.ALL}\nuser door\n{rules}\n")


@contextlib.contextmanager
def locked(database: Path) -> Iterator[None]:
    """As by another program in the middle of a write."""
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextlib.contextmanager
def full_disk(pid: int) -> Iterator[None]:
    """No file of that process can grow or be written to."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    time_s: float


class Subscriber:
    """Hears every topic, and comes back by itself when the broker does."""

    def __init__(self, port: int, prepare: Callable[[Client], object] = id, session: str = "") -> None:
        self.messages: list[Message] = []
        self.client = Client(CallbackAPIVersion.VERSION2, client_id=session, clean_session=not session)
        subscribed = threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._hear
        self.client.reconnect_delay_set(0.05, 0.05)  # type: ignore[arg-type]
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        until(subscribed.is_set)

    def _hear(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self.messages.append(Message(message.topic, bytes(message.payload), message.retain, time.time()))

    def payloads(self, ending: str) -> list[bytes]:
        return [message.payload for message in self.messages if message.topic.endswith(f"/{ending}")]

    def latest(self, ending: str) -> dict[str, Any]:
        """Empty for a topic that was never heard, or was cleared."""
        payloads = self.payloads(ending)
        if not payloads or not payloads[-1]:
            return {}
        return json.loads(payloads[-1])

    def delays_s(self) -> list[float]:
        """How old each event on an identity topic was when it came."""
        fresh = [message for message in self.messages if message.topic.endswith("/identity")]
        return [m.time_s - datetime.fromisoformat(json.loads(m.payload)["time"]).timestamp() for m in fresh]

    def events(self, kind: str = "", topic: str = "identity") -> list[dict[str, Any]]:
        return [event for event in map(json.loads, self.payloads(topic)) if kind in ("", event["event"])]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()
        self.client.loop_stop()


class Rtsp(contextlib.ExitStack):
    """mediamtx, with ffmpeg playing a clip into it over and over, and a second one in step as its `detail`."""

    def __init__(self, folder: Path, clip: Path, detail: Path | None = None, settings: str = "") -> None:
        super().__init__()
        port = free_port()
        self.url = f"rtsp://127.0.0.1:{port}/cam"
        self.detail_url = f"{self.url}-main"
        file = folder / f"rtsp-{port}.yml"
        others = "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
        file.write_text(
            f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{others}{settings}\npaths:\n  cam:\n  cam-main:\n"
        )
        self.server = self.enter_context(Process(["mediamtx", file], file.with_suffix(".log"), port))
        clips = {self.url: clip, self.detail_url: detail} if detail else {self.url: clip}
        play: list[object] = ["ffmpeg"]
        for path in clips.values():
            play += ["-re", "-stream_loop", -1, "-i", path]
        for number, url in enumerate(clips):
            play += ["-map", number, "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", url]
        self.feed = self.enter_context(Process(play, file.with_suffix(".feed")))
        until(lambda: self.server.output.count("is publishing") == len(clips))

    def restart(self) -> None:
        for process in (self.server, self.feed):
            process.stop()
            process.start()


@lru_cache(maxsize=64)
def _picture(poses: tuple[stage.Pose, ...], number: int) -> bytes:
    return jpeg(stage.draw(poses, number))


class Puppet(ThreadingHTTPServer):
    """An HTTP camera, with /stream and /snapshot, that shows whoever it is told to, or else `fixed` or `reel`."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Shutter)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._numbers = itertools.count()
        self.poses: tuple[stage.Pose, ...] = ()
        self.fixed: bytes | None = None
        self.reel: list[bytes] = []  # pictures to show in turn
        self.viewers = 0
        self.calls = 0  # a stream ends when `calls` changes
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, *names: str) -> None:
        self.poses = tuple(stage.Pose(name, 640 * (i + 1) / (len(names) + 1)) for i, name in enumerate(names))

    def picture(self) -> bytes:
        if self.reel:
            return self.reel[next(self._numbers) % len(self.reel)]
        return self.fixed or _picture(self.poses, next(self._numbers) % 7)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Shutter(BaseHTTPRequestHandler):
    server: Puppet

    def do_GET(self) -> None:
        streaming = self.path == "/stream"
        call = self.server.calls
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame" if streaming else "image/jpeg")
        self.end_headers()
        self.server.viewers += 1
        with contextlib.suppress(OSError):
            while streaming and call == self.server.calls:
                picture = self.server.picture()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                self.wfile.write(head + picture + b"\r\n")
                time.sleep(0.1)
            if not streaming:
                self.wfile.write(self.server.picture())
        self.server.viewers -= 1

    def log_message(self, *_: Any) -> None:
        pass


class Node(Process):
    """`edgeface run`, with `settings` as its file and `folder` as its state. The puppet shows stills, hence `off`."""

    def __init__(
        self,
        folder: Path,
        settings: str,
        *flags: object,
        env: dict[str, str] | None = None,
        page: bool = True,
        program: Sequence[object] = (EDGEFACE,),
        liveness: str = "off",
    ) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        port = free_port() if page else 0
        listen = f"127.0.0.1:{port}" if page else "off"
        self.url = f"http://{listen}"
        self.state = folder
        self.file = folder / "edgeface.toml"
        self.file.write_text(f'node = "{folder.name}"\nstate = "."\nweb.listen = "{listen}"\n{settings}\n')
        command = [*program, "run", "--config", self.file, "--liveness", liveness, *flags]
        super().__init__(command, folder.with_suffix(".log"), port, env)

    def health(self) -> dict[str, Any]:
        """What /healthz answers, whatever its status."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", "/healthz")
            return json.load(connection.getresponse())

    def causes(self, part: str) -> set[str]:
        """Of that part's present problems."""
        return {problem["cause"] for problem in self.health()["problems"] if problem["part"] == part}

    @property
    def password(self) -> str:
        return (self.state / "first-password").read_text().strip()
