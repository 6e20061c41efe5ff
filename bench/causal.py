"""Predicted gains against real speed-ups, and the time to rank 16 lines, beside Coz."""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from causal_change import in_percent, show_change
from causal_coz import coz_gains, fitted_gains, run_coz
from causal_shapes import SHAPES, SIXTEEN, Shape, hotseat_gains, line_of, true_gains
from harness import PROJECT, Estimate, print_table, show_progress, workspace

TRUTH_ROUNDS = 7
RANKING_TRUTH_ROUNDS = 11
COZ_S = 2.6
# Coz hands out its delays ten milliseconds at a time, so it also gets longer items.
COZ_GRAIN = 20
COZ_RANKING_GRAIN = 10
RANKING_S = (2.5, 5, 10)
COZ_RANKING_S = 100
WANTED_ERROR = 0.02


@dataclass(frozen=True)
class Case:
    name: str
    truth: Estimate
    # The gain, or why it is withheld.
    hotseat: Estimate | str
    coz: float | None
    coarse_coz: float | None


@dataclass(frozen=True)
class Setup:
    folder: Path
    with_coz: bool
    # Keeps the true gains from one run of the benchmark to the next.
    truth_file: Path | None

    def truths(self, shape: Shape) -> dict[str, Estimate]:
        kept = {}
        if self.truth_file and self.truth_file.exists():
            kept = json.loads(self.truth_file.read_text())
        if shape.name not in kept:
            rounds = RANKING_TRUTH_ROUNDS if shape is SIXTEEN else TRUTH_ROUNDS
            gains = true_gains(shape, self.folder, rounds)
            kept[shape.name] = {work: astuple(gain) for work, gain in gains.items()}
        if self.truth_file:
            self.truth_file.write_text(json.dumps(kept))
        return {work: Estimate(*numbers) for work, numbers in kept[shape.name].items()}


def points(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def measure(shape: Shape, setup: Setup) -> list[Case]:
    truths = setup.truths(shape)
    show_progress(f"{shape.name}: experiments")
    ours = hotseat_gains(shape, setup.folder, shape.seconds)
    theirs = coz_gains(shape, setup.folder, COZ_S) if setup.with_coz else {}
    coarse = {}
    if setup.with_coz and shape.grain == 1:
        coarse = coz_gains(replace(shape, grain=COZ_GRAIN), setup.folder, COZ_S)
    return [Case(f"{shape.name}: {work}", truths[work], ours[work], theirs.get(work),
                 coarse.get(work)) for work in shape.works]


def error_columns(errors: Sequence[float]) -> list[str]:
    if not errors:
        return ["0", "-", "-", "-"]
    return [str(len(errors)), points(statistics.fmean(errors)), points(max(errors)),
            str(sum(error > 0.05 for error in errors))]


def show_accuracy(shapes: Sequence[Shape], setup: Setup) -> None:
    cases = [case for shape in shapes for case in measure(shape, setup)]
    show_progress("")
    coarse_title = f"Coz, items {COZ_GRAIN} times as long"
    print_table(["Shape and line", "Real gain, %", "hotseat, %", "Coz, %", f"{coarse_title}, %"],
                [[case.name, in_percent(case.truth), in_percent(case.hotseat), points(case.coz),
                  points(case.coarse_coz)] for case in cases])
    given = [(case.hotseat, case.truth.value) for case in cases
             if isinstance(case.hotseat, Estimate)]
    held = sum(gain.low <= truth <= gain.high for gain, truth in given)
    coz_errors = [abs(case.coz - case.truth.value) for case in cases if case.coz is not None]
    coarse_errors = [abs(case.coarse_coz - case.truth.value) for case in cases
                     if case.coarse_coz is not None]
    print_table([f"Of {len(cases)} cases", "Answered", "Mean error, points", "Worst",
                 "Off by more than 5", "Intervals that hold the truth"],
                [["hotseat", *error_columns([abs(gain.value - truth) for gain, truth in given]),
                  f"{held} of {len(given)}"],
                 ["Coz", *error_columns(coz_errors), "-"],
                 [coarse_title, *error_columns(coarse_errors), "-"]])


def ranking_row(tool: str, seconds: float, gains: Mapping[str, float],
                truths: Mapping[str, Estimate]) -> list[object]:
    """A line without an answer counts as one without effect."""
    errors = [abs(gains.get(work, 0) - truth.value) for work, truth in truths.items()]
    best = max(gains, key=lambda work: gains[work], default="-")
    return [tool, f"{seconds:g}", len(gains), points(statistics.fmean(errors)), points(max(errors)),
            sum(error <= WANTED_ERROR for error in errors), best]


def show_ranking(setup: Setup) -> None:
    truths = setup.truths(SIXTEEN)
    rows = []
    for seconds in RANKING_S:
        gains = hotseat_gains(SIXTEEN, setup.folder, seconds)
        values = {work: gain.value for work, gain in gains.items() if isinstance(gain, Estimate)}
        rows.append(ranking_row("hotseat", seconds, values, truths))
    if setup.with_coz:
        experiments = run_coz(replace(SIXTEEN, grain=COZ_RANKING_GRAIN), setup.folder,
                              COZ_RANKING_S, [])
        # Its experiments take about the same time each.
        for share in (0.1, 0.25, 0.5, 1):
            by_line = fitted_gains(experiments[:round(share * len(experiments))])
            values = {work: by_line[line_of(SIXTEEN, work)] for work in SIXTEEN.works
                      if line_of(SIXTEEN, work) in by_line}
            rows.append(ranking_row("Coz", share * COZ_RANKING_S, values, truths))
    best = max(truths, key=lambda work: truths[work].value)
    print_table(["Sixteen lines", "Seconds", "Answered", "Mean error, points", "Worst",
                 "Within 2 points", f"Best line (really {best})"], rows)
    print_table(["Line", "Real gain, %", f"hotseat after {RANKING_S[-1]} s, %"],
                [[work, in_percent(truth), in_percent(gains[work])]
                 for work, truth in truths.items()])


def main() -> None:
    names = [*(shape.name for shape in SHAPES), "ranking", "change"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(names)}")
    parser.add_argument("--no-coz", action="store_true")
    parser.add_argument("--truth", type=Path, help="a file that keeps the real gains between runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    subprocess.run([PROJECT / "scripts" / "setup", "bench-causal"], stdout=sys.stderr, check=True)
    parts = arguments.parts or names
    setup = Setup(workspace("causal"), not arguments.no_coz, arguments.truth)
    if shapes := [shape for shape in SHAPES if shape.name in parts]:
        show_accuracy(shapes, setup)
    if "ranking" in parts:
        show_ranking(setup)
    if "change" in parts:
        show_change(setup.folder)


if __name__ == "__main__":
    main()
