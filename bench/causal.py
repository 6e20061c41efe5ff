"""Predicted gains against real speed-ups, and the time to rank 16 lines, beside Coz."""

import argparse
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from causal_change import show_change
from causal_coz import Experiment, coz_gains, fitted_gains, run_coz
from causal_results import Gain, Gains, Results, bare, in_percent
from causal_shapes import SHAPES, SIXTEEN, Shape, hotseat_gains, line_of, true_gains
from harness import PROJECT, Estimate, install_packages, print_table, workspace

RESULTS_FILE = PROJECT / "build" / "bench" / "causal.json"
TRUTH = "truth"
COZ_S = 2.2
# Coz hands out its delays ten milliseconds at a time, so it also gets longer items.
COZ_GRAIN = 20
COZ_RANKING_GRAIN = 10
RANKING_S = (2.5, 5, 10)
COZ_RANKING_S = (10, 25, 50, 100)
WANTED_ERROR = 0.02
LARGE_ERROR = 0.05


@dataclass(frozen=True)
class Setup:
    folder: Path
    with_coz: bool
    results: Results

    def truths(self, shape: Shape) -> dict[str, Estimate]:
        gains = self.results.take(f"{TRUTH}: {shape.name}", lambda: true_gains(shape, self.folder))
        return {work: gain for work, gain in gains.items() if isinstance(gain, Estimate)}

    def ours(self, shape: Shape, seconds: float) -> Gains:
        return self.results.take(f"hotseat: {shape.name}, {seconds} s",
                                 lambda: hotseat_gains(shape, self.folder, seconds))

    def theirs(self, shape: Shape) -> Gains:
        if not self.with_coz:
            return {}
        return self.results.take(f"Coz: {shape.name}, grain {shape.grain}",
                                 lambda: coz_gains(shape, self.folder, COZ_S))


@dataclass(frozen=True)
class Case:
    name: str
    truth: Estimate
    hotseat: Gain | None
    coz: Gain | None
    coarse_coz: Gain | None


def measure(shape: Shape, setup: Setup) -> list[Case]:
    truths = setup.truths(shape)
    ours = setup.ours(shape, shape.seconds)
    theirs = setup.theirs(shape)
    coarse = setup.theirs(replace(shape, grain=COZ_GRAIN)) if shape.is_coarsened else {}
    return [Case(f"{shape.name}: {work}", truth, ours.get(work), theirs.get(work), coarse.get(work))
            for work, truth in truths.items()]


def error_columns(pairs: Sequence[tuple[Gain | None, Estimate]]) -> list[object]:
    errors = [abs(gain.value - truth.value) for gain, truth in pairs if isinstance(gain, Estimate)]
    if not errors:
        return [0, "-", "-", "-"]
    return [len(errors), in_percent(bare(statistics.fmean(errors))), in_percent(bare(max(errors))),
            sum(error > LARGE_ERROR for error in errors)]


def show_accuracy(shapes: Sequence[Shape], setup: Setup) -> None:
    cases = [case for shape in shapes for case in measure(shape, setup)]
    coarse_title = f"Coz, items {COZ_GRAIN} times as long"
    print_table(["Shape and line", "Real gain, %", "hotseat, %", "Coz, %", f"{coarse_title}, %"],
                [[case.name,
                  *map(in_percent, (case.truth, case.hotseat, case.coz, case.coarse_coz))]
                 for case in cases])
    holds = [case.hotseat.low <= case.truth.value <= case.hotseat.high for case in cases
             if isinstance(case.hotseat, Estimate)]
    print_table([f"Of {len(cases)} cases", "Answered", "Mean error, points", "Worst",
                 "Off by more than 5", "Intervals that hold the truth"],
                [["hotseat", *error_columns([(case.hotseat, case.truth) for case in cases]),
                  f"{sum(holds)} of {len(holds)}"],
                 ["Coz", *error_columns([(case.coz, case.truth) for case in cases]), "-"],
                 [coarse_title, *error_columns([(case.coarse_coz, case.truth) for case in cases]),
                  "-"]])


