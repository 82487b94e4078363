"""HTTP cameras with their quirks, logins and certificates, and RTSP with its own."""

import base64
import contextlib
import hashlib
import re
import shutil
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import edgeface, need
from test_cameras import health, problem_of, reader

from edgeface.cameras import failures, web
from edgeface.cameras.jpegs import JpegSplitter
from edgeface.demo.show import free_port
from edgeface.demo.stage import Pose, draw
from edgeface.vision.photos import jpeg
from tools import rig
from tools.rig import until

__all__ = ["reader"]  # a fixture
PICTURE = jpeg(draw([Pose("Zoe")]))
PART = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(PICTURE) + PICTURE
MULTIPART = "multipart/x-mixed-replace;boundary=b"


@pytest.fixture
def serve(keep):
    """Answers each request by calling `answer` with it. Returns the address."""

    def serve(answer, certificate=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with contextlib.suppress(OSError):
                    answer(self)

            def log_message(self, *_):
                pass

        server = keep(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        keep(contextlib.ExitStack()).callback(server.shutdown)
        return f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/cam"

    return serve


def send(request, chunks, kind="image/jpeg", status=200, challenges=(), pause_s=0.0):
    request.send_response(status)
    request.send_header("Content-Type", kind)
    for challenge in challenges:
        request.send_header("WWW-Authenticate", challenge)
    request.end_headers()
    for chunk in chunks:
        request.wfile.write(chunk)
        time.sleep(pause_s)


def snapshot(request):
    send(request, [PICTURE])


def guarded(algorithms, refusals):
    """A snapshot for `me` with the password `hunter2`, by Digest with one of the `algorithms`, or else by Basic."""

    def is_right(header):
        if not algorithms:
            return header == "Basic " + base64.b64encode(b"me:hunter2").decode()
        given = {key: quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^,]*))', header)}

        def digest(*parts):
            return hashlib.new(given["algorithm"].replace("-", "").lower(), ":".join(parts).encode()).hexdigest()

        secret, target = digest("me", "cam", "hunter2"), digest("GET", "/cam")
        expected = digest(secret, "n", given["nc"], given["cnonce"], "auth", target)
        return given["algorithm"] in algorithms and given["response"] == expected

    def answer(request):
        header = request.headers["Authorization"]
        if header and is_right(header):
            snapshot(request)
            return
        if header:
            refusals.append(header)
        offers = [f'Digest realm="cam", nonce="n", opaque="", qop="auth", algorithm={name}' for name in algorithms]
        send(request, [], status=401, challenges=offers or ['Basic realm="cam"'])

    return answer


@pytest.mark.parametrize("algorithms", [[], ["MD5"], ["md5"], ["SHA-256"], ["SHA-256", "MD5"]], ids=str)
def test_a_login_is_given_in_the_way_that_the_camera_asks(reader, serve, algorithms):
    refusals = []
    camera = reader(source=serve(guarded(algorithms, refusals)), username="me", password="hunter2", poll_s=0.1)
    assert until(camera.take).time_s < until(camera.take).time_s
    assert refusals == []


@pytest.mark.parametrize("algorithms", [[], ["MD5"]], ids=str)
def test_a_wrong_password_is_tried_once(reader, serve, algorithms, monkeypatch):
    monkeypatch.setattr(failures, "RETRY_S", 0.01)
    refusals = []
    camera = reader(source=serve(guarded(algorithms, refusals)), username="me", password="hunter3")
    assert problem_of(camera).startswith("it refused the login")
    time.sleep(1)  # a hundred pauses after any other failure
    assert len(refusals) == 1


def test_a_picture_that_trickles_is_given_up(reader, serve, monkeypatch):
    monkeypatch.setattr(web, "SNAPSHOT_S", 1)
    address = serve(lambda request: send(request, (bytes([byte]) for byte in PICTURE), pause_s=0.05))
    assert problem_of(reader(source=address)).startswith("its picture took over 1 s")


@pytest.mark.parametrize(
    ("kind", "first", "between"),
    [
        (MULTIPART, PART, b"\r\n--b\r\n"),  # no first boundary
        (MULTIPART, b"--b" + PART, b"\r\n--b"),  # no newline after one
        ("application/octet-stream", b"--b\r\n" + PART, b"\r\n--b\r\n"),
    ],
    ids=["no first boundary", "no newline", "no type"],
)
def test_careless_mjpeg_is_read(reader, serve, model, kind, first, between):
    camera = reader(source=serve(lambda request: send(request, [first] + [between + PART] * 300, kind, pause_s=0.1)))
    frame = until(camera.take)
    assert not frame.still
    assert [match.person.name for match in model.identify(frame.image, model.find(frame.image))] == ["Zoe"]


