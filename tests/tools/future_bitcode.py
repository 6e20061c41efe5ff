"""Writes the start of a bitcode file from an LLVM that does not exist, in a later format."""

import sys

IDENTIFICATION_BLOCK = 13
MODULE_BLOCK = 8
PRODUCER_RECORD = 1
EPOCH_RECORD = 2
VERSION_RECORD = 1
END_BLOCK, ENTER_BLOCK, PLAIN_RECORD = 0, 1, 3
# The width of those three codes, at the top and in our blocks.
CODE_BITS = 2


def fixed(value: int, width: int) -> list[int]:
    return [value >> place & 1 for place in range(width)]


def variable(value: int, width: int) -> list[int]:
    rest = value >> (width - 1)
    return fixed(value, width - 1) + ([1, *variable(rest, width)] if rest else [0])


def aligned(bits: list[int]) -> list[int]:
    return bits + [0] * (-len(bits) % 32)


def record(code: int, operands: list[int]) -> list[int]:
    numbers = [code, len(operands), *operands]
    return fixed(PLAIN_RECORD, CODE_BITS) + [bit for n in numbers for bit in variable(n, 6)]


def block(kind: int, contents: list[int]) -> list[int]:
    body = aligned(contents + fixed(END_BLOCK, CODE_BITS))
    head = aligned(fixed(ENTER_BLOCK, CODE_BITS) + variable(kind, 8) + variable(CODE_BITS, 4))
    return head + fixed(len(body) // 32, 32) + body


def main() -> None:
    identity = record(PRODUCER_RECORD, list(b"LLVM99.0.0")) + record(EPOCH_RECORD, [0])
    module = record(VERSION_RECORD, [99])
    bits = block(IDENTIFICATION_BLOCK, identity) + block(MODULE_BLOCK, module)
    number = sum(bit << place for place, bit in enumerate(bits))
    sys.stdout.buffer.write(b"BC\xc0\xde" + number.to_bytes(len(bits) // 8, "little"))


if __name__ == "__main__":
    main()
