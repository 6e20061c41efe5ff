"""The cost of switching as `hotseat sched` gives it, against the same work without switching.

    sched_costs.py [--rounds N] [PATTERN...]    only the cases that match, such as 'yield 8 *'
"""

import argparse
import fnmatch
import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, print_table, read_report, run, show_progress,
                     workspace)

KB = 1024
RUN_S = 0.5
# A thread's first turn is cold with or without switching, so it must be one of many.
MIN_TURNS = 8
SLICE_S = 0.004
DIRECT_TOLERANCE = 0.15
TOTAL_TOLERANCE = 0.25
TOTAL_TOLERANCE_POINTS = 5.0


@dataclass(frozen=True)
class Case:
    switch: str
    threads: int
    size: int = 0
    work: str = "order"
    passes: int = 8
    optimisation: str = "-O2"

    @property
    def name(self) -> str:
        data = f"{self.size // KB} kB {self.work}" if self.size else "no data"
        return " ".join([self.switch, str(self.threads), data, *["once"] * (self.passes == 1),
                         *[self.optimisation] * (self.optimisation != "-O2")])

    def argv(self, folder: Path, turns: int) -> list[str | Path]:
        return ["taskset", "-c", str(max(os.sched_getaffinity(0))),
                folder / f"turns{self.optimisation}", "--switch", self.switch,
                "--threads", str(self.threads), "--bytes", str(self.size), "--work", self.work,
                "--passes", str(self.passes), "--turns", str(turns)]


CASES = [
    *(Case(switch, threads) for switch in ("yield", "futex") for threads in (8, 200)),
    Case("futex", 8, 16 * KB, "random"),
    Case("futex", 200, 16 * KB, "random"),
    Case("yield", 200, 16 * KB, "order"),
    Case("yield", 8, 256 * KB, "random"),
    Case("futex", 200, 256 * KB, "random"),
    Case("futex", 8, 256 * KB, "order"),
    Case("yield", 200, 256 * KB, "order"),
    Case("futex", 8, 1024 * KB, "random"),
    Case("yield", 200, 1024 * KB, "order"),
    Case("preempt", 8, 256 * KB, "random"),
    Case("preempt", 8, 1024 * KB, "order"),
    Case("preempt", 200, 1024 * KB, "random"),
    Case("yield", 200, 256 * KB, "search"),
    Case("yield", 200, 256 * KB, "chase"),
    Case("futex", 200, 256 * KB, "update"),
    Case("yield", 200, 256 * KB, "sum"),
    Case("yield", 200, 256 * KB, "random", optimisation="-O0"),
    Case("futex", 200, 256 * KB, "order", optimisation="-O0"),
    Case("futex", 200, 256 * KB, "trap"),
    Case("yield", 8, 64 * KB, "phases"),
    Case("yield", 200, 256 * KB, "order", passes=1),
    Case("futex", 200, 256 * KB, "random", passes=1),
]


@dataclass(frozen=True)
class Round:
    cpu_s: float
    truth_s: float
    # What watching added to the program's CPU time.
    added_s: float
    answer: dict[str, Any]


def usage_of(argv: list[str | Path], folder: Path) -> dict[str, float]:
    usage: dict[str, float] = json.loads(run(Command(argv, folder, cpus=2)).stdout)
    return usage


def watch(argv: list[str | Path], folder: Path, *options: str) -> dict[str, Any]:
    run(Command([HOTSEAT, "sched", *options, "-o", "run.hot", "--", *argv], folder, cpus=2))
    answer: dict[str, Any] = read_report(folder / "run.hot")["sched"]
    return answer


def choose_turns(case: Case, folder: Path) -> int:
    trial = 2 if case.size >= 256 * KB else 100
    turn_s = usage_of(case.argv(folder, trial), folder)["turns_cpu_s"] / trial
    least_s = MIN_TURNS * SLICE_S * case.threads if case.switch == "preempt" else 0
    return max(MIN_TURNS, round(max(RUN_S, least_s) / turn_s))


