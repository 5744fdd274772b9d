"""Grouping the tokens of a clause into terms, and choosing the meaning of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .lengths import Measurement
from .lexicon import Lexicon, Meaning
from .tokens import Token

UNKNOWN = Meaning("unknown")
MODIFIER_FUNCTIONS = ("tags", "size", "material", "colour", "palette", "unknown")
# They may stand between the modifiers of one noun.
TRANSPARENT_FUNCTIONS = ("filler", "intensifier", "or")


@dataclass
class Term:
    """A phrase of the lexicon, a number, a measurement or an unknown word.

    Attributes:
        text: As the user wrote it.
        start: The index of its first token. `end` is the index after its last.
        meanings: All that it may mean. `meaning` is the one in this context.
        part: The part that a modifier describes, or "" for the whole shape.
        is_modified: Whether this is a part with a modifier.
        is_negated: Whether a negation applies to it.
        is_alternative: Whether it follows "or".
    """

    text: str
    start: int
    end: int
    meanings: Sequence[Meaning]
    meaning: Meaning
    measurement: Measurement | None = None
    part: str = ""
    is_modified: bool = False
    is_negated: bool = False
    is_alternative: bool = False

    @property
    def function(self) -> str:
        """The function of `meaning`."""
        return self.meaning.function

    def find_meaning(self, *functions: str) -> Meaning | None:
        """Return the first of `meanings` that has one of `functions`."""
        return next((item for item in self.meanings if item.function in functions), None)


def _iterate_terms(tokens: Sequence[Token], lexicon: Lexicon) -> Iterator[Term]:
    start = 0
    while start < len(tokens):
        token = tokens[start]
        end, meanings = lexicon.match_phrase(tokens, start)
        stem = token.word.removesuffix("less")
        if token.measurement:
            meanings = [Meaning("measurement")]
        elif not meanings and token.word.isdecimal():
            meanings = [Meaning("count", number=int(token.word))]
        is_negated = not meanings and stem != token.word
        if is_negated:
            meanings = lexicon.find_meanings([stem])
        text = " ".join(token.text for token in tokens[start:end])
        meaning = next(iter(meanings), UNKNOWN)
        yield Term(text, start, end, meanings, meaning, token.measurement, is_negated=is_negated)
        start = end


def _choose_noun_meanings(terms: Sequence[Term]) -> None:
    """Take a noun for an attribute where it can be one: "a boulder with stones"."""
    has_noun = False
    is_attribute = False
    for term in terms:
        is_attribute |= has_noun and term.function in ("with", "negation", "preposition")
        if term.function == "noun" and is_attribute:
            term.meaning = term.find_meaning("tags", "part", "material") or term.meaning
        has_noun |= term.function == "noun"


def _bind_modifier(modifier: Term, part: str) -> None:
    modifier.part = part
    for meaning in modifier.meanings:
        if meaning.function == "tags" and meaning.tags and meaning.tags[0].key == part:
            modifier.meaning = meaning
            return


def _list_adjacent_modifiers(terms: Sequence[Term]) -> Iterator[Term]:
    for term in terms:
        if term.function in MODIFIER_FUNCTIONS:
            yield term
        elif term.function not in TRANSPARENT_FUNCTIONS:
            return


def _bind_parts(terms: Sequence[Term], part_names: Sequence[str]) -> None:
    """Set `part` on the modifiers of each part: "black metal legs", "legs in oak"."""
    noun_index = max((i for i, term in enumerate(terms) if term.function == "noun"), default=-1)
    for index, term in enumerate(terms):
        preceding = list(_list_adjacent_modifiers(terms[:index][::-1]))
        following = terms[index + 1 : index + 2]
        is_last = not following or following[0].function not in ("part", *MODIFIER_FUNCTIONS)
        part_meaning = term.find_meaning("part")
        if term.function != "part" and index > noun_index and is_last and preceding:
            # "Frame" is a kind of legs, but in "a sled frame" it names the part.
            if part_meaning and preceding[0].function == "tags":
                term.meaning = part_meaning
            elif term.meaning.tags and term.meaning.tags[0].key in part_names:
                # In "with a brass pedestal", the kind of a part stands for that part.
                has_with = any(other.function == "with" for other in terms[noun_index + 1 : index])
                for modifier in preceding if has_with else ():
                    if modifier.function in ("material", "colour"):
                        modifier.part = term.meaning.tags[0].key
        if term.function != "part" or term.is_negated:
            continue
        # In "red ladder back chair", only the nearest modifier describes the part.
        modifiers = preceding if index > noun_index else preceding[:1]
        if index > noun_index and following and following[0].function == "preposition":
            modifiers += _list_adjacent_modifiers(terms[index + 2 :])
        for modifier in modifiers:
            _bind_modifier(modifier, term.meaning.name)
        term.is_modified = bool(modifiers)


def _mark_negations(terms: Sequence[Term]) -> None:
    """Apply each negation to the next term, and to those that "or" or "and" join to it."""
    is_pending = False
    previous: Term | None = None
    joiner = ""
    for term in terms:
        if term.function == "postfix negation":
            if previous and previous.function == "part" and previous.end == term.start:
                previous.is_negated = True
            else:
                term.meaning = UNKNOWN
        elif term.function == "negation":
            is_pending = True
        elif term.function in ("or", "and", "separator", "with", "preposition"):
            joiner = term.function
        elif term.function == "part" and term.is_modified:
            continue
        elif term.function in ("noun", "part", "measurement", *MODIFIER_FUNCTIONS):
            # "Without arms and back" negates both, and "without arms and a high back" does not.
            continues = joiner == "or" or (joiner == "and" and term.function == "part")
            term.is_negated |= is_pending or bool(continues and previous and previous.is_negated)
            term.is_alternative = joiner == "or" and not term.is_negated
            is_pending = False
            previous = term
            joiner = ""
        elif term.text.lower() in ("a", "an") and joiner == "and":
            joiner = ""
    if is_pending:
        next(term for term in reversed(terms) if term.function == "negation").meaning = UNKNOWN


def resolve_terms(
    tokens: Sequence[Token], lexicon: Lexicon, part_names: Sequence[str]
) -> list[Term]:
    """Return the terms of a clause, each with its meaning, its part and its negation."""
    terms = list(_iterate_terms(tokens, lexicon))
    _choose_noun_meanings(terms)
    _bind_parts(terms, part_names)
    _mark_negations(terms)
    return terms
