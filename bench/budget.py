"""One run under the default budget: what it costs, and what it finds, beside other ways to trace.

The programs are the first ten of the corpus's test split, by name, each with its first workload
that has one thread and no standard input. Name other workloads, such as `lua.words`, to measure
those. `quick` is for a busy machine: it has few rounds, no peers, and leaves out time asleep.
"""

import csv
import math
import re
import shlex
import shutil
import statistics
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, Estimate, Run, bytes_in, interleave_runs,
                     print_table, ratio, read_report, run, share_cpu, workspace)
from real_programs import CORPUS, corpus_build

sys.path.append(str(PROJECT / "scripts"))

from corpuslib import build, recipe, workspace as corpus  # noqa: E402

PROGRAM_COUNT = 10
QUICK = "quick" in sys.argv
SHARED_ROUNDS = 3 if QUICK else 5
SOLO_ROUNDS = 2 if QUICK else 4
# Several runs in one trace stand for a longer run, in which the fixed costs weigh less.
LONG_RUN_S = 6
REPEATED_ROUNDS = 3
REFERENCE_HZ = 10_000
# A function that must end up traced has this share of the time, and calls this long.
HOT_SHARE = 0.01
LONG_CALL_S = 10e-6
# A peer is stopped after this long. It writes 150 MB a second.
PEER_LIMIT_S = 8
UFTRACE = ["uftrace", "record", "--no-libcall", "--no-event"]
REFUSE_TO_OVERWRITE = {"alfa.fit"}
KERNEL = "[kernel]"
CLONE_SUFFIX = re.compile(r"\.(isra|constprop|part|cold|lto_priv|llvm|specialized)\b.*")

Report = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    name: str
    program: Path
    arguments: list[str]
    inputs: Path
    labels: Path
    # A program may refuse to run, or skip its work, if it finds these.
    outputs: tuple[str, ...] = ()

    def command(self, folder_name: str, *tool: str | Path) -> Command:
        """Each command has a copy of the inputs, as several run at once."""
        folder = workspace(f"budget/{self.name}/{folder_name}")
        shutil.copytree(self.inputs, folder, dirs_exist_ok=True)

        def remove_outputs() -> None:
            for name in self.outputs:
                (folder / name).unlink(missing_ok=True)

        return Command([*tool, self.program, *self.arguments], cwd=folder, prepare=remove_outputs,
                       env={"LC_ALL": "C", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})

    def traced(self, folder_name: str, *options: str | Path) -> Command:
        return self.command(folder_name, HOTSEAT, "trace", "-o", "run.hot", *options, "--")


def find_subjects(names: list[str]) -> list[Subject]:
    home = corpus.Workspace(CORPUS, PROJECT / "model" / "labels", HOTSEAT)
    subjects: list[Subject] = []
    for package in sorted(recipe.load_recipes(corpus.CORPUS / "recipes"), key=lambda r: r.name):
        usable = [workload for workload in package.workloads
                  if (workload.threads, workload.ranks, workload.status) == (1, 1, 0)
                  and not workload.stdin]
        if names:
            usable = [workload for workload in usable if package.run_name(workload) in names]
        elif package.split != "test" or len(subjects) == PROGRAM_COUNT:
            continue
        for workload in usable if names else usable[:1]:
            if not build.is_built(home, package):
                corpus_build(package.name, plain=False)
            build.prepare_inputs(home, package)
            subjects.append(Subject(package.run_name(workload), home.program(package).resolve(),
                                    workload.arguments, home.inputs(package),
                                    home.labels_file(package, workload)))
    return subjects


def with_outputs(subject: Subject) -> Subject:
    command = subject.command("plain")
    run(command)
    return replace(subject, outputs=tuple(
        path.name for path in command.cwd.iterdir() if not (subject.inputs / path.name).exists()))


def report_of(command: Command) -> Report:
    report: Report = read_report(command.cwd / "run.hot")
    return report


