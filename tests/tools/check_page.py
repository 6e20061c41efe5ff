#!/usr/bin/env python3
"""check_page.py PAGE...: checks that a page stands alone and that its data add up, and prints them.

The data of each page go to standard output as one line of JSON.
"""

import base64
import hashlib
import json
import math
import sys
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

MAX_BYTES = 10_000_000
ELEMENTS = ["html", "head", "meta", "meta", "meta", "title", "style", "body", "noscript", "script",
            "script"]


class Elements(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.attributes: list[dict[str, str | None]] = []
        self.texts: list[str] = []
        self.is_open = False
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.attributes.append(dict(attrs))
        self.texts.append("")
        self.is_open = True

    def handle_endtag(self, tag: str) -> None:
        self.is_open = False

    def handle_data(self, data: str) -> None:
        if self.is_open:
            self.texts[-1] += data


def read_data(path: Path) -> Any:
    assert path.stat().st_size < MAX_BYTES
    page = Elements(path.read_text(encoding="utf-8"))
    assert page.tags == ELEMENTS, page.tags
    policy = page.attributes[4]["content"] or ""
    assert policy.startswith("default-src 'none';")
    for kind, text in [("style", page.texts[6]), ("script", page.texts[-1])]:
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        assert f"{kind}-src 'sha256-{digest}'" in policy.split("; "), policy
    assert "<" not in page.texts[-2]
    return json.loads(page.texts[-2])


def is_near(value: float, expected: float) -> bool:
    return math.isclose(value, expected, rel_tol=1e-9)


def check_tree(profile: Any, tree: Any) -> None:
    path = [-1]
    for node, parent in enumerate(tree["parent"]):
        del path[path.index(parent) + 1:]
        path.append(node)
    assert all(-1 <= index < len(profile["functions"]["label"]) for index in tree["function"])
    for index, metric in enumerate(profile["metrics"]):
        values = tree["self"][index] + (tree["omitted"][index] if tree["omitted"] else [])
        assert all(0 <= value <= metric["total"] for value in values)
        assert is_near(sum(values), metric["total"] if metric["has_paths"] else 0), metric


def check_inverted(profile: Any) -> None:
    """A function's box at the root has all its own value, however much is omitted below."""
    tree = profile["inverted"]
    for index, own in enumerate(profile["functions"]["self"]):
        totals = [a + b for a, b in zip(tree["self"][index], tree["omitted"][index])]
        for node in range(len(totals) - 1, 0, -1):
            totals[tree["parent"][node]] += totals[node]
            if tree["parent"][node] == 0 and not profile["timeline"]:
                assert is_near(totals[node], own[tree["function"][node]])


def spans_of(row: Any) -> list[tuple[int, int]]:
    spans = []
    end = 0
    for gap, length in zip(row["gap"], row["length"], strict=True):
        assert gap >= 0 and length >= 0
        spans.append((end + gap, end + gap + length))
        end += gap + length
    return spans


def check_within(inner: list[tuple[int, int]], outer: list[tuple[int, int]]) -> None:
    around = 0
    for start, end in inner:
        while outer[around][1] < end:
            around += 1
        assert outer[around][0] <= start


def check_timeline(timeline: Any) -> None:
    calls = 0
    for track in timeline["tracks"]:
        whole = outer = [(track["start_ns"], track["end_ns"])]
        for row in track["rows"]:
            spans = spans_of(row)
            check_within(spans, outer)
            outer = spans
            calls += sum(map(abs, row["calls"])) if "calls" in row else len(spans)
        for row in track["states"].values():
            check_within(spans_of(row), whole)
    assert calls == timeline["calls"]
    messages = timeline["messages"]
    assert messages["send_ns"] == sorted(messages["send_ns"])
    assert all(0 <= end < len(timeline["tracks"]) for end in messages["from"] + messages["to"])


def check_profile(profile: Any) -> None:
    functions = profile["functions"]
    count = len(functions["label"])
    for column in ["name", "kind", "module", "file", "line"]:
        assert len(functions[column]) == count
    for index, metric in enumerate(profile["metrics"]):
        own = sum(functions["self"][index])
        assert own <= metric["total"] if functions["left_out"] else is_near(own, metric["total"])
    if profile["tree"]:
        check_tree(profile, profile["tree"])
    if profile["inverted"]:
        check_tree(profile, profile["inverted"])
        check_inverted(profile)
    if edges := profile["edges"]:
        assert all(0 <= end < count for end in edges["caller"] + edges["callee"])
    if lines := profile["lines"]:
        assert all(0 <= file < len(profile["files"]) for file in lines["file"])
    if profile["timeline"]:
        check_timeline(profile["timeline"])


def main() -> None:
    for path in sys.argv[1:]:
        try:
            data = read_data(Path(path))
            for profile in data["profiles"]:
                check_profile(profile)
            assert {finding["section"] for finding in data["findings"]} >= {"time", "trust"}
        except AssertionError:
            print(f"in {path}:", file=sys.stderr)
            raise
        print(json.dumps(data))


if __name__ == "__main__":
    main()
