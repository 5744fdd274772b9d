"""Building a surface again when its shape has changed, unless the user has edited it."""

import zlib
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.common.steps import run_to_completion
from .. import names
from ..accessors import get_mesh, require_value
from ..adapters.vertices import Vertices, suspend_edit_mode
from ..display import point_nodes
from ..shapes import storage
from ..shapes.point_shape import PointShape, open_point_shape
from ..shapes.state import get_state
from ..shapes.voxel_shape import VoxelShape
from . import building, checksums, embedding, writing
from .face_selection import FaceSelection
from .morphs import materials, timing
from .records import SurfaceRecord, read_record, write_record

if TYPE_CHECKING:
    from .morphs.writing import MorphWriter

# A smaller relative change of size is a rounding error, such as that of rotating the box.
SIZE_TOLERANCE = 1e-4


def measure_voxel_size(shape: Object) -> tuple[float, ...]:
    """Return `SurfaceRecord.size` for `shape` as it stands in the world."""
    if not names.is_voxel_shape(shape):
        return ()
    return tuple(VoxelShape(shape).size.tolist())


def _read_target_record(surface: Object, shape: Object) -> SurfaceRecord:
    """Return the record of `surface` with the size of its box.

    A shared mesh only stretches. So does a morph, which has a size for each key.
    """
    record = read_record(surface)
    is_stretched = get_mesh(surface).users > 1 or timing.is_keyed_shape(shape)
    if record.size and embedding.is_in_box(surface, shape) and not is_stretched:
        size = measure_voxel_size(shape)
        if min(size) > 0 and not np.allclose(size, record.size, rtol=SIZE_TOLERANCE):
            return replace(record, size=size)
    return record


def is_surface_stale(surface: Object) -> bool:
    """Return whether the shape or the options of `surface` have changed since it was built."""
    shape = require_value(names.get_surface_shape(surface))
    record = _read_target_record(surface, shape)
    return checksums.compute_input_digest(shape, record) != record.input_digest


def _cache_record(record: SurfaceRecord) -> int:
    """Keep `record` for undo in Edit Mode, and return its revision number."""
    revision = zlib.crc32(repr(record).encode()) >> 1 | 1
    get_state().surface_records[revision] = record
    return revision


def _create_morph_writer(surface: Object, record: SurfaceRecord) -> "MorphWriter | None":
    """Return the writer of the morph of `surface`, or None if its shape has no keys."""
    shape = require_value(names.get_surface_shape(surface))
    if not timing.is_keyed_shape(shape):
        return None
    from .morphs.keys import MorphKeys
    from .morphs.writing import MorphWriter

    opened = VoxelShape(shape) if names.is_voxel_shape(shape) else open_point_shape(shape)
    return MorphWriter(surface, MorphKeys(opened, record))


def _write_static_surface(
    surface: Object, record: SurfaceRecord, is_draft: bool, keep_unused: bool
) -> SurfaceRecord:
    shape = require_value(names.get_surface_shape(surface))
    if names.is_voxel_shape(shape):
        content = building.build_voxel_content(VoxelShape(shape), record, is_draft)
    else:
        content = building.build_point_content(open_point_shape(shape), record)
    for obj in names.list_surface_objects(surface) if record.sections else ():
        timing.clear_voxel_timing(obj)
    written = writing.write_surface(surface, content, record, keep_unused)
    if record.sections:
        materials.remove_unused_fade_materials()
    return replace(written, sections=())


