"""`hotseat sched --simulate` on threads that never warm up, against the work without switching.

    sched_simulation.py [--rounds N] [PATTERN...]    only the cases whose names match
"""

import statistics
from pathlib import Path

from harness import print_table, show_progress
from sched_costs import KB, Case, choose_turns, prepare, usage_of, watch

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
    cases, rounds, folder = prepare("sched_simulation", __doc__, CASES, rounds=3)
    print_table(["% of CPU time", "Truth (range)", "Direct", "Model", "Total", "Total / truth",
                 "Within a factor of two"],
                [make_row(case, folder, rounds) for case in cases])


if __name__ == "__main__":
    main()
