"""The kinds and locks of a shape's parts, which need its part library."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bpy.types import Object

from ...core.assembly.library import PartLibrary
from ...core.assembly.lookup import load_library
from ...core.assembly.tags import list_part_kinds, list_source_kinds
from ...core.common.errors import SpganError
from ...core.recipe import ABSENT_KIND, Recipe
from ...core.refinement import locks, part_kinds
from ...core.refinement.point_offsets import update_point_offsets
from .. import names
from ..shapes import keying
from ..shapes.base import GeneratedShape
from ..shapes.point_shape import PointShape
from ..surfaces import libraries
from ..surfaces.matched_meshes import add_matched_source
from ..surfaces.records import read_record


class PartChoice(NamedTuple):
    """A part's `name`, its current `kind` ("" if unknown), and the `kinds` to choose from."""

    name: str
    kind: str
    kinds: tuple[str, ...]
    is_locked: bool


def _locate_surface_library(shape: Object) -> Path | None:
    records = (read_record(surface) for surface in names.find_surfaces(shape))
    return next((libraries.locate_library(item) for item in records if item.library_name), None)


def find_shape_library(shape: GeneratedShape) -> PartLibrary | None:
    """Return the library of the assembled mesh of `shape`, or else that of its model, if any."""
    model_name = shape.stored.recipe.model_name
    path = _locate_surface_library(shape.obj) or libraries.find_model_library(model_name)
    return add_matched_source(load_library(path), shape.mesh) if path else None


def require_shape_library(shape: PointShape) -> PartLibrary:
    """Return `find_shape_library`, or raise SpganError if there is none."""
    library = find_shape_library(shape)
    if library is None:
        raise SpganError(f"'{shape.model.name}' has no part library, so its parts have no kinds")
    return library


def _read_current_kinds(shape: PointShape, library: PartLibrary) -> dict[str, str]:
    """Return the kinds of the last built mesh or else, as for a keyed shape, the predicted ones."""
    recipe = shape.recipe
    choice = None if shape.stored.tracks else recipe.source_choice
    is_current = (
        choice and choice.library_hash == library.hash and _locate_surface_library(shape.obj)
    )
    if is_current and choice and choice.placed_parts:
        sources = choice.get_part_sources(choice.placed_parts)
        kinds = dict.fromkeys(library.part_names, ABSENT_KIND)
        for part, name in enumerate(library.part_names):
            if sources.get(part, -1) in range(len(library.records)):
                kinds[name] = list_source_kinds(library, part)[sources[part]]
        return kinds
    tags = shape.model.predict_tags(recipe.base.latent[None])
    layers = (layer for layer in recipe.layers if layer.effective_influence)
    edits = (edit for layer in layers for edit in layer.part_edits or () if edit.is_required)
    return {key: str(values[0]) for key, values in tags.items()} | {
        edit.part: edit.kind for edit in edits
    }


def list_part_choices(shape: PointShape) -> list[PartChoice]:
    """Return the parts of `shape`. Nothing is assembled, so a panel can call this."""
    library = find_shape_library(shape)
    kinds = list_part_kinds(library) if library else {}
    current_kinds = _read_current_kinds(shape, library) if library else {}
    locked_parts = shape.stored.recipe.locked_parts
    return [
        PartChoice(name, current_kinds.get(name, ""), kinds.get(name, ()), name in locked_parts)
        for name in locks.list_lockable_parts(library, shape.model)
    ]


def set_part_kind(shape: PointShape, part: str, kind: str) -> None:
    """Give `part` of `shape` the `kind`. See `core.refinement.part_kinds.set_part_kind`."""
    shape.check_editable()
    recipe = part_kinds.set_part_kind(
        require_shape_library(shape), shape.model, shape.recipe, part, kind, shape.stored.tracks
    )
    keying.edit_with_auto_key(shape, recipe)


def set_part_lock(shape: PointShape, part: str, is_locked: bool) -> None:
    """Lock or unlock `part` of `shape`. Its geometry and keys do not change."""
    stored = shape.stored
    library = find_shape_library(shape)
    recipe = locks.set_part_lock(library, shape.model, stored.recipe, part, is_locked)
    shape.write_stored_shape(replace(stored, recipe=recipe))


def build_recipe_with_seed(shape: PointShape, seed: int) -> Recipe:
    """Return the recipe of `shape` after `set_base` to the base of `seed`."""
    base = shape.build_base_with_seed(seed)
    library = find_shape_library(shape)
    return locks.set_base(library, shape.model, shape.recipe, base, shape.stored.tracks)


def refit_points(shape: PointShape, recipe: Recipe) -> Recipe:
    """Return the edited `recipe` of `shape` after `update_point_offsets`, if it has a library."""
    library = find_shape_library(shape)
    if library is None:
        return recipe
    # Between two keys, new offsets would turn a change of a name into an unkeyed edit.
    has_same_base = (recipe.base.latent == shape.recipe.base.latent).all()
    skipped_ids = shape.stored.tracks if has_same_base else ()
    return update_point_offsets(library, shape.model, recipe, skipped_ids)
