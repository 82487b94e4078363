import re
from pathlib import Path

import msgspec
import pytest
from conftest import ROOT

from edgeface import config
from edgeface.errors import UserError

EXAMPLE = ROOT / "systemd/edgeface.toml"


def load(tmp_path, text, encoding="utf-8", **flags):
    (tmp_path / "a.toml").write_text(text, encoding)
    return config.unlock(config.load(tmp_path / "a.toml", **flags), tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nodes = 1", "unknown key `nodes`"),
        ('node = "a/#"', "goes into topics"),
        ("[[camera]]\nsource = 0\nrotate = 45", r"camera\[0\].rotate"),
        ("[[camera]]\nsource = 0\n[[camera]]\nsource = 1", "two cameras have one name"),
        ("[[camera]]\nname = 'a'", "either `source` or `command`"),
        ('[mqtt]\nurl = "localhost"', "mqtt://host:1883"),
        ('[mqtt]\nurl = "mqtt://a:hunter#2@b"', "goes in `password`"),
        ('[mqtt]\nurl = "mqtt://b"\nca_file = "a"', "does not encrypt"),
        ('[mqtt]\nurl = "mqtt://b"\nusername = "a"\ncredential = "mqtt"', "cannot read the credential"),
        ("[[camera]]\nsource = 0\naspect = 'wide'", "such as .16:9"),
        ("[[camera]]\nsource = 0\nsize = '720p'", "such as .1280x720"),
        ("[[camera]]\nsource = 'rtsp://a/b'\nsize = '640x480'", "for USB cameras"),
        ("[[camera]]\nsource = 0\ndetail = '/dev/video1'", "a `detail` such as"),
        ("[[camera]]\nsource = 0\ndetail = 'admin:hunter2@host/s'", "detail of the camera .* not shown"),
        ("[[camera]]\nsource = 0\ndetail = 'rtsp://admin:hunter#2@host/s'", "goes in `password`"),
        ("[[camera]]\nsource = 'mqtt:a'\ndetail = 'rtsp://a/b'", "can have no `detail`"),
        ("false_naming_rate = 5", "false_naming_rate"),
        ("node = “door”", "line 1.*quotation mark"),
        ("node =\xa0'door'", "no-break space"),
        ("node = 'a'\nnode = 'b'", "line 2.*given twice|end of document.*given twice"),
        ("[mqtt]\n[web]\n[mqtt]", "section is given twice"),
        ('[mqtt]\npassword = "hunter\\2"', "backslash needs 'single quotes'"),
        ('[mqtt]\npassword = "hunter\\t2"', "backslash .* 'single quotes'"),
        ("[mqtt]\npassword = 1234", "mqtt.password.*needs quotes"),
        ('[mqtt]\npassword = "hunter2\n', "closing quote is missing"),
        ("[camera]\nsource = 0", r"write \[\[camera\]\]"),
        ("[[mqtt]]\nurl = 'mqtt://b'", "single brackets"),
        ("[[camera]]\nsource = 0\nmin_face_px = '40'", "without quotes"),
        ("# see `docs`\nnode = door", "text needs quotes"),
        ("[mqtt]\ndiscovery = False", "lower case"),
        ("node: door", "key = value"),
        ("web.public_url = 'home.example/faces'", "such as https://"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause) as error:
        load(tmp_path, text)
    assert "hunter" not in str(error.value)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = 'node = "door"\n[[camera]]\nsource = 0\n'
    assert load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, text)


