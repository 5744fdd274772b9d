"""The things that a description can name: point models, and the categories of voxel models."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ..assembly.lookup import find_library_path, load_library
from ..common.errors import SpganError
from ..models.registry import ModelSummary, find_models, read_model_summary
from ..networks.predictors import TagVocabulary
from .request import STYLE_KEY


@dataclass(frozen=True, eq=False)
class Subject:
    """A point model, or one category of a voxel model.

    Attributes:
        model_name: The name or path that `load_model` takes.
        path: The model's file.
        category: The voxel model's category, or "".
        summary: The header of the file.
    """

    model_name: str
    path: Path
    category: str
    summary: ModelSummary

    @property
    def name(self) -> str:
        """The name in messages."""
        return self.category.replace("_", " ") or self.path.stem

    @cached_property
    def tag_vocabulary(self) -> TagVocabulary:
        """The values of each tag. Only its library tells which of them a category has."""
        vocabulary = self.summary.tags
        library_path = self.category and find_library_path(self.path.name, [self.path.parent])
        if not library_path:
            return {key: tuple(filter(None, values)) for key, values in vocabulary.items()}
        library = load_library(library_path)
        sources = library.find_category_sources(self.category)
        pairs = {pair for source in sources for pair in library.records[source].tags.items()}
        present_values = {
            key: tuple(value for value in values if (key, value) in pairs)
            for key, values in vocabulary.items()
        }
        return {key: values for key, values in present_values.items() if values}

    @cached_property
    def part_names(self) -> tuple[str, ...]:
        """The parts that a material or a tag may refer to."""
        library_path = self.category and find_library_path(self.path.name, [self.path.parent])
        if not library_path:
            return self.summary.parts
        library = load_library(library_path)
        parts = library.samples[3, library.find_category_sources(self.category)]
        return tuple(name for index, name in enumerate(library.part_names) if index in parts)


@lru_cache(maxsize=1024)
def _read_cached_subjects(model_name: str, path: Path, _modified_ns: int) -> tuple[Subject, ...]:
    summary = read_model_summary(path)
    return tuple(Subject(model_name, path, name, summary) for name in summary.categories or [""])


def read_model_subjects(model_name: str, path: Path) -> tuple[Subject, ...]:
    """Return the subjects of the model at `path`, from its header. Raises SpganError."""
    return _read_cached_subjects(model_name, path, path.stat().st_mtime_ns)


def list_styles(subjects: Iterable[Subject]) -> list[str]:
    """Return the sorted styles of the models of `subjects`. This reads no library."""
    values = {value for subject in subjects for value in subject.summary.tags.get(STYLE_KEY, ())}
    return sorted(values - {""})


def list_subjects(locations: Iterable[Path] = ()) -> tuple[Subject, ...]:
    """Return the subjects of the readable models that `find_models` lists. Loads no weights."""
    subjects: list[Subject] = []
    for name, path in find_models(locations).items():
        with suppress(SpganError, OSError):
            subjects += read_model_subjects(name, path)
    return tuple(subjects)