def report_of_run(command: Command) -> Report:
    run(command)
    return report_of(command)


class Places:
    """Gives what both tools call a place one name: a function of the program, or a whole library.

    The tools choose differently among the aliases of a library's functions.
    """

    def __init__(self, program: Path) -> None:
        self.program = program.name
        first_at: dict[str, str] = {}
        self.canonical: dict[str, str] = {}
        self.sizes: Counter[str] = Counter()
        for line in run(Command(["nm", "--defined-only", "-S", program])).stdout.splitlines():
            words = line.split()
            if len(words) == 4 and words[2] in "tTwW":
                symbol = CLONE_SUFFIX.sub("", words[3])
                if words[0] not in first_at:
                    self.sizes[symbol] += int(words[1], 16)
                self.canonical.setdefault(symbol, first_at.setdefault(words[0], symbol))

    def of(self, module: str, symbol: str) -> str:
        name = Path(module).name
        if name != self.program:
            return KERNEL if name.startswith("[kernel") else name
        return self.canonical.get(CLONE_SUFFIX.sub("", symbol), "[no function]")


def normalised(counts: Counter[str]) -> dict[str, float]:
    return {key: count / counts.total() for key, count in counts.items()}


def perf_shares(subject: Subject, places: Places, frequency_hz: int) -> tuple[dict[str, float],
                                                                              float]:
    """The shares of an untraced run by perf, and how long it took to record and to read them."""
    command = subject.command("perf", "perf", "record", "--quiet", "--no-buildid",
                              "--no-bpf-event", "--event=cpu-clock", f"--freq={frequency_hz}", "--")
    recording = run(command)
    reading = run(replace(command, prepare=None, argv=[
        "perf", "report", "--stdio", "--quiet", "--no-demangle", "--fields=sample,dso,symbol",
        "--field-separator=\t"]))
    counts: Counter[str] = Counter()
    for line in filter(str.strip, reading.stdout.splitlines()):
        samples, module, symbol = (field.strip() for field in line.split("\t"))
        counts[places.of(module, symbol.partition(" ")[2])] += int(samples)
    return normalised(counts), recording.wall_s + reading.wall_s


def largest_difference(report: Report, reference: dict[str, float], places: Places) -> float:
    counts: Counter[str] = Counter()
    for row in report["functions"]:
        counts[places.of(row["module"], row["symbol"])] += row["self"]["cpu-time"]
    shares = normalised(counts)
    return max(abs(shares.get(key, 0) - reference.get(key, 0)) for key in {*shares, *reference})


def accounted(report: Report) -> float:
    """The functions' CPU time over the kernel's own account of the program, less the hooks."""
    in_rows = sum(row["self"]["cpu-time"] for row in report["functions"])
    trace = report["trace"]
    return float(in_rows / (trace["user_ns"] + (trace["system_ns"] or 0) - trace["hook_cpu_ns"]))


def long_hot_functions(subject: Subject, places: Places, reference: dict[str, float],
                       run_s: float) -> dict[str, int]:
    """With their calls, which are the exact counts of the corpus's labels."""
    calls: Counter[str] = Counter()
    lines = (line for line in subject.labels.read_text().splitlines() if line[:1] != "#")
    for row in csv.DictReader(lines, delimiter="\t"):
        if row["calls"].isdigit():
            calls[places.of(places.program, row["symbol"])] += int(row["calls"])
    return {name: calls[name] for name, share in reference.items()
            if share >= HOT_SHARE and calls[name] and share * run_s / calls[name] > LONG_CALL_S}


def traced_at_end(report: Report, places: Places) -> set[str]:
    """A function counts only if some of its calls were recorded."""
    return {places.of(row["module"], row["symbol"]) for row in report["functions"]
            if row["calls"] and row["traced_until_ns"] is None}


