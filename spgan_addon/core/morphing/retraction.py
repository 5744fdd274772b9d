"""Shrinking the components that the next key lacks, until they have no area."""

from enum import IntEnum

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from .components import KeyMesh

# The remaining size at each step of a transition. At the middle step, the components of both keys
# have nearly their full size, so the shape has no gap.
RETRACTED_SIZES = np.array([1, 1, 1, 1, 0.95, 0.66, 0.3, 0, 0])
REPLACED_SIZES = np.array([1, 1, 1, 0.995, 0.98, 0.88, 0.62, 0, 0])
STEP_COUNT = len(RETRACTED_SIZES)
# The fractions of a transition up to which a component has its size, and from which it has none.
FULL_SIZE_FRACTION = 4 / 8
ZERO_SIZE_FRACTION = 7 / 8
# Contacts that span less than this fraction of a component's length act as one point.
MIN_CONTACT_SPAN = 0.3
# A neighbour with a smaller share of the strongest contact's weight does not hold a component.
MIN_CONTACT_WEIGHT = 0.05
# As a fraction of the size. A smaller gap is within the spacing of a mesh's samples.
MAX_ANCHOR_GAP = 0.012


class ComponentMode(IntEnum):
    """What becomes of a component in the next key."""

    SHARED = 0  # It deforms into its partner.
    REPLACED = 1  # It takes the shape of its partner, and shrinks inside it.
    PAIRED = 2  # It moves to its partner, which cannot hide it, so it retracts.
    UNPAIRED = 3  # It follows the points, and retracts.


def _evaluate_affine_map(
    key: KeyMesh, component: int, poses: FloatArray, positions: FloatArray
) -> FloatArray:
    """Return the (S, M, 3) images of `positions` under the maps of `component` to its `poses`."""
    indices = key.component_vertices[component]
    rows = np.ones((len(indices) + len(positions), 4))
    rows[:, 1:] = np.concatenate([key.mesh.vertices[indices], positions]) - key.centres[component]
    known, unknown = np.split(rows, [len(indices)])
    normal_matrix = known.T @ known + 1e-12 * key.size**2 * np.eye(4)
    return unknown @ np.linalg.solve(normal_matrix, known.T) @ poses[:, indices]


def _find_nearest_contact(
    key: KeyMesh, is_candidate: BoolArray, is_host: BoolArray
) -> tuple[int, int, FloatArray]:
    """Return the largest candidate component, its nearest host, and the (3,) position on that."""
    points, faces = key.samples
    components = key.face_components[faces]
    component = int((key.areas * is_candidate).argmax())
    distances = np.square(points - key.centres[component]).sum(1)
    nearest = np.where(is_host[components], distances, np.inf).argmin()
    return component, int(components[nearest]), points[nearest]


def _collapse_onto_contacts(
    key: KeyMesh, component: int, contacts: FloatArray, images: FloatArray
) -> FloatArray:
    """Return the (S, V_component, 3) positions on a point or line through the contacts' images.

    Args:
        key: The mesh.
        component: The component to collapse.
        contacts: (M, 3) positions at which its hosts hold it.
        images: (S, M, 3) where the hosts take those at each step.
    """
    vertices = key.mesh.vertices[key.component_vertices[component]]
    centre = contacts.mean(0)
    result = images.mean(1, keepdims=True).repeat(len(vertices), 1)
    deviations, axes = (values[component] for values in key.principal_axes)
    along_axes = (contacts - centre) @ axes
    axis = axes[:, np.ptp(along_axes, axis=0).argmax()]
    coordinates = (contacts - centre) @ axis
    if np.ptp(coordinates) > MIN_CONTACT_SPAN * np.ptp(vertices @ axis) + deviations[0]:
        directions = np.einsum("m,smc->sc", coordinates, images) / (coordinates @ coordinates)
        positions = ((vertices - centre) @ axis).clip(coordinates.min(), coordinates.max())
        result += positions[:, None] * directions[:, None]
    return result


