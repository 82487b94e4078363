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
UTK_ORIGINS = ("White", "Black", "Asian", "Indian", "Other")


class Item(NamedTuple):
    path: Path
    person: str
    condition: str = ""
    cropped: bool = False  # aligned already, so that detection is skipped
    tight: bool = False  # cut so close to the face that it needs a border


def is_test_identity(name: str) -> bool:
    """No network, cohort or threshold was ever fitted on these LFW people."""
    return zlib.crc32(name.encode()) % 3 == 0


def family_part(family: str) -> int:
    """Of Families in the Wild: part 2 trains, part 3 calibrates, part 1 measures, and part 0 is never read."""
    return zlib.crc32(family.encode()) % 4


def is_measured_with_occlusion(name: str) -> bool:
    """Half the people of Real World Occluded Faces. The others train the feature network."""
    return zlib.crc32(name.encode()) % 2 == 0


def family_of(person: str) -> str:
    return person.partition("/")[0]


def _family_member(path: Path, match: re.Match[str]) -> Item | None:
    return Item(path, match[1], tight=True) if family_part(family_of(match[1])) == 1 else None


def _utk(path: Path, match: re.Match[str]) -> Item:
    """The set names nobody, so each photo is a person. The condition is the age and the origin."""
    return Item(path, path.name, f"{match[1]} {UTK_ORIGINS[int(match[2])]}", tight=True)


def _occluded(path: Path, match: re.Match[str]) -> Item | None:
    return Item(path, match[2], match[1], tight=True) if is_measured_with_occlusion(match[2]) else None


def _lfw(path: Path, match: re.Match[str]) -> Item | None:
    return _plain(path, match) if is_test_identity(match[1]) else None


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
    "lfw": (r"([^/]+)_(\d{4})\.jpg", "Name/Name_0001.jpg", _lfw),
    "families": (r"(F\d{4}/MID\d+)/[^/]+\.jpg", "F0002/MID1/P00009_face3.jpg", _family_member),
    "utk": (r"(\d+)_\d_([0-4])_\d+\.jpg\.chip\.jpg", "1_0_2_20170110213009014.jpg.chip.jpg", _utk),
    "occluded": (
        r"(neutral|masked|sunglasses)/([^/]+?)(?:_wearing_[a-z]+)?/[^/]+\.jpg",
        "masked/bill_gates_wearing_mask/000001.jpg",
        _occluded,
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
    items = []
    for path in sorted(files_in(folder)) if folder.is_dir() else []:
        match = re.search(f"/{pattern}$", path.absolute().as_posix())
        item = read(path, match) if match else None
        if item:
            items.append(item)
    if len({item.person for item in items}) < 6:
        raise UserError(f"{folder} does not hold the {name} set; it should have files such as {example}")
    return items
