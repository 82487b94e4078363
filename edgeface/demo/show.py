"""Train, start a broker and the daemon, and print what a subscriber receives."""

import contextlib
import importlib.util
import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from edgeface.config import Mqtt, Web
from edgeface.demo import stage
from edgeface.errors import UserError
from edgeface.mqtt.connection import Connection
from edgeface.mqtt.topics import Topics
from edgeface.page.login import Login
from edgeface.recognition.recipe import Recipe
from edgeface.training.pipeline import train

log = logging.getLogger(__name__)
PYTHON = [sys.executable, "-P", "-m"]
NODE = "demo"
BROKER_START_S = 30  # it imports a great deal, and a Pi is slow
LAST_EVENTS_S = 0.3  # from the broker to the subscriber, after the daemon has ended


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port()


@contextlib.contextmanager
def _running(*arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([*PYTHON, *arguments], start_new_session=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


def _subscribe(url: str, on_payload: Callable[[bytes], None]) -> Connection:
    deadline_s = time.monotonic() + BROKER_START_S
    while time.monotonic() < deadline_s:
        connection = Connection(Mqtt(url=url), "edgeface-demo-subscriber")
        try:
            connection.open()
        except ConnectionRefusedError:
            time.sleep(0.1)
            continue
        connection.subscribe({Topics(NODE).identity(): lambda message: on_payload(bytes(message.payload))}, qos=1)
        return connection
    raise UserError("the demo's broker did not start; install the demo extra again")


def _configure(state: Path, once: bool) -> Path:
    if once:
        stage.record(stage.scene(), state / "scene.avi")
        camera = 'source = "scene.avi"'
        web = "off"
    else:
        camera = f"command = {json.dumps([*PYTHON, stage.__name__], ensure_ascii=False)}"
        host, usual_port = Web().address
        web = f"{host}:{free_port(usual_port)}"
        password = Login(state).first_password_file.read_text().strip()
        log.info("open http://%s/ and log in with %s; Ctrl-C ends the demo", web, password)
    file = state / "edgeface.toml"
    lines = [f'node = "{NODE}"', 'state = "."', f'web.listen = "{web}"']
    lines += ['mqtt.protocol = "3.1.1"']  # its broker would leave a greeting in MQTT 5 unanswered
    lines += ["[[camera]]", 'name = "hall"', camera]
    file.write_text("\n".join(lines), "utf-8")
    return file


def show(once: bool, on_payload: Callable[[bytes], None]) -> int:
    """Returns the daemon's exit status."""
    if not importlib.util.find_spec("amqtt"):
        raise UserError('the demo needs its broker; install the demo extra with pip install ".[demo]"')
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    port = free_port()
    url = f"mqtt://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(prefix="edgeface-demo-") as folder, _running("edgeface.demo.broker", str(port)):
        state = Path(folder)
        shutil.copytree(stage.SAMPLE / "people", state / "people")
        manifest, _ = train(state / "people", state / "model", Recipe(), {})
        log.info("trained on %s, who are fictional", ", ".join(person.name for person in manifest.people))
        config = _configure(state, once)
        subscriber = _subscribe(url, on_payload)
        log.info("subscribed to %s at %s", Topics(NODE).identity(), url)
        with contextlib.closing(subscriber), contextlib.suppress(KeyboardInterrupt):
            with _running("edgeface", "run", f"--config={config}", f"--broker={url}") as daemon:
                status = daemon.wait()
            time.sleep(LAST_EVENTS_S)
            return status
    return 0
