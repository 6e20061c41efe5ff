"""`hotseat sched --simulate` on threads that never warm up, against the work without switching.

    sched_simulation.py [--rounds N] [PATTERN...]    only the cases whose names match
"""

import argparse
import fnmatch
import statistics
from pathlib import Path

from harness import PROJECT, Command, print_table, run, show_progress, workspace
from sched_costs import KB, Case, choose_turns, usage_of, watch

ALLOWED_FACTOR = 2
# The model is slow, so these runs are shorter than those that are only sampled.
SHORTENING = 4
MIN_TURNS = 8

CASES = [
    *(Case(switch, threads, size * KB, work, passes=1)
      for switch, threads, size in [("yield", 8, 256), ("futex", 8, 1024), ("futex", 200, 16),
                                    ("yield", 200, 64), ("futex", 200, 256), ("yield", 200, 1024)]
      for work in ("order", "random")),
    Case("yield", 200, 256 * KB, "chase", passes=1),
    Case("futex", 200, 256 * KB, "update", passes=1),
    Case("futex", 200, 256 * KB, "search", passes=1),
]


def make_row(case: Case, folder: Path, rounds: int) -> list[str]:
    """Medians, in % of the CPU time of the unwatched run."""
    argv = case.argv(folder, max(MIN_TURNS, choose_turns(case, folder) // SHORTENING))
    cpu_s, truths_s, answers = [], [], []
    for number in range(rounds):
        show_progress(f"{case.name}: round {number + 1}")
        alone = usage_of([*argv, "--alone"], folder)
        plain = usage_of(argv, folder)
        cpu_s.append(plain["cpu_s"])
        truths_s.append(plain["turns_cpu_s"] - alone["turns_cpu_s"])
        answers.append(watch(argv, folder, "--simulate"))
    show_progress("")

    def percent(values_s: list[float]) -> float:
        return 100 * statistics.median(values_s) / statistics.median(cpu_s)

    truth = percent(truths_s)
    direct = percent([answer["direct_s"]["value"] for answer in answers])
    model = percent([answer["simulation"]["indirect_s"]["value"] for answer in answers])
    total = percent([answer["total_s"]["value"] for answer in answers])
    is_close = truth / ALLOWED_FACTOR <= total <= truth * ALLOWED_FACTOR
    return [case.name,
            f"{truth:.1f} ({percent([min(truths_s)]):.0f} to {percent([max(truths_s)]):.0f})",
            f"{direct:.1f}", f"{model:.1f}", f"{total:.1f}",
            f"{total / truth:.2f}" if truth > 0 else "", "yes" if is_close else "NO"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("patterns", nargs="*", default=["*"])
    arguments = parser.parse_args()
    cases = [case for case in CASES
             if any(fnmatch.fnmatch(case.name, pattern) for pattern in arguments.patterns)]
    if not cases or arguments.rounds < 1:
        parser.error(f"expected some rounds of: {', '.join(case.name for case in CASES)}")

    folder = workspace("sched_simulation")
    run(Command(["gcc", "-O2", "-g", "-pthread", "-o", "turns-O2",
                 PROJECT / "tests" / "fixtures" / "sched" / "turns.c"], folder))
    print_table(["% of CPU time", "Truth (range)", "Direct", "Model", "Total", "Total / truth",
                 "Within a factor of two"],
                [make_row(case, folder, arguments.rounds) for case in cases])


if __name__ == "__main__":
    main()
