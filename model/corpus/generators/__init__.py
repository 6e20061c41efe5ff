"""Input generators. Each takes a seeded random source and a size, and returns a file's bytes."""

from collections.abc import Iterable


def join_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
