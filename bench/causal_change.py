"""Makes the change that `hotseat causal` recommends to a program from Debian: the Silver Searcher.

Its threads search files side by side, and take turns to print the matches. To number the lines,
the printing walks over each file a byte at a time.
"""

import os
import random
import sys
from dataclasses import replace
from pathlib import Path

from causal_results import Gains, Results, bare, in_percent
from causal_shapes import CPUS, gain_in, under_hotseat
from harness import (HOTSEAT, PROJECT, Command, Estimate, interleave_runs, print_table, ratio,
                     read_report, run)

sys.path.append(str(PROJECT / "scripts"))

from corpuslib import build, fetch, recipe, workspace  # noqa: E402

RECIPE = recipe.Recipe(
    name="ag", package="silversearcher-ag", version="2.2.0+git20200805", language="c", group="text",
    build="./autogen.sh && ./configure CFLAGS='-O2 -g' && make -j2", program="ag",
    workloads=[recipe.Workload("search")], depends=["libpcre3-dev", "liblzma-dev", "zlib1g-dev"])
FUNCTION = "print_file_matches"
# The one function of the program's own in which it spends time.
CALLEE = "print_trailing_context"
LOOP_START = "for (i = 0; i <= buf_len && "
SKIP_TO_LINE_END = """
        if (cur_match < matches_len && i < matches[cur_match].start) {
            const char *line_end = memchr(buf + i, '\\n', matches[cur_match].start - i);
            i = line_end ? (size_t)(line_end - buf) : matches[cur_match].start;
        }"""
NEEDLE = "timeout"
LINES_IN_FILE = 30_000
LINES_FOR_EACH_MATCH = 1000
TIMED_FILES = 300
PROFILED_FILES = 4000
ROUNDS = 8
SHOWN_FUNCTIONS = 3
SECONDS = 15
POINT = ["--progress", "search_file", "--duration", str(SECONDS), "--terminate"]


def build_both(folder: Path) -> tuple[Path, Path]:
    shared = workspace.Workspace(workspace.default_root(), folder, None)
    source = folder / "ag-source"
    build.unpack(fetch.fetch_tarball(shared, RECIPE), source)
    fetch.install_dependencies(shared, RECIPE)
    run(Command(["sh", "-ec", RECIPE.build], source, cpus=CPUS))
    original = (source / "ag").rename(folder / "ag")

    printing = source / "src" / "print.c"
    text = printing.read_text()
    body = text.index("\n", text.index(LOOP_START))
    printing.write_text(text[:body] + SKIP_TO_LINE_END + text[body:])
    run(Command(["make"], source))
    return original, (source / "ag").rename(folder / "ag-changed")


def make_logs(folder: Path) -> None:
    """Links to one file, so that the page cache holds them all."""
    chooser = random.Random(0)
    words = "request served from cache for client after retry with status bytes path host".split()
    lines = [" ".join(chooser.choices(words, k=chooser.randint(8, 20))) +
             (f" {NEEDLE}" if number % LINES_FOR_EACH_MATCH == 0 else "")
             for number in range(1, LINES_IN_FILE + 1)]
    log = folder / "log"
    log.write_text("\n".join(lines) + "\n")
    for name, count in (("few", TIMED_FILES), ("many", PROFILED_FILES)):
        (folder / name).mkdir()
        for number in range(count):
            os.link(log, folder / name / f"{number}.log")


def search(program: Path, files: str, workers: int = CPUS) -> Command:
    return Command([program, "--workers", str(workers), NEEDLE, files], program.parent, cpus=CPUS)


def function_ns(program: Path) -> float:
    """By sampling a run with one worker: the function's time, with that of the C library."""
    command = search(program, "few", workers=1)
    profile = program.with_suffix(".record.hot")
    run(replace(command, argv=[HOTSEAT, "record", "-F", "4000", "-o", profile, "--",
                               *command.argv]))
    report = read_report(profile)
    totals = {row["name"]: row["total"]["cpu-time"] for row in report["functions"]}
    return float(totals[FUNCTION] - totals.get(CALLEE, 0))


def measure_change(folder: Path) -> Gains:
    original, changed = build_both(folder)
    make_logs(folder)
    experiments = search(original, "many")
    ranking = under_hotseat(experiments, folder / "ag.hot", POINT)["causal_functions"]
    if not ranking or ranking[0]["function"] != FUNCTION:
        sys.exit(f"the change is to {FUNCTION}, which is not what hotseat recommends")

    percent = round(100 * (1 - function_ns(changed) / function_ns(original)))
    report = under_hotseat(experiments, folder / "ag-fixed.hot",
                           [*POINT, "--fixed-line", FUNCTION, "--fixed-speedup", str(percent)])
    runs = interleave_runs({"original": search(original, "few"), "changed": search(changed, "few")},
                           ROUNDS)
    if len({"".join(sorted(result.stdout.splitlines()))
            for results in runs.values() for result in results}) != 1:
        sys.exit("the change alters the output")
    times = ratio([result.wall_s for result in runs["changed"]],
                  [result.wall_s for result in runs["original"]])
    curves = report["causal_functions"]
    return {
        f"CPU time in `{FUNCTION}`": bare(ranking[0]["cpu_share"]),
        **{f"Predicted gain from halving `{curve['function']}`": gain_in(curve, 0.5)
           for curve in ranking[:SHOWN_FUNCTIONS]},
        "Cut from its time by the change": bare(percent / 100),
        "Predicted gain at that cut": (gain_in(curves[0], percent / 100) if curves
                                       else str(report["points"][0]["withheld"])),
        "Measured gain": Estimate(1 - times.value, 1 - times.high, 1 - times.low),
    }


def show_change(folder: Path, results: Results) -> None:
    figures = results.take("change", lambda: measure_change(folder))
    print_table(["The Silver Searcher", "%"],
                [[name, in_percent(figure)] for name, figure in figures.items()])
