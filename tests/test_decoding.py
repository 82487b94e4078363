"""Real video with the faults of real cameras: squeezed, damaged, resized, late, and too much of it."""

import errno
import shutil
import time

import av
import numpy as np
import pytest
from conftest import edgeface, need
from test_cameras import health, names, problem_of, python, reader

import edgeface as library
from edgeface.cameras import backlog, failures, hardware
from edgeface.cameras.backlog import Backlog
from edgeface.cameras.clock import StreamClock
from edgeface.cameras.decoder import Decoder, video_frames
from edgeface.cameras.packets import file_packets
from edgeface.demo.stage import Pose, draw, record
from edgeface.vision import decoded
from edgeface.vision.frames import glance
from edgeface.vision.photos import jpeg
from edgeface.vision.pictures import turned
from edgeface.visits.policy import POLICY
from edgeface.visits.watcher import Watcher
from tools import rig
from tools.rig import ffmpeg, until

__all__ = ["reader"]  # a fixture


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Four seconds of Zoe, with a keyframe every two."""
    need(shutil.which("ffmpeg"), "ffmpeg")
    path = tmp_path_factory.mktemp("clip") / "zoe.mp4"
    rig.encode((draw([Pose("Zoe", 300 + number)], number) for number in range(40)), path)
    return path


@pytest.fixture(scope="module")
def recogniser(model_folder):
    return library.load(model_folder)


def story(events):
    return [(event.event, event.name) for event in events]


ZOES_VISIT = [("identified", "Zoe"), ("left", "Zoe")]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".h264"])
def test_a_squeezed_video_scores_as_the_plain_one_and_keeps_its_own_pixels(recogniser, clip, tmp_path, suffix):
    squeezed = tmp_path / f"squeezed{suffix}"
    ffmpeg("-i", clip, "-vf", "setsar=1,scale=400:480", "-preset", "veryfast", "-bf", 0, squeezed)
    plain, _ = recogniser.replay(clip)
    named, _ = recogniser.replay(squeezed)
    assert (named.name, named.score) == ("Zoe", pytest.approx(plain.score, abs=0.04))
    assert named.box == pytest.approx(np.multiply(plain.box, (400 / 640, 1, 400 / 640, 1)), abs=5)


def test_the_doctor_suggests_the_aspect_that_cures_a_squeeze_with_no_flag(recogniser, model_folder, clip, tmp_path):
    wide, squeezed = tmp_path / "wide.mp4", tmp_path / "squeezed.mp4"
    ffmpeg("-i", clip, "-vf", "crop=640:360:0:100", "-preset", "veryfast", wide)
    ffmpeg("-i", wide, "-vf", "scale=440:360,setsar=0", "-preset", "veryfast", squeezed)
    flags = ["doctor", "--model", model_folder, "--state", tmp_path, "--seconds", 1, "--source"]
    assert "aspect" not in edgeface(*flags, clip).stdout
    assert 'set aspect = "16:9"' in edgeface(*flags, squeezed).stdout
    ffmpeg("-i", clip, "-vf", "scale=440:480,setsar=0", "-preset", "veryfast", tmp_path / "narrow.mp4")
    assert 'set aspect = "4:3"' in edgeface(*flags, tmp_path / "narrow.mp4").stdout

    (tmp_path / "a.toml").write_text('[[camera]]\nsource = "rtsp://door/sub"\naspect = "16:9"')
    plain = next(recogniser.replay(wide))
    cured = next(recogniser.replay(squeezed, config=tmp_path / "a.toml"))
    assert (cured.name, cured.score) == ("Zoe", pytest.approx(plain.score, abs=0.04))
    assert next(recogniser.replay(squeezed)).score < plain.score - 0.04


def test_a_phones_video_is_replayed_upright(recogniser, clip, tmp_path):
    ffmpeg("-i", clip, "-vf", "transpose=1", "-preset", "veryfast", tmp_path / "sideways.mp4")
    ffmpeg("-i", tmp_path / "sideways.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "phone.mov")
    if next(video_frames(tmp_path / "phone.mov")).picture.size != (640, 480):  # FFmpeg 7 has another option
        ffmpeg("-display_rotation", 90, "-i", tmp_path / "sideways.mp4", "-c", "copy", tmp_path / "phone.mov")
    assert story(recogniser.replay(tmp_path / "phone.mov")) == ZOES_VISIT


def test_a_video_with_b_frames_and_an_uneven_rate_has_its_own_times(clip, tmp_path):
    ffmpeg("-i", clip, "-vf", "select='lt(n,3)+gt(n,36)'", "-vsync", "vfr", "-bf", 2, tmp_path / "gap.mkv")
    assert [frame.time_s for frame in video_frames(tmp_path / "gap.mkv")] == pytest.approx([0, 0.1, 0.2, 3.7, 3.8, 3.9])


def test_a_stream_that_changes_size_is_followed_in_one_visit(recogniser, clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "a.ts")
    ffmpeg("-i", clip, "-s", "960x720", "-c:v", "libx264", "-preset", "veryfast", "-bf", 0, tmp_path / "b.ts")
    both = tmp_path / "both.ts"
    both.write_bytes((tmp_path / "a.ts").read_bytes() + (tmp_path / "b.ts").read_bytes())
    named, left = recogniser.replay(both, annotate=tmp_path / "drawn.mp4")
    assert (named.name, left.duration) == ("Zoe", pytest.approx(8, abs=0.6))
    assert left.box[2] == pytest.approx(1.5 * named.box[2], abs=8)
    assert len(list(video_frames(tmp_path / "drawn.mp4"))) == 80


def test_a_still_scene_is_converted_only_for_its_sweeps(model, tmp_path, monkeypatch):
    need(shutil.which("ffmpeg"), "ffmpeg")
    rig.encode((draw([], number) for number in range(60)), tmp_path / "empty.mp4")
    record((draw([], number) for number in range(60)), tmp_path / "empty.avi")
    widths = []
    convert = decoded._bgr_of
    monkeypatch.setattr(decoded, "_bgr_of", lambda frame: widths.append(frame.width) or convert(frame))
    for name in ("empty.mp4", "empty.avi"):
        watcher = Watcher(model, "node", "front")
        assert list(watcher.play(video_frames(tmp_path / name, watcher.wants))) == []
    assert widths == [640, 640]


def test_mjpeg_that_is_gated_small_still_gives_all_its_pixels(tmp_path):
    record([draw([Pose("Zoe")])] * 3, tmp_path / "a.avi")
    glances = set()
    for frame in video_frames(tmp_path / "a.avi"):
        glances.add(glance(frame.pixels).tobytes())
        assert np.abs(frame.image.astype(int) - draw([Pose("Zoe")])).mean() < 3
    assert len(glances) == 1  # or a frozen camera would seem to change whenever it is searched


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_region_holds_the_pixels_of_the_whole(clip, degrees):
    picture = turned(next(video_frames(clip)).picture, degrees)
    assert np.array_equal(picture.region((201, 133, 151, 90)), picture.bgr()[133:223, 201:352])


def cut_short(clip, path, numbers):
    """Writes the clip as bare H.264, with the second half of these packets lost."""
    ffmpeg("-i", clip, "-c", "copy", path)
    packets = [bytes(packet.data) for packet in file_packets(path)]
    path.write_bytes(b"".join(data[: len(data) // 2] if at in numbers else data for at, data in enumerate(packets)))
    return path


def test_damage_lasts_until_the_next_keyframe(clip, tmp_path):
    packets = list(file_packets(cut_short(clip, tmp_path / "a.h264", [5])))
    decoder = Decoder(packets[0].coding)
    damage = [frame.convert().is_damaged for packet in packets for frame in decoder.decode(packet)]
    assert damage == [False] * 5 + [True] * 15 + [False] * 20


def test_a_damaged_frame_is_no_evidence(model, tmp_path):
    whole = jpeg(np.vstack([draw([Pose("Zoe")]), draw([])]))
    for name, picture in (("whole", whole), ("cut", whole[:-2000])):  # the face itself is intact
        (tmp_path / f"{name}.mjpeg").write_bytes(picture * 20)
    whole_visit, cut_visit = (
        [notice.event for notice in Watcher(model, "node", "front", liveness="off").play(video_frames(tmp_path / name))]
        for name in ("whole.mjpeg", "cut.mjpeg")
    )
    assert story(whole_visit) == ZOES_VISIT
    assert story(cut_visit) == [("unclear", None), ("left", None)]


def playing(path, first=0, delay_s=0):
    """A command that writes a file's packets from the `first` on, round and round, at a camera's pace."""
    return python(f"""
