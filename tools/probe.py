"""The edgeface command with a clock of its own, which also reports every event that it puts into the outbox.

A `Probe` makes the command line. The clock of the machine is never touched.
"""

import socket
import socketserver
import sys
import threading
import time
from pathlib import Path

from edgeface.cli import main
from edgeface.store.outbox import Outbox
from edgeface.uptime import Moment
from edgeface.visits.events import Event

ROUNDING_S = 1  # by which an event can seem to come before it happened


class Probe(socketserver.UDPServer):
    """The reports come as datagrams, since a daemon with a full disk can write no file."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Report)
        self.event_ids: set[str] = set()
        self._offsets_s: set[float] = set()
        self._offset_file = folder / "clock-offset"
        self.program = [sys.executable, "-m", __name__, self._offset_file, self.server_address[1]]
        self.set_clock(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def set_clock(self, offset_s: float) -> None:
        """Ahead of the true time. Offsets must lie further apart than an event can be old."""
        self._offsets_s.add(offset_s)
        new = self._offset_file.with_suffix(".new")
        new.write_text(str(offset_s))
        new.replace(self._offset_file)

    def true_age_s(self, age_by_date_s: float) -> float:
        """Of an event that was dated under any of the offsets so far."""
        ages_s = [age_by_date_s + offset_s for offset_s in self._offsets_s]
        return min(age_s for age_s in ages_s if age_s > -ROUNDING_S)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Report(socketserver.BaseRequestHandler):
    server: Probe

    def handle(self) -> None:
        event_id, _ = self.request
        self.server.event_ids.add(event_id.decode())


def _shift_clock(offset_file: Path) -> None:
    true_time = time.time
    time.time = lambda: true_time() + float(offset_file.read_text())


def _report_events(port: int) -> None:
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    put = Outbox.put

    def put_and_report(self: Outbox, event: Event, happened: Moment | None = None) -> None:
        put(self, event, happened)
        sender.sendto(event.id.encode(), ("127.0.0.1", port))

    Outbox.put = put_and_report  # type: ignore[method-assign]


if __name__ == "__main__":
    _, offset_file, port, *arguments = sys.argv
    _shift_clock(Path(offset_file))
    _report_events(int(port))
    main(arguments)
