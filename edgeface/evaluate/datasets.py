"""The public face sets, read under their original file names."""

import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.errors import UserError
from edgeface.people import files_in

# Extended Yale B comes cropped and aligned: the five points of every image, as shares of its width and height.
YALEB_POINTS = np.array([(0.22, 0.25), (0.76, 0.25), (0.48, 0.53), (0.26, 0.78), (0.71, 0.78)])


class Item(NamedTuple):
    path: Path
    person: str
    condition: str = ""
    cropped: bool = False


def is_test_identity(name: str) -> bool:
    """No network, cohort or threshold was ever fitted on these LFW people."""
    return zlib.crc32(name.encode()) % 3 == 0


def _yaleb(path: Path, match: re.Match[str]) -> Item:
    azimuth, elevation = (math.radians(int(angle)) for angle in match.group(2, 3))
    off_axis = round(math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation))), 3)
    return Item(path, match[1], str(1 + sum(off_axis > limit for limit in (12, 25, 50, 77))), cropped=True)


def _pointing(path: Path, match: re.Match[str]) -> Item | None:
    """The condition is the series, the tilt and the pan."""
    series, tilt, pan = map(int, match.group(2, 3, 4))
    return Item(path, match[1], f"{series} {tilt} {pan}") if max(abs(tilt), abs(pan)) <= 45 else None


def _plain(path: Path, match: re.Match[str]) -> Item:
    return Item(path, match[1], match[2])


# By set: the end of a file's path, an example of it, and how to read it.
SETS: dict[str, tuple[str, str, Callable[[Path, re.Match[str]], Item | None]]] = {
    "lfw": (
        r"([^/]+)_(\d{4})\.jpg",
        "Name/Name_0001.jpg",
        lambda p, m: _plain(p, m) if is_test_identity(m[1]) else None,
    ),
    "orl": (r"(s\d+)/(\d+)\.pgm", "s1/1.pgm", _plain),
    "yale": (r"(subject\d\d)\.(?!gif)([a-z]+)(\.gif)?", "subject01.happy", _plain),
    "yaleb": (r"(yaleB\d\d)_P00A([+-]\d+)E([+-]\d+)\.(pgm|png)", "yaleB01_P00A+000E+00.pgm", _yaleb),
    "london": (r"(?:neutral|smiling)_front/(\d{3})_(0[38])\.jpg", "neutral_front/001_03.jpg", _plain),
    "imm": (r"(\d\d)-(\d)[mf]\.(jpg|bmp)", "01-1m.jpg", _plain),
    "pointing": (r"person(\d\d)(\d)\d\d([+-]\d+)([+-]\d+)\.jpg", "person01146+0+0.jpg", _pointing),
}


def load(name: str, folder: Path) -> list[Item]:
    pattern, example, read = SETS[name]
    paths = sorted(files_in(folder)) if folder.is_dir() else []
    matches = [(path, re.search(f"/{pattern}$", path.absolute().as_posix())) for path in paths]
    items = [item for path, match in matches if match and (item := read(path, match))]
    if len({item.person for item in items}) < 6:
        raise UserError(f"{folder} does not hold the {name} set; it should have files such as {example}")
    return items
