"""Whole stacks, overhead and file size of sampling, beside perf's two modes.

Usage: scripts/bench record [stacks|overhead|start|size|threads|memory|reporting]...
"""

import statistics
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, install_packages, interleave, mean, median_ratio,
                     peak_memory_bytes, print_table, ratio, read_report, run, share_cpu, workspace)

FIXTURES = PROJECT / "tests" / "fixtures" / "record"
PROGRAMS = PROJECT / "bench" / "programs"
PERF_MODES = {"perf, frame pointers": "fp", "perf, DWARF": "dwarf"}
TOOLS = ["hotseat", *PERF_MODES]
# perf does not say whether a stack is whole. It is, if one of its outermost frames is one of these.
ENTRIES = ("_start", "__libc_start_main", "_dl_start", "clone", "start_thread", "runtime.goexit",
           "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.morestack")

# What makes each of these run for about 30 seconds.
LONG_SCALES = {"python3": 20, "clang": 8}
# And for about 10 seconds.
OVERHEAD_SCALES = {"sqlite3": 3.5, "python3": 6.5, "xz": 2, "clang": 3}

SQL = """
with recursive n(i) as (select 1 union all select i + 1 from n where i < {})
select count(*), sum(length(k)) from (select printf('%x', i * 2654435761 % 100003) as k, max(i)
                                      from n group by k order by 2);
"""
PYTHON = """
import json, re
for i in range({}):
    text = json.dumps([dict(a=j, b=str(j) * 3) for j in range(2000)])
    sorted(re.findall(r"[0-9]+", text), key=int) and json.loads(text)
"""
PERL = """
for my $i (1 .. {}) {{ my %h; $h{{$_ % 997}} .= sprintf "%x", $_ for 1 .. 20000;
                       s/a+/b/g for sort values %h; }}
"""


@dataclass(frozen=True)
class Recording:
    samples: int
    whole: int
    lost: int
    size_bytes: int
    sampled_ns: int
    stdout: str


def programs(folder: Path, scale: float) -> dict[str, Command]:
    """At scale 1, each runs for about three seconds."""
    def command(*argv: str | Path) -> Command:
        return Command(argv, cwd=folder)

    def amount(at_scale_one: int) -> int:
        return max(1, round(at_scale_one * scale))

    text = folder / "numbers"
    text.write_text("".join(f"{i * i % 1000003} {i:x}\n" for i in range(amount(350_000))))
    sources = [PROGRAMS / "templates.cc"] * amount(1)
    milliseconds = str(amount(3000))
    return {
        "sqlite3": command("/usr/bin/sqlite3", ":memory:", SQL.format(amount(2_500_000))),
        "python3": command("/usr/bin/python3", "-c", PYTHON.format(amount(500))),
        "xz": command("/usr/bin/xz", "-6", "-T1", "-c", text),
        "perl": command("/usr/bin/perl", "-e", PERL.format(amount(600))),
        "clang": command("clang++-19", "-w", "-O2", "-c", *sources),
        "cc1plus": command("g++", "-O2", "-c", *sources),
        "Go": command(folder / "pool", str(amount(100))),
        "1,000 frames deep": command(folder / "shapes", "deep", milliseconds),
        "32 kB untouched": command(folder / "shapes", "untouched", milliseconds),
    }


def perf_data(tool: str) -> str:
    return f"{PERF_MODES[tool]}.data"


def under(tool: str, command: Command, *options: str) -> Command:
    if tool == "hotseat":
        return replace(command,
                       argv=[HOTSEAT, "record", *options, "-o", "run.hot", "--", *command.argv])
    prefix = ["perf", "record", "-q", "--no-buildid-cache", "-e", "task-clock", "-c", "1000000",
              "--call-graph", PERF_MODES[tool], "-o", perf_data(tool), "--"]
    return replace(command, argv=[*prefix, *command.argv],
                   prepare=lambda: (command.cwd / perf_data(tool)).unlink(missing_ok=True))


def record(tool: str, command: Command, with_stacks: bool = False) -> Recording:
    result = run(under(tool, command))
    folder = command.cwd
    if tool == "hotseat":
        report = read_report(folder / "run.hot")
        quality = report["quality"]
        return Recording(quality["samples"], quality["samples"] - quality["cut_stacks"],
                         quality["lost"], (folder / "run.hot").stat().st_size,
                         report["metrics"][0]["total"], result.stdout)

    def script(*options: str) -> str:
        return run(Command(["perf", "script", "-i", perf_data(tool), *options], cwd=folder)).stdout

    lines = script("-G", "-F", "tid", "--show-lost-events").splitlines()
    losses = [int(line.split()[-1]) for line in lines if "PERF_RECORD_LOST" in line]
    samples = len(lines) - len(losses)
    stacks = script("-F", "ip,sym", "--no-inline", "--max-stack", "2000") if with_stacks else ""
    whole = sum(any(entry in frame for frame in stack.splitlines()[-2:] for entry in ENTRIES)
                for stack in stacks.split("\n\n"))
    return Recording(samples, whole, sum(losses), (folder / perf_data(tool)).stat().st_size,
                     samples * 1_000_000, result.stdout)


