"""What point shapes and voxel shapes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, cast

from bpy.types import Key, Mesh, Object

from ...core.common.errors import SpganError
from ...core.recipe import Recipe, SourceChoice
from ...core.shaping import timeline
from ...core.shaping.recipe_file import MAX_KEYFRAME_COUNT, StoredShape
from ..accessors import get_scene, require_value
from . import timing_curves


def check_key_count(key_count: int, max_key_count: int = MAX_KEYFRAME_COUNT) -> None:
    """Raise SpganError if `key_count` exceeds `max_key_count`."""
    if key_count > max_key_count:
        raise SpganError(f"this shape can have at most {max_key_count} keys, got {key_count}")


class GeneratedShape(ABC):
    """An object whose geometry follows a recipe. Undo invalidates an instance.

    A keyed shape may have one unkeyed edit. The stored recipe holds it, and it shows only at the
    frame at which it was made.
    """

    # The animated property of `timed` that is 1 while the unkeyed edit shows.
    UNKEYED_PATH: ClassVar[str]

    obj: Object
    mesh: Mesh
    model: Any

    @property
    @abstractmethod
    def stored(self) -> StoredShape:
        """The recipe that was last written, and the keyed states."""

    @property
    @abstractmethod
    def animation_owner(self) -> Key | Mesh | None:
        """The datablock that holds the timing curves, or None if there is none yet."""

    @abstractmethod
    def ensure_animation_owner(self) -> Key | Mesh:
        """Return the datablock that holds the timing curves, creating it if necessary."""

    @abstractmethod
    def begin_change(self) -> None:
        """Raise SpganError unless the shape can change. Call it before any change."""

    @abstractmethod
    def apply_recipe(self, recipe: Recipe) -> None:
        """Show and store `recipe`. On a keyed shape it becomes the unkeyed edit."""

    @abstractmethod
    def prepare_rebuild(
        self, stored: StoredShape, unkeyed_frame: float | None = None
    ) -> Callable[[], None]:
        """Compute the animation of `stored`, and return the function that writes it.

        Only the computation can fail, so a refusal changes nothing. Both need Object Mode.
        With `unkeyed_frame`, `stored.recipe` stays as the unkeyed edit of that frame.
        """

    @abstractmethod
    def build_recipe_with_seed(self, seed: int) -> Recipe:
        """Return the current recipe with the base shape of `seed`."""

    @abstractmethod
    def build_recipe_with_variety(self, variety: float) -> Recipe:
        """Return the current recipe at another variety, with its edits."""

    @abstractmethod
    def write_stored_shape(self, stored: StoredShape) -> None:
        """Store `stored`, which gives the geometry that the shape already has."""

    def store_source_choice(self, choice: SourceChoice) -> None:
        """Store the sources of an assembly in the recipe, unless the shape is linked."""
        stored = self.stored
        is_local = not (self.mesh.library or self.mesh.override_library)
        if is_local and stored.recipe.source_choice != choice:
            recipe = replace(stored.recipe, source_choice=choice)
            self.write_stored_shape(replace(stored, recipe=recipe))

    @property
    def recipe(self) -> Recipe:
        """The recipe that shows at the current frame."""
        stored = self.stored
        if not stored.tracks or self.is_unkeyed_edit_visible():
            return stored.recipe
        return timeline.evaluate_recipe_at(stored.recipe, stored.tracks, self.evaluate_timings())

    def evaluate_timings(self, frame: float | None = None) -> dict[int, float]:
        """Return each track's timing at `frame`, by default the current one."""
        tracks = self.stored.tracks
        return (
            timing_curves.evaluate_timings(require_value(self.animation_owner), tracks, frame)
            if tracks
            else {}
        )

    def is_unkeyed_edit_visible(self) -> bool:
        """Return whether an unkeyed edit shows at the current frame."""
        if not self.stored.tracks:
            return False
        return (
            cast(float, require_value(self.animation_owner).path_resolve(self.UNKEYED_PATH)) > 0.5
        )

    def get_unkeyed_frame(self) -> float | None:
        """Return the frame of the unkeyed edit, or None if there is no such edit."""
        if not self.stored.tracks:
            return None
        return timing_curves.get_pulse_frame(require_value(self.animation_owner), self.UNKEYED_PATH)

    def has_unkeyed_edit_elsewhere(self) -> bool:
        """Return whether there is an unkeyed edit at another frame than the current one."""
        return self.get_unkeyed_frame() not in (None, get_scene().frame_current)
