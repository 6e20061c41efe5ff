"""What `hotseat sched` counts, against the kernel's own account, and what watching costs.

Usage: scripts/bench switches [counts|waiting|overhead [CASE...]]...
"""

import json
import statistics
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, Run, median_ratio, print_table, read_report, run,
                     show_progress, workspace)

FIXTURES = PROJECT / "tests" / "fixtures" / "sched"
PROFILE = "run.hot"
OVERHEAD_ROUNDS = 9
OVERHEAD_RUN_S = 2.0
TRIAL_STEPS = 100_000_000


@dataclass(frozen=True)
class Watched:
    run: Run
    sched: dict[str, Any]


def watch(command: Command) -> Watched:
    result = run(replace(command, argv=[HOTSEAT, "sched", "-q", "-o", PROFILE, "--",
                                        *command.argv]))
    return Watched(result, read_report(command.cwd / PROFILE)["sched"])


def program(folder: Path, words: str, cpus: int = 1) -> Command:
    return Command(words.split(), cwd=folder, cpus=cpus)


def counts(folder: Path) -> None:
    """The records' own count, which the answer replaces with the kernel's if that is higher."""
    cases = {
        "futex, 8 threads": ("./turns --switch futex --threads 8 --turns 30000", 1),
        "futex, 200 threads": ("./turns --switch futex --threads 200 --turns 1500", 1),
        "futex, 2,000 threads": ("./turns --switch futex --threads 2000 --turns 100", 2),
        "yield, 8 threads": ("./turns --switch yield --threads 8 --turns 100000", 2),
        "yield, 200 threads": ("./turns --switch yield --threads 200 --turns 4000", 2),
        "yield, 2,000 threads": ("./turns --switch yield --threads 2000 --turns 300", 2),
        "preemption, 8 threads": ("./turns --switch preempt --threads 8 --turns 100 "
                                  "--spin 1000000", 1),
        "preemption, 200 threads": ("./turns --switch preempt --threads 200 --turns 5 "
                                    "--spin 1000000", 1),
        "pipes, 200 threads": ("./states pairs 100 3000", 2),
        "sysbench threads, 200": ("sysbench threads --threads=200 --time=2 run", 2),
    }
    rows = []
    for name, (words, cpus) in cases.items():
        show_progress(name)
        sched = watch(program(folder, words, cpus)).sched
        recorded, kernel = sched["in_threads"], sched["getrusage"]
        errors = [f"{(recorded[key] - kernel[key]) / kernel['switches']:+.2%}"
                  for key in ("switches", "voluntary", "involuntary")]
        rows.append([name, cpus, f"{kernel['switches']:,}",
                     f"{kernel['switches'] / sched['elapsed_s']:,.0f}", *errors,
                     sched["lost_records"]])
    show_progress("")
    print_table(["Program", "CPUs", "getrusage", "A second", "Error", "Voluntary", "Involuntary",
                 "Records lost"], rows)


def waiting(folder: Path) -> None:
    """Each thread of these programs prints the kernel's sums as it ends."""
    cases = {
        "napping and computing, 6 threads": "./states mixed",
        "barrier, 50 threads": "./states herd 50 200 0",
        "barrier, 500 threads": "./states herd 500 20 0",
        "pipes, 20 threads": "./states pairs 10 20000",
        "pipes, 200 threads": "./states pairs 100 2000",
    }
    rows = []
    for name, words in cases.items():
        show_progress(name)
        watched = watch(program(folder, words, cpus=2))
        truth = {account["tid"]: account
                 for account in map(json.loads, watched.run.stdout.splitlines())}
        threads = [thread for thread in watched.sched["threads"] if thread["tid"] in truth]
        running_ns, waiting_ns, estimated_ns = (
            sum(thread[key] for thread in threads)
            for key in ("running_ns", "waiting_ns", "estimated_waiting_ns"))
        true_running_ns, true_waiting_ns = (sum(account[key] for account in truth.values())
                                            for key in ("cpu_ns", "waiting_ns"))
        rows.append([name, f"{running_ns / true_running_ns - 1:+.1%}",
                     f"{waiting_ns / true_waiting_ns - 1:+.1%}",
                     f"{estimated_ns / waiting_ns:.0%}"])
    show_progress("")
    print_table(["Program", "Error in running", "In waiting", "Of that estimated"], rows)


@dataclass(frozen=True)
class Load:
    switching: str
    threads: int
    turns_per_s: int
    cpus: int = 1


LOADS = {
    "preempt": Load("preempt", 8, 1000),
    # On one CPU, the thread that is woken often preempts the other, which makes two switches.
    "futex": Load("futex", 8, 7500),
    "futex-200": Load("futex", 200, 7500),
    "futex-2cpus": Load("futex", 8, 10_000, cpus=2),
    "yield-200": Load("yield", 200, 10_000),
}


def overhead_row(folder: Path, name: str, steps_per_s: float) -> list[str]:
    load = LOADS[name]
    turns = round(OVERHEAD_RUN_S * load.turns_per_s / load.threads)
    command = program(folder, f"./turns --switch {load.switching} --threads {load.threads} "
                      f"--turns {turns} --spin {steps_per_s / load.turns_per_s:.0f}", load.cpus)
    plain: list[Run] = []
    watched: list[Watched] = []
    for number in range(OVERHEAD_ROUNDS):
        show_progress(f"{name}: round {number + 1} of {OVERHEAD_ROUNDS}")
        for is_watched in (number % 2 == 0, number % 2 == 1):
            if is_watched:
                watched.append(watch(command))
            else:
                plain.append(run(command))
    show_progress("")
    slowdown = median_ratio([each.sched["elapsed_s"] for each in watched],
                            [each.wall_s for each in plain])
    rate = statistics.median(each.sched["switches"] / each.sched["elapsed_s"] for each in watched)
    around_s = statistics.median(each.run.wall_s - each.sched["elapsed_s"] for each in watched)
    return [f"{load.switching}, {load.threads} threads", str(load.cpus), f"{rate:,.0f}",
            slowdown.format("{:.3f}"), f"{1000 * around_s:.0f} ms"]


def overhead(folder: Path, names: list[str]) -> None:
    """hotseat shares the program's CPUs, so its own time is in the slowdown."""
    trial = program(folder, f"./turns --threads 1 --turns 1 --spin {TRIAL_STEPS}")
    steps_per_s = TRIAL_STEPS / json.loads(run(trial).stdout)["turns_cpu_s"]
    # The first run on a machine calibrates.
    watch(trial)
    print_table(["Program", "CPUs", "Switches a second", "Slowdown", "Before and after"],
                [overhead_row(folder, name, steps_per_s) for name in names])


def main() -> None:
    words = sys.argv[1:] or ["counts", "waiting", "overhead"]
    if unknown := set(words) - {"counts", "waiting", "overhead", *LOADS}:
        sys.exit(f"unknown: {', '.join(sorted(unknown))}; the cases are {', '.join(LOADS)}")
    folder = workspace("switches")
    for name in ("turns", "states"):
        run(Command(["gcc", "-O2", "-g", "-pthread", FIXTURES / f"{name}.c", "-o", name], folder))
    if "counts" in words:
        counts(folder)
    if "waiting" in words:
        waiting(folder)
    if "overhead" in words:
        overhead(folder, [word for word in words if word in LOADS] or list(LOADS))


if __name__ == "__main__":
    main()