def build_surface_in_steps(
    surface: Object,
    record: SurfaceRecord,
    is_draft: bool = False,
    keep_unused: bool = False,
    morph_writer: "MorphWriter | None" = None,
) -> Generator[float, None, None]:
    """Build `surface` with `record`, whatever it holds now. Needs Object Mode.

    If the mesh cannot be computed, this raises SpganError and `surface` is unchanged. A caller
    that has the `morph_writer` of `surface` and `record` passes it, to save time.
    Only a morph yields its completed fraction.
    """
    shape_object = require_value(names.get_surface_shape(surface))
    _cache_record(read_record(surface))
    if morph_writer := morph_writer or _create_morph_writer(surface, record):
        record = yield from morph_writer.write_morph(keep_unused)
    else:
        record = _write_static_surface(surface, record, is_draft, keep_unused)
    record = replace(
        record,
        input_digest="" if is_draft else checksums.compute_input_digest(shape_object, record),
        shape_revision=storage.compute_revision_number(get_mesh(shape_object)),
    )
    write_record(surface, record)
    revision = _cache_record(record)
    for obj in names.list_surface_objects(surface):
        vertices = Vertices(get_mesh(obj))
        vertices.write_attribute(names.REVISION, "INT", np.full(len(vertices), revision))
    get_state().surface_edit_statuses[surface.session_uid] = False
    get_state().surface_errors.pop(surface.session_uid, None)
    embedding.place_in_box(surface, shape_object, record.size)
    if names.is_point_shape(shape_object):
        # A morph's shape keys fill a box by themselves.
        for obj in names.list_surface_objects(surface):
            point_nodes.set_fixed_bounds(obj, None)
        if Vertices(get_mesh(shape_object)).read_selection().any():
            FaceSelection(surface, PointShape(shape_object)).show_selected_points()


def _find_edit_mode_mesh_object(surface: Object, shape: Object) -> Object | None:
    """Return an object that has to leave Edit Mode before `surface` can be built."""
    objects = names.list_surface_objects(surface)
    if get_mesh(shape).shape_keys or len(get_mesh(shape).polygons):
        objects.append(shape)
    return next((obj for obj in objects if get_mesh(obj).is_editmode), None)


def needs_mode_change(surface: Object) -> bool:
    """Return whether `update_surface` would leave Edit Mode, which a handler must not do."""
    shape = require_value(names.get_surface_shape(surface))
    return _find_edit_mode_mesh_object(surface, shape) is not None


def update_surface(surface: Object, is_draft: bool = False) -> None:
    """Build `surface` again if it is stale and the user has not edited it.

    In Sculpt Mode and the paint modes, the surface stays stale.
    A draft of a voxel shape keeps its sources, and stays stale.
    """
    shape = require_value(names.get_surface_shape(surface))
    if surface.library or get_mesh(surface).library or get_mesh(surface).override_library:
        return
    # Sculpt Mode may hold changes that the mesh does not have yet.
    if any(obj.mode not in ("OBJECT", "EDIT") for obj in names.list_surface_objects(surface)):
        return
    state = get_state()
    if not is_surface_stale(surface):
        if not state.surface_edit_statuses.get(surface.session_uid):
            embedding.place_in_box(surface, shape, read_record(surface).size)
        if get_mesh(surface).shape_keys:
            materials.update_surface_materials(surface)
        return
    edit_mode_object = _find_edit_mode_mesh_object(surface, shape)
    with suspend_edit_mode(get_mesh(edit_mode_object or surface)):
        record = _read_target_record(surface, shape)
        try:
            writer = _create_morph_writer(surface, record)
            outdated_objects = writer.list_outdated_objects() if writer else None
            is_edited = checksums.is_surface_edited(surface, record, outdated_objects)
            state.surface_edit_statuses[surface.session_uid] = is_edited
            if not is_edited:
                keep_unused = edit_mode_object is not None
                run_to_completion(
                    build_surface_in_steps(surface, record, is_draft, keep_unused, writer)
                )
        except SpganError as error:
            state.surface_errors[surface.session_uid] = str(error)
            raise


def restore_after_undo(obj: Object) -> None:
    """Match the record and the shape of `obj` to the mesh that undo in Edit Mode restored."""
    surface = require_value(names.find_surface_root(obj))
    revision = Vertices(get_mesh(obj)).read_attribute(names.REVISION, "INT").max(initial=0)
    record = get_state().surface_records.get(int(revision))
    if record is None or record == read_record(surface):
        return
    write_record(surface, record)
    shape = require_value(names.get_surface_shape(surface))
    if names.is_point_shape(shape):
        PointShape(shape).restore_revision(record.shape_revision)
