"""What a description asks for: the result of parsing it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..palettes import MaterialOverride
from ..recipe import ABSENT_KIND

if TYPE_CHECKING:
    from .subjects import Subject

# The values with which a tag says that a shape lacks something.
ABSENT_VALUES = (ABSENT_KIND, "no", "false", "0")
KIND_KEY = "kind"
STYLE_KEY = "style"
# The names of the X, Y and Z axes. "length", "diameter" and "size" depend on the shape.
AXIS_NAMES = ("width", "depth", "height")


class TagCondition(NamedTuple):
    """The tag `key` must have one of `values` or, if `is_negated`, none of them."""

    key: str
    values: tuple[str, ...]
    is_negated: bool = False

    def is_met_by(self, value: str) -> bool:
        """Return whether a shape whose tag has `value` meets the condition."""
        return (value in self.values) != self.is_negated

    def format_text(self) -> str:
        """Return the condition as a short phrase, such as "legs: turned" or "no arms"."""
        if set(self.values) <= set(ABSENT_VALUES):
            return f"{'with' if self.is_negated else 'no'} {self.key}"
        prefix = "" if self.key in (KIND_KEY, STYLE_KEY) else f"{self.key}: "
        return prefix + ("not " if self.is_negated else "") + " or ".join(self.values)


class RelativeSize(NamedTuple):
    """The size along `axis` must lie between two quantiles of the shapes with the same tags."""

    axis: str
    min_quantile: float
    max_quantile: float
    text: str = ""


class Dimension(NamedTuple):
    """An exact size. `axis` is "" if the text does not name it, as in "120 x 80 cm"."""

    axis: str
    metres: float

    def format_text(self) -> str:
        """Return the dimension as a short phrase, such as "height 75 cm"."""
        length = f"{self.metres:.4g} m" if self.metres >= 3 else f"{self.metres * 100:.4g} cm"
        return f"{self.axis} {length}".strip()


class UnknownTerm(NamedTuple):
    """Words that have no effect, the `reason`, and the nearest known words."""

    text: str
    reason: str = "is not a known word"
    suggestions: tuple[str, ...] = ()

    def format_message(self) -> str:
        """Return a sentence without a final stop."""
        advice = f" (try {', '.join(self.suggestions)})" if self.suggestions else ""
        return f"'{self.text}' {self.reason}{advice}"


@dataclass(frozen=True)
class ShapeRequest:
    """The shapes of one model that a description asks for.

    Attributes:
        subject: The model, and its category.
        tags: Conditions that every result meets.
        preferred_tags: Conditions that apply as far as the model can meet them too, in order.
        relative_sizes: From words such as "tall".
        dimensions: Exact sizes.
        is_square: Whether the width and the depth are to be equal.
        palette: A key of `PALETTES`, or "" to leave it to the caller.
        materials: Materials and colours.
        seat_count: The number of seats that a table must have room for, or 0.
        count: The number of shapes, or None to leave it to the caller.
        is_repeated: Whether the shapes are copies of one seed.
        shares_style: Whether they have the style of the description's first shape.
    """

    subject: "Subject"
    tags: tuple[TagCondition, ...] = ()
    preferred_tags: tuple[TagCondition, ...] = ()
    relative_sizes: tuple[RelativeSize, ...] = ()
    dimensions: tuple[Dimension, ...] = ()
    is_square: bool = False
    palette: str = ""
    materials: tuple[MaterialOverride, ...] = ()
    seat_count: int = 0
    count: int | None = None
    is_repeated: bool = False
    shares_style: bool = False

    @property
    def has_size(self) -> bool:
        """Whether the request says anything about the size."""
        return bool(self.relative_sizes or self.dimensions or self.is_square or self.seat_count)

    def list_understood_terms(self) -> list[str]:
        """Return a short phrase for everything that the request says about its subject."""
        materials = [
            (f"{part}: " if part else "") + f"{colour} {role}".strip().replace("_", " ")
            for part, role, colour in self.materials
        ]
        flags = {
            "square": self.is_square,
            f"seats {self.seat_count}": bool(self.seat_count),
            f"{self.palette} palette": bool(self.palette),
            "copies of one shape": self.is_repeated and (self.count or 1) > 1,
            "matching style": self.shares_style,
        }
        return [
            *(condition.format_text() for condition in self.tags),
            *(size.text for size in self.relative_sizes),
            *(dimension.format_text() for dimension in self.dimensions),
            *materials,
            *(text for text, is_set in flags.items() if is_set),
        ]

    def format_summary(self) -> str:
        """Return one line, such as "6 x chair: dining, no arms"."""
        count = f"{self.count} x " if (self.count or 1) > 1 else ""
        terms = ", ".join(self.list_understood_terms())
        return count + self.subject.name + (f": {terms}" if terms else "")


@dataclass(frozen=True)
class Description:
    """A parsed text.

    Attributes:
        requests: One for each object that the text names. Empty if there is an `error`.
        unknown_terms: The words that have no effect.
        error: Why the text gives no shape, or "".
    """

    requests: tuple[ShapeRequest, ...] = ()
    unknown_terms: tuple[UnknownTerm, ...] = ()
    error: str = ""

    def format_warning(self) -> str:
        """Return a message that names the `unknown_terms`, or "" if there are none."""
        messages = "; ".join(term.format_message() for term in self.unknown_terms)
        return messages and f"not used: {messages}"