@dataclass(frozen=True)
class Ranking:
    tool: str
    seconds: float
    gains: dict[str, float]
    # A line without an answer counts as one without effect.
    errors: list[float]

    def row(self) -> list[object]:
        best = max(self.gains, key=lambda work: self.gains[work], default="-")
        return [self.tool, f"{self.seconds:g}", len(self.gains),
                in_percent(bare(statistics.fmean(self.errors))), in_percent(bare(max(self.errors))),
                sum(error <= WANTED_ERROR for error in self.errors), best]


def judge_ranking(tool: str, seconds: float, gains: Gains, truths: dict[str, Estimate]) -> Ranking:
    values = {work: gain.value for work, gain in gains.items() if isinstance(gain, Estimate)}
    return Ranking(tool, seconds, values,
                   [abs(values.get(work, 0) - truth.value) for work, truth in truths.items()])


@cache
def coz_ranking_run(folder: Path) -> list[Experiment]:
    return run_coz(replace(SIXTEEN, grain=COZ_RANKING_GRAIN), folder, COZ_RANKING_S[-1], [])


def coz_ranking(folder: Path, seconds: float) -> Gains:
    """From the first part of one run. Its experiments take about the same time each."""
    experiments = coz_ranking_run(folder)
    by_line = fitted_gains(experiments[:round(seconds / COZ_RANKING_S[-1] * len(experiments))])
    return {work: bare(by_line[line_of(SIXTEEN, work)]) for work in SIXTEEN.works
            if line_of(SIXTEEN, work) in by_line}


def time_to_rank(rankings: Sequence[Ranking]) -> str:
    """The time from which on every line is within the wanted error."""
    misses = [ranking.seconds for ranking in rankings if max(ranking.errors) > WANTED_ERROR]
    later = [ranking.seconds for ranking in rankings if ranking.seconds > max(misses, default=0)]
    return f"{later[0]:g}" if later else f"more than {rankings[-1].seconds:g}"


def show_ranking(setup: Setup) -> None:
    truths = setup.truths(SIXTEEN)
    if not truths:
        return
    tools = [[judge_ranking("hotseat", seconds, setup.ours(SIXTEEN, seconds), truths)
              for seconds in RANKING_S]]
    if setup.with_coz:
        gains = {seconds: setup.results.take(f"Coz: sixteen, {seconds} s",
                                             partial(coz_ranking, setup.folder, seconds))
                 for seconds in COZ_RANKING_S}
        tools.append([judge_ranking("Coz", seconds, gains[seconds], truths) for seconds in gains])
    best = max(truths, key=lambda work: truths[work].value)
    print_table(["Sixteen lines", "Seconds", "Answered", "Mean error, points", "Worst",
                 "Within 2 points", f"Best line (really {best})"],
                [ranking.row() for rankings in tools for ranking in rankings])
    print_table(["Sixteen lines", "Seconds until all are within 2 points"],
                [[rankings[0].tool, time_to_rank(rankings)] for rankings in tools])


def main() -> None:
    names = [*(shape.name for shape in SHAPES), "ranking", "change"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(names)}")
    parser.add_argument("--no-coz", action="store_true")
    parser.add_argument("--resume", dest="reused", action="store_const", const="",
                        help=f"measure only what {RESULTS_FILE.relative_to(PROJECT)} lacks")
    parser.add_argument("--same-truth", dest="reused", action="store_const", const=TRUTH,
                        help="take only the real gains from that file")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    install_packages("bench-causal")
    parts = arguments.parts or names
    setup = Setup(workspace("causal"), not arguments.no_coz,
                  Results(RESULTS_FILE, arguments.reused))
    if shapes := [shape for shape in SHAPES if shape.name in parts]:
        show_accuracy(shapes, setup)
    if "ranking" in parts:
        show_ranking(setup)
    if "change" in parts:
        show_change(setup.folder, setup.results)


if __name__ == "__main__":
    main()
