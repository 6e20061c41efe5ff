"""The time that a prediction saves against a profiling run of a parallel job.

Usage: scripts/bench saved [SECONDS [JOB...]]. Each job is sized to run for about SECONDS.
"""

import json
import math
import re
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import HOTSEAT, Command, interleave, print_table, run, workspace
from packages import Package
from corpuslib.workload import MPIRUN

SECONDS = 75
CPUS = 2
PREDICTION_ROUNDS = 5


@dataclass(frozen=True)
class Job:
    parallelism: str
    launcher: list[str]
    # The job's time grows in proportion to its size. This one takes a few seconds.
    pilot_size: int
    # Sets the size in a copy of the inputs, and returns the program's arguments.
    resize: Callable[[Path, int], list[str]]


def set_photons(inputs: Path, size: int) -> list[str]:
    settings = inputs / "input" / "input.in"
    settings.write_text(re.sub(r"nPhotons.*", f"nPhotons {size}", settings.read_text()))
    return []


def set_iterations(_inputs: Path, size: int) -> list[str]:
    return ["-i", "NGC6803.dat", "-n", str(size), "-of", "text"]


JOBS = {
    "mocassin": Job(f"{CPUS} MPI ranks", [*MPIRUN, "-n", str(CPUS)], 2_000_000, set_photons),
    "neat": Job(f"{CPUS} OpenMP threads", [], 50, set_iterations),
}


def job_command(job: Job, package: Package, size: int, tool: list[str | Path]) -> Command:
    folder = package.workspace.root / "run"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(package.inputs(), folder)
    return Command([*job.launcher, *tool, package.program, *job.resize(folder, size)], cwd=folder,
                   env={"OMP_NUM_THREADS": str(CPUS)}, cpus=CPUS)


def find_size(job: Job, package: Package, seconds: float) -> int:
    """From the line through two short runs. NEAT takes only multiples of its pilot size."""
    growth = 4
    small_s, large_s = (run(job_command(job, package, size, [])).wall_s
                        for size in (job.pilot_size, growth * job.pilot_size))
    if large_s <= small_s:
        sys.exit(f"{package.title()} took no longer on more work; try a quieter machine")
    more = max(0, seconds - small_s) / (large_s - small_s) * (growth - 1)
    return job.pilot_size * math.ceil(1 + more)


def measure(name: str, seconds: float) -> list[str]:
    job = JOBS[name]
    folder = workspace(f"saved-{name}")
    plain = Package(name, folder, with_hotseat=False)
    kept = Package(name, folder, with_hotseat=True)
    plain_build_s = run(plain.build_command()).wall_s
    added_build_s = run(kept.build_command()).wall_s - plain_build_s

    predict = Command([HOTSEAT, "predict", kept.program], cpus=CPUS)
    predict_s = statistics.fmean(interleave({"predict": predict}, PREDICTION_ROUNDS)["predict"])

    recording = folder / "job.hot"
    size = find_size(job, plain, seconds)
    record: list[str | Path] = [HOTSEAT, "record", "-o", recording, "--"]
    profile_s = run(job_command(job, plain, size, record)).wall_s
    score = json.loads(run(Command([HOTSEAT, "eval", "--json", kept.program, recording])).stdout)

    return [f"{kept.title()}, {job.parallelism}", f"{profile_s:.0f} s", f"{predict_s:.2f} s",
            f"{100 * (1 - predict_s / profile_s):.1f} %",
            f"{added_build_s:+.0f} s on {plain_build_s:.0f} s",
            f"{100 * (1 - (predict_s + added_build_s) / profile_s):.0f} %",
            f"{100 * score['coverage']['top10pct']:.0f} %"]


if __name__ == "__main__":
    duration_s = float(sys.argv[1]) if len(sys.argv) > 1 else SECONDS
    print_table(["Job", "Profiling run", "Prediction", "Saved", "Added to the build",
                 "Saved, less that", "Top 10 % cover"],
                [measure(name, duration_s) for name in sys.argv[2:] or JOBS])
