"""Reads Callgrind's files by address, and runs Callgrind so that its files can be compared."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

# A module's base name, and an address as its file has it.
Place = tuple[str, int]

UNKNOWN_MODULE = "???"
NAME = re.compile(r"\((\d+)\)(?: (.*))?")
LOADED = re.compile(r"Reading syms from (.*)\n.*svma (0x\w+), avma (0x\w+)")


@dataclass
class Costs:
    # By event, such as "Ir": what each instruction cost itself.
    own: dict[str, Counter[Place]] = field(default_factory=lambda: defaultdict(Counter))
    # By the calling instruction.
    calls: Counter[Place] = field(default_factory=Counter)

    def total(self, event: str = "Ir") -> int:
        return sum(self.own[event].values())


def callgrind_argv(output: str, *options: str) -> list[str]:
    """Goes before a command. The log tells read_costs() where the modules were."""
    return ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--skip-plt=no", "-v", "-v",
            f"--log-file={output}.log", f"--callgrind-out-file={output}", *options]


def read_biases(log: Path) -> list[tuple[int, str]]:
    text = log.read_text(errors="replace") if log.exists() else ""
    return sorted((int(loaded, 16) - int(linked, 16), Path(path).name)
                  for path, linked, loaded in LOADED.findall(text) if "callgrind" not in path)


def locate(module: str, address: int, biases: Sequence[tuple[int, str]]) -> Place:
    """Callgrind knows no module for code outside .text, such as the PLT."""
    if module == UNKNOWN_MODULE:
        for bias, name in reversed(biases):
            if bias <= address:
                return name, address - bias
    return module, address


def next_address(word: str, last: int) -> int:
    if word == "*":
        return last
    return int(word, 0) + (last if word[0] in "+-" else 0)


def read_costs(path: Path) -> Costs:
    """The file has one part, and positions of an address and a line."""
    costs = Costs()
    biases = read_biases(Path(f"{path}.log"))
    events: list[str] = []
    modules: dict[str, str] = {}
    module, address, calls = "", 0, None
    for line in path.read_text(errors="replace").splitlines():
        key, _, value = line.partition("=")
        if line.startswith("events:"):
            events = line.split()[1:]
        elif key in ("ob", "cob") and (name := NAME.match(value)):
            if name[2]:
                modules[name[1]] = Path(name[2]).name
            module = modules[name[1]] if key == "ob" else module
        elif key == "calls":
            calls = int(value.split()[0])
        elif line and line[0] in "0123456789+-*":
            words = line.split()
            address = next_address(words[0], address)
            place = locate(module, address, biases)
            if calls is None:
                for event, number in zip(events, words[2:]):
                    costs.own[event][place] += int(number)
            else:
                costs.calls[place] += calls
            calls = None
    return costs


@dataclass(frozen=True)
class Agreement:
    places: int
    # Each with our figure and the other's.
    differing: dict[Place, tuple[int, int]]


def compare(ours: Counter[Place], theirs: Counter[Place], module: str) -> Agreement:
    places = {place for place in +ours + theirs if place[0].startswith(module)}
    return Agreement(len(places), {place: (ours[place], theirs[place]) for place in sorted(places)
                                   if ours[place] != theirs[place]})
