"""The review page over HTTP: its locks and its API."""

import contextlib
import http.client
import socket

import pytest
from conftest import Browser

from edgeface.demo.stage import SAMPLE
from edgeface.page.messages import plain_words
from tools.rig import until


@pytest.fixture
def visitor(start):
    return Browser(start())


@pytest.fixture
def owner(visitor):
    return visitor.log_in()


def test_the_api_needs_a_login(visitor):
    for path in ("people", "visits", "cameras/front/picture", "feed", "visits.csv", "suggestions", "lessons"):
        assert visitor.ask("GET", f"/api/{path}").status == 401


def test_the_page_may_load_nothing_from_elsewhere(visitor):
    assert "default-src 'none'" in visitor.ask("GET", "/").headers["Content-Security-Policy"]


def test_a_foreign_host_name_is_refused(visitor):
    assert visitor.ask("GET", "/", headers={"Host": "elsewhere.example"}).status == 421


def test_the_password_is_only_in_its_private_file(visitor):
    node = visitor.node
    assert node.password not in (node.state / "login.json").read_text() + node.output
    assert (node.state / "first-password").stat().st_mode & 0o777 == 0o600


def test_the_sixth_guess_is_refused(visitor):
    statuses = [visitor.ask("POST", "/api/login", {"password": "guess"}).status for _ in range(6)]
    assert statuses == [403, 403, 403, 403, 403, 429]


@pytest.mark.parametrize("headers", [{"X-CSRF-Token": ""}, {"Origin": "http://elsewhere.example"}], ids=str)
def test_a_change_from_another_site_is_refused(owner, headers):
    assert owner.ask("POST", "/api/pause", {"paused": True}, headers).status == 403


def test_a_new_password_ends_the_old_sessions(owner):
    passwords = {"password": owner.node.password, "new": "a much better one"}
    assert owner.ask("POST", "/api/password", passwords).status == 200
    assert owner.ask("GET", "/api/people").status == 401


def test_the_feed_has_the_pages_headers_and_ends_with_the_session(owner):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", owner.node.port, timeout=30)) as connection:
        connection.request("GET", "/api/feed", headers=owner.headers)
        feed = connection.getresponse()
        assert feed.headers["Cache-Control"] == "no-store"
        assert feed.readline().startswith(b"data: {")
        owner.ask("POST", "/api/logout")
        until(lambda: feed.readline() == b"")


def test_a_bad_query_is_refused_in_words(owner):
    for path in ("visits?limit=100000", "visits?limit=nan", "visits?cursor=x", "visits.csv?since=Monday"):
        assert owner.ask("GET", f"/api/{path}").status == 400
    assert owner.ask("GET", "/api/visits.json?zone=../no/such/zone").json == []


def test_the_systems_error_numbers_are_left_out():
    assert (
        plain_words("Camera yard: <urlopen error [Errno 111] Connection refused>") == "Camera yard: Connection refused"
    )


def test_no_file_but_a_listed_photo_is_served(owner):
    assert owner.ask("GET", "/api/photos?file=Zoe/1.jpg").status == 200
    assert owner.ask("GET", "/api/photos?file=../login.json").status == 404


def test_an_upload_over_the_limit_is_refused(owner):
    assert owner.ask("POST", "/api/photos?name=Ann", b"x", {"Content-Length": str(10**9)}).status == 413


def test_training_shows_from_an_upload_until_the_person_is_known(owner):
    assert owner.ask("POST", "/api/photos?name=Ann", (SAMPLE / "stranger.webp").read_bytes()).status == 200
    assert owner.ask("GET", "/api/status").json["training"]
    until(lambda: not owner.ask("GET", "/api/status").json["training"], 60)
    assert owner.ask("GET", "/api/status").json["people"] == 4


def test_a_forgotten_person_is_gone_with_the_answer(owner):
    assert owner.ask("DELETE", "/api/people/kofi").status == 200
    assert [person["id"] for person in owner.ask("GET", "/api/people").json["people"]] == ["mei", "zoe"]


def test_a_pause_holds_with_the_answer_and_shows_no_picture(owner):
    until(lambda: owner.ask("GET", "/api/cameras/front/picture").status == 200)
    owner.ask("POST", "/api/pause", {"paused": True})
    assert owner.ask("GET", "/api/status").json["paused"]
    assert owner.ask("GET", "/api/cameras/front/picture").status == 204


def test_the_live_picture_comes_with_its_faces(owner, camera):
    camera.show("Zoe")
    until(lambda: '"name": "Zoe"' in owner.ask("GET", "/api/cameras/front/picture").headers.get("X-Faces", ""))


def test_idle_clients_hold_nothing_up(visitor, camera, heard, keep):
    for _ in range(120):
        keep(socket.create_connection(("127.0.0.1", visitor.node.port))).sendall(b"GET / HTTP/1.1\r\n")
    camera.show("Zoe")
    until(lambda: heard.events("identified"))
    until(lambda: visitor.ask("GET", "/healthz").status == 200)
