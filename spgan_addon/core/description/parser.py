"""Parsing a description: splitting it into objects, and choosing the model of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..common.errors import SpganError
from . import common_words, model_words
from .clauses import Reading, add_seats, find_similar_phrases, read_clause
from .lexicon import (
    get_common_lexicon,
    get_noun_lexicon,
    get_subject_lexicon,
    get_table_name,
    parse_preferences,
)
from .request import KIND_KEY, Description, ShapeRequest, UnknownTerm
from .subjects import Subject
from .tokens import Token, convert_to_singular, split_tokens

MAX_DESCRIPTION_LENGTH = 500
# The count of "a table with chairs".
DEFAULT_COMPANION_COUNT = 4
CONJUNCTIONS = ("and", "&", "+", "plus", "around")
CLAUSE_JOINERS = (*CONJUNCTIONS, "with", ",", ";")
# A noun after one of these is not the head: "a lamp for a desk".
SUBORDINATING_FUNCTIONS = ("with", "negation", "preposition", "seating")
_OBJECT_NAME_WORDS = frozenset(common_words.OBJECT_NAME_WORDS.split(", "))


def _find_noun_indices(tokens: Sequence[Token], subject: Subject) -> set[int]:
    """Return the indices of the tokens that are part of a name of `subject`."""
    lexicon = get_noun_lexicon(subject)
    matches = ((start, *lexicon.match_phrase(tokens, start)) for start in range(len(tokens)))
    return {index for start, end, meanings in matches if meanings for index in range(start, end)}


def _read_named_subject(tokens: Sequence[Token], subjects: Sequence[Subject]) -> Reading | None:
    """Return the best reading among the `subjects` that `tokens` name, or None if there is none."""
    indices = {subject: _find_noun_indices(tokens, subject) for subject in subjects}
    point_indices = set().union(*(indices[item] for item in subjects if not item.category))
    noun_indices = set().union(*indices.values())
    # A point model is preferred to a category of a voxel model, since its parts can be edited.
    candidates = [
        subject
        for subject in subjects
        if indices[subject] - (point_indices if subject.category else set())
    ]

    def rank_reading(reading: Reading) -> tuple[int, ...]:
        subject = reading.request.subject
        # The last noun is the head of a compound: a "palm tree lamp" is a lamp.
        head_end = max(term.end for term in reading.nouns)
        omits_noun = any(
            term.function == "unknown" and term.start in noun_indices for term in reading.terms
        )
        name_word_count = len(subject.name.replace("-", " ").replace("_", " ").split())
        is_named_in_full = name_word_count == 1 or len(indices[subject]) >= name_word_count
        is_subordinate = any(
            term.function in SUBORDINATING_FUNCTIONS
            and min(noun_indices) < term.start < reading.nouns[0].start
            for term in reading.terms
        )
        return (
            is_subordinate,
            omits_noun,
            -head_end * omits_noun,
            len(reading.unknown_terms),
            -head_end,
            not is_named_in_full,
            # The user's own models are listed last.
            -subjects.index(subject),
        )

    readings = [read_clause(tokens, subject) for subject in candidates]
    return min((item for item in readings if item.nouns), key=rank_reading, default=None)


def _is_new_clause(clause: list[Token], segment: list[Token], subjects: Sequence[Subject]) -> bool:
    """Return whether `segment`, which starts with a joiner, names another object than `clause`."""
    current = _read_named_subject(clause, subjects)
    following = current and _read_named_subject(segment[1:], subjects)
    if not current or not following:
        return False
    has_determiner = segment[1].word in ("a", "an") or following.request.count is not None
    is_material = bool(get_common_lexicon().find_meanings([current.nouns[-1].text.lower()]))
    if is_material and not has_determiner and segment[0].word != "with":
        # "Oak and leather chair" does not start with a tree.
        return False
    index = len(clause) + following.nouns[-1].end
    joined = read_clause(clause + segment, current.request.subject)
    term = next(term for term in joined.terms if term.start <= index < term.end)
    if term.function == "noun" and has_determiner:
        return True
    names_kind = term.function == "noun" or any(tag.key == KIND_KEY for tag in term.meaning.tags)
    is_unknown = term.function == "unknown" and not (term.is_negated or term.part)
    return is_unknown or (names_kind and segment[0].word in CONJUNCTIONS)


def _split_clauses(tokens: list[Token], subjects: Sequence[Subject]) -> list[list[Token]]:
    segments: list[list[Token]] = [[]]
    for token in tokens:
        if token.word in CLAUSE_JOINERS:
            segments.append([])
        segments[-1].append(token)
    clauses = segments[:1]
    for segment in segments[1:]:
        if _is_new_clause(clauses[-1], segment, subjects):
            clauses.append(segment[1:])
        else:
            clauses[-1] = clauses[-1] + segment
    return clauses


def _read_collective(tokens: Sequence[Token], subjects: Sequence[Subject]) -> list[Reading]:
    """Read "twenty props", and share the count among the models of furniture that fit best."""
    by_name = {subject.name: subject for subject in reversed(subjects) if not subject.category}
    readings = [
        read_clause(tokens, by_name[name])
        for name in model_words.COLLECTIVE_SUBJECTS
        if name in by_name
    ]
    if not readings or not readings[0].has_function("collective"):
        return []
    min_unknown_count = min(len(reading.unknown_terms) for reading in readings)
    readings = [item for item in readings if len(item.unknown_terms) == min_unknown_count]
    total = readings[0].request.count
    counts = [len(range(index, total or 1, len(readings))) for index in range(len(readings))]
    if total is None:
        counts = [1] * len(readings)
    return [
        reading._replace(request=replace(reading.request, count=count, is_repeated=False))
        for reading, count in zip(readings, counts, strict=True)
        if count
    ]


def _read_unnamed_subject(tokens: Sequence[Token], subjects: Sequence[Subject]) -> list[Reading]:
    """Return the reading of the only point model whose tags explain all of `tokens`, if any."""
    readings = [read_clause(tokens, subject) for subject in subjects if not subject.category]
    readings = [item for item in readings if item.request.tags and not item.unknown_terms]
    return readings if len(readings) == 1 else []


def _add_suggestions(reading: Reading, subjects: Sequence[Subject]) -> Iterator[UnknownTerm]:
    subject = reading.request.subject
    for term in reading.unknown_terms:
        if term != UnknownTerm(term.text):
            yield term
            continue
        words = [token.word for token in split_tokens(term.text)]
        phrases = get_subject_lexicon(subject).phrases
        is_known_elsewhere = any(
            get_noun_lexicon(other).find_meanings(words)
            or any(" ".join(words) in values for values in other.summary.tags.values())
            for other in subjects
        )
        if is_known_elsewhere:
            term = term._replace(reason=f"does not apply to the {subject.name}")
        else:
            phrases = phrases + _list_nouns(subjects)
        yield term._replace(suggestions=find_similar_phrases(" ".join(words), phrases))


def _list_nouns(subjects: Sequence[Subject]) -> list[str]:
    return [phrase for subject in subjects for phrase in get_noun_lexicon(subject).phrases]


def _describe_missing_subject(tokens: Sequence[Token], subjects: Sequence[Subject]) -> Description:
    nouns = _list_nouns(subjects)
    tag_values = {
        word
        for subject in subjects
        for values in (subject.summary.parts, *subject.summary.tags.values())
        for value in values
        for word in value.split()
    }
    unknown_terms = tuple(
        UnknownTerm(
            token.text,
            suggestions=find_similar_phrases(token.word, nouns)
            or find_similar_phrases(token.word, [*get_common_lexicon().phrases, *tag_values]),
        )
        for token in tokens
        if token.word
        and not token.word.isdecimal()
        and token.word not in tag_values
        and not get_common_lexicon().find_meanings([token.word])
    )
    messages = [term.format_message() for term in unknown_terms]
    if not any(term.suggestions for term in unknown_terms):
        names = sorted({subject.name for subject in subjects})
        messages.append(f"the known objects are {', '.join(names)}")
    return Description((), unknown_terms, f"the text names no known object: {'; '.join(messages)}")


def _check_request(request: ShapeRequest) -> None:
    """Raise SpganError if `request` contradicts itself."""
    if request.count == 0:
        raise SpganError(f"the count of '{request.subject.name}' must be at least 1, got 0")
    for key, values in request.subject.tag_vocabulary.items():
        conditions = [condition for condition in request.tags if condition.key == key]
        if values and not any(all(c.is_met_by(v) for c in conditions) for v in values):
            texts = " and ".join(f"'{condition.format_text()}'" for condition in conditions)
            raise SpganError(f"no {request.subject.name} is {texts} at once; choose one")
    axes = [dimension.axis for dimension in set(request.dimensions) if dimension.axis]
    if len(set(axes)) < len(axes) or len(request.dimensions) > 3:
        texts = ", ".join(dimension.format_text() for dimension in request.dimensions)
        raise SpganError(f"expected at most one length for each of three axes, got {texts}")


def _apply_seating_defaults(reading: Reading, first: ShapeRequest) -> ShapeRequest:
    """Make the seats of a table or desk a matching set, unless they are to be different."""
    request = reading.request
    if not is_seating_for(request, first):
        return request
    preferences = model_words.SEAT_PREFERENCES[get_table_name(first.subject)]
    conditions = parse_preferences(preferences, request.subject)
    request = replace(request, preferred_tags=request.preferred_tags + conditions)
    noun = reading.nouns[-1].text.lower() if reading.nouns else ""
    if request.count is None and convert_to_singular(noun) != noun:
        request = replace(request, count=DEFAULT_COMPANION_COUNT)
    if not reading.has_function("distinct") and noun:
        request = replace(request, is_repeated=True, shares_style=True)
    return request


def is_seating_for(request: ShapeRequest, first: ShapeRequest) -> bool:
    """Return whether `request` asks for chairs, and `first` for one table or desk."""
    return (
        get_table_name(request.subject) == "chair"
        and get_table_name(first.subject) in model_words.SEAT_PREFERENCES
        and (first.count or 1) == 1
    )


def _parse_tokens(
    tokens: list[Token], subjects: Sequence[Subject], default_subject: Subject | None
) -> Description:
    readings: list[Reading] = []
    for clause in _split_clauses(tokens, subjects):
        if reading := _read_named_subject(clause, subjects):
            readings.append(reading)
        elif default_subject:
            readings.append(read_clause(clause, default_subject))
        else:
            readings += _read_collective(clause, subjects) or _read_unnamed_subject(
                clause, subjects
            )
    if not readings:
        return _describe_missing_subject(tokens, subjects)
    is_named_pair = len(readings) == 2 and readings[0].nouns
    if is_named_pair and is_seating_for(readings[0].request, readings[1].request):
        readings.reverse()
    first = readings[0].request
    others = [_apply_seating_defaults(reading, first) for reading in readings[1:]]
    seat_count = sum(other.count or 1 for other in others if is_seating_for(other, first))
    if seat_count and get_table_name(first.subject) == "table":
        first = add_seats(first, seat_count)
    requests = (first, *others)
    for request in requests:
        _check_request(request)
    unknown_terms = {
        term.text: term for reading in readings for term in _add_suggestions(reading, subjects)
    }
    description = Description(requests, tuple(unknown_terms.values()))
    if unknown_terms and not readings[0].nouns and not first.list_understood_terms():
        error = f"the model '{first.subject.model_name}' knows none of these words"
        return Description(
            (), description.unknown_terms, f"{error}: {description.format_warning()}"
        )
    return description


def parse_description(
    text: str, subjects: Sequence[Subject], default_subject: Subject | None = None
) -> Description:
    """Parse `text`. An invalid one gives a description with an `error`, and raises nothing.

    Args:
        text: Such as "round dining table with a pedestal, 120 cm wide".
        subjects: What it may name: `list_subjects`, or the subjects of one model.
        default_subject: The subject of a text that names none.
    """
    if len(text) > MAX_DESCRIPTION_LENGTH:
        message = f"a description has at most {MAX_DESCRIPTION_LENGTH} characters, got {len(text)}"
        return Description(error=message)
    try:
        return _parse_tokens(split_tokens(text), subjects, default_subject)
    except SpganError as error:
        return Description(error=str(error))


def parse_model_description(
    text: str, subjects: Sequence[Subject], own_subjects: Sequence[Subject], category: str = ""
) -> Description:
    """Parse `text` for the model with `own_subjects` or, if there are none, for all `subjects`.

    Args:
        text: The description.
        subjects: Those of all models.
        own_subjects: Those of the model that the user has chosen.
        category: The category of that model for a text that names none.
    """
    if not own_subjects:
        return parse_description(text, subjects)
    named_defaults = _read_named_subject(split_tokens(category), own_subjects)
    default_subject = named_defaults.request.subject if named_defaults else None
    if len(own_subjects) == 1:
        default_subject = own_subjects[0]
    description = parse_description(text, own_subjects, default_subject)
    unknown_words = " ".join(term.text for term in description.unknown_terms)
    if unknown_words and not _read_named_subject(split_tokens(text), own_subjects):
        for request in parse_description(text, subjects).requests[:1]:
            error = (
                f"the model '{own_subjects[0].model_name}' makes no {request.subject.name}; "
                "leave the model out, so that the description chooses it"
            )
            return Description((), description.unknown_terms, error)
    return description


def parse_object_name(name: str, subjects: Sequence[Subject]) -> Description:
    """Parse the name of a box, such as "Sofa.001", "dining_table_02" or "BarStool".

    Returns:
        At most one request, or none if `name` names none of `subjects`. The box gives the size, so
        numbers, lengths and size words are left out.
    """
    try:
        tokens = split_tokens(name)
        omitted_words = _OBJECT_NAME_WORDS - {subject.name for subject in subjects}
        tokens = [
            token
            for index, token in enumerate(tokens)
            if token.word not in omitted_words
            and (token.word.isalpha() or (tokens[index + 1 :][:1] and token.word.isdecimal()))
        ]
        reading = _read_named_subject(tokens, subjects)
        if reading is None:
            return Description()
        _check_request(reading.request)
    except SpganError as error:
        return Description(error=str(error))
    terms = (term for term in _add_suggestions(reading, subjects) if not term.text.isdecimal())
    return Description((replace(reading.request, count=None, relative_sizes=()),), tuple(terms))
