"""Choosing the model, category, seed and materials of a fill from the name of its box."""

import json
import logging
from collections.abc import Container, Sequence
from dataclasses import replace

from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.description.parser import parse_object_name
from ...core.description.request import Description, ShapeRequest
from ...core.description.search import Match, ShapeSearch
from ...core.description.subjects import Subject
from ...core.models.shape_model import ShapeModel
from .. import names
from ..accessors import require_value
from ..shapes.voxel_shape import VoxelShape
from ..surfaces import lifecycle
from ..surfaces.records import read_record

logger = logging.getLogger(__name__)


def _find_recorded_category(box: Object, fill: Object | None, model: ShapeModel) -> str:
    """Return the category of `fill`, or else the one that `box` was added or last filled as."""
    current_category = VoxelShape(fill).category if fill and names.is_voxel_shape(fill) else ""
    for candidate in filter(None, (current_category, str(box.get(names.CATEGORY, "")))):
        try:
            return model.resolve_category(candidate)
        except SpganError:
            continue
    return ""


def _parse_box_name(box: Object, subject_groups: Sequence[Sequence[Subject]]) -> Description:
    for subjects in subject_groups:
        description = parse_object_name(box.name, subjects)
        if description.requests or description.error:
            return description
    return Description()


def read_box_request(
    box: Object,
    fill: Object | None,
    model: ShapeModel,
    subject_groups: Sequence[Sequence[Subject]],
    category: str,
    default_category: str,
) -> tuple[ShapeRequest, str]:
    """Return what is to fill `box`, and the subject that its name gives, or "".

    Args:
        box: An empty, or any object whose bounds are to be filled.
        fill: Its present fill. That keeps its category, unless `box` was renamed since.
        model: The model of a box whose name gives no other.
        subject_groups: Where to look for the name, in order. The first are those of `model`.
        category: The category of `model` to use, regardless of the name, or "".
        default_category: The category of a box that gives none.
    """
    description = _parse_box_name(box, subject_groups)
    named = next(iter(description.requests), None)
    named_subject = named.subject.name if named else ""
    is_renamed = box.get(names.NAMED_SUBJECT, named_subject if fill else None) != named_subject
    if not category and not (named and is_renamed):
        is_foreign = named is not None and named.subject not in subject_groups[0]
        has_own_category = not is_foreign or (fill is not None and names.is_voxel_shape(fill))
        category = _find_recorded_category(box, fill, model) if has_own_category else ""
    category = category and model.resolve_category(category)
    if message := description.error or description.format_warning():
        logger.warning("the name '%s': %s", box.name, message)
    if named and category in ("", named.subject.category):
        # A box decides between a chair and a bench by its size, so it needs no preferences.
        return replace(named, preferred_tags=()), named_subject
    category = category or model.resolve_category(default_category)
    subject = next(subject for subject in subject_groups[0] if subject.category == category)
    return ShapeRequest(subject), named_subject


def record_named_subject(box: Object, named_subject: str) -> None:
    """Store the result of `read_box_request` on the filled `box`, to detect a later renaming."""
    if not box.library:
        box[names.NAMED_SUBJECT] = named_subject


def apply_named_materials(box: Object, request: ShapeRequest) -> None:
    """Give the existing meshes in `box` the materials of `request`, if its name gives new ones."""
    has_materials = request.palette or request.materials
    encoded = json.dumps([request.palette, request.materials]) if has_materials else ""
    if box.library or box.get(names.NAMED_MATERIALS, "") == encoded:
        return
    box[names.NAMED_MATERIALS] = encoded
    for surface in names.find_surfaces(require_value(names.find_fill(box))):
        options = read_record(surface).options
        palette = request.palette or options.palette
        lifecycle.set_options(
            surface, replace(options, palette=palette, material_overrides=request.materials)
        )


def find_unused_match(search: ShapeSearch, first_seed: int, used_seeds: Container[int]) -> Match:
    """Return the first match from `first_seed` on whose seed is not in `used_seeds`."""
    matches = search.iterate_matches(first_seed, used_seeds)
    return next(match for match in matches if match.seed not in used_seeds)
