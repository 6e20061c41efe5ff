#!/usr/bin/env python3
"""Checks a Chrome trace strictly, and prints its calls, arrows and names as JSON, in ns."""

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


def call_around(calls: list[dict[str, Any]], event: dict[str, Any]) -> dict[str, Any]:
    """The innermost call at the event, which is where a viewer ties an arrow."""
    around = [call for call in calls if (call["pid"], call["tid"]) == (event["pid"], event["tid"])
              and 0 <= event["ts"] * 1000 - call["start"] < call["duration"]]
    if not around:
        refuse(f"{event} is in no call")
    return {"pid": event["pid"], "in": around[-1]["name"], "time": int(event["ts"] * 1000)}


def arrows(calls: list[dict[str, Any]], points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each is a start, an instant with the message's facts, and a finish at that instant."""
    result = []
    for start, instant, finish in zip(points[::3], points[1::3], points[2::3], strict=True):
        if [start["ph"], instant["ph"], finish["ph"]] != ["s", "I", "f"] or (
                start["id"] != finish["id"] or instant["ts"] != finish["ts"]):
            refuse(f"{start} has no proper end")
        if finish["ts"] < start["ts"]:
            refuse(f"{finish} arrives before it is sent")
        result.append({"id": start["id"], "send": call_around(calls, start),
                       "receive": call_around(calls, finish), **instant["args"]})
    if len({arrow["id"] for arrow in result}) != len(result):
        refuse("two arrows share an id")
    return result


def main() -> None:
    text = Path(sys.argv[1]).read_bytes().decode("utf-8")
    document = json.loads(text, parse_float=Decimal, parse_constant=refuse,
                          object_pairs_hook=unique_keys)
    result: dict[str, list[Any]] = {"calls": [], "process_name": [], "thread_name": []}
    points = []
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
        elif event["ph"] in ("s", "I", "f"):
            points.append(event)
        else:
            refuse(f"unexpected {event}")
    nest(result["calls"])
    result["arrows"] = arrows(result["calls"], points)
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
