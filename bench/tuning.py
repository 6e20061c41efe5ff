"""What `hotseat train --from` gains on another input and a later version, and costs elsewhere.

Usage: scripts/bench tuning [MANIFEST [MODEL]]. The model must not have seen the test split.
"""

import json
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from harness import HOTSEAT, Command, differences, mean, print_table, run, show_progress, workspace
from packages import Package
from real_programs import manifest_and_model, read_table, write_table

CUTS = {"top10pct": "Top 10 %", "top20": "Top 20"}
# The Debian package and the version.
EARLIER_LUA = ("lua5.3", "5.3.6")

Row = dict[str, str]
Coverage = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """One score before and after tuning. The trials of one program are averaged first."""

    program: str
    before: Coverage
    after: Coverage


def hotseat(*arguments: str | Path) -> str:
    return run(Command([HOTSEAT, *arguments], cpus=2)).stdout


def coverage(model: Path, row: Row) -> Coverage:
    score = hotseat("eval", "--json", "--model", model, row["program"], row["labels"])
    return dict(json.loads(score)["coverage"])


def tune(model: Path, row: Row, tuned: Path) -> None:
    hotseat("train", "--from", row["labels"], "--program", row["program"], "--model", model,
            "-o", tuned)


def test_scores(model: Path, manifest: Path) -> dict[str, Coverage]:
    document = json.loads(hotseat("eval", "--json", "--model", model, manifest))
    return {score["name"]: score["coverage"] for score in document["programs"]}


def average(scores: list[Coverage]) -> Coverage:
    return {cut: statistics.fmean(score[cut] for score in scores) for cut in CUTS}


def try_inputs(model: Path, manifest: Path, rows: list[Row],
               folder: Path) -> dict[str, list[Trial]]:
    """Tunes on each workload of each test program that has several, and scores all the rest."""
    tests = [row for row in rows if row["split"] == "test"]
    before = test_scores(model, manifest)
    trials = defaultdict(list)
    for row in tests:
        siblings = [other["name"] for other in tests
                    if other["program"] == row["program"] and other is not row]
        if not siblings:
            continue
        show_progress(f"tuning on {row['name']}")
        tune(model, row, folder / "tuned.model")
        after = test_scores(folder / "tuned.model", manifest)
        strangers = [other["name"] for other in tests if other["group"] != row["group"]]
        for title, names in (("The same input", [row["name"]]), ("Another input", siblings),
                             ("Other programs", strangers)):
            trials[title].append(Trial(row["program"], average([before[name] for name in names]),
                                       average([after[name] for name in names])))
    show_progress("")
    return trials


def print_inputs(trials: dict[str, list[Trial]]) -> None:
    def cells(chosen: list[Trial], cut: str) -> list[str]:
        programs = sorted({trial.program for trial in chosen})
        before = [100 * statistics.fmean(t.before[cut] for t in chosen if t.program == program)
                  for program in programs]
        after = [100 * statistics.fmean(t.after[cut] for t in chosen if t.program == program)
                 for program in programs]
        return [f"{statistics.fmean(before):.1f} to {statistics.fmean(after):.1f}",
                mean(differences(after, before)).format("{:+.1f}")]

    count = len({trial.program for trial in trials["Another input"]})
    print_table([f"Tuned on one input of each of {count} programs",
                 *(title for cut in CUTS.values() for title in (cut, "Change"))],
                [[title, *(cell for cut in CUTS for cell in cells(chosen, cut))]
                 for title, chosen in trials.items()])


def train_without(group: str, rows: list[Row], folder: Path) -> Path:
    write_table(folder / "manifest.tsv", list(rows[0]),
                [row for row in rows if row["group"] != group])
    show_progress(f"training a model without {group}")
    hotseat("train", folder / "manifest.tsv", "--networks", "1", "-o", folder / "start.model")
    return folder / "start.model"


def try_versions(rows: list[Row], folder: Path) -> None:
    """Tunes on recordings of an earlier Lua, and scores the corpus's."""
    later = {row["name"]: row for row in rows if row["name"].startswith("lua.")}
    start = train_without("lua", rows, folder)
    tuned = folder / "tuned.model"
    table = []
    earlier = Package("lua", folder, with_hotseat=True, release=EARLIER_LUA)
    # This version takes Linux to mean that readline is there.
    earlier.recipe = replace(earlier.recipe,
                             build=earlier.recipe.build.replace("USE_LINUX", "USE_POSIX"))
    run(earlier.build_command())
    for workload in earlier.recipe.workloads:
        recording = folder / f"{workload.name}.hot"
        run(Command([HOTSEAT, "record", "-o", recording, "--", earlier.program,
                     *workload.arguments], cwd=earlier.inputs()))
        hotseat("train", "--from", recording, "--model", start, "-o", tuned)
        for name, row in later.items():
            before, after = coverage(start, row), coverage(tuned, row)
            table.append([f"{workload.name}, {name.removeprefix('lua.')}",
                          *(f"{100 * before[cut]:.1f} to {100 * after[cut]:.1f}" for cut in CUTS)])
    print_table([f"Tuned on Lua {earlier.recipe.version}, scored on the corpus's", *CUTS.values()],
                table)


def main() -> None:
    manifest, model = manifest_and_model(sys.argv[1:])
    rows = read_table(manifest)
    folder = workspace("tuning")
    print_inputs(try_inputs(model, manifest, rows, folder))
    try_versions(rows, folder)


if __name__ == "__main__":
    main()
