"""Record what a node publishes over three visits, a removal and a restart, for the Home Assistant check."""

import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from edgeface.demo.stage import SAMPLE
from edgeface.training.pipeline import retrain
from tools.rig import Broker, Node, Puppet, Subscriber, until


def record(folder: Path) -> list[tuple[str, str]]:
    people = folder / "door/people"
    model = folder / "door/model"
    shutil.copytree(SAMPLE / "people", people)
    retrain(people, model, None, allow_empty=False)
    with Broker(folder) as broker, Subscriber(broker.port) as heard, Puppet() as camera:
        settings = f'[[camera]]\nname = "front"\nsource = "{camera.url}/stream"\n[mqtt]\nface_images = true'

        def visit(name: str) -> None:
            before = len(heard.events())
            camera.show(name)
            until(lambda: len(heard.events()) > before)
            camera.show()
            until(lambda: len(heard.events()) > before + 1)

        with Node(folder / "door", settings, "--broker", broker.url) as node:
            for name in ("Zoe", "stranger", "Zoe"):
                visit(name)
            shutil.rmtree(people / "Mei")
            retrain(people, model, None, allow_empty=False)
            until(lambda: heard.payloads("person/mei")[-1] == b"")
            node.stop(signal.SIGTERM)
            node.start()
            until(lambda: heard.payloads("status").count(b"online") == 2)
            until(lambda: heard.latest("camera/front").get("health") == "ok")
            return [(message.topic, message.payload.decode("latin-1")) for message in heard.messages]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        Path(sys.argv[1]).write_text(json.dumps(record(Path(name))))
