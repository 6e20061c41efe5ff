"""How much of the time the built-in model's top functions hold, in programs that it never saw."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import differences, hotseat_json, mean, print_table, workspace
from real_programs import corpus_manifest, read_table, write_table

Score = dict[str, Any]

CUTS = {"top5pct": "Top 5 %", "top10pct": "Top 10 %", "top10": "Top 10", "top20": "Top 20"}
HEURISTICS = {"size": "Size", "instructions": "IR size", "loop_depth": "Loop depth",
              "wu_larus": "Wu-Larus"}
RANKINGS = {"model": "Model", "edge_free": "No edges", **HEURISTICS, "oracle": "Oracle"}
FOLDS = 4
# The points by which size has to lead for a package to count as a loss.
CLEAR_LOSS = 10


def by_package(document: Score) -> dict[str, list[Score]]:
    """A package counts once, however many workloads it has. They are named PACKAGE.WORKLOAD."""
    packages = defaultdict(list)
    for workload in document["programs"]:
        packages[workload["name"].partition(".")[0]].append(workload)
    return packages


def percent(workloads: Sequence[Score], ranking: str, cut: str) -> float:
    tables = [w["coverage"] if ranking == "model" else w["baselines"][ranking] for w in workloads]
    return 100 * statistics.fmean(table[cut] for table in tables)


def print_means(title: str, packages: Sequence[list[Score]]) -> None:
    def column(ranking: str, cut: str) -> list[float]:
        return [percent(workloads, ranking, cut) for workloads in packages]

    rows = [[name, *(f"{statistics.fmean(column(ranking, cut)):.1f}" for cut in CUTS)]
            for ranking, name in RANKINGS.items()]

    def best_heuristic(cut: str) -> list[float]:
        return max((column(heuristic, cut) for heuristic in HEURISTICS), key=statistics.fmean)

    def leads(rival: Callable[[str], list[float]]) -> list[str]:
        return [mean(differences(column("model", cut), rival(cut))).format("{:+.1f}")
                for cut in CUTS]

    def losses(cut: str) -> int:
        return sum(lead > CLEAR_LOSS
                   for lead in differences(column("size", cut), column("model", cut)))

    rows.append(["Lead over the best heuristic", *leads(best_heuristic)])
    rows.append(["Lead over no edges", *leads(lambda cut: column("edge_free", cut))])
    rows.append([f"Losses to size by over {CLEAR_LOSS}", *(str(losses(cut)) for cut in CUTS)])
    print_table([f"{title}, {len(packages)} packages", *CUTS.values()], rows)


def print_details(title: str, groups: dict[str, list[list[Score]]]) -> None:
    """Each group of packages gets a row of means."""
    def cell(packages: list[list[Score]], cut: str) -> str:
        return " / ".join(
            f"{statistics.fmean(percent(workloads, ranking, cut) for workloads in packages):.0f}"
            for ranking in ("model", "size"))

    print_table([f"{title}: model / size", *CUTS.values()],
                [[name, *(cell(packages, cut) for cut in CUTS)]
                 for name, packages in groups.items()])


def group_by(packages: dict[str, list[Score]],
             key: Callable[[str, Score], str]) -> dict[str, list[list[Score]]]:
    groups = defaultdict(list)
    for name, workloads in packages.items():
        groups[key(name, workloads[0])].append(workloads)
    return dict(sorted(groups.items()))


def language_of(_name: str, score: Score) -> str:
    return f"All {score['language']}"


def describe_package(name: str, score: Score) -> str:
    return f"{name} ({score['language']}, {score['quality']['functions']:,} functions)"


def print_calls(documents: dict[str, Score]) -> None:
    print_table(["Calls", "Functions", "Median factor", "Within 10×", "Correlation of logs"],
                [[title, f"{calls['counted']:,}", f"{calls['median_factor']:.0f}",
                  f"{100 * calls['within_tenfold']:.0f} %", f"{calls['correlation']:.2f}"]
                 for title, document in documents.items()
                 if (calls := document["calls"])["counted"]])


def without_library_time(manifest: Path) -> Path:
    """A manifest of the test split whose labels have plain self time."""
    folder = workspace("accuracy")
    runs = [row for row in read_table(manifest) if row["split"] == "test"]
    for row in runs:
        labels = folder / f"{row['name']}.tsv"
        write_table(labels, ("symbol", "file", "self"), read_table(row["labels"]))
        row["labels"] = str(labels)
    write_table(folder / "manifest.tsv", list(runs[0]), runs)
    return folder / "manifest.tsv"


def main() -> None:
    manifest = corpus_manifest()
    test = hotseat_json("eval", manifest)
    packages = by_package(test)
    print_means("Test split", list(packages.values()))
    print_details("Test split",
                  group_by(packages, describe_package) | group_by(packages, language_of))
    plain = hotseat_json("eval", without_library_time(manifest))
    print_means("Test split, plain self time", list(by_package(plain).values()))

    folded = hotseat_json("train", manifest, "--folds", str(FOLDS))
    packages = by_package(folded)
    print_means("Cross-validation", list(packages.values()))
    print_details("Cross-validation", group_by(packages, language_of))
    print_calls({"Test split": test, "Cross-validation": folded})


if __name__ == "__main__":
    main()