def test_flags_override_the_file(tmp_path):
    loaded = load(tmp_path, 'node = "a"\npeople = "theirs"', node="b", people=Path("/p"))
    assert (loaded.node, loaded.people_folder) == ("b", Path("/p"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf_16_is_named(tmp_path, encoding):
    with pytest.raises(UserError, match="is UTF-16"):
        load(tmp_path, 'node = "door"', encoding)


@pytest.mark.parametrize(
    ("text", "flag", "login"),
    [
        ('url = "mqtt://old:oldpw@a"', "mqtt://new:newpw@b", ("new", "newpw")),
        ('url = "mqtt://old:oldpw@a"', "mqtt://b", (None, None)),
        ('username = "old"\ncredential = "old"', "mqtt://new:newpw@b", ("new", "newpw")),
        ('username = "me"\npassword = "mine"', "mqtt://b", ("me", "mine")),
    ],
)
def test_a_broker_flag_gets_the_login_that_is_meant_for_it(tmp_path, text, flag, login):
    mqtt = load(tmp_path, f"[mqtt]\n{text}", broker=flag).mqtt
    assert (mqtt.username, mqtt.password) == login


def test_a_flag_completes_the_file(tmp_path):
    assert load(tmp_path, '[[camera]]\nsource = "mqtt:pictures"', broker="mqtt://b").camera[0].kind == "mqtt"
    assert load(tmp_path, '[[camera]]\nname = "front"', source="0").camera[0].name == "front"


@pytest.mark.parametrize(
    "source",
    [
        "admin:hunter2@host/s",
        "rtsp:/admin:hunter2@host/s",
        "rtsp//admin:hunter2@host/s",
        "host/s?password=hunter2",
        "rtsp://admin:1234#hunter@host/s",
        "rtsp://admin:p@hunter/2@host/s",
        "rtsp://admin:hunter/2@host/s",
    ],
)
def test_a_mistyped_address_is_refused_and_not_shown(source):
    with pytest.raises(UserError, match="password") as error:
        config.load(None, source=source)
    assert not re.search("hunter|1234", str(error.value))


@pytest.mark.parametrize(
    "camera",
    ['source = "rtsp://admin:1234/hunter@host/s"', 'command = ["ffmpeg -i rtsp://admin:hunter2@host/s"]'],
)
def test_no_piece_of_a_password_is_shown_as_the_camera(tmp_path, camera):
    assert not re.search("hunter|1234", load(tmp_path, f"[[camera]]\n{camera}").camera[0].shown)


def test_a_video_may_have_the_signs_of_an_address_in_its_name(tmp_path):
    video = tmp_path / "door@12:30.mp4"
    video.touch()
    assert config.load(None, source=str(video)).camera[0].address == str(video)


def test_paths_are_relative_to_the_file(tmp_path):
    loaded = load(tmp_path, 'model = "m"\n[[camera]]\nsource = "clip.mp4"')
    assert (loaded.model_folder, loaded.camera[0].source) == (tmp_path / "m", str(tmp_path / "clip.mp4"))


def test_another_source_keeps_the_cameras_name_and_view_but_not_its_login(tmp_path):
    text = '[[camera]]\nname = "front"\nsource = "rtsp://old/x"\nrotate = 90\nusername = "me"\npassword = "hunter2"'
    [camera] = load(tmp_path, text, source="rtsp://new/x").camera
    assert (camera.name, camera.rotate, camera.address) == ("front", 90, "rtsp://new/x")


def test_a_credential_comes_from_systemd(tmp_path, monkeypatch):
    (tmp_path / "edgeface_mqtt").write_text("hunter2\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert load(tmp_path, '[mqtt]\ncredential = "mqtt"').mqtt.password == "hunter2"


def test_a_login_is_quoted_into_the_address_and_never_shown(tmp_path):
    [camera] = load(tmp_path, '[[camera]]\nsource = "rtsp://cam/x"\nusername = "me"\npassword = "p@ss/#"').camera
    assert (camera.address, camera.shown) == ("rtsp://me:p%40ss%2F%23@cam/x", "rtsp://cam")


def test_a_detail_has_the_cameras_login_and_goes_with_its_source(tmp_path):
    text = '[[camera]]\nsource = "rtsp://cam/sub"\ndetail = "rtsp://cam/main"\nusername = "me"\npassword = "pw"'
    assert load(tmp_path, text).camera[0].of_detail.address == "rtsp://me:pw@cam/main"
    assert load(tmp_path, text, source="rtsp://other/sub").camera[0].of_detail is None


def test_the_example_loads():
    assert len(config.load(EXAMPLE).camera) == 1


def test_the_examples_suggestions_load(tmp_path):
    (tmp_path / "a.toml").write_text(re.sub(r"(?m)^#(?=[\[a-z])", "", EXAMPLE.read_text()))
    assert len(config.load(tmp_path / "a.toml").camera) > 1


def test_every_key_is_documented():
    manual = (ROOT / "docs/configuration.md").read_text()
    for section in (config.Config, config.CameraSettings, config.Mqtt, config.Web, config.Retention):
        for field in msgspec.structs.fields(section):
            assert re.search(rf"`\[*{field.name}\]*`", manual), field.name
