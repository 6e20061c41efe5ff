"""Counts the calls of a program's functions with `hotseat trace`."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .commands import CorpusError, output_of
from .functions import Function, FunctionTable

ENTRY_POINT = "_start"
#: In the names of the rows for parallel regions and barriers, which are not functions.
OPENMP_CONSTRUCT = " [omp "


@dataclass
class Calls:
    counts: Counter[Function] = field(default_factory=Counter)
    #: Symbols that could not be traced, or whose count fits several static functions.
    unmeasured: set[str] = field(default_factory=set)


def trace_command(hotseat: Path, recording: Path) -> list[str]:
    """Returns the words to put before a command to trace all of its functions."""
    return [str(hotseat), "trace", "--fixed", "--no-samples", "-f", "*", "-o", str(recording), "--"]


def read_calls(hotseat: Path, recording: Path, program: Path, functions: FunctionTable) -> Calls:
    """Sums the calls of all threads and ranks."""
    report = json.loads(output_of([hotseat, "report", recording, "--json"]))
    quality = report["quality"]
    if quality["lost"] or quality["cut_short"]:
        raise CorpusError("the trace lost events or was cut short, so its counts are not exact")
    calls = Calls()
    for row in report["functions"]:
        if row["calls"] == 0 or row["module"] != program.name:
            continue
        if row["symbol"] == ENTRY_POINT or OPENMP_CONSTRUCT in row["symbol"]:
            continue
        function = functions.named(row["symbol"], row["file"] or "")
        if function and row["calls_complete"]:
            calls.counts[function] += row["calls"]
        else:
            calls.unmeasured.add(row["symbol"])
    return calls