import av, itertools, sys, time
packets = [bytes(packet) for packet in av.open({str(path)!r}).demux() if packet.size]
time.sleep({delay_s})
for packet in itertools.islice(itertools.cycle(packets), {first}, None):
    sys.stdout.buffer.write(packet)
    sys.stdout.flush()
    time.sleep(0.1)
""")


def test_damaged_video_shows_in_the_health(reader, clip, tmp_path):
    camera = reader(command=playing(cut_short(clip, tmp_path / "a.h264", [5])))
    until(lambda: camera.health(time.monotonic())[0] == "degraded")


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_bare_video_that_starts_between_keyframes_is_read(reader, clip, tmp_path, codec):
    ffmpeg("-i", clip, "-s", "320x240", "-g", 20, "-preset", "ultrafast", tmp_path / f"a.{codec}")
    camera = reader(command=playing(tmp_path / f"a.{codec}", first=5))
    assert not until(camera.take).picture.is_damaged
    assert camera.failure is None


def test_a_command_whose_first_picture_is_slow_is_waited_for(reader, clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "a.h264")
    camera = reader(command=playing(tmp_path / "a.h264", delay_s=10))
    until(lambda: camera.health(time.monotonic()) and camera.take())
    assert camera.failure is None


def test_rtsp_with_keyframes_far_apart_connects(reader, clip, tmp_path, keep):
    need(shutil.which("mediamtx"), "mediamtx")
    coding = ["-g", 120, "-sc_threshold", 0, "-preset", "ultrafast"]
    ffmpeg("-stream_loop", 2, "-i", clip, "-s", "320x240", *coding, tmp_path / "a.mp4")
    rtsp = keep(rig.Rtsp(tmp_path, tmp_path / "a.mp4"))
    time.sleep(1)  # past the first keyframe
    camera = reader(source=rtsp.url)
    assert not until(camera.take).picture.is_damaged
    assert camera.failure is None


def test_rtsp_whose_first_picture_is_slow_connects(reader, clip, tmp_path, keep):
    need(shutil.which("mediamtx"), "mediamtx")
    rtsp = keep(rig.Rtsp(tmp_path, clip))
    rtsp.feed.freeze()
    time.sleep(1)  # a packet still on its way would begin the stream, which would then rightly count as stalled
    camera = reader(source=rtsp.url)
    time.sleep(failures.TIMEOUT_S + 1.5)
    rtsp.feed.freeze(False)
    assert until(camera.take)
    assert camera.failure is None


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("raise SystemExit(3)", "the command ended with status 3"),
        (
            "while True: print('hello')",
            "what the command writes is no",
        ),
    ],
)
def test_a_command_that_gives_no_video_gets_its_real_cause(reader, program, cause):
    assert problem_of(reader(command=python(program))).startswith(cause)


@pytest.mark.parametrize("candidates", [None, ["mpeg2video"], ["mpeg2video", "h264"]], ids=str)
def test_a_hardware_decoder_that_fails_costs_no_frame(clip, monkeypatch, candidates):
    """The wrong codec stands for hardware that opens and then fails, and the right one for hardware that works."""
    if candidates:
        monkeypatch.setattr(hardware, "names_for", lambda _: candidates)
    packets = list(file_packets(clip))
    decoder = Decoder(packets[0].coding, hardware=True)
    frames = [frame for packet in packets for frame in decoder.decode(packet)] + decoder.finish()
    assert len(frames) == 40
    assert np.array_equal(frames[0].convert().bgr(), next(video_frames(clip)).image)


@pytest.mark.parametrize(
    ("offered", "settings", "expected"),
    [
        (["yuyv422", "mjpeg"], {}, ("mjpeg", "1280x720")),
        (["yuyv422"], {}, ("yuyv422", "640x480")),
        (["yuyv422", "mjpeg"], {"format": "yuyv", "size": "320x240"}, ("yuyv422", "320x240")),
    ],
)
def test_a_usb_camera_is_asked_for_its_best_format(reader, clip, tmp_path, monkeypatch, offered, settings, expected):
    """A file in each format stands for the device."""
    really_open = av.open
    granted = []

    def open_device(device, mode, format, options):
        layout = options.get("input_format", offered[0])
        if (device, format) != ("/dev/video0", "v4l2") or layout not in offered:
            raise av.ArgumentError(errno.EINVAL, "Invalid argument")
        granted.append((layout, options["video_size"]))
        coding = ["-c:v", "mjpeg"] if layout == "mjpeg" else ["-c:v", "rawvideo", "-pix_fmt", layout]
        ffmpeg(
            "-i",
            clip,
            "-frames:v",
            3,
            "-vf",
            f"scale={options['video_size']},setsar=1",
            *coding,
            tmp_path / "device.nut",
        )
        return really_open(tmp_path / "device.nut")

    monkeypatch.setattr(av, "open", open_device)
    height, width, _ = until(reader(source="0", **settings).take).image.shape
    assert granted[0] == expected
    assert f"{width}x{height}" == expected[1]


def test_a_usb_camera_that_is_missing_says_so(reader):
    assert problem_of(reader(source="/dev/v4l/by-id/none")).startswith("there is no such device")


def test_packets_that_the_network_held_up_keep_their_true_times():
    clock = StreamClock()
    sent_s = np.arange(100) / 10
    arrived_s = np.where((sent_s > 3) & (sent_s < 7), 7, sent_s) + 500
    dated_s = [sent + clock.offset_s(sent, arrived) for sent, arrived in zip(sent_s, arrived_s, strict=True)]
    assert dated_s == pytest.approx(sent_s + 500)


def test_a_camera_whose_clock_runs_slow_does_not_fall_behind():
    clock = StreamClock()
    lags_s = [arrived_s / 2 - clock.offset_s(arrived_s / 2, arrived_s) for arrived_s in np.arange(1000) / 10]
    assert max(lags_s) < 1.2


def taken(held):
    return [(round(waiting.packet.time_s, 1), waiting.follows_gap) for waiting in iter(held.take, None)]


@pytest.mark.parametrize(("patience_s", "first"), [(3600, (0, False)), (0, (2, True))])
def test_a_backlog_that_is_behind_skips_to_its_last_keyframe(clip, patience_s, first):
    held = Backlog(patience_s)
    for packet in file_packets(clip):
        held.put(packet)
    assert taken(held)[0] == first


def test_a_backlog_that_overflows_waits_for_a_keyframe(clip, monkeypatch):
    packets = list(file_packets(clip))
    monkeypatch.setattr(backlog, "MOST_BYTES", sum(packet.data.size for packet in packets[:10]))
    held = Backlog(3600)
    for packet in packets[:20]:
        held.put(packet)
    assert (len(held), held.has_overflowed) == (0, True)
    held.put(packets[20])
    assert taken(held) == [(2, True)]


@pytest.mark.parametrize("slow", ["decoding", "watching"])
def test_with_too_little_cpu_each_camera_has_one_visit_and_says_so(start, heard, clip, tmp_path, keep, slow):
    need(shutil.which("mediamtx"), "mediamtx")
    rtsp = keep(rig.Rtsp(tmp_path, clip))
    cameras = {f"c{number}": f'source = "{rtsp.url}"' for number in range(4)}
    method = {"decoding": "decoder.Decoder.decode", "watching": "watcher.Watcher.step"}[slow]
    slowed = f"""
