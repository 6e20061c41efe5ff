"""The size of the page for a million samples or ten million events, and its speed in Chromium.

Arguments name the workloads to run; without any, all run. Their profiles are kept for later runs.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, mean, peak_memory_bytes, print_table, read_report,
                     run, show_progress)

FOLDER = PROJECT / "build" / "bench" / "page"
TOOLS = HOTSEAT.parent.parent / "tests"
ROUNDS = 5
SAMPLES = 1_000_000
EVENTS = 10_000_000


def count_in(profile: Path) -> int:
    """Samples of a recording, and entries and exits of a trace."""
    report = read_report(profile)
    is_trace = report["kind"] == "trace"
    return int(2 * report["trace"]["calls"] if is_trace else report["quality"]["samples"])


def record_compiler(profile: Path) -> None:
    compile_once = f"g++ -O2 -g -c {PROJECT / 'bench/programs/templates.cc'} -o /dev/null"
    seconds = run(Command(["sh", "-c", compile_once])).cpu_s
    frequency_hz = 20_000
    repeats = int(1.1 * SAMPLES / frequency_hz / seconds) + 1
    run(Command([HOTSEAT, "record", "-F", str(frequency_hz), "-o", profile, "--", "sh", "-c",
                 f"for i in $(seq {repeats}); do {compile_once}; done"], cpus=2))


def generate_stacks(profile: Path) -> None:
    """Random walks through a call graph, so that few samples have the same stack."""
    chance = random.Random(1)
    count = 50_000
    callees = [[f"{chance.randrange(count)}:{chance.randrange(1, 9)}" for _ in range(4)]
               for _ in range(count)]
    lines = ["module|/opt/app|ab12", "thread|1|1|app"]
    lines += [f"function|engine::Stage{i}<std::map<std::string, std::vector<Cell{i % 97}> > >"
              f"::advance(Grid const&, std::size_t)|src/part{i % 500}.cc|1" for i in range(count)]
    for _ in range(SAMPLES):
        stack = ["0:1"]
        for choice in chance.choices(range(4), [8, 4, 2, 1], k=chance.randrange(8, 24)):
            stack.append(callees[int(stack[-1].partition(":")[0])][choice])
        lines.append(f"sample|0|0|1|{' '.join(stack)}")
    subprocess.run([TOOLS / "write_profile", "--record", profile, "generated"],
                   input="\n".join(lines) + "\n", text=True, check=True)


def trace_example(profile: Path) -> None:
    program = FOLDER / "cavity"
    sources = sorted((PROJECT / "examples" / "cavity").glob("*.c"))
    run(Command([HOTSEAT, "cc", "gcc", "-O2", "-g", "-o", program, *sources, "-lm"]))
    run(Command([HOTSEAT, "trace", "--fixed", "-f", "*", "-o", profile, "--", program,
                 "--time", "1.2"], cpus=2))


def generate_job(ranks: int) -> Callable[[Path], None]:
    def generate(profile: Path) -> None:
        events_per_step = 22
        steps = EVENTS // events_per_step // ranks + 1
        run(Command([TOOLS / "generate_job", profile, str(ranks), str(steps), "slow=3",
                     "jitter=20000"]))
    return generate


@dataclass(frozen=True)
class Workload:
    title: str
    make: Callable[[Path], None]
    # The view that has most to draw.
    view: str


WORKLOADS = {
    "compiler": Workload("g++, recorded", record_compiler, "flame"),
    "stacks": Workload("Random stacks", generate_stacks, "flame"),
    "trace": Workload("The example, traced", trace_example, "timeline"),
    "job": Workload("16 ranks", generate_job(16), "timeline"),
    "ranks": Workload("1,024 ranks", generate_job(1024), "timeline"),
}


def profile_of(name: str) -> Path:
    profile = FOLDER / f"{name}.hot"
    if not profile.exists():
        show_progress(f"making {profile.name}")
        WORKLOADS[name].make(FOLDER / f"{name}.new")
        (FOLDER / f"{name}.new").rename(profile)
    return profile


def measure_writing(name: str) -> list[str]:
    profile = profile_of(name)
    page = profile.with_suffix(".html")
    command = Command([HOTSEAT, "report", "--html", page, profile])
    peak_bytes = peak_memory_bytes(command)
    return [WORKLOADS[name].title, f"{count_in(profile):,}", f"{page.stat().st_size / 1e6:.1f}",
            f"{run(command).cpu_s:.1f}", f"{peak_bytes / 1e6:.0f}"]


def measure_drawing(name: str) -> list[str]:
    workload = WORKLOADS[name]
    timing = run(Command(["node", PROJECT / "web/bench/time_page.js", str(ROUNDS),
                          FOLDER / f"{name}.html", "findings", workload.view],
                         env={"CHROMIUM": shutil.which("chromium") or ""}, cpus=2))
    results = json.loads(timing.stdout)
    frames = results[workload.view]["frame_ms"]
    return [workload.title, workload.view,
            *(mean(result["draw_ms"]).format("{:.0f}") for result in results.values()),
            f"{statistics.fmean(results[workload.view]['cpu_ms']):.0f}",
            f"{statistics.median(frames):.0f}", f"{statistics.quantiles(frames, n=20)[-1]:.0f}"]


def main() -> None:
    names = sys.argv[1:] or list(WORKLOADS)
    if not set(names) <= set(WORKLOADS):
        sys.exit(f"the workloads are {', '.join(WORKLOADS)}")
    if not shutil.which("chromium") or not (PROJECT / "web/node_modules/playwright-core").exists():
        groups = ["browser"] if shutil.which("npm") else ["browser", "web"]
        subprocess.run([PROJECT / "scripts/setup", *groups], stdout=sys.stderr, check=True)
        run(Command(["npm", "ci"], PROJECT / "web"))
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_table(["Profile", "Samples or events", "Page MB", "CPU s to write", "Peak MB"],
                [measure_writing(name) for name in names])
    print_table(["Profile", "View", "Findings, ms", "View, ms", "Its CPU ms", "Median frame, ms",
                 "95th percentile"], [measure_drawing(name) for name in names])


if __name__ == "__main__":
    main()
