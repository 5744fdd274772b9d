"""Adding, copying, replacing and detaching surfaces. All of it needs Object Mode."""

import logging
import uuid
from collections.abc import Generator, Sequence
from dataclasses import replace

import bpy
from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.common.steps import run_to_completion, scale_progress
from ...core.palettes import MaterialOverride
from .. import names
from ..accessors import get_mesh, get_view_layer, require_value
from ..adapters import layout
from ..adapters.node_builder import find_modifiers
from ..shapes import creation, fingerprints, storage
from ..shapes.point_shape import PointShape
from . import checksums, embedding, libraries, material_slots, updating
from .records import SurfaceOptions, SurfaceRecord, read_record, write_record
from .surface_source import update_modifier_bindings

logger = logging.getLogger(__name__)

_DISPLAY_ROLES = names.POINT_DISPLAY_ROLE, names.PART_MATERIAL_ROLE, names.VOXEL_DISPLAY_ROLE


def _get_model_name(shape: Object) -> str:
    return storage.read_recipe(get_mesh(shape)).recipe.model_name


def _create_record(shape: Object, options: SurfaceOptions, library_name: str = "") -> SurfaceRecord:
    """Return a new record. With the `library_name` of a template, the scene's is not used."""
    size = updating.measure_voxel_size(shape)
    record = SurfaceRecord(options, uuid.uuid4().hex, library_name, size=size)
    return libraries.select_library(record, options, _get_model_name(shape))


def _copy_as_surface(template: Object, name: str, shape: Object, record: SurfaceRecord) -> Object:
    """Return a copy of `template` that has no geometry yet, and is a surface of `shape`."""
    surface = creation.copy_object(template, name, bpy.data.meshes.new(name))
    surface.pop(names.SYNCED_MATERIAL, None)
    for modifier in find_modifiers(surface, *_DISPLAY_ROLES):
        surface.modifiers.remove(modifier)
    surface[names.SURFACE_SHAPE] = shape
    write_record(surface, record)
    return surface


def _build_new_surface(surface: Object, collection_source: Object) -> Generator[float, None, None]:
    """Link the new `surface` beside `collection_source` and build it, or delete it on failure."""
    creation.link_to_same_collections(surface, collection_source)
    try:
        yield from updating.build_surface_in_steps(surface, read_record(surface))
    except SpganError:
        bpy.data.batch_remove([surface, get_mesh(surface)])
        raise


def embed_with_name(shape: Object, surface: Object) -> None:
    """Embed `shape` in `surface`, which takes its name."""
    if not names.has_property(shape, names.EMBEDDED_SHAPE):
        name = shape.name
        shape.name = get_mesh(shape).name = f"{name}{names.SHAPE_NAME_SUFFIX}"
        surface.name = get_mesh(surface).name = name
    embedding.embed_shape(shape, surface)


def add_surface(shape: Object, options: SurfaceOptions, embed: bool) -> Object:
    """Add and return a surface that moves and deforms as `shape` does.

    Args:
        shape: A point or voxel shape. The world matrix of its parent must be up to date.
        options: How the surface is built.
        embed: Embed `shape` in the surface, which then is the only object in the scene.
    """
    record = _create_record(shape, options)
    surface = _copy_as_surface(shape, f"{shape.name} surface", shape, record)
    embedding.initialise_transform(surface, shape, record.size)
    run_to_completion(_build_new_surface(surface, shape))
    if names.is_point_shape(shape):
        update_modifier_bindings(surface, PointShape(shape))
    if embed and not shape.library:
        embed_with_name(shape, surface)
    return surface


def _has_outdated_parent(shape: Object) -> bool:
    """Return whether the world matrix of the parent of `shape` may need evaluating."""
    parent = shape.parent
    if parent is None:
        return False
    return bool(parent.parent or parent.constraints) or parent.matrix_world != parent.matrix_basis


def add_default_surfaces(
    shapes: Sequence[Object], palette: str, material_overrides: tuple[MaterialOverride, ...] = ()
) -> None:
    """Embed each of `shapes` in a new surface, if it has none and its model has a part library."""
    # An evaluation takes time for each visible shape, also for those that are about to be hidden.
    if any(map(_has_outdated_parent, shapes)):
        get_view_layer().update()
    options = SurfaceOptions(palette=palette, material_overrides=material_overrides)
    meshed_shapes = names.group_surfaces_by_shape(set(shapes))
    for shape in shapes:
        if shape in meshed_shapes or not libraries.find_model_library(_get_model_name(shape)):
            continue
        try:
            add_surface(shape, options, embed=True)
        except SpganError as error:
            logger.warning("'%s' has no mesh: %s", shape.name, error)


def _copy_user_materials(source: Object, surface: Object) -> None:
    user_materials = material_slots.read_user_materials(source)
    material_slots.assign_slots(surface, dict.fromkeys(user_materials), user_materials, True)


