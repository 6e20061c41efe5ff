#!/usr/bin/env python3
"""Checks `hotseat report --json` against each row of EXPECTED.tsv in a folder of real profiles.

Usage: check_public_profiles.py FOLDER
"""

import csv
import functools
import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any


@functools.cache
def report(path: Path) -> Any:
    result = subprocess.run(["hotseat", "report", "--json", "--threads", path], check=True,
                            capture_output=True)
    return json.loads(result.stdout)


def find_metric(row: dict[str, str]) -> tuple[str, float]:
    """The metric's name in JSON, and how many of its units make one of the row's."""
    described = row["metric"]
    if described.startswith("self us"):
        return "wall-time", 1000
    if described == "self ticks":
        return "wall-time", 1e9 / int(row["note"].split()[0])
    if row["file"].startswith("perf-"):
        event, what = described.rsplit(" ", 1)
        return (event if what == "period" else f"{event}-samples"), 1
    return described.split("/")[0], 1


def self_values(document: Any, row: dict[str, str], metric: str) -> dict[str, float]:
    """By symbol or by module, and of one thread if the row names one."""
    functions = {function["id"]: function for function in document["functions"]}
    parts = document["functions"]
    if match := re.search(r"tid (\d+)", row["metric"]):
        parts = [part for thread in document["threads"] if thread["tid"] == int(match[1])
                 for part in thread["functions"]]
    by_module = row["top_self_function"].startswith("module ")
    values: dict[str, float] = defaultdict(float)
    for part in parts:
        function = functions[part["id"]]
        name = f"module {function['module']}" if by_module else function["symbol"]
        values[name] += part["self"][metric]
    return values


def check(folder: Path, row: dict[str, str]) -> str | None:
    """Returns what is wrong."""
    document = report(folder / row["file"])
    metric, scale = find_metric(row)

    def agrees(value: float, expected: str) -> bool:
        # Ticks are rounded to nanoseconds.
        return math.isclose(value, float(expected) * scale, rel_tol=1e-14,
                            abs_tol=2 if scale < 1 else 1e-9)

    totals = {entry["name"]: entry["total"] for entry in document["metrics"]}
    if metric not in totals:
        return f"the metrics are {list(totals)}"
    if "default type" in row["note"] and next(iter(totals)) != metric:
        return "it is not the first metric"
    values = self_values(document, row, metric)
    if not agrees(sum(values.values()), row["total"]):
        return f"the self values add up to {sum(values.values())}"
    if "tid" not in row["metric"] and not agrees(totals[metric], row["total"]):
        return f"the total is {totals[metric]}"
    if row["top_self_function"] == "-":
        return None
    most = max(values.values())
    top = {name for name, value in values.items() if value >= most - (scale < 1)}
    if top != set(row["top_self_function"].split(" | ")) or not agrees(most, row["top_self_value"]):
        return f"the top is {top}, with {most}"
    return None


def main() -> None:
    folder = Path(sys.argv[1])
    with open(folder / "EXPECTED.tsv", newline="", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    failures = 0
    for row in rows:
        try:
            problem = check(folder, row)
        except subprocess.CalledProcessError as failure:
            problem = failure.stderr.decode().splitlines()[0]
        if problem:
            failures += 1
            print(f"{row['file']}, {row['metric']}: {problem}")
    print(f"{len(rows) - failures} of {len(rows)} rows hold")
    sys.exit(1 if failures or not rows else 0)


if __name__ == "__main__":
    main()
