"""The real recordings of people, prints and screens, cut into visits. models/README.md lists each one's commit."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

VISIT_S = 3.0
FRAME_S = 0.1
FEWEST_FRAMES = 3  # fewer make no visit in the product either
NUAA_RATE = 20  # frames a second; its files are numbered by frame, and about one in four was kept
NUAA_SUBJECTS = [f"{number:04}" for number in range(1, 10)]
SECONDS_DIGITS = 10  # a webcam file is named by the time since the epoch, without the point

# The sources that are left out together. Each fold has about a quarter of the webcam frames, or all the prints.
FOLDS = {
    "a": ("nuaa",),
    "b": ("suman", "ramkumar"),
    "c": ("prabhu", "chamindu"),
    "d": ("liem", "yash", "foxriver"),
}
SOURCES = [source for sources in FOLDS.values() for source in sources]

Timeline = dict[float, Path]  # a recording's files, by their time in seconds


class Clip(NamedTuple):
    """One visit's worth of a recording."""

    is_live: bool
    files: Timeline


def clips_of(folder: Path) -> Iterator[Clip]:
    recordings = _nuaa(folder) if folder.name == "nuaa" else _webcam(folder)
    for is_live, timeline in recordings:
        for files in _cut(timeline):
            if len(files) >= FEWEST_FRAMES:
                yield Clip(is_live, files)


def _nuaa(folder: Path) -> Iterator[tuple[bool, Timeline]]:
    for kind, is_live in (("ClientRaw", True), ("ImposterRaw", False)):
        recordings = defaultdict[str, Timeline](dict)
        for subject in NUAA_SUBJECTS:
            for path in sorted((folder / kind / subject).glob("*.jpg")):
                recording, _, number = path.stem.rpartition("_")
                recordings[recording][int(number) / NUAA_RATE] = path
        for timeline in recordings.values():
            yield is_live, timeline


def _webcam(folder: Path) -> Iterator[tuple[bool, Timeline]]:
    timelines = defaultdict[bool, Timeline](dict)
    for path, is_live in _labelled(folder):
        time_s = float(f"{path.stem[:SECONDS_DIGITS]}.{path.stem[SECONDS_DIGITS:]}")
        timelines[is_live][time_s] = path
    yield from sorted(timelines.items())


def _labelled(folder: Path) -> Iterator[tuple[Path, bool]]:
    """By folder where a source has `Real` and `Fake`, since one of those has wrong label files. Else by label file."""
    if (folder / "Real").is_dir():
        for name, is_live in (("Real", True), ("Fake", False)):
            yield from ((path, is_live) for path in sorted((folder / name).glob("*.jpg")))
        return
    labels = {path.stem: path for path in sorted(folder.rglob("*.txt"))}
    for path in sorted(folder.rglob("*.jpg")):
        if path.stem.isdigit() and path.stem in labels:
            yield path, labels[path.stem].read_text().startswith("1")


def _cut(timeline: Timeline) -> Iterator[Timeline]:
    """Stretches of VISIT_S, each timed from its start, with the first file of each FRAME_S."""
    times_s = sorted(timeline)
    while times_s:
        start_s = times_s[0]
        stretch = [time_s for time_s in times_s if time_s < start_s + VISIT_S]
        times_s = times_s[len(stretch) :]
        first_by_slot: dict[int, float] = {}
        for time_s in stretch:
            first_by_slot.setdefault(int((time_s - start_s) / FRAME_S), time_s)
        yield {time_s - start_s: timeline[time_s] for time_s in first_by_slot.values()}
