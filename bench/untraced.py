"""How a program built by `hotseat build` runs when it is not traced, beside a plain build."""

import re
import sys
from dataclasses import replace
from pathlib import Path

from harness import PROJECT, Command, interleave_runs, median_ratio, print_table, run, workspace
from packages import Package

# An interpreter and a parser that make very many short calls, and a numerical code. Runs are short
# and many, since the speed of a shared machine changes from one second to the next.
ARGUMENTS: dict[str, list[str | Path]] = {
    "lua": [PROJECT / "bench" / "programs" / "calls.lua", "3"],
    "pugixml": ["catalogue.xml"],
    "minpack": ["roots"],
}
SECONDS_EACH = 25


def instructions(command: Command) -> int:
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    # Debian's Valgrind gives up on clang's DWARF 5.
    run(replace(command, argv=["strip", "--strip-debug", "-o", "counted", command.argv[0]]))
    log = run(replace(command, argv=[*counter, "./counted", *command.argv[1:]])).stderr
    count = re.search(r"I +refs: +([\d,]+)", log)
    if not count:
        sys.exit(f"Cachegrind gave no count:\n{log}")
    return int(count[1].replace(",", ""))


def measure(name: str) -> list[str]:
    folder = workspace(f"untraced-{name}")
    packages = {"plain": Package(name, folder, with_hotseat=False),
                "built": Package(name, folder, with_hotseat=True)}
    for package in packages.values():
        run(package.build_command())
    generate = PROJECT / "model" / "corpus" / "generate"
    (folder / "catalogue.xml").write_text(run(Command([generate, "xml", "2000"])).stdout)
    commands = {key: Command([package.program, *ARGUMENTS[name]], cwd=folder)
                for key, package in packages.items()}

    rounds = max(12, round(SECONDS_EACH / (2 * run(commands["plain"]).wall_s)))
    runs = interleave_runs(commands, rounds)
    times = {key: [result.wall_s for result in results] for key, results in runs.items()}
    outputs = {result.stdout for results in runs.values() for result in results}
    return [packages["plain"].title(), str(rounds),
            median_ratio(times["built"], times["plain"]).format("{:.3f}"),
            f"{instructions(commands['built']) / instructions(commands['plain']):.3f}",
            "the same" if len(outputs) == 1 else "DIFFERENT"]


if __name__ == "__main__":
    print_table(["Program", "Rounds", "Time over plain", "Instructions over plain", "Output"],
                [measure(name) for name in ARGUMENTS])
