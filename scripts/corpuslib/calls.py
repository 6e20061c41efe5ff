"""Counts the calls of a program's functions with `hotseat trace`."""

import json
from collections import Counter
from pathlib import Path

from .commands import CorpusError, output_of
from .functions import Function, FunctionTable


def trace_command(hotseat: Path, recording: Path) -> list[str]:
    """Returns the words to put before a command to trace all of its functions."""
    return [str(hotseat), "trace", "--fixed", "-f", "*", "-o", str(recording), "--"]


def read_calls(hotseat: Path, recording: Path, functions: FunctionTable) -> Counter[Function]:
    report = json.loads(output_of([hotseat, "report", recording, "--json"]))
    if lost := report["quality"]["lost"]:
        raise CorpusError(f"the trace lost {lost} events, so its call counts are not exact")
    calls: Counter[Function] = Counter()
    for row in report["functions"]:
        function = functions.named(row["symbol"], row["file"] or "")
        if function and row["calls"]:
            calls[function] += row["calls"]
    return calls