def add_surfaces_to_copies(
    source: Object, copies: Sequence[Object]
) -> Generator[float, None, None]:
    """If the shape `source` is shown as a surface, embed each of its `copies` in one like it.

    Yields the completed fraction.
    """
    template = names.find_displayed_object(source)
    if template == source and names.has_property(source, names.EMBEDDED_SHAPE):
        template = next(iter(names.find_surfaces(source)), source)
    if template == source:
        return
    template_record = read_record(template)
    for index, shape in enumerate(copies):
        start = index / len(copies)
        yield start
        record = _create_record(shape, template_record.options, template_record.library_name)
        surface = _copy_as_surface(template, f"{shape.name} surface", shape, record)
        surface.animation_data_clear()
        surface.constraints.clear()
        creation.set_parent(surface, None, shape.matrix_basis)
        _copy_user_materials(template, surface)
        try:
            steps = _build_new_surface(surface, shape)
            yield from scale_progress(steps, start, start + 1 / len(copies))
        except SpganError as error:
            logger.warning("'%s' has no mesh: %s", shape.name, error)
            continue
        embed_with_name(shape, surface)


def detach_surface(surface: Object) -> None:
    """Make `surface` and its part objects plain meshes, which no longer refer to a shape."""
    for obj in names.list_surface_objects(surface):
        for key in names.SURFACE_SHAPE, names.SURFACE_PART, names.PLACEMENT:
            obj.pop(key, None)


def _replace_edited_surface(edited: Object, shape: Object, options: SurfaceOptions) -> Object:
    """Add a surface of `shape` beside the `edited` one, which becomes a plain mesh."""
    record = _create_record(shape, options, read_record(edited).library_name)
    surface = _copy_as_surface(edited, edited.name, shape, record)
    for modifier in filter(checksums.is_topology_dependent, list(surface.modifiers)):
        surface.modifiers.remove(modifier)
    _copy_user_materials(edited, surface)
    from_surface = embedding.compute_shape_frame(record.size).inverted_safe()
    if shape.parent == edited:
        # Apply Transform and Set Origin on the mesh left the shape where it was.
        shape_matrix = shape.matrix_parent_inverse @ shape.matrix_basis
        surface.matrix_basis = edited.matrix_basis @ shape_matrix @ from_surface
    else:
        creation.set_parent(surface, shape.parent, shape.matrix_basis, shape.matrix_parent_inverse)
        embedding.initialise_transform(surface, shape, record.size)
    run_to_completion(_build_new_surface(surface, edited))
    detach_surface(edited)
    get_view_layer().update()
    if not embedding.is_in_box(surface, shape):
        surface.location.x += layout.compute_grid_spacing([edited, surface]).x
    if names.has_property(shape, names.EMBEDDED_SHAPE):
        embedding.embed_shape(shape, surface)
    return surface


def set_options(surface: Object, options: SurfaceOptions) -> None:
    """Store `options` on `surface`, and leave it stale. Works in any mode."""
    record = read_record(surface)
    previous = record.options
    if (options.method, options.library) == (previous.method, previous.library):
        write_record(surface, replace(record, options=options))
    else:
        model_name = _get_model_name(require_value(names.get_surface_shape(surface)))
        write_record(surface, libraries.select_library(record, options, model_name))


def rebuild_surface(surface: Object, options: SurfaceOptions) -> Object:
    """Build `surface` with `options` and return it or, if it was edited, a new one beside it."""
    shape = require_value(names.get_surface_shape(surface))
    storage.check_editable(surface)
    record = read_record(surface)
    if checksums.is_surface_edited(surface, record):
        return _replace_edited_surface(surface, shape, options)
    if embedding.is_in_box(surface, shape):
        record = replace(record, size=updating.measure_voxel_size(shape))
    record = libraries.select_library(record, options, _get_model_name(shape))
    run_to_completion(updating.build_surface_in_steps(surface, record))
    return surface


def transfer_surface(surface: Object, shape: Object) -> None:
    """Make the unedited `surface` of a fill show `shape`, which replaces that fill in its box."""
    record = read_record(surface)
    options = replace(record.options, method="AUTO", library="")
    record = replace(record, library_name="", size=updating.measure_voxel_size(shape))
    surface[names.SURFACE_SHAPE] = shape
    write_record(surface, libraries.select_library(record, options, _get_model_name(shape)))
    surface.pop(names.PLACEMENT, None)
    creation.set_parent(surface, shape.parent, shape.matrix_basis, shape.matrix_parent_inverse)
    embedding.initialise_transform(surface, shape, record.size)
    shape.name = f"{shape.name}{names.SHAPE_NAME_SUFFIX}"
    embedding.embed_shape(shape, surface)


def record_surface_fingerprints(shape: Object) -> None:
    """Record the state of the surfaces of the new `shape`, for `find_disposable_objects`."""
    for surface in names.find_surfaces(shape):
        for obj in names.list_surface_objects(surface):
            fingerprints.record_fingerprint(obj, obj.name)


def find_disposable_objects(shape: Object) -> list[Object] | None:
    """Return the objects of the surfaces of `shape`, or None if the user has changed any."""
    objects = [obj for s in names.find_surfaces(shape) for obj in names.list_surface_objects(s)]
    for surface in names.find_surfaces(shape):
        if checksums.is_surface_edited(surface, read_record(surface)):
            return None
    if not all(fingerprints.matches_fingerprint(obj, obj.name) for obj in objects):
        return None
    owned_objects = [shape, *objects]
    return None if fingerprints.find_referenced_objects(objects, owned_objects) else objects
