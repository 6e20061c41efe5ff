"""Whether the advice of `hotseat sched` saves what it says, and whether --compare finds the truth.

Usage: sched_advice.py [--rounds N] [CASE...]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, Estimate, differences, install_packages,
                     interleave_runs, mean, print_table, read_report, run, workspace)

CPUS = 2
THREADS = 32
WATCHED_RUNS = 3
XZ_INPUT_BYTES = 32 << 20


@dataclass(frozen=True)
class Pool:
    title: str
    # The same work with this many threads.
    command: Callable[[Path, int], Command]


def stencil(compiler: str, side: int, steps: int) -> Callable[[Path, int], Command]:
    def command(folder: Path, threads: int) -> Command:
        program = folder / f"stencil-{compiler}"
        if not program.exists():
            run(Command([compiler, "-O2", "-g", "-fopenmp",
                         PROJECT / "bench" / "programs" / "stencil.c", "-o", program]))
        return Command([program, str(side), str(steps)], cwd=folder, cpus=CPUS,
                       env={"OMP_NUM_THREADS": str(threads)})
    return command


def sysbench(*options: str) -> Callable[[Path, int], Command]:
    return lambda folder, threads: Command(
        ["sysbench", *options, f"--threads={threads}", "--time=0", "run"], cwd=folder, cpus=CPUS)


def xz(folder: Path, threads: int) -> Command:
    """Compresses the start of the C compiler. The blocks are the same for any number of threads."""
    compiler = Path(run(Command(["gcc", "-print-prog-name=cc1"])).stdout.strip())
    (folder / "input").write_bytes(compiler.read_bytes()[:XZ_INPUT_BYTES])
    return Command(["xz", "-1", f"-T{threads}", "--block-size=256KiB", "-kf", "input"],
                   cwd=folder, cpus=CPUS)


POOLS = {
    "libgomp": Pool("Stencil, 256 x 256, libgomp", stencil("gcc", 256, 3000)),
    "libomp": Pool("Stencil, 256 x 256, libomp", stencil("clang-19", 256, 3000)),
    "coarse": Pool("Stencil, 1,024 x 1,024, libgomp", stencil("gcc", 1024, 600)),
    "threads": Pool("`sysbench threads`", sysbench("threads", "--events=200")),
    "memory": Pool("`sysbench memory`, 1 MB a thread",
                   sysbench("memory", "--memory-block-size=1M", "--memory-scope=local",
                            "--memory-access-mode=rnd", "--memory-total-size=4G")),
    "cpu": Pool("`sysbench cpu`", sysbench("cpu", "--events=4000")),
    "xz": Pool("`xz -1`", xz),
}

# Options of the program that does the same work with and without switching, on one CPU.
TURNS = {
    "preempt": ("Preempted, 1 MB at random",
                "--switch preempt --work random --bytes 1048576 --turns 300"),
    "futex": ("Futex, 256 kB at random", "--work random --bytes 262144 --passes 8 --turns 200"),
}


def watch(command: Command, *options: str) -> Any:
    run(replace(command, argv=[HOTSEAT, "sched", "-o", "run.hot", *options, "--", *command.argv]))
    return read_report(command.cwd / "run.hot")


def saved_percent(before: Command, after: Command, rounds: int) -> tuple[Estimate, float]:
    """Also returns the CPU seconds of `before`."""
    runs = interleave_runs({"before": before, "after": after}, rounds)
    before_s, after_s = ([result.cpu_s for result in runs[name]] for name in ("before", "after"))
    whole_s = mean(before_s).value
    return mean(differences(before_s, after_s)).scaled(100 / whole_s), whole_s


def advised(command: Command) -> tuple[int, Estimate]:
    """The size and the share saved, of the run with the middle saving. No advice promises 0."""
    found = []
    for _ in range(WATCHED_RUNS):
        pools = [item for item in watch(command)["advice"] if item["kind"] == "smaller-pool"]
        found.append((pools[0]["threads"], Estimate(**pools[0]["saving_share"]).scaled(100))
                     if pools else (0, Estimate(0, 0, 0)))
    return sorted(found, key=lambda advice: advice[1].value)[WATCHED_RUNS // 2]


def pool_row(pool: Pool, folder: Path, rounds: int) -> list[str]:
    crowded = pool.command(folder, THREADS)
    threads, expected = advised(crowded)
    saved, whole_s = saved_percent(crowded, pool.command(folder, threads or CPUS), rounds)
    return [pool.title, f"{whole_s:.2f}", str(threads or "none"), expected.format("{:.1f}"),
            saved.format("{:.1f}"), f"{saved.value - expected.value:+.1f}"]


def turns_row(title: str, options: str, folder: Path, rounds: int) -> list[str]:
    program = folder / "turns"
    run(Command(["gcc", "-O2", "-g", "-pthread", PROJECT / "tests/fixtures/sched/turns.c",
                 "-o", program]))
    command = Command([program, *options.split()], cwd=folder)
    baseline, slices = watch(command, "--compare", "--rounds", str(rounds))["compare"]["sides"]
    change = slices["change"]["cpu_s"]
    found = Estimate(-change["value"], -change["high"], -change["low"])
    truth, _ = saved_percent(command, replace(command, argv=[*command.argv, "--alone"]), rounds)
    return [title, truth.format("{:.1f}"),
            found.scaled(100 / baseline["cpu_s"]["value"]).format("{:.1f}"),
            f"{baseline['switches']['value']:,.0f}", f"{slices['switches']['value']:,.0f}",
            "yes" if slices["change"]["switches_alike"] else "no"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*POOLS, *TURNS]))
    arguments = parser.parse_args()
    cases = arguments.cases or [*POOLS, *TURNS]
    if unknown := set(cases) - {*POOLS, *TURNS}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    install_packages("bench-sched-advice")

    folder = workspace("sched_advice")
    if rows := [pool_row(POOLS[name], folder, arguments.rounds) for name in cases if name in POOLS]:
        print_table([f"{THREADS} threads on {CPUS} CPUs", "CPU s", "Advised size", "Expected, %",
                     "Saved, %", "Points more"], rows)
    if rows := [turns_row(*TURNS[name], folder, arguments.rounds)
                for name in cases if name in TURNS]:
        print_table(["8 threads on 1 CPU", "Lost to switching, %", "Saved by long slices, %",
                     "Switches", "With long slices", "Warned"], rows)


if __name__ == "__main__":
    main()
