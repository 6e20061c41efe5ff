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


def main() -> None:
    text = Path(sys.argv[1]).read_bytes().decode("utf-8")
    document = json.loads(text, parse_float=Decimal, parse_constant=refuse,
                          object_pairs_hook=unique_keys)
    stacks: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    last_ns: dict[tuple[int, int], int] = defaultdict(int)
    result: dict[str, list[Any]] = {"calls": [], "process_name": [], "thread_name": []}
    for event in document["traceEvents"]:
        track = (event["pid"], event["tid"])
        if event["ph"] == "M":
            result[event["name"]].append(event["args"]["name"])
            continue
        time_ns = int(event["ts"] * 1000)
        if time_ns < last_ns[track]:
            refuse(f"time runs backwards at {event}")
        last_ns[track] = time_ns
        if event["ph"] == "B":
            call = {"name": event["name"], "tid": event["tid"], "depth": len(stacks[track]),
                    "start": time_ns}
            result["calls"].append(call)
            stacks[track].append(call)
        elif event["ph"] == "E" and stacks[track]:
            call = stacks[track].pop()
            call.update(event.get("args", {}), duration=time_ns - call["start"])
        else:
            refuse(f"unexpected {event}")
    if any(stacks.values()):
        refuse("calls are left open")
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
