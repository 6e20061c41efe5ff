#!/usr/bin/env python3
"""Compares the frames at every instruction of a binary's functions with llvm-symbolizer's.

    compare_symbols.py SYMBOLIZE BINARY [REFERENCE]

llvm-symbolizer reads REFERENCE, a copy of the binary with plain debug information, if given.
Prints how many addresses agree and how many of them are in inlined code.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from typing import NamedTuple

CLONE_SUFFIX = re.compile(r"\.(cold|constprop|isra|llvm|localalias|lto_priv|part)\b.*")
STRUCTOR_VARIANT = re.compile(r"(?<=[CD])[0-4](?=[EIB])")
SHOWN_FAULTS = 3


class Frame(NamedTuple):
    symbol: str
    place: str
    name: str
    first_line: str


def output(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def functions(binary: str) -> dict[tuple[int, int], set[str]]:
    """The names of each range of code."""
    ranges: dict[tuple[int, int], set[str]] = defaultdict(set)
    for line in output(["nm", "--defined-only", "-S", binary]).splitlines():
        fields = line.split(maxsplit=3)
        if len(fields) == 4 and fields[2] in "tTwW":
            start = int(fields[0], 16)
            ranges[start, start + int(fields[1], 16)].add(CLONE_SUFFIX.sub("", fields[3]))
    return ranges


def instructions(binary: str, ranges: list[tuple[int, int]]) -> list[int]:
    listing = output(["objdump", "-d", "--no-show-raw-insn", binary])
    starts = {int(text, 16) for text in re.findall(r"^ +([0-9a-f]+):\t", listing, re.MULTILINE)}
    return sorted({at for start, end in ranges for at in range(start, end) if at in starts})


def our_frames(tool: str, binary: str, addresses: str) -> dict[int, list[Frame]]:
    frames = defaultdict(list)
    for line in output([tool, binary], addresses).splitlines():
        fields = line.split("\t")
        first_line = fields[4].split(":")[-1]
        frames[int(fields[0], 16)].append(Frame(fields[1], fields[2], fields[3], first_line))
    return frames


def llvm_frames(binary: str, addresses: str) -> dict[int, list[Frame]]:
    command = ["llvm-symbolizer-19", "--no-demangle", "--no-debuginfod", "--output-style=JSON"]
    frames = defaultdict(list)
    for line in output([*command, f"--obj={binary}"], addresses).splitlines():
        answer = json.loads(line)
        for frame in answer["Symbol"]:
            path = os.path.normpath(frame["FileName"]) if frame["Line"] else ""
            symbol = CLONE_SUFFIX.sub("", frame["FunctionName"])
            place = f"{path}:{frame['Line']}"
            first_line = str(frame["StartLine"])
            frames[int(answer["Address"], 16)].append(Frame(symbol, place, "", first_line))
    return frames


def without_rejoined_parts(frames: list[Frame]) -> list[Frame]:
    """Where GCC inlined a part of a function into the rest, llvm-symbolizer shows two frames."""
    return frames[:1] + [
        outer
        for inner, outer in zip(frames, frames[1:])
        if outer.symbol != inner.symbol or outer.place.split(":")[-1] != outer.first_line
    ]


def agrees(ours: Frame, theirs: Frame, aliases: list[set[str]]) -> bool:
    if ours.place != theirs.place and not (ours.place.endswith(":0") and theirs.place == ":0"):
        return False
    if STRUCTOR_VARIANT.sub("", ours.symbol) == STRUCTOR_VARIANT.sub("", theirs.symbol):
        return True
    if any({ours.symbol, theirs.symbol} <= s for s in aliases):
        return True
    # Where DWARF has no linkage name, llvm-symbolizer gives the bare name.
    return not theirs.symbol.startswith("_Z") and theirs.symbol.split("<")[0] in ours.name


def main() -> int:
    tool, binary = sys.argv[1:3]
    reference = sys.argv[-1]
    ranges = functions(reference)
    aliases = [names for names in ranges.values() if len(names) > 1]
    addresses = instructions(reference, list(ranges))
    text = "".join(f"{address:#x}\n" for address in addresses)
    ours, theirs = our_frames(tool, binary, text), llvm_frames(reference, text)

    faults = []
    for address in addresses:
        mine, other = ours[address], theirs[address]
        if len(mine) != len(other):
            mine, other = without_rejoined_parts(mine), without_rejoined_parts(other)
        if len(mine) != len(other) or not all(agrees(a, b, aliases) for a, b in zip(mine, other)):
            faults.append(f"{address:#x}:\n  ours {mine}\n  llvm {other}")
    if faults:
        print("\n".join(faults[:SHOWN_FAULTS]), f"{len(faults)} of {len(addresses)} differ")
        return 1
    print(len(addresses), sum(len(ours[address]) > 1 for address in addresses))
    return 0


if __name__ == "__main__":
    sys.exit(main())
