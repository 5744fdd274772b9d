"""The tags of shapes, and the tags.csv files that list them beside a data set's shapes."""

import csv
import io
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from spgan_addon.core.common.errors import SpganError

from .formats import SUPPORTED_SUFFIXES

# By shape name, then by tag key: the value.
ShapeTags = dict[str, dict[str, str]]

TAG_FILE_NAME = "tags.csv"
# Python 3.11, which the add-on's own trainer may run on, has no case-insensitive `glob`.
TAG_FILE_PATTERN = "[Tt][Aa][Gg][Ss].[Cc][Ss][Vv]"
FILE_COLUMN_NAMES = ("file", "file name", "filename", "path", "name")
DELIMITERS = ",;\t|"
MAX_TAG_FILE_BYTES = 64 << 20
MAX_KEY_COUNT = 64
MAX_VALUE_COUNT = 256
MAX_TAG_LENGTH = 100

logger = logging.getLogger(__name__)


def check_tag_limits(tags: ShapeTags, source: str) -> None:
    """Raise `SpganError`, naming `source`, if `tags` has too many keys or values."""
    values_by_key = defaultdict(set)
    for shape_tags in tags.values():
        for key, value in shape_tags.items():
            values_by_key[key].add(value)
    if len(values_by_key) > MAX_KEY_COUNT:
        raise SpganError(f"{source}: has {len(values_by_key)} tags; the limit is {MAX_KEY_COUNT}")
    for key, values in values_by_key.items():
        if len(values) > MAX_VALUE_COUNT or max(map(len, {key, *values})) > MAX_TAG_LENGTH:
            raise SpganError(
                f"{source}: tag '{key[:MAX_TAG_LENGTH]}' may have {MAX_VALUE_COUNT} different "
                f"values of {MAX_TAG_LENGTH} characters; remove columns of free text"
            )


def read_directory_tags(root: Path, file_names: Sequence[str]) -> ShapeTags:
    """Return tags by file name, from each tags.csv at or above the files, up to `root`.

    Args:
        root: The data set's directory.
        file_names: POSIX paths of the shape files, relative to `root`.
    """
    names_by_directory = defaultdict(list)
    for name in file_names:
        for directory in PurePosixPath(name).parents:
            names_by_directory[directory].append(name)
    tags: ShapeTags = {}
    # A table in a subdirectory is read after its parent's, and takes precedence.
    for directory, names in sorted(names_by_directory.items()):
        for path in sorted((root / directory).glob(TAG_FILE_PATTERN)):
            for name, file_tags in _read_tag_file(path, names).items():
                tags[name] = tags.get(name, {}) | file_tags
    check_tag_limits(tags, str(root / TAG_FILE_NAME))
    return tags


def _normalise_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_shape_path(name: str) -> tuple[str, ...]:
    """Return the normalised components of the path `name`, without a shape format's suffix."""
    path = PurePosixPath(_normalise_text(name).replace("\\", "/"))
    return (path.with_suffix("") if path.suffix in SUPPORTED_SUFFIXES else path).parts


def index_names_by_ending(names: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
    """Return the shapes' `names` by each ending of their `split_shape_path`."""
    names_by_ending = defaultdict(list)
    for name in names:
        parts = split_shape_path(name)
        for start in range(len(parts)):
            names_by_ending[parts[start:]].append(name)
    return names_by_ending


def _read_tag_file(path: Path, file_names: Sequence[str]) -> ShapeTags:
    """Return the tags of those `file_names` whose paths end as a row's file cell does."""
    names_by_ending = index_names_by_ending(file_names)
    tags: ShapeTags = {}
    unknown_cells = []
    for line_number, file_cell, row_tags in _read_rows(path):
        names = names_by_ending.get(split_shape_path(file_cell), [])
        if len(set(map(split_shape_path, names))) > 1:
            raise SpganError(
                f"{path}, line {line_number}: '{file_cell}' may mean {names[0]} or {names[-1]}; "
                "add its directory"
            )
        if not names:
            unknown_cells.append(f"'{file_cell}' on line {line_number}")
        for name in names:
            if tags.setdefault(name, row_tags) != row_tags:
                raise SpganError(f"{path}, line {line_number}: {name} already has other tags")
    if unknown_cells and not tags:
        raise SpganError(f"{path}: no row names a shape file, such as {unknown_cells[0]}")
    if unknown_cells:
        logger.warning(
            f"Warning: {path}: ignored {len(unknown_cells)} rows that name no shape file, "
            f"such as {unknown_cells[0]}"
        )
    return tags


def _read_rows(path: Path) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Yield the line number, the file cell and the non-empty tags of each row below the header."""
    try:
        if path.stat().st_size > MAX_TAG_FILE_BYTES:
            raise SpganError(f"{path}: is larger than {MAX_TAG_FILE_BYTES >> 20} MB")
        (_, header), *rows = _parse_table(path.read_text("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise SpganError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, csv.Error) as error:
        raise SpganError(f"{path}: cannot read it ({error})") from None
    keys = [key for key in header if key]
    if len(set(keys)) < len(keys):
        raise SpganError(f"{path}: has several columns named '{max(keys, key=keys.count)}'")
    file_key = next(name for name in FILE_COLUMN_NAMES if name in header)
    for line_number, cells in rows:
        if any(cells[len(header) :]):
            raise SpganError(
                f"{path}, line {line_number}: has {len(cells)} cells, and the header has "
                f"{len(header)}; put quotes around a value that contains the separator"
            )
        row_tags = {key: cell for key, cell in zip(header, cells, strict=False) if key and cell}
        if row_tags and cells != header:
            yield line_number, row_tags.pop(file_key, ""), row_tags


def _parse_table(text: str, path: Path) -> list[tuple[int, list[str]]]:
    """Return the line numbers and normalised cells of the rows, from the header on."""
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, list(map(_normalise_text, cells))) for cells in reader]
        for index, (_, cells) in enumerate(rows):
            if sum(map(bool, cells)) > 1 and set(cells) & set(FILE_COLUMN_NAMES):
                return rows[index:]
    raise SpganError(f"{path}: needs a header with a column 'file' and a column for each tag")
