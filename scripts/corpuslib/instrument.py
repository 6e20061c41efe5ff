"""Makes a program that counts its control flow from the IR of a built one, and reads its counts."""

import re
from array import array
from dataclasses import dataclass
from operator import add
from pathlib import Path
from typing import NamedTuple

from .build import make_empty
from .commands import output_of, run_logged
from .recipe import COMPILERS
from .workspace import CORPUS

# The IR calls LLVM's runtimes, which have some names in common with these.
GCC_RUNTIMES = ("libgomp.", "libgfortran.")


class Key(NamedTuple):
    """What a function's counts are stored under."""

    symbol: str
    #: The source's base name for a function that only this source sees, else empty.
    file: str
    shape: str


class CountedFunction(NamedTuple):
    key: Key
    #: Its name in the built program, or empty if it is not there.
    object_symbol: str
    #: Its calls, then its edges.
    counters: slice


@dataclass
class CountingProgram:
    path: Path
    functions: list[CountedFunction]
    #: Sources without exact IR.
    left_out: list[str]

    @property
    def counter_count(self) -> int:
        return int(self.functions[-1].counters.stop) if self.functions else 0

    def read_counts(self, folder: Path) -> list[int]:
        """Adds up the files that its threads and processes left in `folder`."""
        total = [0] * self.counter_count
        for path in folder.iterdir():
            if counts := array("Q", path.read_bytes()):
                total = list(map(add, total, counts))
        return total


def read_listing(listing: Path, path: Path) -> CountingProgram:
    program = CountingProgram(path, [], [])
    for line in listing.read_text(errors="surrogateescape").splitlines():
        if line.startswith("#"):
            program.left_out.append(line[1:])
            continue
        symbol, file, shape, object_symbol, count = line.split("\t")
        first = program.counter_count
        program.functions.append(CountedFunction(Key(symbol, file, shape), object_symbol,
                                                 slice(first, first + int(count))))
    return program


def library_options(original: Path) -> list[str]:
    """Returns the options that link the shared libraries which `original` links."""
    needed = re.findall(r"\(NEEDED\).*\[(.*)]", output_of(["readelf", "--dynamic", original]))
    found = re.findall(r"(\S+) => (/\S+)", output_of(["ldd", original])) if needed else []
    paths = [path for name, path in found if name in needed and not name.startswith(GCC_RUNTIMES)]
    return [option for path in paths for option in (path, f"-Wl,-rpath,{Path(path).parent}")]


def build_counting_program(hotseat: Path, original: Path, folder: Path) -> CountingProgram:
    make_empty(folder)
    helper = hotseat.parents[1] / "lib" / "hotseat" / "hotseat-llvm"
    output_of([helper, "instrument", original, folder])
    program = read_listing(folder / "functions.tsv", folder / original.name)
    objects = sorted(folder.glob("*.o"), key=lambda path: int(path.stem))

    runtime = folder / "counters.o"
    output_of([COMPILERS["gcc"]["CC"], "-O2", f"-DCOUNTER_COUNT={program.counter_count}", "-c",
               CORPUS / "counters.c", "-o", runtime])
    # flang adds its own runtime and OpenMP's. Symbols stay undefined where the IR has a call that
    # the compiler found dead, or one into a source that is left out: a run that gets there crashes.
    run_logged("linking the counting program",
               [COMPILERS["clang"]["FC"], "-no-pie", "-Wl,--warn-unresolved-symbols,--as-needed",
                *objects, runtime, *library_options(original), "-fopenmp", "-lstdc++", "-latomic",
                "-o", program.path], folder, folder / "link.log")
    return program
