"""Speed and agreement of count's cache and branch simulations, beside Callgrind's.

Usage: scripts/bench simulation [SCALE] [agreement] [PROGRAM]...

A PROGRAM (lua, sqlite3, xz, python3, cc1) limits the tables to it. SCALE is the share of the
count benchmark's work. Everything takes about 10 minutes, most of them Callgrind's. `agreement`
times nothing.
"""

import statistics
import sys
from dataclasses import replace
from pathlib import Path

from count_workloads import NAMES, install, workloads
from harness import HOTSEAT, Command, interleave, print_table, ratio, read_report, run, workspace

SCALE = 0.2
ROUNDS = 3
BOTH = ["--cache-sim=yes", "--branch-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64",
        "--LL=8388608,16,64"]
# Each column's metrics, and Callgrind's events for them.
COLUMNS = {
    "Data accesses": (["data-reads", "data-writes"], ["Dr", "Dw"]),
    "I1 misses": (["i1-misses"], ["I1mr"]),
    "D1 misses": (["d1-misses"], ["D1mr", "D1mw"]),
    "LL misses": (["ll-misses"], ["ILmr", "DLmr", "DLmw"]),
    "Branches": (["branches", "indirect-branches"], ["Bc", "Bi"]),
    "Mispredictions": (["mispredictions"], ["Bcm", "Bim"]),
}


def counted(command: Command, output: str, *options: str) -> Command:
    return replace(command, argv=[HOTSEAT, "count", "-o", output, *options, "--", *command.argv])


def under_callgrind(command: Command) -> Command:
    prefix = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out", *BOTH]
    return replace(command, argv=[*prefix, *command.argv], warms_up=False)


def our_totals(path: Path) -> dict[str, int]:
    report = read_report(path)
    return {metric["name"]: metric["total"] for metric in report["metrics"]}


def callgrind_totals(path: Path) -> dict[str, int]:
    fields = {line.split(":")[0]: line.split()[1:]
              for line in path.read_text(errors="replace").splitlines()
              if line.startswith(("events:", "summary:"))}
    return dict(zip(fields["events"], map(int, fields["summary"]), strict=True))


def agreement(folder: Path) -> list[str]:
    ours, theirs = our_totals(folder / "both.hot"), callgrind_totals(folder / "callgrind.out")
    cells = []
    for metrics, events in COLUMNS.values():
        reference = sum(theirs[event] for event in events)
        difference = sum(ours[metric] for metric in metrics) / reference - 1
        cells.append(f"{100 * difference:+.2f} % of {reference:,}")
    return cells


def speed(name: str, command: Command) -> list[str]:
    native, both, part = interleave({
        name: command,
        "both": counted(command, "both.hot", *BOTH),
        "part": counted(command, "part.hot", "--toggle-collect", "__libc_start_main"),
    }, ROUNDS).values()
    callgrind = [run(under_callgrind(command)).wall_s] * ROUNDS
    return [f"{statistics.fmean(native):.2f}", f"{ratio(both, native).value:.1f}×",
            f"{ratio(callgrind, native).value:.0f}×", ratio(callgrind, both).format("{:.1f}×"),
            f"{ratio(part, native).value:.1f}×"]


def main() -> None:
    words = sys.argv[1:]
    scale = float(words.pop(0)) if words and words[0][0].isdigit() else SCALE
    is_timed = "agreement" not in words
    names = [word for word in words if word != "agreement"] or NAMES
    for name in set(names) - set(NAMES):
        sys.exit(f"there is no program '{name}'; there are {', '.join(NAMES)}")
    install()
    folder = workspace("simulation")
    speeds, agreements = [], []
    for name, command in workloads(folder, scale).items():
        if name not in names:
            continue
        if is_timed:
            speeds.append([name, *speed(name, command)])
        else:
            run(counted(command, "both.hot", *BOTH))
            run(under_callgrind(command))
        agreements.append([name, *agreement(folder)])
    if is_timed:
        print_table(["Program", "Native, s", "Both simulations", "Callgrind's", "Faster by",
                     "`--toggle-collect`"], speeds)
    print_table(["Difference from Callgrind", *COLUMNS], agreements)


if __name__ == "__main__":
    main()
