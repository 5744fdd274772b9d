"""The shape keys and drivers that animate a keyed shape, even without the add-on."""

import re
from collections.abc import Callable, Mapping

import numpy as np
from bpy.types import FCurve, Key, Mesh, Object, ShapeKey

from ...core.animation.morph_targets import (
    Morph,
    StoredSegment,
    StoredTarget,
    TentBasis,
    compute_lower_layer_weights,
    is_primary_target,
)
from ...core.common.array_types import FloatArray
from ...core.shaping.timeline import Tracks
from .. import names
from ..accessors import get_mesh, get_scene, require_value
from ..adapters.animation_copy import clear_shape_keys
from ..adapters.vertices import Vertices, read_key_positions, write_key_positions
from . import timing_curves
from .driver_paths import format_target_name, list_target_paths
from .stored_segments import compute_position_checksum, write_stored_segments

UNKEYED_PATH = f'key_blocks["{names.UNKEYED_SHAPE_KEY}"].value'
_GENERATED_NAME_PATTERN = re.compile(rf"{names.UNKEYED_SHAPE_KEY}|{names.ANIMATION_PREFIX}\d+")
# The upper limit is set twice, because Blender clamps each limit against the other.
_KEY_BLOCK_PROPERTIES = (
    *("slider_max", "slider_min", "slider_max", "value"),
    *("mute", "vertex_group", "interpolation", "lock_shape"),
)

# A linear map from values per point or vertex of one shape to values per vertex of a mesh.
VertexMapping = Callable[[FloatArray], FloatArray]
# A driver's expression, and the custom property that each of its variables reads.
_DriverSettings = tuple[str, dict[str, str]]


def has_generated_keys(mesh: Mesh) -> bool:
    """Return whether `mesh` has the shape keys that the add-on wrote."""
    return mesh.shape_keys is not None and names.UNKEYED_SHAPE_KEY in mesh.shape_keys.key_blocks


def ensure_shape_keys(obj: Object) -> Key:
    """Return the Key of `obj`, with a Basis, the unkeyed shape key and animation data."""
    if not get_mesh(obj).shape_keys:
        obj.shape_key_add(name="Basis")
    keys = require_value(get_mesh(obj).shape_keys)
    if names.UNKEYED_SHAPE_KEY not in keys.key_blocks:
        _add_locked_block(obj, names.UNKEYED_SHAPE_KEY)
        obj.use_shape_key_edit_mode = True
    keys.animation_data_create()
    return keys


def _add_locked_block(obj: Object, name: str) -> ShapeKey:
    block = obj.shape_key_add(name=name, from_mix=False)
    block.value = 0
    block.lock_shape = True
    return block


def _add_driver(keys: Key, path: str, expression: str, variables: dict[str, str]) -> FCurve:
    curve = require_value(keys.animation_data).drivers.new(path)
    return timing_curves.configure_scripted_driver(curve, expression, keys, variables)


def _build_driver_settings(
    basis: TentBasis, covering_layer_ids: tuple[int, ...]
) -> _DriverSettings:
    """Return the weight of a target, given its timing `t` and the uncovered fractions `u0`..."""
    track_id, start, peak, end = basis
    ramps = [f"(t-{start})/{peak - start}"] if start is not None else []
    ramps += [f"({end}-t)/{end - peak}"] if end is not None else []
    hat_function = f"max(0,min(1,{','.join(ramps)}))" if ramps else "1"
    variables = {
        f"u{index}": f"{names.UNCOVERED_PREFIX}{track}"
        for index, track in enumerate(covering_layer_ids)
    }
    expression = "*".join([hat_function, *variables])
    return expression, variables | {"t": timing_curves.get_timing_property_name(track_id)}


def _has_variables(curve: FCurve, variables: dict[str, str]) -> bool:
    """Return whether the driver `curve` is as `_add_driver` leaves it, with any expression."""
    driver = require_value(curve.driver)
    if curve.mute or curve.keyframe_points or not driver.is_valid or driver.type != "SCRIPTED":
        return False
    targets = {variable.name: variable.targets[0] for variable in driver.variables}
    if any(target.id != curve.id_data for target in targets.values()):
        return False
    return variables == {name: target.data_path[2:-2] for name, target in targets.items()}


