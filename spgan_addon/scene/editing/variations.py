"""A row of candidates for one part, and picking one of them."""

import hashlib
import logging
import uuid
from collections.abc import Sequence

import bpy
from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.common.steps import run_to_completion
from ...core.edits.layer_edits import add_offset_layer, append_layers
from ...core.edits.part_edits import add_resampled_layer
from ...core.recipe import Recipe
from .. import names
from ..accessors import get_mesh, get_view_layer
from ..adapters import layout, selection
from ..adapters.vertices import Vertices
from ..shapes import creation, fingerprints, keying, storage
from ..shapes.point_shape import PointShape, open_point_shape
from ..surfaces import lifecycle

logger = logging.getLogger(__name__)


def add_variation_row(source: PointShape, recipes: Sequence[Recipe]) -> list[Object]:
    """Replace the candidates of `source` with one for each recipe, whose top layer is new."""
    _discard_candidates([obj for obj in _find_candidates() if get_source(obj) == source.obj])
    name = f"{names.get_display_name(source.obj)} variation"
    row = creation.add_shape_copies(source, recipes, name)
    origin = layout.get_world_matrix(source.obj).translation
    layout.arrange_in_grid(row, origin, len(row), first_column=1)
    run_to_completion(lifecycle.add_surfaces_to_copies(source.obj, row))
    get_view_layer().update()
    row_id = uuid.uuid4().hex
    for obj, recipe in zip(row, recipes, strict=True):
        shared_layer_count = len(recipe.layers) - 1
        obj[names.VARIATION] = {
            "of": source.obj,
            "row": row_id,
            "shared_layers": shared_layer_count,
        }
        fingerprints.record_fingerprint(obj, _describe_candidate(obj))
        lifecycle.record_surface_fingerprints(obj)
    return row


def _describe_candidate(obj: Object) -> tuple[object, ...]:
    positions = hashlib.sha256(Vertices(get_mesh(obj)).read_positions().tobytes()).hexdigest()
    collections = [collection.name for collection in obj.users_collection]
    return (
        obj.name,
        obj.parent is None,
        collections,
        storage.get_recipe_digest(get_mesh(obj)),
        positions,
    )


def _find_candidates() -> list[Object]:
    return [
        obj
        for obj in bpy.data.objects
        if names.has_property(obj, names.VARIATION) and not obj.library
    ]


def get_source(candidate: Object) -> Object | None:
    """Return the object that `candidate` varies, or None if it was deleted."""
    return candidate[names.VARIATION].get("of")


def _get_row_key(candidate: Object) -> tuple[Object | None, str | None]:
    return get_source(candidate), candidate[names.VARIATION].get("row")


def _discard_candidates(candidates: Sequence[Object]) -> None:
    """Delete the unchanged `candidates`. The others become ordinary shapes."""
    if not candidates:
        return
    referenced = fingerprints.find_referenced_objects(candidates)
    unchanged = []
    kept_names = []
    for obj in candidates:
        if (
            names.is_point_shape(obj)
            and obj not in referenced
            and fingerprints.matches_fingerprint(obj, _describe_candidate(obj))
            and (surface_objects := lifecycle.find_disposable_objects(obj)) is not None
        ):
            unchanged += [obj, get_mesh(obj), *surface_objects, *map(get_mesh, surface_objects)]
        else:
            del obj[names.VARIATION]
            kept_names.append(f"'{names.get_display_name(obj)}'")
    bpy.data.batch_remove(unchanged)
    if kept_names:
        logger.warning("kept %s, which may hold your changes", ", ".join(kept_names))


def discard_variation_row(candidate: Object) -> None:
    """Delete the unchanged candidates of the row that `candidate` is in."""
    key = _get_row_key(candidate)
    _discard_candidates([obj for obj in _find_candidates() if _get_row_key(obj) == key])


def apply_variation(candidate: Object) -> None:
    """Give the part of `candidate`, with its hand edits, to its source, and discard the row."""
    source = get_source(candidate)
    if source is None or names.find_displayed_object(source) not in get_view_layer().objects[:]:
        raise SpganError(f"the shape that '{candidate.name}' varies is no longer in the scene")
    shape = open_point_shape(source)
    keying.key_displaced_edit(shape)
    picked = open_point_shape(candidate)
    layers = picked.recipe.layers[candidate[names.VARIATION]["shared_layers"] :]
    if not layers:
        raise SpganError(f"the layer that '{candidate.name}' varies was deleted")
    recipe = add_resampled_layer(shape.model, shape.recipe, layers[0], shape.stored.tracks)
    recipe = append_layers(recipe, layers[1:])
    offsets = picked.compute_point_offsets() - shape.compute_point_offsets()
    keying.edit_with_auto_key(
        shape, add_offset_layer(recipe, offsets * layers[0].weights[:, None], "Hand Edits")
    )
    discard_variation_row(candidate)
    selection.select_only([source])
