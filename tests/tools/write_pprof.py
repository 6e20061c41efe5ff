#!/usr/bin/env python3
"""Turns a description on standard input into a pprof profile, not gzipped, on standard output.

    type NAME UNIT
    default NAME
    sample VALUE,VALUE LOCATION...    innermost first; each is INLINED+CALLER, or ? for an address

With --unpacked, each repeated number is a field of its own. Ids are sparse and fall.
"""

import sys


def varint(value: int) -> bytes:
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def repeated(number: int, values: list[int]) -> bytes:
    if "--unpacked" in sys.argv:
        return b"".join(field(number, value) for value in values)
    return field(number, b"".join(map(varint, values)))


def id_of(table: dict[str, int], name: str) -> int:
    return table.setdefault(name, 2**40 - 1000 * len(table))


def main() -> None:
    strings = {"": 0}
    locations: dict[str, int] = {}
    functions: dict[str, int] = {}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    out = b""
    for kind, *words in map(str.split, sys.stdin):
        if kind == "type":
            out += field(1, field(1, string(words[0])) + field(2, string(words[1])))
        elif kind == "default":
            out += field(14, string(words[0]))
        else:
            out += field(2, repeated(1, [id_of(locations, word) for word in words[1:]]) +
                         repeated(2, [int(value) for value in words[0].split(",")]))
    out += field(3, field(1, 9) + field(5, string("/bin/app")) + field(7, 1))
    for names, number in locations.items():
        lines = [field(4, field(1, id_of(functions, name)) + field(2, 7))
                 for name in names.split("+") if name != "?"]
        out += field(4, field(1, number) + field(2, 9) + b"".join(lines))
    for name, number in functions.items():
        out += field(5, field(1, number) + field(2, string(name)) + field(4, string("app.c")))
    sys.stdout.buffer.write(out + b"".join(field(6, text.encode()) for text in strings))


if __name__ == "__main__":
    main()
