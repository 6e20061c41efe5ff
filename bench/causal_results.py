"""Keeps each measurement of the causal benchmark in a file as soon as it is made."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

from harness import Estimate, show_progress

# A gain, or why there is none.
Gain = Estimate | str
Gains = Mapping[str, Gain]


class Results:
    def __init__(self, file: Path, reused: str | None) -> None:
        """Measurements in the file whose names start with `reused` are not made again."""
        self.file = file
        stored = json.loads(file.read_text()) if file.exists() else {}
        self.kept = {name: gains for name, gains in stored.items()
                     if reused is not None and name.startswith(reused)}

    def take(self, name: str, measure: Callable[[], Gains]) -> Gains:
        """A measurement that fails is empty, so that the others are still made."""
        if name not in self.kept:
            show_progress(name)
            try:
                gains = measure()
            except SystemExit as failure:
                print(f"{name} is missing: {failure}", file=sys.stderr)
                return {}
            self.kept[name] = {key: gain if isinstance(gain, str) else asdict(gain)
                               for key, gain in gains.items()}
            partial = self.file.with_suffix(".partial")
            partial.write_text(json.dumps(self.kept, indent=1))
            partial.replace(self.file)
            show_progress("")
        return {key: gain if isinstance(gain, str) else Estimate(**gain)
                for key, gain in self.kept[name].items()}


def bare(value: float) -> Estimate:
    """A value that comes without an interval."""
    return Estimate(value, value, value)


def in_percent(gain: Gain | None) -> str:
    if not isinstance(gain, Estimate):
        return gain or "-"
    return gain.scaled(100).format("{:.1f}") if gain.low < gain.high else f"{100 * gain.value:.1f}"
