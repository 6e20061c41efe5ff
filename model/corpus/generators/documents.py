"""Text in a made-up language whose words follow Zipf's law."""

from itertools import accumulate
from random import Random

from . import join_lines

VOCABULARY_SIZE = 8000
STOCK_PHRASES = 2000


def make_word(rng: Random, syllables: int) -> str:
    return "".join(rng.choice("bcdfghklmnprsttvw") + rng.choice("aaeeeiiou")
                   + rng.choice(("", "", "n", "r", "s", "l")) for _ in range(syllables))


class Language:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        words = (make_word(rng, rng.randint(1, 4)) for _ in range(VOCABULARY_SIZE))
        self._words = sorted(words, key=len)
        self._weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY_SIZE + 1)))
        self._phrases = [self.words(rng.randint(2, 6)) for _ in range(STOCK_PHRASES)]

    def words(self, count: int) -> str:
        return " ".join(self._rng.choices(self._words, cum_weights=self._weights, k=count))

    def sentence(self) -> str:
        opening = self.words(self._rng.randint(2, 7)).capitalize()
        return f"{opening} {self._rng.choice(self._phrases)}, {self.words(4)}."


def prose(rng: Random, size: int) -> bytes:
    """SIZE sentences of about 65 bytes, one a line."""
    language = Language(rng)
    return join_lines(language.sentence() for _ in range(size))


def keywords(rng: Random, size: int) -> bytes:
    """Up to SIZE distinct words, one a line."""
    return join_lines(sorted({make_word(rng, rng.randint(2, 5)) for _ in range(size)}))


def markdown(rng: Random, size: int) -> bytes:
    """SIZE sections with emphasis, links, lists, quotes and code."""
    language = Language(rng)
    words, sentence = language.words, language.sentence
    lines = []
    for section in range(size):
        lines += [f"{'#' * rng.randint(1, 3)} {words(3)}", "",
                  f"{sentence()} *{words(2)}* and **{words(1)}** &amp; `{words(1)}()`.",
                  f"{sentence()} See [{words(2)}](page{section}.html \"{words(1)}\").", ""]
        marker = rng.choice(("- ", "1. ", "> ", "    "))
        lines += [marker + sentence() for _ in range(rng.randint(1, 5))] + [""]
    return join_lines(lines)


def xml(rng: Random, size: int) -> bytes:
    """A catalogue of SIZE books."""
    language = Language(rng)
    lines = ['<?xml version="1.0"?>', "<catalogue>"]
    for number in range(size):
        lines += [f' <book id="b{number}" year="{rng.randint(1900, 2020)}">',
                  f"  <title>{language.words(3)} &amp; {language.words(1)}</title>",
                  f"  <price>{rng.uniform(3, 90):.2f}</price>"]
        lines += [f"  <author>{language.words(2)}</author>" for _ in range(rng.randint(1, 3))]
        lines += [f"  <summary>{language.sentence()}</summary>", " </book>"]
    return join_lines([*lines, "</catalogue>"])


def table(rng: Random, size: int) -> bytes:
    """SIZE log lines: a user, a path, a status and a byte count."""
    language = Language(rng)
    return join_lines(f"{language.words(1)} /{language.words(3).replace(' ', '/')}.html "
                      f"{rng.choice((200, 200, 200, 304, 404))} {int(rng.expovariate(1e-4))}"
                      for _ in range(size))
