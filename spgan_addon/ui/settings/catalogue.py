"""The installed models as the menus show them: name, terms and thumbnail."""

import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.common.errors import SpganError
from ...core.models.registry import find_models, read_model_summary, read_thumbnail
from ..base.previews import load_thumbnail
from ..base.state import get_ui_state
from .preferences import get_model_search_paths

# Panels redraw many times a second, and a model directory may be on a network drive.
RESCAN_INTERVAL_SECONDS = 3


class CatalogueEntry(NamedTuple):
    """One model. `categories` is empty for a point model, and `icon_id` 0 without a thumbnail."""

    label: str
    terms: str
    icon_id: int
    categories: list[str]


class Catalogue(NamedTuple):
    """The readable models by name, and an error message for each unreadable path."""

    entries: dict[str, CatalogueEntry]
    errors: list[str]
    # Blender does not copy the strings of enum items, so this keeps a reference to them.
    enum_items: list[tuple[str, str, str, int, int]]


def get_catalogue() -> Catalogue:
    """Return the installed models, as of at most `RESCAN_INTERVAL_SECONDS` ago."""
    interval_index = time.monotonic() // RESCAN_INTERVAL_SECONDS
    return _scan_models(tuple(get_model_search_paths()), interval_index)


def get_model_categories(model_name: str) -> list[str]:
    """Return the classes of a voxel model, or an empty list for any other name."""
    entry = get_catalogue().entries.get(model_name)
    return entry.categories if entry else []


def invalidate_catalogue() -> None:
    """Make the next `get_catalogue` scan the search paths again."""
    _scan_models.cache_clear()


def clear_caches() -> None:
    """Drop every cached entry, before the previews that hold their icons are released."""
    invalidate_catalogue()
    _read_entry.cache_clear()


@lru_cache(maxsize=4)
def _scan_models(search_paths: tuple[Path, ...], _interval_index: float) -> Catalogue:
    entries = {}
    errors = [f"{path}: not found" for path in search_paths if not path.exists()]
    for name, path in find_models(search_paths).items():
        try:
            entries[name] = _read_entry(path, path.stat().st_mtime_ns)
        except (SpganError, OSError) as error:
            errors.append(str(error))
    enum_items = [
        (name, entry.label, entry.terms, entry.icon_id, index)
        for index, (name, entry) in enumerate(entries.items())
    ]
    return Catalogue(entries, errors, enum_items)


@lru_cache(maxsize=1024)
def _read_entry(path: Path, modification_time: int) -> CatalogueEntry:
    about, categories, *_ = read_model_summary(path)
    icon_id = _load_icon(path, f"{path} {modification_time}")
    return CatalogueEntry(path.stem, about.terms or "No terms stated", icon_id, categories)


def _load_icon(model_path: Path, preview_key: str) -> int:
    """Load a model's thumbnail as a preview, and return its icon id, or 0 if it has none."""
    thumbnail = read_thumbnail(model_path)
    if thumbnail is None:
        return 0
    return load_thumbnail(get_ui_state().model_previews, preview_key, thumbnail)
