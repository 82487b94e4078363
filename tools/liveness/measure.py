"""Prints and screens, by the protocol: each source with its whole fold left out, beside MiniFASNet."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from edgeface.vision.network import SHIPPED
from tools.liveness.sources import FOLDS
from tools.liveness.trials import ALL_THRESHOLDS, SHIPPED_THRESHOLDS, Thresholds, Trial, fitted, trials_of
from tools.networks.label import FOLDER

NEVER_TRAINED_ON = ["signers", "walkers", "posters"]
PEER_THRESHOLD = 0.5  # its makers'
PICTURE_COLUMNS = ["Pictures", "Visits", "Named with `off`", "With `on`", "With `strict`", "With MiniFASNet"]
LIVE_COLUMNS = ["Live", "Visits", "Named with `off`", "Lost with `on`", "With `strict`", "With MiniFASNet"]
TIME_COLUMNS = ["Median s: `off`", "`on`", "`strict`"]


class Outcome(NamedTuple):
    trial: Trial
    on_s: float | None
    strict_s: float | None

    @classmethod
    def of(cls, trial: Trial, thresholds: Thresholds) -> "Outcome":
        return cls(trial, trial.on_s[thresholds], trial.strict_s[thresholds])


def _titles_of(trial: Trial) -> list[str]:
    """Of the rows that it counts in."""
    if trial.source == "posters":
        return ["Simulated posters"]
    if trial.condition:
        return [f"Door: {trial.condition.split()[0]}", "Pooled, with the door"]
    without_nuaa = [] if trial.source == "nuaa" else ["Pooled, less nuaa"]
    return [trial.source, "Pooled", *without_nuaa, "Pooled, with the door"]


def _share(count: int, of: int) -> str:
    return f"{count} ({count / of:.1%})" if count else "0"


def _median_s(delays_s: Iterable[float | None]) -> str:
    named = [delay_s for delay_s in delays_s if delay_s is not None]
    return f"{median(named):.2f}" if named else "-"


def _row(title: str, outcomes: list[Outcome], is_live: bool) -> list[str]:
    """Only a visit that is named without the check can be let through, or lose its name."""
    named = [outcome for outcome in outcomes if outcome.trial.off_s is not None]
    off_s = [outcome.trial.off_s for outcome in named]
    on_s = [outcome.on_s for outcome in named]
    strict_s = [outcome.strict_s for outcome in named]
    withheld = [on_s.count(None), strict_s.count(None), sum(each.trial.peer <= PEER_THRESHOLD for each in named)]
    errors = withheld if is_live else [len(named) - count for count in withheld]
    row = [title, str(len(outcomes)), str(len(named)), *(_share(count, len(named)) for count in errors)]
    return row + [_median_s(off_s), _median_s(on_s), _median_s(strict_s)] if is_live else row


def _print_table(outcomes: list[Outcome], is_live: bool) -> None:
    groups = defaultdict[str, list[Outcome]](list)
    for outcome in outcomes:
        if outcome.trial.is_live == is_live:
            for title in _titles_of(outcome.trial):
                groups[title].append(outcome)
    columns = LIVE_COLUMNS + TIME_COLUMNS if is_live else PICTURE_COLUMNS
    sources_first = sorted(groups, key=lambda title: (title[0].isupper(), title))
    for row in [columns, ["---"] * len(columns), *(_row(title, groups[title], is_live) for title in sources_first)]:
        click.echo(f"| {' | '.join(row)} |")
    click.echo()


@click.command()
@click.argument("work", type=FOLDER)
def main(work: Path) -> None:
    """Print the thresholds and the tables of docs/liveness.md, from the visits and the networks in WORK."""
    trials: list[Trial] = []
    for fold, sources in FOLDS.items():
        for source in sources:
            trials += trials_of(work, source, work / f"without-{fold}.onnx", ALL_THRESHOLDS)
    click.echo(f"Fitted on every source: {fitted(trials)}; shipped: {SHIPPED_THRESHOLDS}")

    outcomes: list[Outcome] = []
    for sources in FOLDS.values():
        thresholds = fitted([trial for trial in trials if trial.source not in sources])
        click.echo(f"Fitted without {', '.join(sources)}: {thresholds}")
        outcomes += [Outcome.of(trial, thresholds) for trial in trials if trial.source in sources]
    for source in NEVER_TRAINED_ON:
        shipped_trials = trials_of(work, source, SHIPPED / "liveness.onnx", [SHIPPED_THRESHOLDS])
        outcomes += [Outcome.of(trial, SHIPPED_THRESHOLDS) for trial in shipped_trials]
    click.echo()
    _print_table(outcomes, is_live=False)
    _print_table(outcomes, is_live=True)


if __name__ == "__main__":
    main()
