"""What the benchmarks share: running commands fairly, intervals, and Markdown tables.

    plain = Command(["./app"], cwd=workspace("example"))
    traced = Command([HOTSEAT, "trace", "--", "./app"], cwd=plain.cwd)
    times = interleave({"plain": plain, "traced": traced}, rounds=20)
    print_table(["Slowdown"], [[ratio(times["traced"], times["plain"]).format("{:.3f}")]])

Tables go to standard output, and progress to standard error.
"""

import json
import math
import os
import platform
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
HOTSEAT = Path(os.environ.get("HOTSEAT_BIN", PROJECT / "build" / "bin")) / "hotseat"

# The 97.5th percentile of Student's t, by degrees of freedom. Between entries the lower one is
# used, which only widens an interval.
T_QUANTILES = {
    1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 8: 2.306, 9: 2.262,
    10: 2.228, 14: 2.145, 19: 2.093, 29: 2.045, 59: 2.001, 120: 1.980,
}


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path = PROJECT
    # Settings on top of our own environment.
    env: Mapping[str, str] = field(default_factory=dict)
    # The command and its children are pinned to this many CPUs.
    cpus: int = 1
    # Runs before each run, untimed: `make clean`, or removing the last output.
    prepare: Callable[[], object] | None = None
    # False leaves it out of the round that is not counted, as it is too slow to gain by that.
    warms_up: bool = True


@dataclass(frozen=True)
class Run:
    wall_s: float
    # User and system time, of the command and the children that it waited for.
    cpu_s: float
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Estimate:
    """A value and its 95 % interval."""

    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def format(self, number: str = "{:.2f}") -> str:
        value, low, high = (number.format(x) for x in (self.value, self.low, self.high))
        return f"{value} ({low} to {high})"


def workspace(name: str) -> Path:
    """Returns an empty folder under build/bench."""
    folder = PROJECT / "build" / "bench" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run(command: Command) -> Run:
    """Runs a command once. A failure ends the benchmark, since its time would mean nothing."""
    if command.prepare:
        command.prepare()
    argv = [str(word) for word in command.argv]
    allowed = os.sched_getaffinity(0)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        # The first CPU takes most interrupts, so the last ones are the quietest.
        os.sched_setaffinity(0, sorted(allowed)[-command.cpus:])
        try:
            start = time.perf_counter()
            process = subprocess.Popen(argv, cwd=command.cwd, env={**os.environ, **command.env},
                                       stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start
        finally:
            os.sched_setaffinity(0, allowed)
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        result = Run(wall_s, usage.ru_utime + usage.ru_stime,
                     stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))
    if process.returncode != 0:
        sys.exit(f"{shlex.join(argv)} failed with status {process.returncode}:\n{result.stderr}")
    return result


def install_packages(group: str) -> None:
    """Installs those of a group in scripts/packages that are missing."""
    subprocess.run([PROJECT / "scripts" / "setup", group], stdout=sys.stderr, check=True)


def hotseat_json(*arguments: str | Path) -> Any:
    """What a command of hotseat prints with --json."""
    return json.loads(run(Command([HOTSEAT, *arguments, "--json"], cpus=2)).stdout)


def read_report(profile: Path) -> Any:
    return hotseat_json("report", profile)


def interleave_runs(commands: Mapping[str, Command], rounds: int) -> dict[str, list[Run]]:
    """Runs each command once a round, in a shuffled order, after one round that is not counted.

    Runs of one round share the machine's mood, so compare them round by round.
    """
    shuffler = random.Random(0)
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for number in range(rounds + 1):
        show_progress(f"round {number} of {rounds}: {', '.join(commands)}")
        for name in shuffler.sample(list(commands), len(commands)):
            if number > 0:
                runs[name].append(run(commands[name]))
            elif commands[name].warms_up:
                run(commands[name])
    show_progress("")
    return runs


def interleave(commands: Mapping[str, Command], rounds: int) -> dict[str, list[float]]:
    """Like interleave_runs(), with only the wall times in seconds."""
    return {name: [result.wall_s for result in results]
            for name, results in interleave_runs(commands, rounds).items()}


def share_cpu(commands: Mapping[str, Command], rounds: int) -> dict[str, list[float]]:
    """Runs the commands at the same time on one CPU, and returns their CPU times in seconds.

    The scheduler interleaves them every few milliseconds, so they meet the same slow spells of the
    machine, and a few rounds resolve a fraction of a percent. Time spent asleep is not seen.
    """
    times: dict[str, list[float]] = {name: [] for name in commands}
    shuffler = random.Random(0)
    with ThreadPoolExecutor(len(commands)) as pool:
        for number in range(rounds):
            show_progress(f"round {number + 1} of {rounds}: {', '.join(commands)}")
            runs = {name: pool.submit(run, commands[name])
                    for name in shuffler.sample(list(commands), len(commands))}
            for name, result in runs.items():
                times[name].append(result.result().cpu_s)
    show_progress("")
    return times


def bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def peak_memory_bytes(command: Command) -> int:
    """The largest resident set of the command or of any one child, in a run of its own."""
    # A child of ours would start with Python's own peak, so GNU time starts the command.
    with tempfile.NamedTemporaryFile("r") as report:
        run(replace(command, argv=["time", "-f", "%M", "-o", report.name, *command.argv]))
        return int(report.read()) * 1024


def mean(values: Sequence[float]) -> Estimate:
    """The mean of two or more values."""
    quantile = T_QUANTILES[max(key for key in T_QUANTILES if key < len(values))]
    margin = quantile * statistics.stdev(values) / math.sqrt(len(values))
    centre = statistics.fmean(values)
    return Estimate(centre, centre - margin, centre + margin)


def differences(values: Sequence[float], baselines: Sequence[float]) -> list[float]:
    """Round by round. Give the result to mean() or ratio()."""
    return [value - baseline for value, baseline in zip(values, baselines, strict=True)]


def ratio(values: Sequence[float], baselines: Sequence[float]) -> Estimate:
    """The geometric mean of the ratios, round by round."""
    logs = mean([math.log(value / base) for value, base in zip(values, baselines, strict=True)])
    return Estimate(math.exp(logs.value), math.exp(logs.low), math.exp(logs.high))


def median_ratio(values: Sequence[float], baselines: Sequence[float]) -> Estimate:
    """The median of the ratios, round by round, for many short rounds of which a few are disturbed.

    The interval is that of the order statistics, and assumes no distribution.
    """
    ratios = sorted(value / base for value, base in zip(values, baselines, strict=True))
    low = max(0, math.floor((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2) - 1)
    return Estimate(statistics.median(ratios), ratios[low], ratios[-1 - low])


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text[:78]}", end="", file=sys.stderr, flush=True)


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table, with all columns but the first aligned to the right."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in [titles, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for row in cells:
        padded = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print(f"| {' | '.join(padded)} |")
    print(flush=True)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    kind = "virtual CPUs" if "hypervisor" in cpu["flags"].split() else "CPUs"
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    compiler = run(Command(["gcc", "-dumpfullversion"])).stdout.strip()
    return (f"{cpu['model name']}, {len(os.sched_getaffinity(0))} {kind}, {memory_gib:.0f} GiB; "
            f"{platform.freedesktop_os_release()['PRETTY_NAME']}, "
            f"Linux {platform.release().partition('-')[0]}, gcc {compiler}")


if __name__ == "__main__":
    print(f"Machine: {describe_machine()}; load average {os.getloadavg()[0]:.1f}\n")
