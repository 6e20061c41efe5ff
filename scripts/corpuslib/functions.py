"""The functions of an ELF program, under the names that the labels use."""

import re
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path, PurePath
from typing import NamedTuple

from .commands import CorpusError, output_of

CLONE_SUFFIXES = re.compile(
    r"\.(cold|constprop|isra|llvm|localalias|lto_priv|part|specialized)(\..*)?$")
SYMBOL_ROW = re.compile(r" *\d+: (?P<address>\w+) +(?P<size>\w+) (?P<type>\w+) +(?P<bind>\w+)"
                        r" +\w+ +(?P<section>\w+) ?(?P<name>.*)")


class Function(NamedTuple):
    symbol: str
    #: The source's base name if other functions have the same symbol, else empty.
    file: str


class Extent(NamedTuple):
    """The code of one ELF symbol. `file` is empty for a global symbol."""

    elf_vaddr: int
    size_bytes: int
    symbol: str
    file: str


class Segment(NamedTuple):
    file_offset: int
    elf_vaddr: int
    size_bytes: int


def original_symbol(symbol: str) -> str:
    return CLONE_SUFFIXES.sub("", symbol)


def read_extents(program: Path) -> list[Extent]:
    _, found, table = output_of(["readelf", "--syms", "--wide", program]).partition("'.symtab'")
    if not found:
        raise CorpusError(f"{program} has no symbols; keep the build from stripping it")
    extents = []
    file = ""
    for row in filter(None, map(SYMBOL_ROW.fullmatch, table.splitlines())):
        if row["type"] == "FILE":
            file = PurePath(row["name"]).name
        elif row["type"] == "FUNC" and row["section"] != "UND" and int(row["size"], 0) > 0:
            extents.append(Extent(int(row["address"], 16), int(row["size"], 0), row["name"],
                                  file if row["bind"] == "LOCAL" else ""))
    return extents


def read_segments(program: Path) -> list[Segment]:
    rows = (line.split() for line in output_of(["readelf", "-lW", program]).splitlines())
    return [Segment(int(row[1], 16), int(row[2], 16), int(row[4], 16))
            for row in rows if row[:1] == ["LOAD"]]


class FunctionTable:
    """Finds a program's functions by address or by name. A clone counts as its original."""

    def __init__(self, extents: list[Extent], segments: list[Segment]) -> None:
        self._segments = segments
        # A clone is always local, so only originals show whether a name is used twice.
        self._files: dict[str, set[str]] = defaultdict(set)
        global_symbols = {extent.symbol for extent in extents if not extent.file}
        for extent in extents:
            symbol = original_symbol(extent.symbol)
            if symbol == extent.symbol or symbol not in global_symbols:
                self._files[symbol].add(extent.file)

        # Of the aliases at one address, such as a constructor's two, the least name stands for all.
        least: dict[int, Extent] = {}
        for extent in sorted(extents):
            least.setdefault(extent.elf_vaddr, extent)
        self._extents = list(least.values())
        self._aliases = {extent.symbol: least[extent.elf_vaddr] for extent in extents
                         if len(self._files[original_symbol(extent.symbol)]) == 1}

    @classmethod
    def read(cls, program: Path) -> "FunctionTable":
        return cls(read_extents(program), read_segments(program))

    def _function(self, symbol: str, file: str) -> Function:
        symbol = original_symbol(symbol)
        files = self._files[symbol]
        return Function(symbol, file if len(files) > 1 and file in files else "")

    def named(self, symbol: str, file: str) -> Function | None:
        """Returns None if there is no such function, or if `file` does not single one out."""
        if extent := self._aliases.get(symbol):
            return self._function(extent.symbol, extent.file)
        function = self._function(symbol, PurePath(file).name)
        files = self._files[function.symbol]
        return function if len(files) == 1 or function.file in files else None

    def at_file_offset(self, file_offset: int) -> Function | None:
        for segment in self._segments:
            if 0 <= file_offset - segment.file_offset < segment.size_bytes:
                return self._at_vaddr(file_offset - segment.file_offset + segment.elf_vaddr)
        return None

    def _at_vaddr(self, elf_vaddr: int) -> Function | None:
        index = bisect_right(self._extents, elf_vaddr, key=lambda extent: extent.elf_vaddr) - 1
        if index < 0:
            return None
        extent = self._extents[index]
        if elf_vaddr >= extent.elf_vaddr + extent.size_bytes:
            return None
        return self._function(extent.symbol, extent.file)