import time
from edgeface.cameras import decoder
from edgeface.cli import main
from edgeface.visits import watcher
quick = {method}
{method} = lambda *arguments: time.sleep(0.4) or quick(*arguments)
main()
"""
    start(cameras=cameras, program=python(slowed))
    until(lambda: len(names(heard)) == 4 and all(health(heard, name) == "overloaded" for name in cameras))
    time.sleep(2 * POLICY.leave_after_s)
    told = [(event["camera"], event["event"]) for event in heard.events() if event["event"] != "unclear"]
    assert sorted(told) == [(name, "identified") for name in cameras]


def test_frames_that_are_decoded_late_keep_the_times_at_which_they_came(reader, clip, tmp_path, keep, monkeypatch):
    """A frame's place in the clip says when it was really sent."""
    need(shutil.which("mediamtx"), "mediamtx")
    quick = Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *arguments: time.sleep(0.4) or quick(*arguments))
    camera = reader(source=keep(rig.Rtsp(tmp_path, clip)).url)
    originals = [frame.image for frame in video_frames(clip)]
    offsets_s, ages_s = [], []
    for _ in range(20):
        frame = until(camera.take)
        ages_s.append(time.monotonic() - frame.time_s)
        [number] = [at for at, image in enumerate(originals) if np.array_equal(image, frame.image)]
        offsets_s.append(frame.time_s - number / 10)
    assert max(ages_s) > 1
    assert np.abs((np.array(offsets_s[5:]) - offsets_s[5] + 2) % 4 - 2).max() < 0.5
