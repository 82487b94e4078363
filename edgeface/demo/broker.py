"""An MQTT broker from pip, on loopback: python -m edgeface.demo.broker PORT."""

import asyncio
import logging
import sys

from amqtt.broker import Broker


async def serve(port: int) -> None:
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    await Broker(settings).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.disable()  # it reports every client that leaves as an error
    asyncio.run(serve(int(sys.argv[1])))