def share_from_first_call(report: Report, reference: dict[str, float], places: Places) -> float:
    whole = {places.of(row["module"], row["symbol"]) for row in report["functions"]
             if row["measured"] == "traced"}
    return sum(reference.get(name, 0) for name in whole)


def traced_by_size(subject: Subject, places: Places, count: int) -> Report:
    """As many functions as the model chooses, under the same budget."""
    command = subject.traced("size", "--functions-from", "largest", "--budget", "3%")
    (command.cwd / "largest").write_text(
        "".join(f"{symbol}\n" for symbol, _ in places.sizes.most_common(count)))
    return report_of_run(command)


def asleep_s(runs: list[Run]) -> float:
    return statistics.median(result.wall_s - result.cpu_s for result in runs)


def with_uftrace(subject: Subject, patterns: list[str], before_s: float) -> str:
    """Total time and bytes. `timeout` has status 124 when it has stopped the command."""
    options = [word for pattern in patterns for word in ("-P", pattern)]
    command = subject.command("uftrace", "sh", "-c", 'timeout "$@" || [ $? = 124 ]', "sh",
                              str(PEER_LIMIT_S), *UFTRACE, "--demangle=no", *options)
    wall_s = run(command).wall_s
    size = bytes_in(command.cwd / "uftrace.data")
    shutil.rmtree(command.cwd)
    over = "over " if wall_s >= PEER_LIMIT_S else ""
    return f"{over}{before_s + wall_s:.2f} s, {size / 1e6:,.2f} MB"


def peers(subject: Subject, places: Places) -> list[str]:
    profile, profiling_s = perf_shares(subject, places, 1000)
    hot = [f"^{re.escape(name)}(\\.|$)" for name, share in profile.items()
           if share >= HOT_SHARE and name in places.sizes]
    return [with_uftrace(subject, ["."], 0), with_uftrace(subject, hot, profiling_s)]


@dataclass(frozen=True)
class Result:
    name: str
    plain_s: float
    slowdown: Estimate
    cold_slowdown: Estimate
    repeated_slowdown: Estimate
    repeated_estimate: float
    asleep_s: float
    solo_ratio: float
    estimate: float
    accounted: float
    differences: list[float]
    wanted: dict[str, int]
    missed: list[str]
    # By default, by the model's top 10 % alone, and by as many of the largest.
    from_first_call: list[float]
    costs: list[str]


def percent_over(times: list[float], plain: list[float], added_s: float) -> Estimate:
    factor = ratio([time + added_s for time in times], plain)
    return Estimate(factor.value - 1, factor.low - 1, factor.high - 1).scaled(100)


def repeat(subject: Subject, plain_s: float, added_s: float) -> tuple[Estimate, float]:
    """The slowdown of a long run, and hotseat's own estimate of it."""
    script = (f'for run in {" ".join(map(str, range(math.ceil(LONG_RUN_S / plain_s))))}; '
              'do "$@"; done')
    if subject.name in REFUSE_TO_OVERWRITE:
        script = script.replace("; done", f"; rm {shlex.join(subject.outputs)}; done")
    loop = ["sh", "-ec", script, "sh"]
    traced = subject.command("repeated", HOTSEAT, "trace", "-o", "run.hot", "--launcher", "--",
                             *loop)
    times = share_cpu({"plain": subject.command("plain", *loop), "traced": traced},
                      REPEATED_ROUNDS)
    return (percent_over(times["traced"], times["plain"], added_s),
            report_of_run(traced)["trace"]["overhead"])


