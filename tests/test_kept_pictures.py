"""`[history] pictures`: what is kept on disk under each setting."""

import pytest
from conftest import PORTRAIT, left_notice, likeness

from edgeface.daemon.recorder import Recorder
from edgeface.store.history import History
from edgeface.store.likenesses import packed
from edgeface.vision.photos import jpeg
from tools.rig import until

PIECE_OF_JPEG = jpeg(PORTRAIT.image)[700:740]


def fill(history):
    history.add(left_notice(0, "zoe"), likeness(0))
    history.add(left_notice(1), likeness(1))
    history.add(left_notice(2)._replace(verdict="unclear"), likeness(2))


def with_picture(history):
    return [visit["id"] for visit in history.visits() if visit["has_picture"]]


def is_on_disk(folder, content):
    return any(content in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(("pictures", "kept"), [("all", [0, 1, 2]), ("members", [0]), ("none", [])])
def test_every_visit_is_kept_and_only_the_allowed_faces(tmp_path, keep, pictures, kept):
    history = keep(History(tmp_path, 30, 10, pictures))
    fill(history)
    assert len(history.visits()) == 3
    assert sorted(with_picture(history)) == [f"v{number}" for number in kept]
    assert [number for number in range(3) if is_on_disk(tmp_path, packed(likeness(number)))] == kept


def test_earlier_pictures_go_as_the_daemon_starts_also_from_copies(tmp_path, outbox, keep, monkeypatch):
    monkeypatch.setattr("edgeface.store.retention.DROP_PICTURES", 1)
    with History(tmp_path, 30, 10) as history:
        fill(history)
    (tmp_path / "history.db.damaged-1").write_bytes((tmp_path / "history.db").read_bytes())
    assert is_on_disk(tmp_path, PIECE_OF_JPEG)
    history = keep(History(tmp_path, 30, 10, "none"))
    with Recorder(history, outbox, tmp_path) as recorder:
        recorder.start()
        until(lambda: not (tmp_path / "history.db.damaged-1").exists())
    assert not is_on_disk(tmp_path, PIECE_OF_JPEG)
    assert not is_on_disk(tmp_path, packed(likeness(1)))
    assert len(history.visits()) == 3
    assert recorder.seen_before(PORTRAIT) is None


def test_members_keep_their_earlier_pictures(tmp_path, keep):
    fill(keep(History(tmp_path, 30, 10)))
    history = keep(History(tmp_path, 30, 10, "members"))
    assert history.limits.drop_some_pictures()
    assert with_picture(history) == ["v0"]


def test_a_visit_that_proves_to_be_a_strangers_loses_its_picture(tmp_path, keep):
    history = keep(History(tmp_path, 30, 10, "members"))
    fill(history)
    history.relabel("v0", "stranger", None, "a.jpg")
    assert not is_on_disk(tmp_path, PIECE_OF_JPEG)


def test_forgetting_takes_visits_that_have_no_picture(tmp_path, keep):
    history = keep(History(tmp_path, 30, 10, "none"))
    fill(history)
    assert history.forget("zoe", likeness(0)) == 1
    assert not is_on_disk(tmp_path, b"zoe")
