"""What annotations, OpenMP's regions and counters cost, and how well an imbalance is found."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, differences, interleave, mean, print_table,
                     read_report, run, workspace)

ROUNDS = 8
COMPILERS = {"libgomp": "gcc", "libomp": "clang-19"}
TRACE: list[str | Path] = [HOTSEAT, "trace", "-q", "--fixed", "--no-samples", "-o", "trace.hot"]


@dataclass(frozen=True)
class Case:
    name: str
    mode: str
    count: int
    runtime: str = "libgomp"
    options: tuple[str, ...] = ()


CASES = [
    Case("A call", "call", 5_000_000),
    Case("A call, with `page-faults`", "call", 200_000, options=("--counters", "page-faults")),
    Case("A call, with `cpu-time`", "call", 200_000, options=("--counters", "cpu-time")),
    Case("A call, with `minor-faults`", "call", 200_000, options=("--counters", "minor-faults")),
    Case("A region from `hotseat.h`", "annotation", 3_000_000),
    *(Case(f"A {what}, {runtime}", mode, 500_000, runtime)
      for what, mode in (("parallel region", "parallel"), ("barrier", "barrier"))
      for runtime in COMPILERS),
]


def build(folder: Path, source: Path) -> dict[str, Path]:
    programs = {runtime: folder / f"{source.stem}-{runtime}" for runtime in COMPILERS}
    for runtime, program in programs.items():
        run(Command([COMPILERS[runtime], "-O2", "-g", "-fopenmp", "-I", PROJECT / "include",
                     source, "-o", program]))
    return programs


def cost_row(case: Case, program: Path) -> list[str]:
    """One thread and hotseat share one CPU. A run of no rounds gives what starting costs."""
    def command(prefix: list[str | Path], count: int) -> Command:
        return Command([*prefix, program, case.mode, str(count)], cwd=program.parent,
                       env={"OMP_NUM_THREADS": "1"})

    tracer = [*TRACE, "-f", "empty", *case.options, "--"]
    times = interleave({"plain": command([], case.count), "plain start": command([], 0),
                        "traced": command(tracer, case.count), "traced start": command(tracer, 0)},
                       ROUNDS)
    plain = differences(times["plain"], times["plain start"])
    added = differences(differences(times["traced"], times["traced start"]), plain)
    return [case.name, mean(plain).scaled(1e9 / case.count).format("{:.1f}"),
            mean(added).scaled(1e9 / case.count).format("{:.0f}")]


def imbalance_row(runtime: str, program: Path) -> list[str]:
    """The program times its own threads, and prints the result."""
    folder = program.parent
    planted = json.loads(run(Command([*TRACE, "-f", "main", "--", program], cwd=folder, cpus=2,
                                     env={"OMP_WAIT_POLICY": "passive"})).stdout)
    report = read_report(folder / "trace.hot")
    found = next(region for region in report["openmp"] if region["name"].startswith("lopsided"))
    work = planted["lopsided"]
    pairs_ns = [max(work) - sum(work) / len(work),
                found["work_ns"]["greatest"] - found["work_ns"]["mean"],
                planted["wait"], found["wait_ns"]]
    return [runtime, *(f"{value / 1e6:.1f} ms" for value in pairs_ns),
            f"{work.index(max(work))}, {found['late_thread']}"]


def main() -> None:
    folder = workspace("regions")
    programs = build(folder, PROJECT / "bench" / "programs" / "regions.c")
    print_table(["Empty", "ns without hotseat", "ns added by tracing"],
                [cost_row(case, programs[case.runtime]) for case in CASES])
    programs = build(folder, PROJECT / "tests" / "fixtures" / "openmp" / "imbalance.c")
    print_table(["Runtime", "Excess work, planted", "Found", "Waiting, planted", "Found",
                 "Late thread, planted and found"],
                [imbalance_row(runtime, program) for runtime, program in programs.items()])


if __name__ == "__main__":
    main()
