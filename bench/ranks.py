"""The time and memory that reporting on a parallel job takes, by its events and by its ranks."""

import resource
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, interleave_runs, mean, peak_memory_bytes,
                     print_table, read_report, run, workspace)

GENERATOR = PROJECT / "build" / "tests" / "generate_job"
ROUNDS = 3
OPEN_FILES = 1024
SLOW_RANK = 3
DELAY_NS = 100_000
# The project's promise for a planted delay. Between clocks, the waiting cannot be exact.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Job:
    ranks: int
    steps: int
    # Plain calls in each step, beside its five or six MPI calls.
    cells: int = 4
    hosts: int = 1
    # Whether OTF2's own reader is timed on the same events.
    with_peer: bool = False


BY_EVENTS = [
    Job(16, 1_480, cells=200),
    Job(16, 14_800, cells=200),
    Job(16, 20_500, with_peer=True),
    Job(16, 205_000),
    Job(16, 205_000, hosts=4),
]
# The first three differ in ranks alone, and the third and fourth in length alone.
BY_RANKS = [
    Job(64, 800),
    Job(256, 800, with_peer=True),
    Job(1024, 800),
    Job(1024, 3_200),
    Job(1024, 800, hosts=32),
]


def check_answer(folder: Path, job: Job, true_waiting_ns: int) -> None:
    found = read_report(folder / "job")["parallel"]
    cause = found["causes"][0]
    if ((cause["name"], cause["rank"]) != ("relax", SLOW_RANK)
            or abs(cause["excess_ns"] / (job.steps * DELAY_NS) - 1) > TOLERANCE
            or abs(found["waiting_ns"]["total"] / true_waiting_ns - 1) > TOLERANCE):
        sys.exit(f"ranks: the report of {job} is wrong: {cause}, {found['waiting_ns']}")


def measure(folder: Path, job: Job, scale: float) -> list[str]:
    job = replace(job, steps=max(5, round(job.steps * scale)))
    shutil.rmtree(folder / "job", ignore_errors=True)
    generated = run(Command([
        GENERATOR, "job", str(job.ranks), str(job.steps), f"cells={job.cells}", f"slow={SLOW_RANK}",
        f"delay={DELAY_NS}", "jitter=5000", f"hosts={job.hosts}", "offset=20000000", "drift=2"],
        folder))
    events, true_waiting_ns = map(int, generated.stdout.split())
    size_bytes = sum(path.stat().st_size for path in (folder / "job").iterdir())
    check_answer(folder, job, true_waiting_ns)

    report = Command([HOTSEAT, "report", "job"], folder, cpus=2)
    commands = {"report": report}
    if job.with_peer:
        run(Command([HOTSEAT, "export", "job", "--format", "otf2", "-o", "archive"], folder))
        commands["peer"] = Command(["otf2-print", "--silent", "archive/traces.otf2"], folder)
    runs = interleave_runs(commands, ROUNDS)
    wall_s = mean([result.wall_s for result in runs["report"]])
    cpu_s = mean([result.cpu_s for result in runs["report"]])
    peer = "-"
    if job.with_peer:
        peer = (f"{mean([result.wall_s for result in runs['peer']]).value:.2f} s, "
                f"{peak_memory_bytes(commands['peer']) / 1e6:.0f} MB")
    return [f"{job.ranks:,}", str(job.hosts), f"{events / 1e6:.1f}",
            f"{2 * job.ranks * job.steps / 1e6:.2f}", f"{size_bytes / 1e6:.1f}",
            wall_s.format("{:.2f}"), f"{cpu_s.value:.2f}",
            f"{wall_s.value * 1e9 / events:.0f}", f"{peak_memory_bytes(report) / 1e6:.0f}", peer]


def main() -> None:
    """An argument below 1 shortens every job by that factor."""
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    folder = workspace("ranks")
    print(f"All files are generated, not measured. At most {OPEN_FILES:,} may be open.\n")
    for jobs in BY_EVENTS, BY_RANKS:
        print_table(["Ranks", "Clocks", "Million events", "Million messages", "File MB", "Wall s",
                     "CPU s", "ns an event", "Peak MB", "`otf2-print --silent`"],
                    [measure(folder, job, scale) for job in jobs])
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
