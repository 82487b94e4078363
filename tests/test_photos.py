import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edgeface.demo.stage import SAMPLE, Pose, draw
from edgeface.errors import UserError
from edgeface.evaluate.subjects import rolled
from edgeface.vision import photos

ZOE = Image.open(SAMPLE / "people/Zoe/1.jpg").convert("RGB")
TURNS = Image.Transpose
STORED_AS = [None, TURNS.FLIP_LEFT_RIGHT, TURNS.ROTATE_180, TURNS.FLIP_TOP_BOTTOM]
STORED_AS += [TURNS.TRANSPOSE, TURNS.ROTATE_90, TURNS.TRANSVERSE, TURNS.ROTATE_270]


def names_in(model, path):
    photo = photos.scan(path, model.find)
    return [match.person and match.person.name for match in model.identify(photo.image, photo.faces)]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_read_upright(tmp_path, orientation):
    exif, turn = Image.Exif(), STORED_AS[orientation - 1]
    exif[0x0112] = orientation
    (ZOE if turn is None else ZOE.transpose(turn)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert np.abs(photos.read(tmp_path / "a.jpg")[0][..., ::-1] - np.array(ZOE, int)).mean() < 2


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.heic", ZOE),
        ("a.webp", ZOE),
        ("a.gif", ZOE),
        ("cmyk.jpg", ZOE.convert("CMYK")),
        ("alpha.png", ZOE.convert("RGBA")),
        ("deep.png", Image.fromarray(np.array(ZOE.convert("L"), np.uint16) * 257)),
        ("12 MP.jpg", ZOE.crop((85, 70, 215, 243)).resize((3000, 4000))),
        ("not utf-8 \udce9.jpg", ZOE),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_a_photo_of_any_usual_kind_is_recognised(tmp_path, model, name, image):
    image.save(tmp_path / name)
    assert names_in(model, tmp_path / name) == ["Zoe"]


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 0, 0, 0, 0)
    chunks = [
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in (header, b"IDAT")
    ]
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    with pytest.raises(UserError, match="900 MP, and the limit is 250 MP"):
        photos.read(tmp_path / "a.png")


def test_heic_without_the_extra_names_the_extra(tmp_path, model_folder):
    ZOE.save(tmp_path / "a.heic")
    program = "import sys; sys.modules['pillow_heif'] = None; from edgeface.cli import main; main()"
    command = [sys.executable, "-c", program, "identify", "--model", model_folder, tmp_path / "a.heic"]
    assert "heic extra" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    "spoil",
    [rolled(35), rolled(-35), lambda image: cv2.resize(image, None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA)],
    ids=["left", "right", "33 px"],
)
def test_rolled_and_small_faces_are_found(model, spoil):
    assert len(model.find(spoil(draw([Pose("Mei")])))) == 1


def test_what_is_no_face_gets_no_name(model):
    random = np.random.default_rng(0)
    noise = [cv2.resize(random.integers(0, 256, (n, n, 3), np.uint8), (480, 480)) for n in (12, 40, 160, 480)]
    for image in [*noise, np.zeros((480, 640, 3), np.uint8), draw([]), np.zeros((1, 900, 3), np.uint8)]:
        assert model.find(image) == []
    tiny = draw([Pose("Zoe", scale=20 / 120)])
    assert not any(match.person for match in model.identify(tiny, model.find(tiny)))


def jpeg_of(image, **options):
    content = io.BytesIO()
    image.save(content, "JPEG", **options)
    return content.getvalue()


JPEG_KINDS = pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)


@JPEG_KINDS
@pytest.mark.parametrize("trailer", [b"", bytes(500), b"\xff\xd8\xff\xe1 a maker's notes"], ids=len)
def test_a_jpeg_without_its_end_marker_is_read(options, trailer):
    whole = jpeg_of(ZOE, **options)
    assert np.array_equal(photos.read(io.BytesIO(whole[:-2] + trailer))[0], photos.read(io.BytesIO(whole))[0])


@JPEG_KINDS
@pytest.mark.parametrize("share", [0.02, 0.5, 0.97])
def test_a_jpeg_that_lacks_pixels_is_refused(options, share):
    whole = jpeg_of(ZOE, **options)
    with pytest.raises(UserError, match="damaged"):
        photos.read(io.BytesIO(whole[: int(share * len(whole))]))


@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("JPEG", {"progressive": True})])
def test_a_huge_image_that_must_be_decoded_whole_is_refused(tmp_path, kind, options):
    Image.new("1", (9000, 8000)).save(tmp_path / "a", kind, **options)
    with pytest.raises(UserError, match="72 MP, and the limit is 64 MP"):
        photos.read(tmp_path / "a")


def test_what_is_transparent_is_white_in_a_reduced_image(tmp_path):
    Image.new("RGBA", (2001, 1001)).save(tmp_path / "a.png")
    pixels, _ = photos.read(tmp_path / "a.png", 500)
    assert (pixels.shape, pixels.min()) == ((251, 501, 3), 255)