def measure(case: Case, folder: Path, most_rounds: int) -> list[Round]:
    argv = case.argv(folder, choose_turns(case, folder))
    rounds: list[Round] = []
    # Long runs need fewer rounds.
    while len(rounds) < most_rounds and (
            len(rounds) < 3 or sum(one.cpu_s for one in rounds) < 2 * RUN_S * most_rounds):
        show_progress(f"{case.name}: round {len(rounds) + 1}")
        alone = usage_of([*argv, "--alone"], folder)
        plain = usage_of(argv, folder)
        answer = watch(argv, folder)
        rounds.append(Round(plain["cpu_s"], plain["turns_cpu_s"] - alone["turns_cpu_s"],
                            answer["cpu_s"] - plain["cpu_s"], answer))
    show_progress("")
    return rounds


def verdict(case: Case, truth: float, direct: float, total: float, is_bound: bool) -> str:
    if case.size == 0:
        return "yes" if abs(direct - truth) <= DIRECT_TOLERANCE * truth else "NO"
    if abs(total - truth) <= max(TOTAL_TOLERANCE * truth, TOTAL_TOLERANCE_POINTS):
        return "yes"
    return "bound holds" if case.passes == 1 and is_bound and total <= truth else "NO"


def make_row(case: Case, rounds: list[Round]) -> list[str]:
    """All figures are medians, in % of the CPU time of the unwatched run."""
    cpu_s = statistics.median(one.cpu_s for one in rounds)

    def percent(values_s: list[float]) -> float:
        return 100 * statistics.median(values_s) / cpu_s

    def answered(key: str, part: str = "value") -> float:
        return percent([one.answer[key][part] for one in rounds])

    truths_s = [one.truth_s for one in rounds]
    truth = percent(truths_s)
    bounds = sum(one.answer["lower_bound"] for one in rounds)
    is_bound = 2 * bounds > len(rounds)
    held = sum(one.answer["total_s"]["low"] <= statistics.median(truths_s)
               <= one.answer["total_s"]["high"] for one in rounds)
    return [case.name,
            f"{truth:.1f} ({percent([min(truths_s)]):.0f} to {percent([max(truths_s)]):.0f})",
            f"{answered('direct_s'):.1f}", f"{answered('indirect_s'):.1f}",
            f"{'≥ ' * is_bound}{answered('total_s'):.1f} "
            f"({answered('total_s', 'low'):.0f} to {answered('total_s', 'high'):.0f})",
            f"{held}/{len(rounds)}",
            f"{answered('overhead_s'):.0f} / {percent([one.added_s for one in rounds]):.0f}",
            verdict(case, truth, answered("direct_s"), answered("total_s"), is_bound)]


def prepare(name: str, usage: str, known: list[Case], rounds: int) -> tuple[list[Case], int, Path]:
    """The cases and rounds that the command line asks for, and a folder with their programs."""
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("patterns", nargs="*", default=["*"])
    arguments = parser.parse_args()
    cases = [case for case in known
             if any(fnmatch.fnmatch(case.name, pattern) for pattern in arguments.patterns)]
    if not cases or arguments.rounds < 1:
        parser.error(f"expected some rounds of: {', '.join(case.name for case in known)}")

    folder = workspace(name)
    for optimisation in {case.optimisation for case in cases}:
        run(Command(["gcc", optimisation, "-g", "-pthread", "-o", f"turns{optimisation}",
                     PROJECT / "tests" / "fixtures" / "sched" / "turns.c"], folder))
    return cases, arguments.rounds, folder


def main() -> None:
    cases, rounds, folder = prepare("sched_costs", __doc__, CASES, rounds=5)
    print_table(["% of CPU time", "Truth (range)", "Direct", "Indirect", "Total (interval)",
                 "Held the truth", "Overhead, said / seen", "Close enough"],
                [make_row(case, measure(case, folder, rounds)) for case in cases])


if __name__ == "__main__":
    main()
