"""One visit's row and times, through restarts of the daemon."""

import signal
from datetime import datetime

import pytest
from conftest import Browser

from tools.rig import until


def test_two_restarts_during_a_visit_leave_one_row(start, camera, heard):
    camera.show("Zoe")
    node = start()
    for restart in (True, True, False):
        owner = Browser(node).log_in()
        until(lambda owner=owner: "Zoe" in owner.ask("GET", "/api/cameras/front/picture").headers.get("X-Faces", ""))
        if restart:
            node.stop(signal.SIGTERM)
            node.start()
    camera.show()
    [left] = until(lambda: heard.events("left"))
    assert [visit["id"] for visit in owner.ask("GET", "/api/visits").json["visits"]] == [left["visit"]]


def test_a_visit_spans_from_before_its_announcement_to_the_last_sight(start, camera, heard):
    owner = Browser(start()).log_in()
    camera.show("Zoe")
    [arrival] = until(lambda: heard.events("identified"))
    camera.show()
    [visit] = until(lambda: owner.ask("GET", "/api/visits").json["visits"])
    until(lambda: not heard.latest("person/zoe")["present"])
    last_seen_s = datetime.fromisoformat(heard.latest("person/zoe")["last_seen"]).timestamp()
    assert visit["started"] <= datetime.fromisoformat(arrival["time"]).timestamp() + 0.02
    assert last_seen_s == pytest.approx(visit["started"] + visit["duration"], abs=0.02)
