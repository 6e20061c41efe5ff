#!/usr/bin/env python3
"""Usage: scorep_filter.py FILTER SYMBOL...

Prints the symbols that a Score-P filter lets through, by the rules of Score-P's manual: words are
keywords or shell patterns, and the last rule that matches decides.
"""

import sys
from fnmatch import fnmatchcase
from pathlib import Path


def read_rules(path: Path) -> list[tuple[bool, str]]:
    words = [word for line in path.read_text().splitlines() for word in line.split("#")[0].split()]
    if words[0] != "SCOREP_REGION_NAMES_BEGIN" or words[-1] != "SCOREP_REGION_NAMES_END":
        sys.exit("the rules are not in a block of region names")
    rules = []
    includes = None
    is_mangled = False
    for word in words[1:-1]:
        if word in ("INCLUDE", "EXCLUDE"):
            includes, is_mangled = word == "INCLUDE", False
        elif word == "MANGLED":
            is_mangled = True
        elif includes is None or not (is_mangled or word == "*"):
            sys.exit(f"{word} is not a rule for symbols")
        else:
            rules.append((includes, word))
    return rules


def main() -> None:
    rules = [(True, "*"), *read_rules(Path(sys.argv[1]))]
    for symbol in sys.argv[2:]:
        if [includes for includes, pattern in rules if fnmatchcase(symbol, pattern)][-1]:
            print(symbol)


if __name__ == "__main__":
    main()
