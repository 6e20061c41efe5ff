"""How a program built by `hotseat build` runs when it is not traced, beside a plain build."""

import re
import sys
from dataclasses import replace

from harness import Command, interleave_runs, print_table, ratio, run, workspace
from packages import Package

# An interpreter and a simulation that make very many short calls, and a numerical code.
WORKLOADS = [("lua", "words"), ("box2d", "pile"), ("minpack", "roots")]
ROUNDS = 12


def instructions(command: Command) -> int:
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    log = run(replace(command, argv=[*counter, *command.argv])).stderr
    count = re.search(r"I +refs: +([\d,]+)", log)
    if not count:
        sys.exit(f"Cachegrind gave no count:\n{log}")
    return int(count[1].replace(",", ""))


def measure(name: str, workload: str) -> list[str]:
    folder = workspace(f"untraced-{name}")
    packages = {"plain": Package(name, folder, with_hotseat=False),
                "built": Package(name, folder, with_hotseat=True)}
    for package in packages.values():
        run(package.build_command())
    commands = {key: package.workload_command(workload) for key, package in packages.items()}

    runs = interleave_runs(commands, ROUNDS)
    times = {key: [result.wall_s for result in results] for key, results in runs.items()}
    outputs = {result.stdout for results in runs.values() for result in results}
    return [packages["plain"].title(), ratio(times["built"], times["plain"]).format("{:.3f}"),
            f"{instructions(commands['built']) / instructions(commands['plain']):.3f}",
            "the same" if len(outputs) == 1 else "DIFFERENT"]


if __name__ == "__main__":
    print_table(["Program", "Time over plain", "Instructions over plain", "Output"],
                [measure(name, workload) for name, workload in WORKLOADS])