@pytest.mark.parametrize("step", [1, 7, 10**6])
def test_a_thumbnail_or_a_missing_end_does_not_split_a_picture_wrongly(step):
    small = jpeg(draw([])[:16, :16])
    with_thumbnail = small[:2] + b"\xff\xe1" + (len(small) + 2).to_bytes(2) + small + small[2:]
    pictures = [with_thumbnail, small[:-2], small]
    stream = b"junk" + b"".join(pictures)
    splitter = JpegSplitter()
    packets = [packet for at in range(0, len(stream), step) for packet in splitter.feed(stream[at : at + step])]
    assert [bytes(packet.data) for packet in packets] == pictures


def test_mjpeg_whose_first_picture_is_slow_connects_at_the_first_try(reader, serve):
    requests = []

    def wake(request):
        requests.append(request)
        time.sleep(failures.TIMEOUT_S + 1)
        send(request, [b"\r\n--b\r\n" + PART] * 300, MULTIPART, pause_s=0.1)

    assert until(reader(source=serve(wake)).take)
    assert len(requests) == 1


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    need(shutil.which("ffmpeg") and shutil.which("mediamtx") and shutil.which("openssl"), "ffmpeg, mediamtx, openssl")
    path = tmp_path_factory.mktemp("clip") / "a.ts"
    rig.encode((draw([Pose("Zoe")], number) for number in range(20)), path)
    return path


@pytest.fixture(params=["snapshot", "transport stream", "rtsps"])
def secure_camera(request, serve, clip, tmp_path, keep):
    """Makes one with a given certificate, and returns its address."""

    def secure_camera(certificate):
        if request.param == "snapshot":
            return serve(snapshot, certificate)
        if request.param == "transport stream":
            return serve(lambda asked: send(asked, [clip.read_bytes()] * 15, "video/mp2t", pause_s=2), certificate)
        port = free_port()
        settings = f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{port}\n"
        settings += f"rtspServerCert: {certificate}\nrtspServerKey: {certificate.with_suffix('.key')}"
        keep(rig.Rtsp(tmp_path, clip, settings=settings))
        return f"rtsps://127.0.0.1:{port}/cam"

    return secure_camera


def test_a_cameras_own_certificate_works_once_it_is_named(reader, secure_camera, tmp_path):
    own = rig.certificate(tmp_path / "own", "DNS:ipcam")
    other = rig.certificate(tmp_path / "other", "DNS:ipcam")
    address = secure_camera(own)
    assert "certificate is not trusted (self-signed" in problem_of(reader(source=address))
    assert "certificate is not trusted" in problem_of(reader(source=address, ca_file=other))
    assert until(reader(source=address, ca_file=own).take)


def test_the_systems_authorities_are_trusted(reader, secure_camera, tmp_path, monkeypatch):
    authority = rig.certificate(tmp_path / "authority", "DNS:authority")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert until(reader(source=secure_camera(rig.certificate(tmp_path / "cam", "IP:127.0.0.1", authority))).take)


def test_an_authority_vouches_only_for_the_right_name(reader, secure_camera, tmp_path):
    authority = rig.certificate(tmp_path / "authority", "DNS:authority")
    signed = rig.certificate(tmp_path / "cam", "DNS:ipcam", authority)
    address = secure_camera(signed)
    assert "made out to another name" in problem_of(reader(source=address, ca_file=authority))
    assert until(reader(source=address, ca_file=signed).take)


def test_the_doctor_saves_a_certificate_that_then_works(reader, serve, clip, tmp_path):
    address = serve(snapshot, rig.certificate(tmp_path / "own", "DNS:ipcam"))
    report = edgeface("doctor", "--state", tmp_path, "--source", address, status=1).stdout
    assert f'set ca_file = "{tmp_path}/doctor-camera.pem"' in report
    assert until(reader(source=address, ca_file=tmp_path / "doctor-camera.pem").take)


def test_no_camera_is_reached_through_a_proxy(secure_camera, serve, start, camera, clip, heard, tmp_path):
    own = rig.certificate(tmp_path / "own", "DNS:ipcam")
    stream = serve(lambda request: send(request, [clip.read_bytes()] * 15, "video/mp2t", pause_s=2))
    cameras = {
        "secure": f'source = "{secure_camera(own)}"\nca_file = "{own}"',
        "mjpeg": f'source = "{camera.url}/stream"',
        "video": f'source = "{stream}"',
    }
    dead_proxy = f"http://127.0.0.1:{free_port()}"
    start(cameras=cameras, env={"http_proxy": dead_proxy, "https_proxy": dead_proxy, "no_proxy": ""})
    for name in cameras:
        until(lambda name=name: health(heard, name) == "ok")


def test_a_wrong_rtsp_password_and_a_wrong_path_are_named(reader, clip, tmp_path, keep):
    users = "[{user: any, permissions: [{action: publish}]}, {user: me, pass: hunter2, permissions: [{action: read}]}]"
    rtsp = keep(rig.Rtsp(tmp_path, clip, settings=f"authInternalUsers: {users}"))
    assert until(reader(source=rtsp.url, username="me", password="hunter2").take)
    assert problem_of(reader(source=rtsp.url, username="me", password="hunter3")).startswith("it refused the login")
    assert "check the path" in problem_of(reader(source=rtsp.detail_url, username="me", password="hunter2"))
