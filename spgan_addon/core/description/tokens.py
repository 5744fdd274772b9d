"""Splitting a text into words, numbers and lengths, whatever its case, accents and plurals."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .lengths import Measurement, find_measurements

_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_VALUES = {word: value for value, word in enumerate(_SMALL_NUMBERS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_NUMBER_WORD = rf"(?:{'|'.join(_NUMBER_VALUES)})\b"
_TENS_WORD = rf"(?:{_TENS.replace(' ', '|')})"
_NUMBER_PHRASE = re.compile(
    rf"\b(?:(?:(?P<factor>{_NUMBER_WORD}|a|half a)\s+)?(?P<group>hundred|dozen)\b(?:\s+(?:and\s+)?"
    rf"(?={_NUMBER_WORD}))?)?(?P<rest>(?:{_TENS_WORD}[ -](?!{_TENS_WORD}))?{_NUMBER_WORD})?",
    re.IGNORECASE,
)
_UNIT_WORD = r"(?:met(?:re|er)|foot|inch|yard)\b"
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u2032\u00b4`", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u2033", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad", "")
    | dict.fromkeys("\r\n", ",")
    | {fraction: " " + fraction for fraction in "\u00bc\u00bd\u00be\u215b\u215c\u215d\u215e"}
    | {"\u00d7": "x", "\u2300": "ø", "_": " "}
)
# Each pattern is replaced in turn.
_SUBSTITUTIONS = (
    ("\u2044", "/"),
    ("''", '"'),
    (r"\s+", " "),
    (r"(?<=[^\W\d])'s\b", ""),
    (r"\bw/o\b", "without"),
    (r"\bw/", "with "),
    (rf"\bhalf an? (?={_UNIT_WORD})", "0.5 "),
    (rf"\ban? (?={_UNIT_WORD}[ -](?:wide|deep|high|tall|long|across))", "1 "),
    (r"(?<=\d) and a half\b", ".5"),
    (r"(?<![\d.,])(\d{1,2}) (\d00|\d[1-9]0)(?= ?mm (?:wide|deep|high|tall|long))", r"\1\2"),
)
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|[^\s\w.!?'\"()\[\]{}-]")
_CAMEL_CASE_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]{2,}")
_IRREGULAR_PLURALS = {
    "feet": "foot",
    "men": "man",
    "women": "woman",
    "people": "person",
    "knives": "knife",
    "amphorae": "amphora",
    "tvs": "tv",
}
_PLURAL_ENDINGS = (
    (r"(?<=..)ies$", "y"),
    (r"(?<=el|ea)ves$", "f"),
    (r"(ss|x|ch|sh)es$", r"\1"),
    (r"(?<=..)(?<![su])s$", ""),
)


class Token(NamedTuple):
    """A word, a number, a symbol or a `measurement`.

    Attributes:
        text: As the user wrote it.
        word: In lower case and without accents. "" for a measurement.
    """

    text: str
    word: str
    measurement: Measurement | None = None


@lru_cache(maxsize=4096)
def convert_to_singular(word: str) -> str:
    """Return the lower-case `word` without a plural ending."""
    if word in _IRREGULAR_PLURALS or not word.endswith("s"):
        return _IRREGULAR_PLURALS.get(word, word)
    for pattern, ending in _PLURAL_ENDINGS:
        singular, count = re.subn(pattern, ending, word)
        if count:
            return singular
    return word


def _convert_number_phrase(match: re.Match[str]) -> str:
    if not match[0]:
        return ""
    value = sum(_NUMBER_VALUES[word] for word in re.findall(r"\w+", (match["rest"] or "").lower()))
    if match["group"]:
        factor = (match["factor"] or "a").lower()
        group_size = 12 if match["group"].lower() == "dozen" else 100
        value += int(group_size * (_NUMBER_VALUES | {"a": 1, "half a": 0.5})[factor])
    return str(value)


def _normalise_text(text: str) -> str:
    text = re.sub(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)", "", text).translate(_PUNCTUATION)
    text = _NUMBER_PHRASE.sub(_convert_number_phrase, unicodedata.normalize("NFKC", text))
    for pattern, replacement in _SUBSTITUTIONS:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _fold_word(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _split_words(text: str) -> Iterator[Token]:
    for word in _TOKEN.findall(text):
        pieces = _CAMEL_CASE_WORD.findall(word)
        for piece in pieces if "".join(pieces) == word else [word]:
            yield Token(piece, _fold_word(piece))


def split_tokens(text: str) -> list[Token]:
    """Return the tokens of `text`. Raise SpganError if it has an invalid length."""
    text = _normalise_text(text)
    tokens: list[Token] = []
    position = 0
    for measurement in find_measurements(text):
        tokens += _split_words(text[position : measurement.start])
        tokens.append(Token(text[measurement.start : measurement.end], "", measurement))
        position = measurement.end
    return [*tokens, *_split_words(text[position:])]


@lru_cache(maxsize=4096)
def compute_phrase_keys(words: tuple[str, ...]) -> tuple[str, str]:
    """Return two keys without spaces, of which "sports cars" and "sportscar" share one."""
    return "".join(map(convert_to_singular, words)), convert_to_singular("".join(words))


@lru_cache(maxsize=4096)
def compute_text_keys(phrase: str) -> tuple[str, str]:
    """Return `compute_phrase_keys` for a phrase of the lexicon or a tag's value."""
    words = phrase.split()
    if not (phrase.isascii() and "".join(words).isalpha()) or _NUMBER_VALUES.keys() & words:
        words = [token.word for token in _split_words(_normalise_text(phrase))]
    return compute_phrase_keys(tuple(word.lower() for word in words))
