"""The review page behind nginx, set up as the manual says."""

import re
import shutil
from types import SimpleNamespace

import pytest
from conftest import ROOT, Browser, need
from playwright.sync_api import expect, sync_playwright

from edgeface.demo.show import free_port
from tools.rig import Node, Process, until

LOCATION = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def proxy(tmp_path, keep, camera):
    nginx = need(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")
    port = free_port()
    origin = f"http://localhost:{port}"
    node = keep(Node(tmp_path / "door", f'web.public_url = "{origin}/faces/"', "--source", f"{camera.url}/stream"))
    location = LOCATION.replace("8590", str(node.port))
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    keep(Process([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], tmp_path / "nginx.log", port))
    return SimpleNamespace(port=port, origin=origin, node=node)


def log_in(proxy, origin):
    return Browser(proxy).ask("POST", "/faces/api/login", {"password": proxy.node.password}, {"Origin": origin})


def test_the_page_works_under_a_sub_path(proxy):
    chromium = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        missing = []
        page.on("response", lambda response: response.status == 404 and missing.append(response.url))
        page.goto(f"{proxy.origin}/faces/")
        page.get_by_label("Password").fill(proxy.node.password)
        page.keyboard.press("Enter")
        expect(page.get_by_alt_text("The camera camera")).to_be_visible(timeout=30_000)
        page.get_by_role("button", name="Pause").click()
        until(lambda: proxy.node.health()["cameras"] == {"camera": "paused"})
        expect(page.locator("header")).to_contain_text("Paused", timeout=30_000)
        Browser(proxy.node).log_in().ask("POST", "/api/pause", {"paused": False})
        expect(page.locator("header")).to_contain_text("Watching", timeout=30_000)  # it was pushed through the proxy
        proxy.node.stop()
        expect(page.locator("header")).to_contain_text("No contact", timeout=30_000)
        assert missing == []


def test_another_site_is_still_refused(proxy):
    assert log_in(proxy, "http://elsewhere.example").status == 403


def test_the_cookie_is_kept_from_the_proxys_other_sites(proxy):
    assert "Path=/faces/" in log_in(proxy, proxy.origin).headers["Set-Cookie"]
