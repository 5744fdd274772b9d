"""Reading one clause, which names one object, as a request for a given subject."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from ..palettes import PALETTES, UPHOLSTERY_ROLES, MaterialOverride
from . import common_words, model_words
from .lexicon import Meaning, get_subject_lexicon, get_table_name, parse_preferences
from .request import ABSENT_VALUES, RelativeSize, ShapeRequest, TagCondition, UnknownTerm
from .subjects import Subject
from .terms import Term, resolve_terms
from .tokens import Token

MAX_SUGGESTION_COUNT = 3
MIN_SIMILARITY = 0.7
# The fraction of a range of quantiles that remains after "very".
INTENSIFIED_FRACTION = 0.45
# The role under which `model_words` lists each of these.
GENERIC_ROLES = {
    **dict.fromkeys(UPHOLSTERY_ROLES, "fabric"),
    **dict.fromkeys(("dark_metal", "brass"), "metal"),
    "dark_wood": "wood",
}


class Reading(NamedTuple):
    """A clause as a `request`, with its `terms` and those of them that have no effect."""

    request: ShapeRequest
    terms: list[Term]
    unknown_terms: list[UnknownTerm]

    @property
    def nouns(self) -> list[Term]:
        """The terms that name the subject."""
        return [term for term in self.terms if term.function == "noun"]

    def has_function(self, function: str) -> bool:
        """Return whether a term has the grammatical `function`."""
        return any(term.function == function for term in self.terms)


def find_similar_phrases(word: str, phrases: Sequence[str]) -> tuple[str, ...]:
    """Return the `phrases` that are spelled most like `word`."""
    word = word.lower()
    candidates = {phrase for phrase in phrases if len(phrase) > 2} - {word}
    # Swapped letters are the most common typo, and difflib rates them poorly.
    anagrams = sorted(phrase for phrase in candidates if sorted(phrase) == sorted(word))
    matches = get_close_matches(word, candidates, MAX_SUGGESTION_COUNT, MIN_SIMILARITY)
    return tuple(dict.fromkeys([*anagrams, *matches]))[:MAX_SUGGESTION_COUNT]


def _adjust_size(size: RelativeSize, is_negated: bool, is_intensified: bool) -> RelativeSize:
    _, lower, upper, text = size
    if is_negated:
        lower, upper = (0.0, 0.5) if upper == 1 else (0.5, 1.0)
        return RelativeSize(size.axis, lower, upper, f"not {text}")
    if is_intensified:
        width = INTENSIFIED_FRACTION * (upper - lower)
        lower, upper = (1 - width, 1.0) if upper == 1 else (lower, lower + width)
        return RelativeSize(size.axis, lower, upper, f"very {text}")
    return size


def add_seats(table: ShapeRequest, seat_count: int) -> ShapeRequest:
    """Return the request for a `table` that has room for `seat_count` seats."""
    conditions = parse_preferences(model_words.SEATED_TABLE_PREFERENCES, table.subject)
    return replace(table, seat_count=seat_count, preferred_tags=table.preferred_tags + conditions)


class _ClauseReader:
    """Adds the effect of each term to `request`, or else the term to `unknown_terms`."""

    def __init__(self, subject: Subject, terms: list[Term]) -> None:
        self._subject = subject
        self._terms = terms
        self._table_name = get_table_name(subject)
        self.request = ShapeRequest(subject)
        self.unknown_terms: list[UnknownTerm] = []

    def _update_request(self, **values: Any) -> None:
        self.request = replace(self.request, **values)

    def _append_values(self, field_name: str, *values: Any) -> None:
        self._update_request(**{field_name: (*getattr(self.request, field_name), *values)})

    def _reject_term(self, term: Term, reason: str, suggestions: Sequence[str] = ()) -> None:
        text = f"not {term.text}" if term.is_negated and term.function != "unknown" else term.text
        self.unknown_terms.append(UnknownTerm(text, reason, tuple(suggestions)))

    def _reject_modifier(self, term: Term) -> None:
        kinds = self._subject.tag_vocabulary.get(term.part, ())
        kinds = tuple(kind for kind in kinds if kind not in ABSENT_VALUES)
        suggestions = find_similar_phrases(term.text, kinds) or kinds
        self._reject_term(term, f"is not a kind of {term.part}", suggestions)

    def _get_neighbour(self, term: Term, offset: int) -> Meaning:
        index = self._terms.index(term) + offset
        return self._terms[index].meaning if 0 <= index < len(self._terms) else Meaning("")

    def _add_condition(self, condition: TagCondition, is_alternative: bool = False) -> None:
        tags = self.request.tags
        if is_alternative and tags and tags[-1][::2] == condition[::2]:
            values = tuple(dict.fromkeys(tags[-1].values + condition.values))
            self._update_request(tags=(*tags[:-1], condition._replace(values=values)))
        elif condition not in tags:
            self._append_values("tags", condition)

    def _read_tags(self, term: Term) -> None:
        meaning = term.meaning
        if term.part and not (meaning.tags and meaning.tags[0].key == term.part):
            self._reject_modifier(term)
        elif term.is_negated and meaning.size:
            self._append_values("relative_sizes", _adjust_size(meaning.size, True, False))
        elif term.is_negated and meaning.tags:
            first = meaning.tags[0]
            self._add_condition(first._replace(is_negated=not first.is_negated))
        elif term.is_negated:
            self._reject_term(term, "cannot be excluded")
        else:
            for condition in meaning.tags:
                self._add_condition(condition, term.is_alternative)
            self._append_values("preferred_tags", *meaning.preferred_tags)
            self._append_values("relative_sizes", *([meaning.size] if meaning.size else []))
            self._update_request(is_square=self.request.is_square or meaning.is_square)

    def _read_part(self, term: Term) -> None:
        part = term.meaning.name
        modifiers = [other for other in self._terms if other.part == part]
        if term.is_modified and any(
            other.is_negated or other.function == "tags" for other in modifiers
        ):
            return
        values = self._subject.tag_vocabulary.get(part, ())
        is_alone = not (term.is_negated or term.is_modified)
        if is_alone and self._get_neighbour(term, -1).function == "noun":
            self._reject_term(term, "is a part, which is not made alone", [f"with {term.text}"])
        elif absent_values := tuple(value for value in values if value in ABSENT_VALUES):
            self._add_condition(TagCondition(part, absent_values, not term.is_negated))
        elif term.is_negated:
            reason = f"is not possible: every {self._subject.name} has this part"
            self.unknown_terms.append(UnknownTerm(f"no {part}", reason))

    def _read_size(self, term: Term) -> None:
        assert term.meaning.size is not None
        if term.part:
            self._reject_modifier(term)
            return
        is_intensified = self._get_neighbour(term, -1).function == "intensifier"
        size = _adjust_size(term.meaning.size, term.is_negated, is_intensified)
        self._append_values("relative_sizes", size)

    def _read_material(self, term: Term) -> None:
        """Add an override. A colour before a material is merged with it: "red leather"."""
        role = term.meaning.name
        colour = term.meaning.colour
        if term.function == "colour" and self._get_neighbour(term, 1).function == "material":
            return
        if role and (previous := self._get_neighbour(term, -1)).function == "colour":
            colour = previous.colour
        elif not term.part and colour.title() in PALETTES:
            self._update_request(palette=colour.title())
            colour = ""
        generic_role = GENERIC_ROLES.get(role, role)
        default_parts = model_words.MATERIAL_PARTS.get(self._table_name, {})
        override = MaterialOverride(term.part or default_parts.get(generic_role, ""), role, colour)
        if override.part and override.part not in self._subject.part_names:
            self._reject_term(term, f"cannot be applied to the {override.part} alone")
        elif self._add_override(term, override) and (not term.part or generic_role == "fabric"):
            preferences = model_words.MATERIAL_PREFERENCES.get(self._table_name, {})
            conditions = parse_preferences(preferences.get(generic_role, ""), self._subject)
            earlier = self.request.preferred_tags
            # Upholstery outweighs the hard seat of a wooden chair.
            is_first = generic_role == "fabric"
            self._update_request(
                preferred_tags=conditions + earlier if is_first else earlier + conditions
            )

    def _add_override(self, term: Term, override: MaterialOverride) -> bool:
        """Add `override` unless another one already replaces the same faces."""
        materials = list(self.request.materials)
        for index, other in enumerate(materials):
            if other.part != override.part:
                continue
            if not (other.role and override.role) and not (other.colour and override.colour):
                role = other.role or override.role
                materials[index] = other._replace(role=role, colour=other.colour or override.colour)
                break
            if (other.role in UPHOLSTERY_ROLES) == (override.role in UPHOLSTERY_ROLES):
                self._reject_term(term, "needs a part of its own", [f"{term.text} legs"])
                return False
        else:
            materials.append(override)
        # A part's override comes last, so that it replaces that of the whole shape.
        self._update_request(materials=tuple(sorted(materials, key=lambda item: bool(item.part))))
        return True

    def _read_measurement(self, term: Term) -> None:
        measurement = term.measurement
        assert measurement is not None
        neighbour = self._get_neighbour(term, -1 if measurement.has_prefix else 1)
        if measurement.problem:
            self.unknown_terms.append(measurement.problem)
        elif neighbour.function == "part" and neighbour.name != "top":
            self._reject_term(term, f"is for the {neighbour.name}; only the whole shape has a size")
        else:
            self._append_values("dimensions", *measurement.dimensions)
            if any(dimension.axis == "diameter" for dimension in measurement.dimensions):
                conditions = parse_preferences(model_words.DIAMETER_PREFERENCES, self._subject)
                self._append_values("preferred_tags", *conditions)

    def _read_count(self, term: Term) -> None:
        earlier_terms = self._terms[: self._terms.index(term)]
        is_leading = not any(other.function in ("noun", "with") for other in earlier_terms)
        previous_function = self._get_neighbour(term, -1).function
        following = self._terms[len(earlier_terms) + 1 :][:1]
        # In "three drawer dresser" a singular follows, which a count of shapes does not explain.
        counts_part = any(other.function == "part" for other in following) or any(
            other.text.lower() in common_words.COUNTED_PART_WORDS for other in following
        )
        is_count = (is_leading and not counts_part) or previous_function == "times"
        if previous_function == "seating" and self._table_name == "table":
            self.request = add_seats(self.request, term.meaning.number)
        elif is_count and self.request.count is None:
            self._update_request(count=term.meaning.number)
        else:
            self._reject_term(term, "is neither the count of shapes nor a length with a unit")

    def read_term(self, term: Term) -> None:
        """Apply or reject `term`. Function words have no effect of their own."""
        if term.is_negated and term.function in ("material", "colour", "palette", "measurement"):
            self._reject_term(term, "cannot be excluded; name the alternative")
            return
        match term.function:
            case "noun" | "tags":
                self._read_tags(term)
            case "part":
                self._read_part(term)
            case "size":
                self._read_size(term)
            case "material" | "colour":
                self._read_material(term)
            case "palette":
                self._update_request(palette=term.meaning.name)
            case "measurement":
                self._read_measurement(term)
            case "count":
                self._read_count(term)
            case "times" if "count" not in (self._get_neighbour(term, i).function for i in (-1, 1)):
                self.unknown_terms.append(UnknownTerm(term.text))
            case "repeated":
                self._update_request(is_repeated=True, shares_style=True)
            case "one style":
                self._update_request(shares_style=True)
            case "unknown" if term.part in self._subject.tag_vocabulary:
                self._reject_modifier(term)
            case "unknown":
                self.unknown_terms.append(UnknownTerm(term.text))


def read_clause(tokens: Sequence[Token], subject: Subject) -> Reading:
    """Read `tokens` as a description of `subject`. Unknown words get no suggestions yet."""
    terms = resolve_terms(tokens, get_subject_lexicon(subject), subject.part_names)
    reader = _ClauseReader(subject, terms)
    for term in terms:
        reader.read_term(term)
    return Reading(reader.request, terms, reader.unknown_terms)
