"""Everything that the add-on holds in memory about the open file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from bpy.types import Mesh

    from ...core.models.shape_model import ShapeModel
    from ...core.runtime.device import InferenceDevice
    from ...core.shaping.recipe_file import StoredShape
    from .point_shape import Revision

Key = TypeVar("Key")
Value = TypeVar("Value")

MAX_CACHED_MODELS = 32
MAX_CACHED_RECIPES = 4096
MAX_CACHED_REVISIONS = 20_000


class BoundedDict(dict[Key, Value]):
    """A dictionary that evicts the least recently written entry beyond `max_size`."""

    def __init__(self, max_size: int) -> None:
        super().__init__()
        self.max_size = max_size

    def __setitem__(self, key: Key, value: Value) -> None:
        self.pop(key, None)
        super().__setitem__(key, value)
        if len(self) > self.max_size:
            del self[next(iter(self))]


@dataclass
class AddonState:
    """Caches and undo history. Nothing in it is needed to open a saved file.

    Attributes:
        on_recipe_written: Called with a mesh whose recipe was written, and its layer count.
        device: Where the embedded models run. The interface owns it.
        get_library_directories: Returns the directories that may hold the user's part libraries.
        models: Decoded models, by the SHA-256 digest of their file.
        model_digests: That digest, by the `session_uid` of the datablock that embeds the file.
        box_display_sizes: The display size that each box last had, by `session_uid`.
        recipes: Decoded recipes, by the digest of their bytes.
        revisions: What undo in Edit Mode needs to restore, by revision number.
        sphere_selections: The last propagated selection of each sphere and surface, by
            `session_uid`.
        surface_records: The records of surfaces for undo in Edit Mode, by revision number.
        surface_edit_statuses: Whether the user has edited a surface, by `session_uid`.
        surface_errors: Why the last build of a surface failed, by `session_uid`.
        morph_results: The meshes of keys and their transitions, with their vertex counts, by the
            digest of their inputs. The most recently used is last.
        fade_input_hashes: A hash of all that the fade materials of a morph's object were made
            from, by the `session_uid` of that object.
        pending_surfaces: The `session_uid` of each surface that is built when a drag ends.
        is_surface_sync_suspended: Whether an operation is running that updates surfaces itself.
    """

    on_recipe_written: Callable[["Mesh", int], None]
    device: "InferenceDevice"
    get_library_directories: Callable[[], list[Path]]
    models: BoundedDict[str, "ShapeModel"] = field(
        default_factory=lambda: BoundedDict(MAX_CACHED_MODELS)
    )
    model_digests: dict[int, str] = field(default_factory=dict)
    box_display_sizes: dict[int, float] = field(default_factory=dict)
    recipes: BoundedDict[str, "StoredShape"] = field(
        default_factory=lambda: BoundedDict(MAX_CACHED_RECIPES)
    )
    revisions: BoundedDict[int, "Revision"] = field(
        default_factory=lambda: BoundedDict(MAX_CACHED_REVISIONS)
    )
    sphere_selections: dict[int, bytes] = field(default_factory=dict)
    surface_records: BoundedDict[int, Any] = field(
        default_factory=lambda: BoundedDict(MAX_CACHED_REVISIONS)
    )
    surface_edit_statuses: dict[int, bool] = field(default_factory=dict)
    surface_errors: dict[int, str] = field(default_factory=dict)
    morph_results: dict[str, tuple[Any, int]] = field(default_factory=dict)
    fade_input_hashes: BoundedDict[int, int] = field(
        default_factory=lambda: BoundedDict(MAX_CACHED_REVISIONS)
    )
    pending_surfaces: set[int] = field(default_factory=set)
    is_surface_sync_suspended: bool = False


_state: AddonState | None = None


def get_state() -> AddonState:
    """Return the state of the open file."""
    assert _state is not None, "the add-on is not registered"
    return _state


def set_state(state: AddonState | None) -> None:
    """Replace the state: on registration, before a file is loaded, and with None on removal."""
    global _state
    _state = state
