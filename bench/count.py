"""Speed, exactness and repeatability of counting, beside Callgrind.

Usage: scripts/bench count [speed|start|threads|exact|totals|repeat]... [PROGRAM]...

A PROGRAM (lua, sqlite3, xz, python3, cc1) limits `speed`, `totals` and `repeat` to it, and
without a table runs just those. Everything takes about ten minutes, eight of them in `speed`.
"""

import statistics
import sys
from dataclasses import replace
from pathlib import Path

from callgrind_file import Costs, callgrind_argv, compare, read_costs
from count_workloads import NAMES, install, workloads, write_numbers
from harness import (HOTSEAT, PROJECT, Command, interleave, mean, print_table, ratio, read_report,
                     run, show_progress, workspace)

FIXTURES = PROJECT / "tests" / "fixtures" / "count"
ROUNDS = 7
# On these, Callgrind is quick enough to run in every round. On the others it runs once.
QUICK_UNDER_CALLGRIND = {"xz"}
# Callgrind would take minutes over each at its full size.
SPEED_SCALES = {"lua": 0.5, "sqlite3": 0.4, "xz": 0.7, "python3": 0.7, "cc1": 1}
# For the tables that compare counts, not times.
SMALL_SCALE = 0.05


def native(command: Command) -> Command:
    return command


def counted(command: Command) -> Command:
    return replace(command, argv=[HOTSEAT, "count", "-o", "run.hot", "--", *command.argv])


def under_callgrind(command: Command) -> Command:
    """With its defaults, which are its quickest."""
    prefix = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
    return replace(command, argv=[*prefix, *command.argv])


def chosen(folder: Path, names: list[str], scale: float) -> dict[str, Command]:
    return {name: command for name, command in workloads(folder, scale).items() if name in names}


def seconds_after_run(command: Command) -> float:
    """The time of the whole command, less that of the program under the engine."""
    wall_s = run(counted(command)).wall_s
    return wall_s - float(read_report(command.cwd / "run.hot")["run"]["elapsed_ns"]) / 1e9


def speed(folder: Path, names: list[str]) -> None:
    rows, slowdowns = [], []
    for name in names:
        command = workloads(folder, SPEED_SCALES[name])[name]
        commands = {name: command, "hotseat": counted(command)}
        if name in QUICK_UNDER_CALLGRIND:
            commands["Callgrind"] = under_callgrind(command)
        times = interleave(commands, ROUNDS)
        if "Callgrind" not in times:
            show_progress(f"Callgrind: {name}")
            times["Callgrind"] = [run(under_callgrind(command)).wall_s] * ROUNDS
        native_s = statistics.fmean(times[name])
        slowdown = ratio(times["hotseat"], times[name])
        gain = ratio(times["Callgrind"], times["hotseat"])
        slowdowns.append(slowdown.value)
        rows.append([name, f"{native_s:.2f}", slowdown.format("{:.1f}×"),
                     f"{ratio(times['Callgrind'], times[name]).value:.0f}×",
                     gain.format("{:.1f}×") if name in QUICK_UNDER_CALLGRIND
                     else f"{gain.value:.1f}×",
                     f"{1000 * seconds_after_run(command):.0f}"])
    rows.append(["geometric mean", "", f"{statistics.geometric_mean(slowdowns):.1f}×", "", "", ""])
    print_table(["Program", "Native, s", "hotseat", "Callgrind", "Faster by", "After the run, ms"],
                rows)


def start(folder: Path, _: list[str]) -> None:
    rows = []
    for argv, rounds in ((["true"], 10), (["/usr/bin/python3", "-c", "pass"], 4)):
        command = Command(argv, cwd=folder)
        times = interleave({"native": command, "hotseat": counted(command),
                            "Callgrind": under_callgrind(command)}, rounds)
        rows.append([f"`{Path(argv[0]).name} {' '.join(argv[1:])}".strip() + "`",
                     *(mean(values).scaled(1000).format("{:.0f}") for values in times.values())])
    print_table(["Whole command, ms", "Native", "hotseat", "Callgrind"], rows)


