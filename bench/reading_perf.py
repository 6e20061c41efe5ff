"""The time that reading perf.data takes, beside perf report's; and perf script, Chrome and OTF2.

Usage: reading_perf.py [--reuse] [FILE...], where --reuse takes the files of the last run.
"""

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, bytes_in, interleave, mean, peak_memory_bytes,
                     print_table, ratio, run, workspace)

ROUNDS = 3
FOLDER = PROJECT / "build" / "bench" / "reading_perf"
# perf keeps copies of binaries under $HOME, and would ask these servers for more.
ENVIRONMENT = {"HOME": str(FOLDER), "DEBUGINFOD_URLS": ""}
SCALES = [1, 10]

PERF_REPORT = ["perf", "report", "--stdio", "--no-inline", "-g", "none", "--sort", "dso,sym"]
PYTHON = """
import json, re, time, zlib
while time.process_time() < {seconds}:
    text = json.dumps([{{"n": n, "s": str(n) * 3}} for n in range(2000)])
    sorted(re.findall(r"\\d+", text)), json.loads(text), zlib.compress(text.encode())
"""


def command(*argv: str | Path) -> Command:
    """Each file is read for its count of samples first, which warms the caches."""
    return Command(argv, FOLDER, ENVIRONMENT, warms_up=False)


def cavity(scale: int) -> list[str]:
    sources = sorted((PROJECT / "examples" / "cavity").glob("*.c"))
    if not (FOLDER / "cavity").exists():
        run(command("gcc", "-O2", "-g", "-fno-omit-frame-pointer", "-o", "cavity", *sources, "-lm"))
    # Each run is ended after a second of CPU time.
    return ["sh", "-c", "(ulimit -t 1; exec ./cavity --time 100000); " * scale + "true"]


def python(scale: int) -> list[str]:
    return ["/usr/bin/python3", "-c", PYTHON.format(seconds=scale)]


def record(options: list[str], program: Callable[[int], list[str]], scale: int, out: Path) -> None:
    run(command("perf", "record", "-q", "-m", "128", "-e", "cpu-clock:u", *options, "-o", out, "--",
                *program(scale)))


def script(scale: int, out: Path) -> None:
    run(command("sh", "-c", 'perf script -i "$0" >"$1"', made("chains", scale), out))


def export(format_name: str, scale: int, out: Path) -> None:
    """Of a trace of every function of the example."""
    trace = FOLDER / f"trace-{scale}.hot"
    if not trace.exists():
        cavity(scale)
        run(command(HOTSEAT, "trace", "--fixed", "--no-samples", "-f", "*", "-o", trace, "--",
                    "./cavity", "--time", str(0.1 * scale)))
    run(command(HOTSEAT, "export", trace, "--format", format_name, "-o", out))


RECORDINGS: dict[str, tuple[str, Callable[[int, Path], None]]] = {
    "flat": ("Python, no stacks", partial(record, ["-c", "20000"], python)),
    "chains": ("cavity, `-g`", partial(record, ["-c", "20000", "-g"], cavity)),
    "packed": ("cavity, `-g -z`", partial(record, ["-c", "20000", "-g", "-z"], cavity)),
    "copies": ("Python, `--call-graph dwarf`",
               partial(record, ["-c", "1000000", "--call-graph", "dwarf"], python)),
}
OTHERS: dict[str, tuple[str, Callable[[int, Path], None]]] = {
    "script": ("`perf script` of cavity, `-g`", script),
    "chrome": ("Chrome trace of cavity", partial(export, "chrome")),
    "otf2": ("OTF2 archive of cavity", partial(export, "otf2")),
}


def made(name: str, scale: int) -> Path:
    path = FOLDER / f"{name}-{scale}"
    if not path.exists():
        (RECORDINGS | OTHERS)[name][1](scale, path)
    return path


def describe(path: Path) -> tuple[int, list[str]]:
    """Its samples or calls, and the cells for those and its size."""
    report = json.loads(run(command(HOTSEAT, "report", "--json", path)).stdout)
    count = report["trace"]["calls"] if "trace" in report else report["metrics"][1]["total"]
    return count, [f"{count:,}", f"{bytes_in(path) / 1e6:,.0f}"]


def compare(name: str, scale: int) -> list[str]:
    path = made(name, scale)
    count, cells = describe(path)
    stats = run(command("perf", "report", "--stats", "-i", path)).stdout
    if int(stats.partition("SAMPLE events:")[2].split()[0]) != count:
        sys.exit(f"perf does not find {count} samples in {path}")
    has_stacks = name != "flat"
    commands = {"hotseat": command(HOTSEAT, "report", path),
                "perf": command(*PERF_REPORT, "-i", path)}
    if has_stacks:
        commands["self"] = command(*PERF_REPORT, "--no-children", "-i", path)
    times = interleave(commands, ROUNDS)
    return [RECORDINGS[name][0], *cells, f"{mean(times['hotseat']).value * 1000:,.0f}",
            f"{mean(times['perf']).value * 1000:,.0f}",
            ratio(times["perf"], times["hotseat"]).format("{:.1f}"),
            f"{ratio(times['self' if has_stacks else 'perf'], times['hotseat']).value:.1f}"]


def time_alone(name: str, scale: int) -> list[str]:
    path = made(name, scale)
    count, cells = describe(path)
    reading = command(HOTSEAT, "report", path)
    times = interleave({name: reading}, ROUNDS)[name]
    return [OTHERS[name][0], *cells, mean(times).scaled(1e9 / count).format("{:.0f}"),
            f"{peak_memory_bytes(reading) / 1e6:.0f}"]


def main() -> None:
    names = [word for word in sys.argv[1:] if word != "--reuse"] or [*RECORDINGS, *OTHERS]
    if not set(names) <= {*RECORDINGS, *OTHERS}:
        sys.exit(f"the files are: {' '.join(RECORDINGS | OTHERS)}")
    if "--reuse" not in sys.argv or not FOLDER.exists():
        workspace(FOLDER.name)
    if rows := [compare(name, scale) for name in names if name in RECORDINGS for scale in SCALES]:
        print_table(["Recording", "Samples", "MB", "hotseat ms", "perf ms", "Times faster",
                     "Than self only"], rows)
    if rows := [time_alone(name, scale) for name in names if name in OTHERS for scale in SCALES]:
        print_table(["File", "Samples or calls", "MB", "ns each", "Peak MB"], rows)
    if "--reuse" not in sys.argv:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
