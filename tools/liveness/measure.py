"""Prints and screens through the watcher: each source with its whole fold left out, beside MiniFASNet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from edgeface.evaluate.bench import Bench
from edgeface.liveness.examiner import Examiner
from edgeface.liveness.rules import Mode
from edgeface.recognition.model import Model
from edgeface.vision.frames import Frame
from edgeface.visits.watcher import Watcher
from tools.liveness import visits
from tools.liveness.recordings import Recording, recordings
from tools.liveness.sources import FOLDS
from tools.liveness.visits import SMALLEST_PX, Visit, model_of, versions
from tools.networks.label import FOLDER

MODES: tuple[Mode, ...] = ("off", "on", "strict")
PEER_THRESHOLD = 0.5  # its makers'
PICTURE_COLUMNS = ["Pictures", "Visits", "Named with `off`", "With `on`", "With `strict`", "With MiniFASNet"]
LIVE_COLUMNS = ["Live", "Visits", "Named with `off`", "Lost with `on`", "With `strict`", "With MiniFASNet"]
TIME_COLUMNS = ["Median s: `off`", "`on`", "`strict`"]


class Outcome(NamedTuple):
    source: str
    is_live: bool
    condition: str  # empty for a recording as it is
    peer_passes: bool
    # From the first face to the first name, or None for no name
    off_s: float | None = None
    on_s: float | None = None
    strict_s: float | None = None


def _delay_s(model: Model, frames: list[Frame], visit: Visit, mode: Mode, examiner: Examiner) -> float | None:
    watcher = Watcher(model, "liveness", "door", smallest_px=SMALLEST_PX, liveness=mode, examiner=examiner)
    for notice in watcher.play(frames):
        if notice.event.name:
            return max(notice.event.time_s - visit.sightings[0].time_s, 0.0)
    return None


def _outcomes(
    source: str, of_source: Iterable[Recording], kept: Iterator[Visit], examiner: Examiner, bench: Bench
) -> Iterator[Outcome]:
    """The `kept` visits are of the same recordings, in the same order. They give the faces and MiniFASNet's answer."""
    for recording in of_source:
        as_it_is = next(kept)
        if not as_it_is.sightings:
            yield Outcome(source, recording.is_live, "", False)
            continue
        seen = [(_frame_at(recording, sighting.time_s), sighting.face) for sighting in as_it_is.sightings]
        model = model_of(bench, seen)
        for condition, frames in versions(recording, [face for _, face in seen]):
            visit = next(kept) if condition else as_it_is
            assert visit.condition == condition
            outcome = Outcome(source, visit.is_live, condition, visit.peer > PEER_THRESHOLD)
            if visit.named_s is not None and visit.sightings:
                off_s, on_s, strict_s = (_delay_s(model, frames, visit, mode, examiner) for mode in MODES)
                outcome = outcome._replace(off_s=off_s, on_s=on_s, strict_s=strict_s)
            yield outcome


def _frame_at(recording: Recording, time_s: float) -> Frame:
    return min(recording.frames, key=lambda frame: abs(frame.time_s - time_s))


def _titles_of(outcome: Outcome) -> list[str]:
    """Of the rows that it counts in."""
    if outcome.source == "posters":
        return ["Simulated posters"]
    if outcome.condition:
        return [f"Door: {outcome.condition.split()[0]}", "Pooled, with the door"]
    without_nuaa = [] if outcome.source == "nuaa" else ["Pooled, less nuaa"]
    return [outcome.source, "Pooled", *without_nuaa, "Pooled, with the door"]


def _share(count: int, of: int) -> str:
    return f"{count} ({count / of:.1%})" if count else "0"


def _median_s(delays_s: Iterable[float | None]) -> str:
    named = [delay_s for delay_s in delays_s if delay_s is not None]
    return f"{median(named):.2f}" if named else "-"


def _row(title: str, outcomes: list[Outcome], is_live: bool) -> list[str]:
    """Only a visit that is named without the check can be let through, or lose its name."""
    named = [outcome for outcome in outcomes if outcome.off_s is not None]
    off_s = [outcome.off_s for outcome in named]
    on_s = [outcome.on_s for outcome in named]
    strict_s = [outcome.strict_s for outcome in named]
    withheld = [on_s.count(None), strict_s.count(None), sum(not each.peer_passes for each in named)]
    errors = withheld if is_live else [len(named) - count for count in withheld]
    row = [title, str(len(outcomes)), str(len(named)), *(_share(count, len(named)) for count in errors)]
    return row + [_median_s(off_s), _median_s(on_s), _median_s(strict_s)] if is_live else row


def _print_table(outcomes: list[Outcome], is_live: bool) -> None:
    groups = defaultdict[str, list[Outcome]](list)
    for outcome in outcomes:
        if outcome.is_live == is_live:
            for title in _titles_of(outcome):
                groups[title].append(outcome)
    columns = LIVE_COLUMNS + TIME_COLUMNS if is_live else PICTURE_COLUMNS
    sources_first = sorted(groups, key=lambda title: (title[0].isupper(), title))
    for row in [columns, ["---"] * len(columns), *(_row(title, groups[title], is_live) for title in sources_first)]:
        click.echo(f"| {' | '.join(row)} |")
    click.echo()


@click.command()
@click.option("--videos", type=FOLDER, required=True, help="Intel's sample videos, with `signers` among them.")
@click.argument("spoof", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(videos: Path, spoof: Path, work: Path) -> None:
    """Print the tables of docs/liveness.md, with the visits and the networks in WORK."""
    bench = Bench({})
    examiners = defaultdict[str, Examiner](Examiner)  # the shipped network, for what no network was trained on
    for fold, sources in FOLDS.items():
        examiners.update(dict.fromkeys(sources, Examiner((work / f"without-{fold}.onnx").read_bytes())))
    outcomes: list[Outcome] = []
    for source, of_source in recordings(spoof, videos).items():
        outcomes += _outcomes(source, of_source, visits.load(work, source), examiners[source], bench)
        click.echo(f"{source}: done", err=True)
    _print_table(outcomes, is_live=False)
    _print_table(outcomes, is_live=True)


if __name__ == "__main__":
    main()
