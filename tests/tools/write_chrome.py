#!/usr/bin/env python3
"""Writes a Chrome trace of random calls, and prints their self times as folded stacks.

    write_chrome.py SEED FILE

Calls often share a start or an end. One thread has shuffled "X" events, one has pairs of "B" and
"E" in order, and one has both.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator

Event = dict[str, object]
SHARES_OF_PAIRS = [0, 1, 0.5]


def calls(chance: random.Random, tid: int, path: list[str], start: int, end: int,
          self_times: Counter[str]) -> Iterator[Event]:
    """Of a call and those within it. None is as long as its caller, or has its caller's name."""
    common = {"pid": 1, "tid": tid, "name": path[-1]}
    is_pair = chance.random() < SHARES_OF_PAIRS[tid]
    phase: Event = {"ph": "B"} if is_pair else {"ph": "X", "dur": end - start}
    yield {**common, "ts": start, **phase}
    self_times[";".join(path)] += end - start
    cuts = sorted({start, end, *(chance.randint(start, end) for _ in range(4))})
    for first, last in zip(cuts, cuts[1:]):
        if len(cuts) > 2 and len(path) < 6 and chance.random() < 0.7:
            self_times[";".join(path)] -= last - first
            name = f"{chance.choice('fgh')}{len(path)}"
            yield from calls(chance, tid, [*path, name], first, last, self_times)
    if is_pair:
        yield {**common, "ph": "E", "ts": end}


def main() -> None:
    chance = random.Random(int(sys.argv[1]))
    self_times: Counter[str] = Counter()
    events: list[Event] = []
    for tid in range(len(SHARES_OF_PAIRS)):
        own = [event for start in range(0, 10000, 1000)
               for event in calls(chance, tid, ["root"], start, start + 1000, self_times)]
        events += own if SHARES_OF_PAIRS[tid] else chance.sample(own, len(own))
    with open(sys.argv[2], "w") as out:
        json.dump({"traceEvents": events}, out, indent=1)
    print("\n".join(sorted(f"{path} {1000 * us}" for path, us in self_times.items() if us)))


if __name__ == "__main__":
    main()
