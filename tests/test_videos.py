"""Enrolment from a short video."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest
from conftest import need
from test_household import config, history, household, names_after_retraining, outbox
from test_train import names_of, trained

from edgeface.demo import stage
from edgeface.demo.stage import Pose, draw
from edgeface.errors import UserError
from edgeface.recognition.model import finder
from edgeface.training.views import MOST_VIEWS, best_views
from edgeface.vision import videos

__all__ = ["config", "history", "household", "outbox"]  # fixtures


def ffmpeg(*arguments):
    subprocess.run([need(shutil.which("ffmpeg"), "ffmpeg"), "-v", "error", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Of the stranger, after a glimpse of Kofi. `phone.mov` is stored sideways, with the metadata that says so."""
    folder = tmp_path_factory.mktemp("clips")
    poses = [Pose("Kofi")] * 3 + [Pose("stranger", tilt=tilt) for tilt in range(-10, 10)]
    stage.record((draw([pose], number) for number, pose in enumerate(poses)), folder / "plain.avi")
    ffmpeg("-i", folder / "plain.avi", "-vf", "transpose=1", "-pix_fmt", "yuv420p", folder / "sideways.mp4")
    ffmpeg("-i", folder / "sideways.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", folder / "phone.mov")
    if videos.frame_at(folder / "phone.mov", 0).shape != (stage.HEIGHT, stage.WIDTH, 3):  # FFmpeg 7 has another option
        ffmpeg("-y", "-display_rotation", 90, "-i", folder / "sideways.mp4", "-c", "copy", folder / "phone.mov")
    ffmpeg("-f", "lavfi", "-i", "color=size=32x32:rate=1", "-t", videos.LONGEST_S + 5, folder / "long.mp4")
    return folder


def with_video(people, video, name="Ann"):
    (people / name).mkdir(exist_ok=True)
    shutil.copy(video, people / name)
    model, report = trained(people)
    [outcome] = [outcome for outcome in report.outcomes if outcome.file.endswith(video.name)]
    return model, outcome


@pytest.mark.parametrize("name", ["plain.avi", "phone.mov", "sideways.mp4"])
def test_a_video_enrols_the_person_whom_it_mainly_shows(people, clips, name):
    model, outcome = with_video(people, clips / name)
    assert (outcome.status, outcome.views) == ("used", MOST_VIEWS)
    assert names_of(model, Pose("stranger")) + names_of(model, Pose("Kofi")) == ["Ann", "Kofi"]


def test_the_rotation_metadata_is_obeyed(people, clips):
    assert with_video(people, clips / "phone.mov")[1].turns == 0


def test_a_video_in_the_wrong_folder_is_left_out(people, tmp_path):
    stage.record((draw([Pose("Kofi")], number) for number in range(15)), tmp_path / "kofi.avi")
    assert with_video(people, tmp_path / "kofi.avi", "Mei")[1].reason == "looks like Kofi"


def test_a_long_video_is_listed_with_the_limit(people, clips):
    assert "limit for a video is 60 s" in with_video(people, clips / "long.mp4", "Mei")[1].reason


def test_text_with_a_videos_suffix_is_listed_as_damaged(people, tmp_path):
    (tmp_path / "a.mp4").write_text("hello")
    assert "damaged" in with_video(people, tmp_path / "a.mp4", "Mei")[1].reason


def test_an_uploaded_video_is_learned_and_shown_by_its_face(config, household, clips):
    household.add_photo("Ann", (clips / "phone.mov").read_bytes())
    assert "Ann" in names_after_retraining(config)
    [video] = [outcome for outcome in household.album.listed() if outcome.person == "ann"]
    thumbnail = cv2.imdecode(np.frombuffer(household.album.thumbnail(video), np.uint8), cv2.IMREAD_COLOR)
    assert len(finder()(thumbnail)) == 1


@pytest.mark.parametrize(("name", "size", "cause"), [("long.mp4", None, "too long"), ("phone.mov", 999, "damaged")])
def test_a_bad_video_is_refused_at_the_upload(household, people, clips, name, size, cause):
    with pytest.raises(UserError, match=cause):
        household.add_photo("Ann", (clips / name).read_bytes()[:size])
    assert not (people / "Ann").exists()


def test_a_different_view_is_taken_before_a_repeated_one():
    angles = np.array([0, 0, 0, 0.2])
    views = best_views(np.column_stack([np.cos(angles), np.sin(angles)]), np.array([1, 1, 1, 0.8]), np.ones(4))
    assert views[:2] == [0, 3]
