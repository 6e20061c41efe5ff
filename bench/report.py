"""The time and memory that reading a trace takes, beside uftrace's."""

import shutil
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, interleave, mean, peak_memory_bytes, print_table,
                     read_report, run, workspace)

ROUNDS = 5
# Every function of the example is traced, for about one and about ten million calls.
END_TIMES = ["0.2", "2"]


def build(folder: Path) -> None:
    shutil.copytree(PROJECT / "examples" / "cavity", folder, dirs_exist_ok=True)
    sources = sorted(path.name for path in folder.glob("*.c"))
    run(Command([HOTSEAT, "cc", "gcc", "-O2", "-g", "-o", "cavity", *sources, "-lm"], folder))
    run(Command(["gcc", "-O2", "-g", "-pg", "-o", "cavity-pg", *sources, "-lm"], folder))


def measure(folder: Path, end_time: str) -> list[list[str]]:
    run(Command([HOTSEAT, "trace", "--fixed", "--no-samples", "-f", "*",
                 "-o", "all.hot", "--", "./cavity", "--time", end_time], folder))
    run(Command(["uftrace", "record", "--no-libcall", "--no-event", "./cavity-pg", "--time",
                 end_time], folder))
    calls = read_report(folder / "all.hot")["trace"]["calls"]

    commands = {
        "hotseat report": Command([HOTSEAT, "report", "all.hot"], folder),
        "hotseat report --tree": Command([HOTSEAT, "report", "--tree", "all.hot"], folder),
        "hotseat export": Command(
            [HOTSEAT, "export", "all.hot", "--format", "chrome", "-o", "/dev/null"], folder),
        "uftrace report": Command(["uftrace", "report", "--no-pager"], folder),
    }
    times = interleave(commands, ROUNDS)
    return [[f"`{name}`", f"{calls:,}", mean(times[name]).scaled(1e9 / calls).format("{:.1f}"),
             f"{peak_memory_bytes(command) / 1e6:.1f}"] for name, command in commands.items()]


def main() -> None:
    folder = workspace("report")
    build(folder)
    print_table(["Command", "Calls", "ns a call", "Peak MB"],
                [row for end_time in END_TIMES for row in measure(folder, end_time)])
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