def measure(subject: Subject) -> Result:
    places = Places(subject.program)
    plain = subject.command("plain")
    traced = subject.traced("traced")
    cold = subject.traced("cold")
    cold = replace(cold, env={**cold.env, "HOTSEAT_CACHE": "off"})

    reports: list[Report] = []

    def keep_report() -> None:
        if (traced.cwd / "run.hot").exists():
            reports.append(report_of(traced))
        if traced.prepare:
            traced.prepare()

    solo = interleave_runs({"plain": plain, "traced": replace(traced, prepare=keep_report)},
                           SOLO_ROUNDS)
    keep_report()
    walls = {name: statistics.median(result.wall_s for result in runs)
             for name, runs in solo.items()}
    # On a busy machine, time asleep cannot be told from time without a CPU.
    added_s = 0 if QUICK else max(0, asleep_s(solo["traced"]) - asleep_s(solo["plain"]))
    shared = share_cpu({"plain": plain, "traced": traced, "cold": cold}, SHARED_ROUNDS)

    reference, _ = perf_shares(subject, places, REFERENCE_HZ)
    plain_s = statistics.median(result.cpu_s for result in solo["plain"])
    wanted = long_hot_functions(subject, places, reference, plain_s)
    last = reports[-1]
    top = report_of_run(subject.traced("top", "--top", "10%"))
    chosen = sum(row["traced_from_ns"] == 0 or row["kept_out"] for row in top["functions"])
    own = f"{walls['traced']:.2f} s, {(traced.cwd / 'run.hot').stat().st_size / 1e6:.2f} MB"
    return Result(
        subject.name, plain_s, percent_over(shared["traced"], shared["plain"], added_s),
        percent_over(shared["cold"], shared["plain"], added_s),
        *repeat(subject, plain_s, added_s), added_s,
        walls["traced"] / walls["plain"], last["trace"]["overhead"],
        statistics.median(map(accounted, reports)),
        [largest_difference(report, reference, places) for report in reports],
        wanted, sorted(set(wanted) - traced_at_end(last, places)),
        [share_from_first_call(report, reference, places)
         for report in (last, top, traced_by_size(subject, places, chosen))],
        [own, *(["", ""] if QUICK else peers(subject, places))])


def print_costs(results: list[Result]) -> None:
    def summary(title: str, pick: Any) -> list[str]:
        return [title, "", f"{pick(r.slowdown.value for r in results):.1f}", "", "", "",
                f"{pick(r.cold_slowdown.value for r in results):.1f}",
                f"{pick(r.repeated_slowdown.value for r in results):.1f}", ""]

    print_table(
        ["Slowdown, %", "Run", "Measured", "Of that, asleep", "Own estimate", "Run alone",
         "With no cache", f"Repeated for {LONG_RUN_S} s", "Own estimate"],
        [*([r.name, f"{r.plain_s:.2f} s", r.slowdown.format("{:.1f}"),
            f"{100 * r.asleep_s / r.plain_s:.1f}", f"{100 * r.estimate:.1f}",
            f"{100 * (r.solo_ratio - 1):.1f}", r.cold_slowdown.format("{:.1f}"),
            r.repeated_slowdown.format("{:.1f}"), f"{100 * r.repeated_estimate:.1f}"]
           for r in results),
         summary("Median", statistics.median), summary("Worst", max)])


def print_findings(results: list[Result]) -> None:
    print_table(
        ["Findings", "CPU time in rows, %", "Largest difference from perf, points: median (worst)",
         "Hot with long calls: traced", "From the first call, %: default / model / size",
         "hotseat", "uftrace, everything", "perf, then uftrace"],
        [[r.name, f"{100 * r.accounted:.1f}",
          f"{100 * statistics.median(r.differences):.1f} ({100 * max(r.differences):.1f})",
          f"{len(r.wanted) - len(r.missed)} of {len(r.wanted)}",
          " / ".join(f"{100 * share:.0f}" for share in r.from_first_call), *r.costs]
         for r in results])
    for result in results:
        for name in result.missed:
            print(f"Not traced in {result.name}: {name}, with {result.wanted[name]:,} calls")


if __name__ == "__main__":
    measured = [measure(with_outputs(subject))
                for subject in find_subjects([word for word in sys.argv[1:] if word != "quick"])]
    print_costs(measured)
    print_findings(measured)
