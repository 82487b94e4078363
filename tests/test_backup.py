import io
import os
import shutil
import signal
import tarfile

import pytest
from conftest import ROOT, Browser, edgeface, left_notice, likeness
from test_household import config, history, household, outbox, reason

from edgeface import people as folder
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household import archive, backup
from edgeface.household.backup import back_up, restore
from edgeface.household.retraining import retrain_if_due
from edgeface.page.login import Login
from edgeface.store.history import History
from edgeface.training import pipeline
from tools.rig import until

__all__ = ["config", "history", "household", "outbox"]  # fixtures


@pytest.fixture
def file(config, history, tmp_path):
    history.add(left_notice(0, "zoe"), likeness(0))
    back_up(config, tmp_path / "family.tar.gz")
    return tmp_path / "family.tar.gz"


@pytest.fixture
def empty(tmp_path):
    return Config(state=tmp_path / "new device")


def files_of(config):
    return [path.name for path in config.state.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_running_node_is_backed_up_and_another_names_the_family_at_once(start, camera, heard, tmp_path):
    old = start()
    camera.show("Zoe")
    until(lambda: heard.events("identified"))
    camera.show()
    owner = Browser(old).log_in()
    until(lambda: owner.ask("GET", "/api/visits").json["visits"])
    edgeface("backup", tmp_path / "b.tar.gz", "--config", old.file)
    old.stop(signal.SIGTERM)

    new = start("gate", trained=False)
    new.stop(signal.SIGTERM)
    assert "3 people, 12 photos and 1 visit." in edgeface("restore", tmp_path / "b.tar.gz", "--config", new.file).stdout
    camera.show("Mei")
    new.start()
    until(lambda: heard.events("identified")[-1]["name"] == "Mei")
    assert "retraining" not in new.output
    assert Login(new.state).accepts(old.password)


def test_a_released_state_folder_is_restored_whole(tmp_path, empty):
    state = shutil.copytree(ROOT / "tests/released/8dd7b19", tmp_path / "released")
    back_up(Config(state=state), tmp_path / "b")
    assert restore(empty, tmp_path / "b") == (3, 9, 6)
    assert Login(empty.state).accepts("a released password")


def test_ids_and_changes_not_yet_learned_are_restored(config, household, empty, tmp_path):
    household.rename(household.find("Zoe"), "Zoë")
    back_up(config, tmp_path / "b")
    restore(empty, tmp_path / "b")
    assert folder.folders(empty.people_folder).keys() == folder.folders(config.people_folder).keys()
    assert reason(empty) == "the household was changed"


def test_the_backup_and_what_it_restores_are_private(file, empty):
    restore(empty, file)
    paths = [file, *(path for path in empty.state.rglob("*") if path.suffix != ".lock")]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_restores_and_backs_up_stays_the_services(file, empty, tmp_path):
    service_user = 4321
    empty.state.mkdir()
    os.chown(empty.state, service_user, service_user)
    restore(empty, file)
    back_up(empty, tmp_path / "again")
    assert {path.stat().st_uid for path in empty.state.rglob("*") if path.suffix != ".lock"} == {service_user}


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("spoil", [flip_a_byte, lambda content: content[:-4], lambda content: content[:9], bytes.upper])
def test_a_damaged_backup_changes_nothing(file, empty, spoil):
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        restore(empty, file)
    assert files_of(empty) == []


def test_a_newer_backup_changes_nothing(file, empty, monkeypatch):
    monkeypatch.setattr(archive, "FORMAT", 0)
    with pytest.raises(UserError, match="newer format"):
        restore(empty, file)
    assert files_of(empty) == []


def test_a_backup_with_a_newer_history_changes_nothing(file, empty, monkeypatch):
    monkeypatch.setattr(backup.history, "MIGRATIONS", [])
    with pytest.raises(UserError, match="newer edgeface"):
        restore(empty, file)
    assert files_of(empty) == []


def test_a_member_outside_the_backup_is_refused(empty, tmp_path):
    with tarfile.open(tmp_path / "b", "w:gz") as written:
        for name in (archive.HEADER, "../outside"):
            entry = tarfile.TarInfo(name)
            entry.size = len(b'{"format": 1}')
            written.addfile(entry, io.BytesIO(b'{"format": 1}'))
    with pytest.raises(UserError, match="lies outside"):
        restore(empty, tmp_path / "b")
    assert files_of(empty) == []


def test_a_device_with_a_household_is_not_overwritten(file, empty):
    restore(empty, file)
    with pytest.raises(UserError, match="already holds 3 people"):
        restore(empty, file)


def test_a_restore_waits_for_the_daemon_to_be_stopped(file, empty):
    with History(empty.state, 30, 10), pytest.raises(UserError, match="stop the daemon"):
        restore(empty, file)


@pytest.mark.parametrize("step", ["people/Mei", "model", "history.db"])
def test_a_restore_that_was_cut_short_holds_off_changes_and_can_be_repeated(file, empty, monkeypatch, step):
    def failing(real):
        def rename(path, target):
            if target == empty.state / step:
                raise KeyboardInterrupt
            return real(path, target)

        return rename

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for method in ("rename", "replace"):
            patch.setattr(type(file), method, failing(getattr(type(file), method)))
        restore(empty, file)
    with pytest.raises(UserError, match="restore was cut short"):
        retrain_if_due(empty, pipeline.retrain)
    assert restore(empty, file) == (3, 12, 1)


def test_a_backup_replaces_no_other_file(config, people):
    with pytest.raises(UserError, match="something other than a backup"):
        back_up(config, people / "Zoe/1.jpg")


def test_a_backup_that_would_lack_photos_is_refused(config, people, tmp_path):
    (people / "Ann").symlink_to(tmp_path / "unmounted")
    with pytest.raises(UserError, match="broken link"):
        back_up(config, tmp_path / "b")