def stacks(folder: Path) -> None:
    rows = []
    for name, command in programs(folder, 1).items():
        results = [record(tool, command, with_stacks=True) for tool in TOOLS]
        rows.append([name, f"{results[0].samples:,}",
                     *(f"{100 * result.whole / result.samples:.2f} %" for result in results)])
    print_table(["Stacks that reach the entry point", "Samples", *TOOLS], rows)

    result = record("hotseat", Command([folder / "shapes", "look-alike", "5000"], cwd=folder))
    folded = run(Command([HOTSEAT, "export", "run.hot", "--format", "folded", "-o", "-"],
                         cwd=folder)).stdout.splitlines()
    wrong = sum(("first_path" in line and "leaf_of_second" in line)
                or ("second_path" in line and "leaf_of_first" in line) for line in folded)
    print_table(["Two look-alike deep paths", "Samples", "Whole", "Stacks with a wrong caller"],
                [["hotseat", f"{result.samples:,}", f"{100 * result.whole / result.samples:.2f} %",
                  wrong]])


def overhead(folder: Path) -> None:
    """All the CPU time, with starting, naming the addresses, writing and the closing table."""
    rows = []
    for name, scale in OVERHEAD_SCALES.items():
        # Fills the caches, the system's and hotseat's.
        run(under("hotseat", programs(folder, 0.1)[name]))
        command = programs(folder, scale)[name]
        # hotseat also wakes by the clock, so each further sharer of the CPU adds to its cost.
        ours = share_cpu({"plain": command, "hotseat": under("hotseat", command)}, 4)
        theirs = share_cpu({"plain": command} | {tool: under(tool, command) for tool in PERF_MODES},
                           2)
        ratios = [ratio(ours["hotseat"], ours["plain"]),
                  *(ratio(theirs[tool], theirs["plain"]) for tool in PERF_MODES)]
        rows.append([name, f"{mean(ours['plain']).value:.0f} s", ratios[0].format("{:.3f}"),
                     *(f"{estimate.value:.3f}" for estimate in ratios[1:])])
    print_table(["CPU time at 1 kHz, against a plain run", "Plain", *TOOLS], rows)


def start(folder: Path) -> None:
    """What is paid once, waiting included."""
    command = programs(folder, 0.03)["sqlite3"]
    uncached = replace(under("hotseat", command), env={"HOTSEAT_CACHE": "off"})
    commands = {"hotseat": under("hotseat", command), "hotseat, first run": uncached}
    commands |= {tool: under(tool, command) for tool in PERF_MODES}
    times = interleave({"plain": command} | commands, 15)
    plain_ms = 1000 * statistics.median(times["plain"])
    added = {name: median_ratio(times[name], times["plain"]).scaled(plain_ms) for name in commands}
    print_table([f"Wall time added to {plain_ms:.0f} ms of sqlite3", "ms"],
                [[name, f"{total.value - plain_ms:.0f} ({total.low - plain_ms:.0f} to "
                        f"{total.high - plain_ms:.0f})"] for name, total in added.items()])


def size(folder: Path) -> None:
    rows = []
    for name in LONG_SCALES:
        command = programs(folder, LONG_SCALES[name])[name]
        results = [record("hotseat", command)]
        # perf's size a sample does not depend on the length of the run.
        results += [record(tool, programs(folder, 1)[name]) for tool in PERF_MODES]
        rows.append([name, f"{results[0].samples:,}",
                     *(f"{result.size_bytes / result.samples:,.1f}" for result in results)])
    print_table(["Bytes a sample", "Samples", *TOOLS], rows)


def threads(folder: Path) -> None:
    command = Command([folder / "workers", "64", "200"], cwd=folder, cpus=2)
    results = {tool: record(tool, command) for tool in TOOLS}
    print_table(["64 busy threads on two CPUs", "Samples", "Lost", "Sampled time over getrusage"],
                [[tool, f"{result.samples:,}",
                  f"{100 * result.lost / (result.samples + result.lost):.2f} %",
                  f"{result.sampled_ns / int(result.stdout):.3f}"]
                 for tool, result in results.items()])


def memory(folder: Path) -> None:
    rows = []
    for seconds in (2, 20):
        command = Command([folder / "shapes", "fibonacci", str(1000 * seconds)], cwd=folder)
        rows.append([f"{seconds} s", f"{peak_memory_bytes(under('hotseat', command)) / 1e6:.1f} MB",
                     f"{(folder / 'run.hot').stat().st_size / 1e3:.1f} kB"])
    print_table(["Length of the run", "hotseat's peak memory", "File"], rows)


def reporting(folder: Path) -> None:
    """A compiler has more distinct stacks than most programs. A high rate saves waiting."""
    run(under("hotseat", programs(folder, 10)["clang"], "-q", "-F", "20000"))
    samples = read_report(folder / "run.hot")["quality"]["samples"]
    views: list[list[str]] = [[], ["--callers", "malloc"], ["--lines"], ["--tree"], ["--threads"],
                              ["--json"]]
    commands = {f"`{' '.join(['report', *view])}`":
                Command([HOTSEAT, "report", *view, "run.hot"], cwd=folder) for view in views}
    times = interleave(commands, 3)
    print_table([f"{samples:,} samples of clang", "Seconds", "Peak MB"],
                [[name, mean(times[name]).format(), f"{peak_memory_bytes(command) / 1e6:.0f}"]
                 for name, command in commands.items()])


TABLES = {table.__name__: table
          for table in (stacks, overhead, start, size, threads, memory, reporting)}


def main() -> None:
    unknown = set(sys.argv[1:]) - set(TABLES)
    if unknown:
        sys.exit(f"there is no table '{unknown.pop()}'; the tables are {', '.join(TABLES)}")
    install_packages("bench-record")
    folder = workspace("record")
    for name in ("shapes", "workers"):
        run(Command(["gcc", "-O2", "-g", FIXTURES / f"{name}.c", "-o", name], cwd=folder))
    run(Command(["go", "build", "-o", "pool", FIXTURES / "pool.go"], cwd=folder))
    for name in sys.argv[1:] or TABLES:
        TABLES[name](folder)


if __name__ == "__main__":
    main()
