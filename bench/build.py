"""The time and the bytes that `hotseat build` adds to real C, C++ and Fortran builds."""

import re
import statistics
import sys

from harness import interleave_runs, print_table, ratio, workspace
from packages import Package

RECIPES = ["lua", "lzip", "minpack"]
ROUNDS = 3


def measure(name: str) -> list[str]:
    folder = workspace(f"build-{name}")
    plain = Package(name, folder, with_hotseat=False)
    kept = Package(name, folder, with_hotseat=True)
    runs = interleave_runs({"plain": plain.build_command(), "kept": kept.build_command()}, ROUNDS)
    times = {key: [run.wall_s for run in results] for key, results in runs.items()}
    summary = re.search(r"kept the IR of (\d+ of \d+)", runs["kept"][-1].stderr)
    sizes = [package.program.stat().st_size / 1000 for package in (plain, kept)]
    return [plain.title(), summary[1] if summary else "none",
            f"{statistics.fmean(times['plain']):.1f} s", f"{statistics.fmean(times['kept']):.1f} s",
            ratio(times["kept"], times["plain"]).format(), f"{sizes[0]:.0f} to {sizes[1]:.0f} kB"]


if __name__ == "__main__":
    print_table(["Package", "Sources with IR", "Plain", "With hotseat", "Ratio", "Program size"],
                [measure(name) for name in sys.argv[1:] or RECIPES])