def _clear_drivers(keys: Key, expected: Mapping[str, _DriverSettings]) -> set[str]:
    """Remove the generated drivers, except those that can be made as `expected`.

    Returns:
        The data paths of those that remain.
    """
    animation = keys.animation_data
    kept_paths = set()
    for curve in list(animation.drivers) if animation else []:
        path = curve.data_path
        if path in expected and _has_variables(curve, expected[path][1]):
            driver = require_value(curve.driver)
            if driver.expression != expected[path][0]:
                driver.expression = expected[path][0]
            kept_paths.add(path)
        elif path.startswith(names.GENERATED_DRIVER_PREFIXES):
            require_value(animation).drivers.remove(curve)
    for name in [name for name in keys.keys() if name.startswith(names.UNCOVERED_PREFIX)]:  # noqa: SIM118
        del keys[name]
    return kept_paths


def _write_uncovered_drivers(keys: Key, tracks: Tracks, layer_ids: set[int]) -> None:
    """Add, for each of `layer_ids`, the driven property that holds 1 - its influence."""
    for track in layer_ids:
        keys[f"{names.UNCOVERED_PREFIX}{track}"] = 1.0
        curve = _add_driver(
            keys,
            f'["{names.UNCOVERED_PREFIX}{track}"]',
            "t",
            {"t": timing_curves.get_timing_property_name(track)},
        )
        curve.extrapolation = "CONSTANT"
        for timing, fraction in enumerate(compute_lower_layer_weights(tracks[track])):
            require_value(curve.keyframe_points.insert(timing, fraction)).interpolation = "LINEAR"


def _write_target_blocks(
    obj: Object, morph: Morph, rest: FloatArray, to_vertices: VertexMapping
) -> list[tuple[str, TentBasis, StoredTarget]]:
    """Give `obj` shape keys with consecutive numbers, and return all targets of `morph` by number.

    A reused target keeps its shape key, unless its number is beyond the new count.
    """
    keys = ensure_shape_keys(obj)
    target_count = len(morph.targets) + len(morph.reused_targets)
    entries = {entry[2].number: entry for entry in morph.reused_targets}
    free_numbers = (number for number in range(target_count) if number not in entries)
    # Blender finds a block by a pass over all of them.
    blocks = dict(keys.key_blocks.items())

    def write_free_block(positions: FloatArray) -> int:
        number = next(free_numbers)
        name = format_target_name(number)
        block = blocks.get(name) or _add_locked_block(obj, name)
        # Each write tags all drivers for an update, which takes far longer than a comparison.
        if read_key_positions(block).tobytes() != positions.tobytes():
            write_key_positions(block, positions)
        return number

    for old_number in [number for number in entries if number >= target_count]:
        digest, basis, stored = entries.pop(old_number)
        number = write_free_block(read_key_positions(blocks[format_target_name(old_number)]))
        entries[number] = digest, basis, stored._replace(number=number)
    reference = read_key_positions(keys.reference_key)
    for target in morph.targets:
        offsets = to_vertices(target.points - rest if is_primary_target(target) else target.points)
        positions = (reference + offsets).astype(np.float32, copy=False)
        number = write_free_block(positions)
        checksum = compute_position_checksum(positions)
        stored = StoredTarget(number, target.knot_index, target.covering_layer_ids, checksum)
        entries[number] = target.segment_digest, target.basis, stored
    _remove_blocks(obj, {names.UNKEYED_SHAPE_KEY, *map(format_target_name, range(target_count))})
    return [entries[number] for number in range(target_count)]


def write_morph_keys(
    obj: Object, morph: Morph, tracks: Tracks, rest: FloatArray, to_vertices: VertexMapping
) -> None:
    """Give each target of `morph` a driven shape key, and remove the other generated morph keys.

    Args:
        obj: A point shape in Object Mode.
        morph: The expansion of `tracks` into weighted point sets.
        tracks: The keyed states.
        rest: (N, 3) positions of the sphere points that the Basis represents.
        to_vertices: Maps offsets per sphere point to offsets per vertex.
    """
    keys = ensure_shape_keys(obj)
    active_index = obj.active_shape_key_index or 0
    entries = _write_target_blocks(obj, morph, rest, to_vertices)
    paths = list_target_paths(keys, len(entries))
    segments = {digest: StoredSegment(values, []) for digest, values in morph.fractions.items()}
    drivers = {}
    for path, (digest, basis, target) in zip(paths, entries, strict=True):
        drivers[path] = _build_driver_settings(basis, target.covering_layer_ids)
        if digest:
            segments[digest].targets.append(target)
    write_stored_segments(keys, segments)
    kept_paths = _clear_drivers(keys, drivers)
    layer_ids = {layer_id for *_, target in entries for layer_id in target.covering_layer_ids}
    _write_uncovered_drivers(keys, tracks, layer_ids)
    for path, (expression, variables) in drivers.items():
        if path not in kept_paths:
            _add_driver(keys, path, expression, variables)
    obj.active_shape_key_index = min(active_index, len(keys.key_blocks) - 1)