def threads(folder: Path, _: list[str]) -> None:
    numbers = write_numbers(folder / "numbers", 100_000)
    row = ["xz, from one thread to two"]
    for wrap, rounds in ((native, 5), (counted, 5), (under_callgrind, 2)):
        commands = {str(count): wrap(Command(["xz", "-1", f"-T{count}", "--block-size=100k", "-c",
                                              numbers], cwd=folder, cpus=2)) for count in (1, 2)}
        times = interleave(commands, rounds)
        row.append(f"{ratio(times['1'], times['2']).value:.2f}×")
    print_table(["Speed-up on two CPUs", "Native", "hotseat", "Callgrind"], [row])


def both_costs(command: Command) -> tuple[Costs, Costs]:
    folder = command.cwd
    run(counted(command))
    run(Command([HOTSEAT, "export", "run.hot", "--format", "callgrind", "-o", "ours.out"], folder))
    run(replace(command, argv=[*callgrind_argv("theirs.out"), *command.argv]))
    return read_costs(folder / "ours.out"), read_costs(folder / "theirs.out")


def exact(folder: Path, _: list[str]) -> None:
    numbers = write_numbers(folder / "numbers", 20_000)
    subjects: dict[str, tuple[list[str | Path], list[str]]] = {
        "gzip": (["gzip", "-c", numbers], ["gzip", "libc.so", "ld-linux"]),
        "xz": (["xz", "-6", "-T1", "-c", numbers], ["xz", "liblzma"]),
    }
    for name in ("known", "recursion"):
        run(Command(["gcc", "-O2", "-g", FIXTURES / f"{name}.c", "-o", name], cwd=folder))
        subjects[name] = ([folder / name], [name])
    rows = []
    for name, (argv, modules) in subjects.items():
        ours, theirs = both_costs(Command(argv, cwd=folder))
        for module in modules:
            own = compare(ours.own["Ir"], theirs.own["Ir"], module)
            calls = compare(ours.calls, theirs.calls, module)
            rows.append([f"{name}: {module}", f"{own.places:,}", len(own.differing),
                         f"{calls.places:,}", len(calls.differing)])
    print_table(["Program: module", "Addresses", "Differ", "Calling addresses", "Differ"], rows)


def totals(folder: Path, names: list[str]) -> None:
    rows = []
    for name, command in chosen(folder, names, SMALL_SCALE).items():
        ours, theirs = (costs.total() for costs in both_costs(command))
        rows.append([name, f"{ours:,}", f"{theirs:,}", f"{100 * (ours / theirs - 1):+.3f} %"])
    print_table(["Instructions", "hotseat", "Callgrind", "Difference"], rows)


def repeat(folder: Path, names: list[str]) -> None:
    rows = []
    for name, command in chosen(folder, names, SMALL_SCALE).items():
        # Python would list the current folder, in which the profiles come and go.
        command = replace(command, env={**command.env, "PYTHONSAFEPATH": "1"})
        # The first run also creates the output file, which the others find there.
        run(command)
        found = []
        for _ in range(10):
            run(counted(command))
            found.append(read_report(folder / "run.hot")["metrics"][0]["total"])
        rows.append([name, len(set(found)), f"{100 * (max(found) / min(found) - 1):.4f} %"])
    print_table(["Ten runs", "Distinct totals", "Spread"], rows)


TABLES = {table.__name__: table for table in (speed, start, threads, exact, totals, repeat)}
TABLES_BY_PROGRAM = ["speed", "totals", "repeat"]


def main() -> None:
    words = sys.argv[1:]
    unknown = set(words) - set(TABLES) - set(NAMES)
    if unknown:
        sys.exit(f"there is no table or program '{unknown.pop()}'; the tables are "
                 f"{', '.join(TABLES)}, and the programs {', '.join(NAMES)}")
    install()
    folder = workspace("count")
    names = [word for word in words if word in NAMES]
    tables = [word for word in words if word in TABLES]
    for table in tables or (TABLES_BY_PROGRAM if names else TABLES):
        TABLES[table](folder, names or NAMES)


if __name__ == "__main__":
    main()
