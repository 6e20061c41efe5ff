#!/usr/bin/env python3
"""Lists what scripts may rely on: the commands and options of `hotseat`, and its JSON keys.

Usage: list_surface.py KEPT

KEPT is a folder of scripts/keep-profiles, whose profiles the documents are made from. A line has a
command or a document, a place in it, and the words that are there. An option that takes a value
ends in "=". Run it in a folder that may be written to.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
OPTION = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)( \S+)?  ", re.MULTILINE)
STACK_VIEWS = ["--tree", "--threads", "--modules", "--callers", "visit", "--callees", "main"]
LINE_VIEWS = ["--lines", "--source", "visit"]
VIEWS = {
    "trace": STACK_VIEWS,
    "record": [*STACK_VIEWS, *LINE_VIEWS, "--ignore", "absent"],
    "count": [*STACK_VIEWS, *LINE_VIEWS, "--disassembly", "visit"],
}
# Their members are named after data, in words for people.
FREE_FORM = {".count.conditions"}


def hotseat(*arguments: str | Path, **variables: str) -> str:
    result = subprocess.run(["hotseat", *arguments], capture_output=True, text=True, check=False,
                            env={**os.environ, **variables})
    # `doctor` and `accel check` answer with 1 too.
    if not result.stdout:
        sys.exit(f"hotseat {arguments}: {result.stderr}")
    return result.stdout


def listed_under(heading: str, text: str) -> list[str]:
    section = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\w+) ", section, re.MULTILINE)


def list_command(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    text = hotseat(*words, "--help")
    name = "-".join(words) or "hotseat"
    yield f"{name} options", [spelling + ("=" if value else "")
                              for *spellings, value in OPTION.findall(text)
                              for spelling in spellings if spelling]
    yield f"{name} formats", listed_under("Formats", text)
    parts = listed_under("Commands", text) + listed_under("Verbs", text)
    yield f"{name} commands", parts
    for part in parts:
        yield from list_command([*words, part])


def accel_documents() -> Iterator[tuple[str, str]]:
    state = str(Path("state").resolve())
    yield "accel-check", hotseat("accel", "check", "--json", "./subject")
    with subprocess.Popen(["./subject", "alone", "1000000000"], stdout=subprocess.PIPE) as subject:
        try:
            assert subject.stdout and subject.stdout.readline()
            status = hotseat("accel", "start", str(subject.pid), "--wait", "--json",
                             "--period", "0.1", "--measure", "0", HOTSEAT_STATE_DIR=state)
        finally:
            subject.kill()
    yield "accel-status", status


def model_documents(kept: Path) -> Iterator[tuple[str, str]]:
    yield "predict", hotseat("predict", "--json", "--explain", "visit", "./subject")
    yield "eval", hotseat("eval", "--json", "./subject", kept / "record.hot")
    Path("labels.tsv").write_text("symbol\tself\nvisit\t9\nmain\t1\n")
    Path("manifest.tsv").write_text("name\tgroup\tlanguage\tsplit\tprogram\tlabels\n"
                                    "subject\tsubject\tc\ttest\tsubject\tlabels.tsv\n")
    yield "eval-manifest", hotseat("eval", "--json", "manifest.tsv")


def documents(kept: Path) -> Iterator[tuple[str, str]]:
    for profile in sorted(kept.glob("*.hot")):
        yield profile.name, hotseat("report", "--json", *VIEWS.get(profile.stem, []), profile)
    yield "combined", hotseat("report", "--json", *(
        kept / f"{kind}.hot" for kind in ("trace", "record", "count", "causal")))
    yield "diff", hotseat("diff", "--json", "--fail-above", "1%", kept / "sched.hot",
                          kept / "compare.hot")
    Path("stacks.folded").write_text("main;visit 1\n")
    yield "imported", hotseat("report", "--json", "stacks.folded")
    yield "doctor", hotseat("doctor", "--json", HOTSEAT_FLANG="absent")

    subprocess.run(["hotseat", "cc", "gcc", "-O2", "-g", "-pthread", "-Wl,--emit-relocs",
                    FIXTURES / "stress" / "subject.c", "-o", "subject"], check=True)
    yield from model_documents(kept)
    yield from accel_documents()


def collect_keys(value: Any, place: str, keys: dict[str, set[str]]) -> None:
    if isinstance(value, list):
        for item in value:
            collect_keys(item, f"{place}[]", keys)
    elif isinstance(value, dict) and place not in FREE_FORM:
        keys[place or "."].update(value)
        for key, member in value.items():
            collect_keys(member, f"{place}.{key}", keys)


def main() -> None:
    lines = list(list_command([]))
    for name, text in documents(Path(sys.argv[1])):
        keys: dict[str, set[str]] = defaultdict(set)
        collect_keys(json.loads(text), "", keys)
        lines += [(f"{name} {place}", sorted(words)) for place, words in sorted(keys.items())]
    for place, words in lines:
        if words:
            print(place, *words)


if __name__ == "__main__":
    main()
