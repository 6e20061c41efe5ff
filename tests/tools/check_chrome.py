#!/usr/bin/env python3
"""Checks a Chrome trace strictly, and prints its calls and names as JSON, in nanoseconds."""

import json
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn


def refuse(problem: str) -> NoReturn:
    sys.exit(f"check_chrome: {problem}")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) != len(pairs):
        refuse(f"a key is repeated in {pairs}")
    return dict(pairs)


def nest(calls: list[dict[str, Any]]) -> None:
    """Gives each call its depth as a viewer would, from the times and then the order alone."""
    stacks: dict[tuple[int, int], list[int]] = defaultdict(list)
    calls.sort(key=lambda call: (call["start"], -call["duration"]))
    for call in calls:
        open_ends = stacks[call["pid"], call["tid"]]
        end = call["start"] + call["duration"]
        while open_ends and open_ends[-1] < end:
            if open_ends.pop() > call["start"]:
                refuse(f"{call} overlaps the end of another call")
        call["depth"] = len(open_ends)
        open_ends.append(end)


def main() -> None:
    text = Path(sys.argv[1]).read_bytes().decode("utf-8")
    document = json.loads(text, parse_float=Decimal, parse_constant=refuse,
                          object_pairs_hook=unique_keys)
    result: dict[str, list[Any]] = {"calls": [], "process_name": [], "thread_name": []}
    for event in document["traceEvents"]:
        if not event.keys() >= {"ph", "pid", "tid", "ts", "cat", "name"}:
            refuse(f"{event} lacks a key that viewers need")
        if event["ph"] == "M":
            result[event["name"]].append(event["args"]["name"])
        elif event["ph"] == "X" and event["dur"] >= 0:
            result["calls"].append({
                "name": event["name"], "pid": event["pid"], "tid": event["tid"],
                "start": int(event["ts"] * 1000), "duration": int(event["dur"] * 1000),
                **event.get("args", {}),
            })
        else:
            refuse(f"unexpected {event}")
    nest(result["calls"])
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
