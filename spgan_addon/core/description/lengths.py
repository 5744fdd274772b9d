"""Finding metric and imperial lengths in a text, such as 2'6", "1,2 m wide" or "120x80 cm"."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, TypeVar

from ..common.errors import SpganError
from .request import Dimension, UnknownTerm

Value = TypeVar("Value")

MIN_LENGTH_METRES = 0.001
MAX_LENGTH_METRES = 1000
INCH = 0.0254
FOOT = 12 * INCH
_UNITS = {
    r"mm|millimet(?:re|er)s?": 0.001,
    r"cms?|centimet(?:re|er)s?": 0.01,
    r"dm|decimet(?:re|er)s?": 0.1,
    r"met(?:re|er)s?|m": 1.0,
    r"yards?|yds?": 3 * FOOT,
    r"inch(?:es)?|in|\"": INCH,
    r"feet|foot|ft|'": FOOT,
}
_AXES = {
    r"width|wide|breadth|broad|w": "width",
    r"depth|deep|d": "depth",
    r"height|high|tall|h": "height",
    r"length|long|l": "length",
    r"diameter|diam|dia|across|ø": "diameter",
}
# A word ends before anything but a letter. The x of "120cmx80cm" is not part of it.
_END = r"(?:(?![^\W\d])|(?=x\s*\d))"
_NUMBER = r"(?:\d+[ -])?\d+/\d+|\d+(?:[.,]\d+)*|(?<!\w)\.\d+"
# "m2" and "m3" are no lengths.
_UNIT = rf"(?:{'|'.join(_UNITS)})(?:(?<=['\"])|{_END}(?!(?<=m)[23](?!\d)))"
_AXIS = rf"(?:{'|'.join(_AXES)}){_END}"
_SIDE = re.compile(
    rf"""
    (?:(?:(?<![^\W\d])|(?<=\dx))
       (?P<prefix>width|breadth|depth|height|length|diameter|diam|dia|[wdhlø])
       (?:[\s:=.]|of\b|is\b|about\b)*)?
    (?:(?P<range_start>\d+(?:[.,]\d+)?)\s*(?:-|to)\s*(?!\d+/)(?=[\d.,]+[\s-]*{_UNIT}))?
    (?P<number>{_NUMBER})
    (?:[\s-]*(?P<unit>{_UNIT})
       (?:(?:(?<=['t])|(?<=ft\.))[\s-]*(?P<inches>\d+(?:[ ]\d+/\d+|[.,]\d+)?)
             (?:\s*(?:inch(?:es)?\b|in\b|")|(?=\s*(?:$|[,;x*]|by\b|{_AXIS})))
         |(?<![mcd]m)(?<=m)(?:(?P<centimetres>\d\d)(?!\d)|\s*(?P<spaced>\d\d?)(?=\s*cm))(?:\s*cm)?
       )?
    )?
    (?(prefix)|(?:[\s.(-]*(?:in\s+)?(?P<suffix>{_AXIS})(?![\s:=]*(?<=[:=])\s*\d))?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TIMES = re.compile(r"[\s)]*(?:x|\*|by)\s*", re.IGNORECASE)


class Measurement(NamedTuple):
    """The lengths between the indices `start` and `end` of a text.

    Attributes:
        dimensions: The lengths. Empty if there is a `problem`.
        problem: Why the lengths cannot be used, or None.
        has_prefix: Whether the name of an axis comes first, as in "height 45 cm".
    """

    start: int
    end: int
    dimensions: tuple[Dimension, ...]
    problem: UnknownTerm | None
    has_prefix: bool


def _parse_number(text: str, metres_per_unit: float) -> float:
    """Parse a decimal number with either separator, or a fraction such as "2 1/2"."""
    if "/" in text:
        return float(sum(map(Fraction, re.split("[ -]", text))))
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and metres_per_unit <= 0.01:
        if metres_per_unit == 0.01:
            raise ValueError("its separator may mark decimals or thousands")
        return float(re.sub("[.,]", "", text))
    return float(text.replace(",", "."))


def _look_up_word(word: str, values_by_pattern: dict[str, Value]) -> Value:
    return next(
        value
        for pattern, value in values_by_pattern.items()
        if re.fullmatch(pattern, word, re.IGNORECASE)
    )


def _parse_side(side: re.Match[str], unit: str) -> Dimension:
    metres_per_unit = _look_up_word(unit, _UNITS)
    try:
        metres = _parse_number(side["number"], metres_per_unit) * metres_per_unit
        metres += _parse_number(side["inches"] or "0", INCH) * INCH
    except (ValueError, ZeroDivisionError, OverflowError):
        raise SpganError(
            f"cannot read the length '{side[0]}'; write it like 120 cm, 1.2 m or 2'6\", "
            "with no separator of thousands"
        ) from None
    metres += int(side["centimetres"] or side["spaced"] or 0) / 100
    is_negative = re.search(r"(?:^|[\s:=])-$", side.string[: side.start("number")])
    if is_negative or not MIN_LENGTH_METRES <= metres <= MAX_LENGTH_METRES:
        raise SpganError(
            f"a length must be from {MIN_LENGTH_METRES * 1000:g} mm to {MAX_LENGTH_METRES} m, "
            f"got '{'-' if is_negative else ''}{side[0]}'"
        )
    axis_word = side["prefix"] or side["suffix"]
    return Dimension(_look_up_word(axis_word, _AXES) if axis_word else "", round(metres, 6))


def _build_measurement(text: str, sides: list[re.Match[str]]) -> Measurement:
    start = sides[0].start()
    end = sides[-1].end()
    units = [side["unit"] for side in sides if side["unit"]]
    problem = None
    dimensions: tuple[Dimension, ...] = ()
    if not units:
        problem = UnknownTerm(text[start:end], "needs a unit", ("cm", "m", "in", "ft"))
    elif any(side["range_start"] for side in sides):
        problem = UnknownTerm(text[start:end], "is a range, and not one length")
    else:
        dimensions = tuple(_parse_side(side, side["unit"] or units[-1]) for side in sides)
    return Measurement(start, end, dimensions, problem, bool(sides[0]["prefix"]))


def _is_length(text: str, side: re.Match[str]) -> bool:
    """Return whether a single number is a length, and not a count."""
    unit = (side["unit"] or "").lower()
    if not unit:
        # In "2 tall chairs" the number is a count.
        following = text[side.end() :]
        return bool(side["prefix"] or (side["suffix"] and not re.match(r"[\s-]*\w", following)))
    is_part_count = unit == "feet" and re.search(r"\b(?:with|on) $", text[: side.start()].lower())
    return bool(side["prefix"] or side["suffix"] or not is_part_count)


def find_measurements(text: str) -> Iterator[Measurement]:
    """Yield the lengths in `text`, whose numbers are digits. Raise SpganError if one is invalid."""
    position = 0
    while side := _SIDE.search(text, position):
        sides = [side]
        while (times := _TIMES.match(text, sides[-1].end())) and (
            following := _SIDE.match(text, times.end())
        ):
            sides.append(following)
        position = sides[-1].end()
        if len(sides) > 1 or _is_length(text, side):
            yield _build_measurement(text, sides)
