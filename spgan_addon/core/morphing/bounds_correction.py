"""Keeping a morph's exact dimensions between keys, where retracting parts would change them.

A transition has S steps, and its two meshes together have V vertices and C components.
"""

import numpy as np

from ..assembly.source import compute_bounds_by_label
from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.mesh import compute_lengths
from ..geometry.shading import compute_area_vectors
from .components import KeyMesh
from .point_motion import compute_bounds
from .transition import MIN_DISPLACEMENT, NO_PARTNER, HalfTransition

# A component is collapsed below this fraction of its area in its key.
MIN_VISIBLE_AREA = 1e-3
# Beyond this factor, the components that are the same in both keys are stretched too.
MAX_OUTER_STRETCH = 2
# The limit of the length that is added to one component, as a multiple of its own.
MAX_COMPONENT_EXTENSION = 1.5
# An extended component ends this fraction of the extent short of the bound, since coincident
# surfaces render black.
EXTENSION_MARGIN = 0.002


def _find_visible_components(key: KeyMesh, poses: FloatArray) -> BoolArray:
    """Return the (S, C) mask of the components of `key` that have an area in (S, V, 3) `poses`."""
    face_areas = (compute_lengths(compute_area_vectors(pose, key.mesh.faces)) for pose in poses)
    areas = np.array([np.bincount(key.face_components, values) for values in face_areas])
    return np.asarray(areas > MIN_VISIBLE_AREA * areas[0])


def _compute_component_ranges(components: IntArray, coordinates: FloatArray) -> FloatArray:
    """Return the (2, S, C) lowest and highest of the (S, V) `coordinates` of each component."""
    return compute_bounds_by_label(components, coordinates.T).swapaxes(1, 2)


def _map_to_range(
    coordinates: FloatArray, actual: FloatArray, expected: FloatArray, static: FloatArray
) -> FloatArray:
    """Map (V,) `coordinates` from the (2,) range `actual` to `expected`, piecewise linearly.

    The map is the identity over the range of the (M,) `static` coordinates, if that is possible.
    """
    if len(static):
        inner = np.array([static.min(), static.max()])
        limits = MAX_OUTER_STRETCH * np.abs(actual - inner) + MIN_DISPLACEMENT * np.ptp(expected)
        inner = inner[np.abs(expected - inner) <= limits]
        actual = np.insert(actual, 1, inner)
        expected = np.insert(expected, 1, inner)
    return np.asarray(np.interp(coordinates, actual, expected))


def _extend_outer_components(
    coordinates: FloatArray, components: IntArray, is_visible: BoolArray, is_static: BoolArray
) -> FloatArray:
    """Return (S, V) `coordinates` in which some component has the maximum at both ends of a step.

    Playback interpolates each vertex linearly, so the maximum would otherwise dip between steps.
    `is_visible` is (S, C), and the components in the (C,) mask `is_static` are not extended.
    """
    lower, upper = _compute_component_ranges(components, coordinates)
    maxima = np.where(is_visible, upper, -np.inf).max(1, keepdims=True)
    margin = EXTENSION_MARGIN * np.ptp(coordinates[0])
    gaps = (maxima - margin - upper).clip(0)
    is_outermost = is_visible & (gaps == 0)
    required = gaps / (upper - lower).clip(1e-12)
    required[~is_visible | is_static] = np.inf
    # The first and the last step are keys.
    required[[0, -1]] = np.inf
    extensions = np.zeros_like(required)
    for step in range(len(coordinates) - 1):
        if (is_outermost[step] & is_outermost[step + 1]).any():
            continue
        options = np.where(is_outermost[[step + 1, step]], required[step : step + 2], np.inf)
        offset = int(options.min(1).argmin())
        is_extended = options[offset] <= MAX_COMPONENT_EXTENSION
        extensions[step + offset, is_extended] = options[offset, is_extended]
    distances = coordinates - lower.take(components, 1)
    return np.asarray(coordinates + extensions.take(components, 1) * distances)


def constrain_transition_bounds(
    start: KeyMesh,
    end: KeyMesh,
    halves: tuple[HalfTransition, HalfTransition],
    axis_mask: BoolArray,
) -> tuple[HalfTransition, HalfTransition]:
    """Return `halves`, the result of `build_transition`, with linearly interpolated bounds.

    Only the axes in the (3,) `axis_mask` change. Both meshes get the same continuous map at each
    step, so components that touch stay in contact.
    """
    if not axis_mask.any():
        return halves
    forward, backward = halves
    poses = np.concatenate([forward.poses, backward.poses[::-1]], 1).transpose(2, 0, 1).copy()
    components = np.append(start.vertex_components, start.component_count + end.vertex_components)
    ranges = np.array([_compute_component_ranges(components, values) for values in poses])
    is_visible = np.hstack(
        [
            _find_visible_components(start, forward.poses),
            _find_visible_components(end, backward.poses)[::-1],
        ]
    )
    # A shared component plays its forward poses only.
    shared_components = end.vertex_components[backward.partner_vertices != NO_PARTNER]
    is_visible[:, start.component_count + shared_components] = False
    is_static = np.ptp(ranges, axis=2).max((0, 1)) <= MIN_DISPLACEMENT * start.size
    is_static &= is_visible.all(0)
    key_bounds = compute_bounds(start.mesh.vertices), compute_bounds(end.mesh.vertices)
    step_bounds = np.linspace(*key_bounds, poses.shape[1])
    for axis in np.flatnonzero(axis_mask):
        coordinates = poses[axis]
        static = ranges[axis, :, 0][:, is_static].ravel()
        for step in range(1, len(coordinates) - 1):
            visible = ranges[axis, :, step][:, is_visible[step]]
            actual = np.array([visible.min(), visible.max()])
            expected = step_bounds[step, :, axis]
            coordinates[step] = _map_to_range(coordinates[step], actual, expected, static)
        for sign in 1, -1:
            extended = _extend_outer_components(
                sign * coordinates, components, is_visible, is_static
            )
            coordinates[:] = sign * extended
    forward_poses, backward_poses = np.split(poses.transpose(1, 2, 0), [forward.poses.shape[1]], 1)
    return (
        forward._replace(poses=forward_poses.copy()),
        backward._replace(poses=backward_poses[::-1].copy()),
    )
