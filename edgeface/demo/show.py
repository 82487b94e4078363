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

from edgeface.config import DEFAULT_WEB, Mqtt
from edgeface.daemon.mqtt import Connection
from edgeface.daemon.web.login import Login
from edgeface.demo import stage
from edgeface.errors import UserError
from edgeface.recognition.manifest import Recipe
from edgeface.train.pipeline import train

log = logging.getLogger(__name__)
PYTHON = [sys.executable, "-P", "-m"]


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
    for _ in range(300):  # the broker is starting
        with contextlib.suppress(ConnectionRefusedError):
            (connection := Connection(Mqtt(url=url), "edgeface-demo-subscriber")).open()
            connection.client.on_message = lambda _c, _u, message: on_payload(bytes(message.payload))
            connection.client.subscribe("edgeface/demo/identity", 1)
            return connection
        time.sleep(0.1)
    raise UserError("the demo's broker did not start; install the demo extra again")


def _configure(state: Path, once: bool) -> Path:
    if once:
        stage.record(stage.scene(), state / "scene.avi")
        camera, web = 'source = "scene.avi"', "off"
    else:
        camera = f"command = {json.dumps([*PYTHON, stage.__name__], ensure_ascii=False)}"
        web = f"127.0.0.1:{free_port(int(DEFAULT_WEB.split(':')[1]))}"
        password = Login(state).first_password_file.read_text().strip()
        log.info("open http://%s/ and log in with %s; Ctrl-C ends the demo", web, password)
    file = state / "edgeface.toml"
    file.write_text(f'node = "demo"\nstate = "."\nweb.listen = "{web}"\n[[camera]]\nname = "hall"\n{camera}\n', "utf-8")
    return file


def show(once: bool, on_payload: Callable[[bytes], None]) -> int:
    """Returns the daemon's exit status."""
    if not importlib.util.find_spec("amqtt"):
        raise UserError('the demo needs its broker; install the demo extra with pip install ".[demo]"')
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    url = f"mqtt://127.0.0.1:{(port := free_port())}"
    with tempfile.TemporaryDirectory(prefix="edgeface-demo-") as folder, _running("edgeface.demo.broker", str(port)):
        state = Path(folder)
        shutil.copytree(stage.SAMPLE / "people", state / "people")
        manifest, _ = train(state / "people", state / "model", Recipe(), {})
        log.info("trained on %s, who are fictional", ", ".join(person.name for person in manifest.people))
        config, subscriber = _configure(state, once), _subscribe(url, on_payload)
        log.info("subscribed to edgeface/demo/identity at %s", url)
        with contextlib.closing(subscriber), contextlib.suppress(KeyboardInterrupt):
            with _running("edgeface", "run", f"--config={config}", f"--broker={url}") as daemon:
                status = daemon.wait()
            time.sleep(0.3)  # the last events are on their way from the broker
            return status
    return 0
