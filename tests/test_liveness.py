"""The liveness check on pixels: the cut, the geometry and the shipped network."""

import cv2
import numpy as np
import pytest

from edgeface.cameras.decoder import video_frames
from edgeface.demo.stage import HEIGHT, WIDTH, Pose, draw
from edgeface.evaluate.video import SIGNERS
from edgeface.liveness.check import Check
from edgeface.liveness.examiner import Examiner
from edgeface.liveness.surroundings import OUTSIDE, SIDE_PX, surroundings_of
from edgeface.recognition.model import finder
from edgeface.vision.align import TEMPLATE, colour_of, transform

SIZE = (WIDTH, HEIGHT)


def frames_of(shared, clip):
    return [frame.image for frame in video_frames(shared / f"data/videos/signers/{clip}.mkv")]


def motion_between(earlier_image, later_image):
    examiner = Examiner()
    measure = None
    for image, time_s in ((earlier_image, 0), (later_image, 0.4)):
        face = finder()(image)[0]
        measure = examiner(surroundings_of(image, face.points), face.box, time_s, measure)
    return measure.motion


def checked(images):
    """The finding on the largest face at ten frames a second, and after how many views it came."""
    examiner = Examiner()
    check = Check("on")
    for number, image in enumerate(images):
        time_s = number / 10
        face = finder()(image)[0]
        check.add(examiner(surroundings_of(image, face.points), face.box, time_s, check.earlier(face.box, time_s)))
        if not check.is_waiting:
            return check.live, number + 1
    raise AssertionError("the check is still waiting")


def shaken(image, number):
    """As a hand moves a flat thing."""
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 3 * np.sin(number / 3), 1)
    matrix[:, 2] += (4 * number, 5 * np.sin(number / 2))
    return cv2.warpAffine(image, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)


def with_noise(image, number):
    return cv2.add(image, np.random.default_rng(number).normal(0, 2, image.shape), dtype=cv2.CV_8U)


def shown(name, border, number):
    """A photo of a sample person with a border of this colour, in the hallway. It is shaken by `number`."""
    photo = cv2.resize(draw([Pose(name)])[100:460, 185:455], (135, 180), interpolation=cv2.INTER_AREA)
    thing = cv2.copyMakeBorder(photo, 24, 24, 10, 10, cv2.BORDER_CONSTANT, value=border)
    layer = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    layer[120:348, 270:425] = cv2.cvtColor(thing, cv2.COLOR_BGR2BGRA)
    layer = shaken(layer, number)
    cover = layer[..., 3] * np.float32(1 / 255)
    return cv2.blendLinear(layer[..., :3].copy(), draw([]), cover, 1 - cover)


def at_night(image):
    return colour_of(image[..., 2] // 2)


def by_day(image):
    return image


@pytest.fixture(scope="module", autouse=True)
def networks():
    """Loaded once, since a network is shared for as long as something holds it."""
    return finder(), Examiner()


@pytest.fixture(scope="module")
def signer(shared):
    return frames_of(shared, "book")


@pytest.mark.parametrize(("scale", "shift"), [(0.4, (300, 200)), (1.3, (-20, -30)), (3, (330, 160))])
def test_the_cut_says_where_it_put_each_pixel(scale, shift):
    points = TEMPLATE * scale + shift
    spot = points[2].round()
    image = cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), spot.astype(int).tolist(), round(8 * scale), 255, -1)
    surroundings = surroundings_of(image, points)
    rows, columns = np.nonzero(surroundings.pixels[..., 1] > 127)
    assert transform(spot, surroundings.from_frame) == pytest.approx([columns.mean(), rows.mean()], abs=0.3)


def test_a_window_that_follows_a_still_face_adds_no_motion():
    image = draw([Pose("Zoe")])
    face = finder()(image)[0]
    examiner = Examiner()
    measure = None
    for left in (0, 30):
        to_window = np.array([[1.0, 0, -left], [0, 1, 0]])
        surroundings = surroundings_of(image[:, left:], face.points - (left, 0)).within(to_window)
        measure = examiner(surroundings, face.box, 0, measure)
    assert measure.motion.travel < 0.002


def test_black_in_the_frame_is_not_taken_for_its_edge():
    pixels = surroundings_of(np.zeros((HEIGHT, WIDTH, 3), np.uint8), TEMPLATE).pixels
    assert (pixels[:50, :50] == OUTSIDE).all()
    assert (pixels[80:, 80:] != OUTSIDE).all()


@pytest.mark.parametrize("points", [TEMPLATE - 900, TEMPLATE + 900, TEMPLATE * 40, TEMPLATE * 0.001 + 50])
def test_a_face_outside_the_frame_or_of_no_sensible_size_is_measured_without_harm(points):
    examiner = Examiner()
    surroundings = surroundings_of(draw([]), points)
    assert surroundings.pixels.shape == (SIDE_PX, SIDE_PX, 3)
    first = examiner(surroundings, (0, 0, 80, 106), 0.0, None)
    measure = examiner(surroundings, (0, 0, 80, 106), 0.1, first)
    assert np.isfinite([measure.look, *measure.motion]).all()


def test_travel_is_in_face_widths():
    earlier, later = (draw([Pose("Kofi", x)]) for x in (300, 324))
    assert motion_between(earlier, later).travel == pytest.approx(24 / finder()(earlier)[0].width_px, rel=0.1)


def test_a_picture_carries_its_surroundings_along_and_a_person_leaves_them():
    earlier, later = (draw([Pose("Zoe", x)]) for x in (300, 316))
    assert motion_between(earlier, later).carried < -0.5
    assert motion_between(earlier, shaken(earlier, 4)).carried > 0.5


def test_a_real_head_has_relief_and_its_moving_photo_has_none(signer):
    numbers = range(4, 16, 2)
    head = [motion_between(signer[number - 4], signer[number]).relief for number in numbers]
    photo = [motion_between(signer[0], shaken(signer[0], number)).relief for number in numbers]
    assert np.median(head) > 2 * max(photo)


@pytest.mark.parametrize("light", [by_day, at_night])
def test_no_real_person_is_taken_for_a_picture_and_most_are_live_within_seven_views(shared, light):
    clips = [frames_of(shared, names[0]) for names in SIGNERS.values()]
    findings = [checked(light(image) for image in clip) for clip in clips]
    assert all(live is not False for live, _ in findings)
    assert sum(live is True and views <= 7 for live, views in findings) >= 3


@pytest.mark.parametrize("light", [by_day, at_night])
@pytest.mark.parametrize(("name", "border"), [("Zoe", (15, 15, 15)), ("Kofi", (245, 245, 245))], ids=["phone", "print"])
def test_a_picture_that_is_held_up_is_found(name, border, light):
    assert checked(light(shown(name, border, number)) for number in range(8)) == (False, 6)


def test_a_framed_portrait_on_the_wall_is_found_in_half_a_second():
    assert checked(with_noise(shown("Mei", (30, 60, 90), 0), number) for number in range(8)) == (False, 6)


def test_a_poster_with_no_edge_in_sight_is_found_by_its_stillness(signer):
    assert checked(with_noise(signer[0], number) for number in range(22)) == (False, 21)
