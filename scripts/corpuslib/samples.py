"""Shares perf's samples out among a program's functions."""

import os
import re
import resource
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .commands import output_of
from .functions import Function, FunctionTable

FREQUENCY_HZ = 2500
STACK_COPY_BYTES = 16384
RING_PAGES = 2048
# What the kernel lets anybody lock for each CPU, by default.
FREE_RING_PAGES = 128
# Only the frames up to the first one in the program matter.
MAX_FRAMES = 24
# A perf that has the field dsoff puts the offset in the file after the module, and may give the
# address in memory. An older one gives that offset as the address.
FRAME_ROW = re.compile(
    r"^\s*(?P<address>[0-9a-f]+) \((?P<module>.*?)(?:\+0x(?P<offset>[0-9a-f]+))?\)$", re.MULTILINE)


@dataclass
class Samples:
    total: int = 0
    own: Counter[Function] = field(default_factory=Counter)
    credited: Counter[Function] = field(default_factory=Counter)


def ring_pages() -> int:
    """Returns the size of each CPU's ring: a power of two that this user may lock."""
    limit_bytes, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    if os.geteuid() == 0 or limit_bytes == resource.RLIM_INFINITY:
        return RING_PAGES
    # Half is left for a second rank.
    allowed = limit_bytes // resource.getpagesize() // (os.cpu_count() or 1) // 2
    return min(RING_PAGES, 1 << (max(allowed, FREE_RING_PAGES).bit_length() - 1))


def record_command(recording: Path) -> list[str]:
    """Returns the words to put before a command to sample it."""
    return ["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
            "--event=cpu-clock:u", f"--freq={FREQUENCY_HZ}", f"--mmap-pages={ring_pages()}",
            f"--call-graph=dwarf,{STACK_COPY_BYTES}", "--user-callchains",
            f"--output={recording}", "--"]


def count_samples(script: str, program: Path, functions: FunctionTable) -> Samples:
    """Counts the stacks of `perf script`: a paragraph each, innermost frame first."""
    samples = Samples()
    for stack in filter(str.strip, script.split("\n\n")):
        samples.total += 1
        for depth, frame in enumerate(FRAME_ROW.finditer(stack)):
            if frame["module"] != str(program):
                continue
            # The procedure linkage table is in no function, and counts as a library.
            if function := functions.at_file_offset(int(frame["offset"] or frame["address"], 16)):
                samples.credited[function] += 1
                if depth == 0:
                    samples.own[function] += 1
                break
    return samples


def script_fields() -> str:
    """Returns the fields with which this perf prints each frame's offset in its file."""
    usage = subprocess.run(["perf", "script", "-h", "fields"], capture_output=True, text=True)
    return "tid,ip,dso,dsoff" if "dsoff" in usage.stdout + usage.stderr else "tid,ip,dso"


def read_samples(recordings: list[Path], program: Path, functions: FunctionTable) -> Samples:
    """Sums the samples of all threads in all of the recordings."""
    fields = script_fields()
    scripts = (output_of(["perf", "script", f"--input={recording}", f"--fields={fields}",
                          "--no-inline", f"--max-stack={MAX_FRAMES}"]) for recording in recordings)
    return count_samples("\n\n".join(scripts), program.resolve(), functions)
