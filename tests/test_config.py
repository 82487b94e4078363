import re
from pathlib import Path

import msgspec
import pytest
from conftest import ROOT

from edgeface import config
from edgeface.errors import UserError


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
        ("false_naming_rate = 5", "false_naming_rate"),
        ("node = “door”", "line 1.*quotation mark"),
        ("node =\xa0'door'", "no-break space"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause) as error:
        load(tmp_path, text)
    assert "hunter" not in str(error.value)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = 'node = "door"\n[[camera]]\nsource = 0\n'
    assert load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, text)


def test_flags_override_the_file_and_its_paths_are_relative_to_it(tmp_path):
    text = 'node = "a"\nmodel = "m"\n[[camera]]\nname = "front"\nsource = 0\nrotate = 90'
    loaded = load(tmp_path, text, node="b", source="rtsp://cam/x", people=Path("/p"))
    assert (loaded.node, loaded.model_folder, loaded.people_folder) == ("b", tmp_path / "m", Path("/p"))
    assert [(camera.name, camera.source, camera.rotate) for camera in loaded.camera] == [("front", "rtsp://cam/x", 90)]


def test_a_credential_comes_from_systemd_and_is_quoted_into_the_address(tmp_path, monkeypatch):
    (tmp_path / "edgeface_cam").write_text("p@ss/#\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    [camera] = load(tmp_path, '[[camera]]\nsource = "rtsp://cam/x"\nusername = "me"\ncredential = "cam"').camera
    assert (camera.address, camera.shown) == ("rtsp://me:p%40ss%2F%23@cam/x", "rtsp://cam")


def test_the_example_loads_with_and_without_its_comments(tmp_path):
    text = (ROOT / "systemd/edgeface.toml").read_text()
    assert len(load(tmp_path, text).camera) == 1
    (tmp_path / "a.toml").write_text(re.sub(r"(?m)^#(?=[\[a-z])", "", text))
    assert len(config.load(tmp_path / "a.toml").camera) > 1


def test_every_key_is_documented():
    manual = (ROOT / "docs/configuration.md").read_text()
    for section in (config.Config, config.Camera, config.Mqtt, config.Web, config.Retention):
        for field in msgspec.structs.fields(section):
            assert re.search(rf"`\[*{field.name}\]*`", manual), field.name
