"""Real clips at a door's face sizes, through H.264 and the whole watcher."""

import pytest

from edgeface.evaluate import door
from edgeface.evaluate.bench import Bench


@pytest.fixture(scope="module")
def rows(shared):
    """By condition and face size."""
    videos = shared / "data/videos"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(door, "FACES_PX", (28, 36))
        patch.setattr(door, "CONDITIONS", {name: door.CONDITIONS[name] for name in ("plain", "anamorphic")})
        [table] = door.door(Bench({"signers": videos / "signers", "walkers": videos}))
    return {(row[0], row[1]): row for row in table.rows}


@pytest.mark.parametrize("condition", ["plain", "anamorphic"])
@pytest.mark.parametrize("face_px", [28, 36])
def test_small_faces_are_named_and_never_wrongly(rows, condition, face_px):
    _, _, named, misnamed, called_stranger, _, unseen, strangers_named, *_ = rows[condition, face_px]
    assert named.share >= 0.8
    assert (misnamed, called_stranger, unseen, strangers_named) == (0, 0, 0, 0)
