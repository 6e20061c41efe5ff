"""Shares perf's samples out among a program's functions."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .commands import output_of
from .functions import Function, FunctionTable

FREQUENCY_HZ = 2500
STACK_COPY_BYTES = 16384
# Only the frames up to the first one in the program matter.
MAX_FRAMES = 24
FRAME_ROW = re.compile(r"^\s*(?P<file_offset>[0-9a-f]+) \((?P<module>.*)\)$", re.MULTILINE)


@dataclass
class Samples:
    total: int = 0
    own: Counter[Function] = field(default_factory=Counter)
    credited: Counter[Function] = field(default_factory=Counter)


def record_command(recording: Path) -> list[str]:
    """Returns the words to put before a command to sample it."""
    return ["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
            "--event=cpu-clock:u", f"--freq={FREQUENCY_HZ}", "--mmap-pages=2048",
            f"--call-graph=dwarf,{STACK_COPY_BYTES}", f"--output={recording}", "--"]


def count_samples(script: str, program: Path, functions: FunctionTable) -> Samples:
    """Counts the stacks of `perf script`: a paragraph each, innermost frame first."""
    samples = Samples()
    for stack in filter(str.strip, script.split("\n\n")):
        samples.total += 1
        for depth, frame in enumerate(FRAME_ROW.finditer(stack)):
            if frame["module"] != str(program):
                continue
            # The procedure linkage table is in no function, and counts as a library.
            if function := functions.at_file_offset(int(frame["file_offset"], 16)):
                samples.credited[function] += 1
                if depth == 0:
                    samples.own[function] += 1
                break
    return samples


def read_samples(recordings: list[Path], program: Path, functions: FunctionTable) -> Samples:
    """Sums the samples of all threads in all of the recordings."""
    scripts = (output_of(["perf", "script", f"--input={recording}", "--fields=tid,ip,dso",
                          "--no-inline", f"--max-stack={MAX_FRAMES}"]) for recording in recordings)
    return count_samples("\n\n".join(scripts), program.resolve(), functions)