def _compute_shrunk_poses(
    key: KeyMesh, component: int, poses: FloatArray, sizes: FloatArray
) -> FloatArray:
    """Return the (S, V_component, 3) `poses` of `component` at (S, 1) `sizes`. It thins first."""
    deviations, axes = (values[component] for values in key.principal_axes)
    factors = sizes ** np.maximum(deviations[0] / deviations, 1 - sizes)
    centre = key.centres[component]
    local = (key.mesh.vertices[key.component_vertices[component]] - centre) @ axes
    frames = _evaluate_affine_map(key, component, poses, centre + np.vstack([np.zeros(3), axes.T]))
    affine_part = frames[:, :1] + local @ (frames[:, 1:] - frames[:, :1])
    residuals = poses[:, key.component_vertices[component]] - affine_part
    shrunk = frames[:, :1] + (local * factors[:, None]) @ (frames[:, 1:] - frames[:, :1])
    return shrunk + sizes[..., None] * residuals


def compute_retracted_poses(
    key: KeyMesh,
    end: KeyMesh,
    poses: FloatArray,
    modes: IntArray,
    fractions: FloatArray,
    size_exponent: float,
) -> FloatArray:
    """Return `poses` with all but the shared components shrinking, to no area at the last 2 steps.

    A replaced component shrinks inside its partner. Any other retracts into the neighbours that
    hold it: to a point or, if they hold both of its ends, to the line between them.

    Args:
        key: The mesh, with C components.
        end: The mesh of the next key.
        poses: (STEP_COUNT, V, 3) positions of the vertices of `key` at full size.
        modes: (C,) the `ComponentMode` of each component.
        fractions: (STEP_COUNT,) how far each pose is from `key` (0) to `end` (1).
        size_exponent: The power to which the remaining sizes are raised.
    """
    sizes = RETRACTED_SIZES[:, None, None] ** size_exponent
    is_shared = modes == ComponentMode.SHARED
    result = poses.copy()
    is_replaced = modes == ComponentMode.REPLACED
    for component in np.flatnonzero(is_replaced):
        result[:, key.component_vertices[component]] = _compute_shrunk_poses(
            key, component, poses, REPLACED_SIZES[:, None] ** size_exponent
        )

    # A partner takes over the contacts of a paired component, so those stay where they are.
    collapsed = poses.copy()
    is_host = is_replaced | is_shared
    pairs, positions, weights, extents = key.contacts
    components, neighbours = pairs.T
    while not is_host.all():
        is_holding = is_host[neighbours] & ~is_host[components]
        contacts_by_component = {}
        for component in np.unique(components[is_holding]):
            rows = np.flatnonzero(is_holding & (components == component))
            rows = rows[weights[rows] >= MIN_CONTACT_WEIGHT * weights[rows].max()]
            contacts_by_component[component] = (
                np.tile(neighbours[rows], 2),
                np.vstack([positions[rows] - extents[rows], positions[rows] + extents[rows]]),
            )
        if not contacts_by_component:
            component, host, position = _find_nearest_contact(key, ~is_host, is_host)
            contacts_by_component[component] = np.array([host]), position[None]
        for component, (hosts, contacts) in contacts_by_component.items():
            images = np.empty((len(poses), len(contacts), 3))
            for host in np.unique(hosts):
                is_own = hosts == host
                images[:, is_own] = _evaluate_affine_map(key, host, collapsed, contacts[is_own])
            # A contact ends on the next key's surface, also where a partner has another outline.
            distances, nearest = end.sample_tree.query(images[-1])
            gaps = end.samples[0][nearest] - images[-1]
            is_open = distances > MAX_ANCHOR_GAP * end.size
            images += np.maximum(fractions[:, None, None], 1 - sizes) * gaps * is_open[:, None]
            indices = key.component_vertices[component]
            ends = _collapse_onto_contacts(key, component, contacts, images)
            result[:, indices] = ends + sizes * (poses[:, indices] - ends)
            if modes[component] == ComponentMode.UNPAIRED:
                collapsed[:, indices] = ends
            is_host[component] = True
    return result
