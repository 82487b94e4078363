"""The review page: its locks over HTTP, and its use in real Chromium."""

import http.client
import io
import json
import re
import shutil
import socket

import pytest
from conftest import need
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from edgeface.demo.stage import SAMPLE
from tools.rig import until

NAME = "<img src=x onerror=alert(1)> Zoë"


class Client:
    def __init__(self, node):
        self.node, self.headers = node, {}

    def __call__(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.node.port, timeout=30)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, self.headers | {k.replace("_", "-"): v for k, v in headers.items()})
        self.response = connection.getresponse()
        content = self.response.read()
        self.json = json.loads(content) if self.response.getheader("Content-Type") == "application/json" else None
        return self.response.status

    def log_in(self):
        assert self("POST", "/api/login", {"password": password_of(self.node)}) == 200
        self.headers = {
            "Cookie": self.response.getheader("Set-Cookie").split(";")[0],
            "X-CSRF-Token": self.json["token"],
        }
        return self


def password_of(node):
    return (node.state / "first-password").read_text().strip()


def test_the_page_is_locked(start):
    ask = Client(node := start())
    assert [ask("GET", path) for path in ("/api/people", "/api/visits", "/api/cameras/front/picture")] == [401] * 3
    assert ask("GET", "/") == 200
    assert "default-src 'none'" in ask.response.getheader("Content-Security-Policy")
    assert ask("GET", "/", Host="elsewhere.example") == 421
    assert password_of(node) not in (node.state / "login.json").read_text() + node.output
    assert (node.state / "first-password").stat().st_mode & 0o777 == 0o600

    ask.log_in()
    assert ask("POST", "/api/pause", {"paused": True}, X_CSRF_Token="") == 403
    assert ask("POST", "/api/pause", {"paused": True}, Origin="http://elsewhere.example") == 403
    assert ask("GET", "/api/photos?file=../login.json") == 404
    assert ask("POST", "/api/password", {"password": password_of(node), "new": "a much better one"}) == 200
    assert ask("GET", "/api/people") == 401
    assert [ask("POST", "/api/login", {"password": "guess"}) for _ in range(6)] == [403] * 5 + [429]


def test_uploads_and_renames(start, heard):
    ask = Client(node := start(trained=False)).log_in()
    Image.open(SAMPLE / "people/Zoe/1.jpg").save(heic := io.BytesIO(), "HEIF")
    assert ask("POST", "/api/photos?name=..%2Fout", heic.getvalue()) == 400
    assert ask("POST", "/api/photos?name=Ann", b"not a photo") == 400
    assert ask("POST", "/api/photos?name=Ann", b"x", Content_Length=str(10**9)) == 413
    assert not (node.state / "people").exists()
    assert ask("POST", "/api/photos?name=Ann", heic.getvalue()) == 200
    until(lambda: heard.latest("person/ann").get("name") == "Ann")
    assert ask("PATCH", "/api/people/ann", {"name": "Annie {{ 1 }}"}) == 200
    until(lambda: heard.latest("person/ann")["name"] == "Annie {{ 1 }}")
    assert "person_ann" in heard.latest("config")["components"]


def test_idle_clients_hold_nothing_up(start, camera, heard, keep):
    node = start()
    for _ in range(120):
        keep(socket.create_connection(("127.0.0.1", node.port))).sendall(b"GET / HTTP/1.1\r\n")
    camera.show("Zoe")
    until(lambda: heard.events("identified"))
    assert Client(node)("GET", "/healthz") == 200


@pytest.fixture
def page():
    chromium = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        expect.set_options(timeout=30_000)
        yield page
        assert errors == []


def enter(page, node):
    page.goto(node.url)
    page.get_by_label("Password").fill(password_of(node))
    page.keyboard.press("Enter")


def pass_by(camera, heard, who):
    """The arrival event."""
    before = len(heard.events())
    camera.show(who)
    arrival = until(lambda: heard.events()[before:])[0]
    camera.show()
    until(lambda: heard.events()[-1]["event"] == "left")
    return arrival


def test_from_no_model_to_a_name_and_back(page, start, camera, heard):
    enter(page, node := start(trained=False))
    expect(page.get_by_text("Nobody is known yet")).to_be_visible()
    expect(page.get_by_alt_text("The front camera")).to_be_visible()
    assert pass_by(camera, heard, "Zoe")["event"] == "stranger"

    def give_the_name():
        page.get_by_role("button", name=re.compile("^Stranger")).last.click()
        page.get_by_label("A new person's name").fill(NAME)
        page.keyboard.press("Enter")
        until(lambda: len(heard.latest("config")["components"]) == 5)

    give_the_name()
    page.get_by_role("button", name="Undo", exact=True).click()
    until(lambda: len(heard.latest("config")["components"]) == 4)
    assert not list(node.state.glob("people/**/*.jpg"))
    give_the_name()
    assert len(list(node.state.glob(f"people/{NAME}/from camera/*.jpg"))) == 1
    arrival = pass_by(camera, heard, "Zoe")
    assert (arrival["event"], arrival["name"]) == ("identified", NAME)

    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="1 photo").click()
    page.get_by_role("button", name=f"Forget {NAME}").click()
    page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_text("cannot reach")).to_be_visible()
    until(lambda: heard.payloads(f"person/{arrival['person']}")[-1] == b"")
    assert not list(node.state.glob("people/*"))
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Visits").click()
    expect(page.get_by_text("No visits to show.")).to_be_visible()


def test_a_visit_is_explained_and_a_match_can_be_rejected(page, start, camera, heard):
    enter(page, node := start())
    assert pass_by(camera, heard, "Mei")["name"] == "Mei"
    page.get_by_role("button", name=re.compile("^Mei")).click()
    expect(page.get_by_text("The score passed the threshold")).to_be_visible()
    expect(page.locator("dialog figcaption").first).to_contain_text("Mei")
    page.get_by_role("button", name="Not Mei").click()
    until(lambda: node.output.count("using the model") == 2)
    assert len(list(node.state.glob("people/_strangers/*.jpg"))) == 1
    assert pass_by(camera, heard, "Mei")["event"] == "stranger"


def test_a_person_is_added_renamed_and_loses_a_photo(page, start, heard):
    enter(page, node := start(trained=False))
    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="Add a person").click()
    page.get_by_label("Name", exact=True).fill("Ann")
    with page.expect_file_chooser() as chooser:
        page.get_by_label("Photos").click()
    chooser.value.set_files(sorted(SAMPLE.glob("people/Zoe/[12].jpg")))
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="2 photos").click()
    page.locator("dialog input[name=name]").fill("Annie")
    page.get_by_role("button", name="Rename").click()
    until(lambda: heard.latest("person/ann").get("name") == "Annie")
    expect(page.get_by_text("Learning…")).to_be_hidden()
    page.reload()
    page.get_by_role("button", name="Annie").click()
    page.get_by_role("button", name=re.compile("^Delete Annie")).first.click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("button", name="1 photo")).to_be_visible()
    assert len(list(node.state.glob("people/Annie/*.jpg"))) == 1
