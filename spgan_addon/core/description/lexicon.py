"""The meanings of phrases for one subject: its own tags, their synonyms, and the common words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from ..common.colour_names import NAMED_COLOURS, WOOD_COLOURS
from ..networks.predictors import TagVocabulary
from ..palettes import PALETTES
from . import common_words, model_words
from .request import KIND_KEY, RelativeSize, TagCondition
from .subjects import Subject
from .tokens import Token, compute_phrase_keys, compute_text_keys, convert_to_singular

MAX_PHRASE_WORD_COUNT = 6
# In a model without synonyms, a value of one of these tags names an object.
NOUN_TAG_KEYS = (KIND_KEY, "type", "category", "class")
GRAMMAR_FUNCTIONS = ("negation", "with", "and", "or", "preposition")


class Meaning(NamedTuple):
    """One meaning of a phrase.

    Attributes:
        function: "noun", "tags", "part", "size", "material", "colour", "palette", "count", or a
            key of `FUNCTION_WORDS`.
        name: The part, the material's role or the palette.
        colour: A key of `NAMED_COLOURS`, or "".
        number: The count that the phrase stands for.
    """

    function: str
    name: str = ""
    colour: str = ""
    number: int = 0
    tags: tuple[TagCondition, ...] = ()
    preferred_tags: tuple[TagCondition, ...] = ()
    size: RelativeSize | None = None
    is_square: bool = False


class Lexicon:
    """Phrases and their meanings, the most likely first.

    Attributes:
        phrases: Every phrase, for suggestions.
    """

    def __init__(self) -> None:
        self._meanings: dict[str, list[Meaning]] = {}
        self.phrases: list[str] = []

    def add_phrase(self, phrase: str, meaning: Meaning) -> None:
        """Append `meaning` to those of `phrase`."""
        self.phrases.append(phrase)
        for key in set(compute_text_keys(phrase)):
            self._meanings.setdefault(key, []).append(meaning)

    def add_phrases(self, phrases: str, meaning: Meaning) -> None:
        """Append `meaning` to those of each of the comma-separated `phrases`."""
        for phrase in phrases.split(", "):
            self.add_phrase(phrase, meaning)

    def add_lexicon(self, other: "Lexicon") -> None:
        """Append the meanings of `other`."""
        self.phrases += other.phrases
        for key, meanings in other._meanings.items():
            self._meanings.setdefault(key, []).extend(meanings)

    def find_meanings(self, words: Sequence[str]) -> list[Meaning]:
        """Return the meanings of the phrase of `words`, which is empty if it is unknown."""
        first_key, second_key = compute_phrase_keys(tuple(words))
        return self._meanings.get(first_key) or self._meanings.get(second_key) or []

    def match_phrase(self, tokens: Sequence[Token], start: int) -> tuple[int, list[Meaning]]:
        """Return the end and the meanings of the longest phrase at `start`, or of one token."""
        words = [token.word for token in tokens[start : start + MAX_PHRASE_WORD_COUNT]]
        for length in range(len(words), 0, -1):
            # The article is a word of its own: "a long" is not "along", nor "a rms" "arms".
            is_phrase = all(words[:length]) and (length == 1 or words[0] != "a")
            if is_phrase and (meanings := self.find_meanings(words[:length])):
                return start + length, meanings
        return start + 1, []


@cache
def get_common_lexicon() -> Lexicon:
    """Return the words that do not depend on the subject."""
    lexicon = Lexicon()
    lexicon.add_phrase(",", Meaning("separator"))
    for function, phrases in common_words.FUNCTION_WORDS.items():
        lexicon.add_phrases(phrases, Meaning(function))
    for count, phrases in common_words.COUNT_WORDS.items():
        lexicon.add_phrases(phrases, Meaning("count", number=count))
    for size, phrases in common_words.SIZE_WORDS.items():
        for phrase in phrases.split(", "):
            lexicon.add_phrase(phrase, Meaning("size", size=RelativeSize(*size, phrase)))
    for (role, colour), phrases in common_words.MATERIAL_WORDS.items():
        lexicon.add_phrases(phrases, Meaning("material", role, colour))
    for colour in WOOD_COLOURS:
        lexicon.add_phrases(f"{colour}, {colour} wood", Meaning("material", "wood", colour))
    for colour in NAMED_COLOURS:
        lexicon.add_phrase(colour.replace("_", " "), Meaning("colour", colour=colour))
    for colour, phrases in common_words.COLOUR_WORDS.items():
        lexicon.add_phrases(phrases, Meaning("colour", colour=colour))
    for palette in PALETTES:
        phrases = common_words.PALETTE_WORDS.get(palette, palette.lower())
        lexicon.add_phrases(
            f"{palette.lower()}, {palette.lower()} palette, {phrases}", Meaning("palette", palette)
        )
    return lexicon


def parse_meaning(function: str, conditions: str, vocabulary: TagVocabulary) -> Meaning | None:
    """Parse a key of the tables in `model_words`. Returns None if `vocabulary` cannot meet it."""
    meaning = Meaning(function)
    for tilde, key, negation, text in re.findall(r"(~?)(\w+)(!?)=([^;]+)", conditions):
        values = tuple(value for value in text.split("|") if value in vocabulary.get(key, ()))
        condition = TagCondition(key, values, bool(negation))
        if (key, text) == ("size", "square"):
            meaning = meaning._replace(is_square=True)
        elif key == "size":
            meaning = meaning._replace(size=get_common_lexicon().find_meanings([text])[0].size)
        elif values and tilde:
            meaning = meaning._replace(preferred_tags=(*meaning.preferred_tags, condition))
        elif values:
            meaning = meaning._replace(tags=(*meaning.tags, condition))
        elif not tilde:
            return None
    return meaning


def parse_preferences(conditions: str, subject: Subject) -> tuple[TagCondition, ...]:
    """Return those of the preferred `conditions` that apply to `subject`."""
    meaning = parse_meaning("tags", conditions, subject.tag_vocabulary)
    return meaning.preferred_tags if meaning else ()


def _add_table(
    lexicon: Lexicon, function: str, table: Mapping[str, str], vocabulary: TagVocabulary
) -> None:
    for conditions, phrases in table.items():
        if meaning := parse_meaning(function, conditions, vocabulary):
            lexicon.add_phrases(phrases, meaning)


def get_table_name(subject: Subject) -> str:
    """Return the key of `subject` in `model_words`: the last word of its name, in the singular."""
    words = re.findall(r"[^\W\d_]{3,}", subject.name.lower())
    return convert_to_singular(words[-1]) if words else ""


def _iterate_tag_values(vocabulary: TagVocabulary, function: str) -> Iterator[tuple[str, Meaning]]:
    for key, values in vocabulary.items():
        for value in values:
            # A value such as "no" or "with" must not hide that word's function in the grammar.
            meanings = get_common_lexicon().find_meanings([value])
            if value and not any(item.function in GRAMMAR_FUNCTIONS for item in meanings):
                yield value, Meaning(function, tags=(TagCondition(key, (value,)),))


@lru_cache(maxsize=256)
def get_noun_lexicon(subject: Subject) -> Lexicon:
    """Return the phrases that name `subject`. It reads only the header of the model."""
    lexicon = Lexicon()
    table_name = get_table_name(subject)
    vocabulary = subject.summary.tags
    _add_table(lexicon, "noun", model_words.NOUNS.get(table_name, {}), vocabulary)
    for table in model_words.NOUNS.values() if subject.category else ():
        # A category of a voxel model may be a kind of a point model, as a wardrobe is a cabinet.
        if phrases := table.get(f"{KIND_KEY}={subject.name}"):
            lexicon.add_phrases(phrases, Meaning("noun"))
    if not subject.category:
        if table_name:
            lexicon.add_phrase(table_name, Meaning("noun"))
        if subject.name not in model_words.NOUNS:
            noun_tags = {key: vocabulary[key] for key in NOUN_TAG_KEYS if key in vocabulary}
            for value, meaning in _iterate_tag_values(noun_tags, "noun"):
                lexicon.add_phrase(value, meaning)
    lexicon.add_phrase(subject.name, Meaning("noun"))
    return lexicon


@lru_cache(maxsize=64)
def get_subject_lexicon(subject: Subject) -> Lexicon:
    """Return every phrase that applies to `subject`."""
    vocabulary = subject.tag_vocabulary
    lexicon = Lexicon()
    lexicon.add_lexicon(get_noun_lexicon(subject))
    adjectives = model_words.ADJECTIVES.get(get_table_name(subject), {})
    _add_table(lexicon, "tags", adjectives, vocabulary)
    part_tags = {key: values for key, values in vocabulary.items() if key in subject.part_names}
    shape_tags = {key: values for key, values in vocabulary.items() if key not in part_tags}
    for name in dict.fromkeys([*subject.part_names, *vocabulary]):
        if not get_common_lexicon().find_meanings([name]):
            lexicon.add_phrase(name, Meaning("part", name))
    for value, meaning in _iterate_tag_values(shape_tags, "tags"):
        # A value that ends in a noun, such as "snake plant", names the subject too.
        ends_in_noun = get_noun_lexicon(subject).find_meanings(value.split()[-1:])
        lexicon.add_phrase(value, meaning._replace(function="noun") if ends_in_noun else meaning)
    # "Wooden" and "low" describe the whole shape, unless a part follows: "wooden arms".
    lexicon.add_lexicon(get_common_lexicon())
    for value, meaning in _iterate_tag_values(part_tags, "tags"):
        lexicon.add_phrase(value, meaning)
    _add_table(lexicon, "tags", model_words.SHARED_ADJECTIVES, vocabulary)
    for name in dict.fromkeys([*subject.part_names, *vocabulary]):
        if phrases := common_words.PART_WORDS.get(name):
            lexicon.add_phrases(phrases, Meaning("part", name))
    return lexicon