def _remove_blocks(obj: Object, kept_names: set[str]) -> None:
    for name, block in reversed(require_value(get_mesh(obj).shape_keys).key_blocks.items()):
        if name not in kept_names and is_generated(block):
            obj.shape_key_remove(block)


def remove_generated_keys(obj: Object) -> None:
    """Remove the generated shape keys and their drivers. The user's shape keys remain."""
    keys = get_mesh(obj).shape_keys
    if keys and any(map(is_generated, keys.key_blocks)):
        _clear_drivers(keys, {})
        keys.pop(names.MORPH_SEGMENTS, None)
        _remove_blocks(obj, kept_names=set())
        if len(keys.key_blocks) == 1:
            clear_shape_keys(obj)


def show_unkeyed_offsets(
    mesh: Mesh, offsets: FloatArray | None, frame: float | None = None
) -> None:
    """Add (vertex_count, 3) `offsets` to the animated shape at `frame` only. None removes them."""
    keys = require_value(mesh.shape_keys)
    block = keys.key_blocks[names.UNKEYED_SHAPE_KEY]
    basis = read_key_positions(keys.reference_key)
    write_key_positions(block, basis if offsets is None else basis + offsets)
    frame = None if offsets is None else frame
    timing_curves.set_pulse(keys, UNKEYED_PATH, frame)
    block.value = frame == get_scene().frame_current


def compute_key_offsets(obj: Object, include_generated: bool = True) -> FloatArray:
    """Return the (vertex_count, 3) offsets that the shape keys add to the Basis at this frame.

    With `include_generated` False, only the user's own shape keys count.
    """
    vertices = Vertices(get_mesh(obj))
    offsets = np.zeros((len(vertices), 3), np.float32)
    keys = get_mesh(obj).shape_keys
    for block in keys.key_blocks[1:] if keys else ():
        if block.value and not block.mute and (include_generated or not is_generated(block)):
            difference = read_key_positions(block) - read_key_positions(
                require_value(block.relative_key)
            )
            if group := obj.vertex_groups.get(block.vertex_group):
                difference *= vertices.read_group_weights(group.index)[:, None]
            offsets += block.value * difference
    return offsets


def is_generated(block: ShapeKey) -> bool:
    """Return whether the add-on wrote the shape key `block`."""
    return bool(_GENERATED_NAME_PATTERN.fullmatch(block.name))


def list_user_blocks(mesh: Mesh) -> list[ShapeKey]:
    """Return the shape keys of `mesh` that the add-on did not generate, with the Basis."""
    blocks = mesh.shape_keys.key_blocks.items() if mesh.shape_keys else ()
    return [block for name, block in blocks if not _GENERATED_NAME_PATTERN.fullmatch(name)]


def copy_shape_keys(source: Object, target: Object, interpolate: VertexMapping) -> None:
    """Give the object `target` the shape keys of `source`, without their animation.

    Args:
        source: An object that has shape keys.
        target: An object without shape keys, whose vertices show `source` at this frame.
        interpolate: Maps offsets per vertex of `source` to offsets per vertex of `target`.
    """
    source_keys = require_value(get_mesh(source).shape_keys)
    source_basis = read_key_positions(source_keys.reference_key)
    vertices = Vertices(get_mesh(target))
    basis = vertices.read_positions() - interpolate(compute_key_offsets(source))
    vertices.write_positions(basis)
    for block in source_keys.key_blocks:
        copy = target.shape_key_add(name=block.name, from_mix=False)
        write_key_positions(copy, basis + interpolate(read_key_positions(block) - source_basis))
    target_keys = require_value(get_mesh(target).shape_keys)
    for block, copy in zip(source_keys.key_blocks, target_keys.key_blocks, strict=True):
        for name in _KEY_BLOCK_PROPERTIES:
            setattr(copy, name, getattr(block, name))
        copy.relative_key = target_keys.key_blocks[require_value(block.relative_key).name]
    target_keys.use_relative = source_keys.use_relative
    target_keys.eval_time = source_keys.eval_time
