"""The poses that take the mesh of one key to that of the next."""

from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas_threads import limit_blas_threads
from ..geometry.nearest_points import search_nearest_indices
from .component_matching import (
    find_shared_pairs,
    has_same_shading,
    map_onto_partners,
    match_components,
)
from .component_motion import ComponentMotion
from .components import KeyMesh
from .flexible_motion import compute_contracted_poses, smooth_offsets
from .point_motion import PointMotion, compute_bounds, map_bounds
from .pose_fitting import fit_poses_to_points
from .radial_projection import is_centre_enclosed, project_onto_partner
from .retraction import ComponentMode, compute_retracted_poses

NO_PARTNER = -1
# As a fraction of the size. A component that moves less is the same in both keys.
MIN_DISPLACEMENT = 1e-4
# A change of material on a smaller fraction of the area is not worth a material of its own.
MIN_FADED_AREA = 0.01
MIN_SINGLE_SURFACE_AREA = 0.95
# Coincident surfaces render black, so the components of two keys have equal sizes at no step.
INCOMING_SIZE_EXPONENT = 1.37


class HalfTransition(NamedTuple):
    """What happens to a key's mesh on the way to an adjacent key, which may be the earlier one.

    Attributes:
        poses: (STEP_COUNT, V, 3) positions at even steps. The first is the key's own.
        partner_vertices: (V,) the vertex of the other key that each becomes, or `NO_PARTNER`. The
            last pose has those without a partner in one point.
        partner_faces: (F,) the same for the faces.
        face_roles: (F,) the material role of the other key that each face fades to.
    """

    poses: FloatArray
    partner_vertices: IntArray
    partner_faces: IntArray
    face_roles: np.ndarray


class _HalfTransitionBuilder:
    """One direction of a transition: the mesh `start` on its way to `end`.

    Args:
        start: The mesh that moves.
        end: The mesh of the other key.
        motion: The points' motion in this direction.
        pairs: (K, 2) components of `start`, and their partners in `end`.
        pair_modes: (K,) the `ComponentMode` of each pair.
        is_flexible: Whether the mesh bends as a whole, or each component moves by an affine map.
    """

    def __init__(
        self,
        start: KeyMesh,
        end: KeyMesh,
        motion: PointMotion,
        pairs: IntArray,
        pair_modes: IntArray,
        is_flexible: bool,
    ) -> None:
        self.is_flexible = is_flexible
        self.start = start
        self.end = end
        self.motion = motion
        self.partners = np.full(start.component_count, NO_PARTNER)
        self.partners[pairs[:, 0]] = pairs[:, 1]
        self.modes = np.full(start.component_count, ComponentMode.UNPAIRED)
        self.modes[pairs[:, 0]] = pair_modes
        self.partner_vertices = np.full(len(start.mesh.vertices), NO_PARTNER)
        self.partner_faces = np.full(len(start.mesh.faces), NO_PARTNER)
        self.targets = map_onto_partners(start, end, pairs)
        for (component, partner), mode in zip(pairs, pair_modes, strict=True):
            indices = start.component_vertices[component]
            if mode == ComponentMode.SHARED:
                self.partner_vertices[indices] = end.component_vertices[partner]
                self.partner_faces[start.component_faces[component]] = end.component_faces[partner]
                self.targets[indices] = end.mesh.vertices[end.component_vertices[partner]]
            elif (
                mode == ComponentMode.REPLACED
                and not is_flexible
                and is_centre_enclosed(end, partner)
            ):
                self.targets[indices] = project_onto_partner(
                    start, end, component, partner, self.targets[indices]
                )
        is_moved = np.abs(self.targets - start.mesh.vertices).max(1) > MIN_DISPLACEMENT * start.size
        self.is_static = np.bincount(start.vertex_components, is_moved) == 0
        self.is_static &= self.modes != ComponentMode.UNPAIRED
        self.solver = ComponentMotion(start)

    def _compute_bent_poses(self) -> FloatArray:
        vertices = self.start.mesh.vertices
        fractions = self.motion.fractions[:, None, None]
        bounds = compute_bounds(vertices), compute_bounds(self.end.mesh.vertices)
        scaled = vertices + fractions * (map_bounds(vertices, *bounds) - vertices)
        offsets = self.motion.follow_nearest_points(vertices) - scaled
        poses = scaled + smooth_offsets(self.start, offsets)
        is_shared = (self.partner_vertices != NO_PARTNER)[:, None]
        return poses + is_shared * fractions * (self.targets - poses[-1])

    def move_mesh(self) -> FloatArray:
        """Return the (STEP_COUNT, V, 3) poses in which every component has its full size."""
        if self.is_flexible:
            return self._compute_bent_poses()
        vertices = self.start.mesh.vertices
        solver = self.solver
        is_paired = self.modes != ComponentMode.UNPAIRED
        # The solver gets what remains after the scaling of the whole, so thicknesses follow that.
        bounds = compute_bounds(vertices), compute_bounds(self.end.mesh.vertices)
        scaled = map_bounds(vertices, *bounds)
        offsets = np.where(
            is_paired[solver.probe_components, None],
            solver.fit_probe_offsets(self.targets - scaled),
            self.motion.predict_positions(solver.probes) - map_bounds(solver.probes, *bounds),
        )
        free_targets = scaled + solver.solve_vertex_offsets(offsets[None], is_paired)[0]
        targets = np.where(
            is_paired[self.start.vertex_components, None], self.targets, free_targets
        )
        poses = vertices + self.motion.fractions[:, None, None] * (targets - vertices)
        return poses + self.constrain_offsets(self.motion.predict_deviations(solver.probes))

    def constrain_offsets(self, probe_offsets: FloatArray) -> FloatArray:
        """Return the (S, V, 3) offsets nearest to (S, 6 C, 3) ones. Static components get none."""
        is_free = ~self.is_static[:, None]
        offsets = self.solver.solve_vertex_offsets(
            probe_offsets * is_free[self.solver.probe_components], self.is_static
        )
        return offsets * is_free[self.start.vertex_components]

    def _find_arrival_roles(self, targets: FloatArray) -> np.ndarray:
        """Return the (F,) role that most of each material of a component or part ends next to."""
        start, end = self.start, self.end
        mesh = start.mesh
        points, faces = end.samples
        centres = targets[mesh.faces].mean(1)
        partners = self.partners[start.face_components]
        is_paired = partners != NO_PARTNER
        nearest = np.zeros(len(centres), int)
        sample_components = end.face_components[faces]
        for partner in np.unique(partners):
            candidates = np.flatnonzero((sample_components == partner) | (partner == NO_PARTNER))
            is_queried = partners == partner
            nearest[is_queried] = candidates[
                search_nearest_indices(centres[is_queried], points[candidates])
            ]
        owners = np.where(
            is_paired, start.face_components, -1 - mesh.vertex_parts[mesh.faces[:, 0]]
        )
        codes = owners.astype(np.int64) * len(mesh.material_roles) + mesh.face_materials
        groups = np.unique(codes, return_inverse=True)[1]
        votes = np.zeros((groups.max() + 1, len(end.mesh.material_roles)))
        np.add.at(votes, (groups, end.mesh.face_materials[faces[nearest]]), start.face_areas)
        arrivals = votes.argmax(1)[groups]
        changes = mesh.face_materials * votes.shape[1] + arrivals
        is_small = np.bincount(changes, start.face_areas) < MIN_FADED_AREA * start.areas.sum()
        return np.where(
            is_small[changes] | (self.modes[start.face_components] == ComponentMode.SHARED),
            np.array(mesh.material_roles)[mesh.face_materials],
            np.array(end.mesh.material_roles)[arrivals],
        )

    def build_half_transition(
        self, full_poses: FloatArray, occluder_poses: FloatArray, size_exponent: float
    ) -> HalfTransition:
        """Return the half transition in which the components of `full_poses` shrink as they must.

        `occluder_poses` are the full-size poses of `end` at the same steps.
        """
        is_shared = (self.partner_vertices != NO_PARTNER)[:, None]
        if self.is_flexible:
            contracted = compute_contracted_poses(
                self.start, self.end, full_poses, occluder_poses, size_exponent
            )
            poses = np.where(is_shared, full_poses, contracted)
        else:
            poses = compute_retracted_poses(
                self.start, self.end, full_poses, self.modes, self.motion.fractions, size_exponent
            )
        poses[0] = self.start.mesh.vertices
        poses[-1] = np.where(is_shared, self.targets, get_collapse_point(self.end))
        face_roles = self._find_arrival_roles(full_poses[-1])
        return HalfTransition(
            poses.astype(np.float32), self.partner_vertices, self.partner_faces, face_roles
        )


def get_collapse_point(key: KeyMesh) -> FloatArray:
    """Return the (3,) position, within the bounds of `key`, of the vertices that it lacks."""
    return key.centres[key.areas.argmax()].astype(np.float32)


def _needs_bending(key: KeyMesh) -> bool:
    """Return whether `key` is one surface with limbs, such as a scan, and has no parts to move."""
    largest = key.areas.argmax()
    is_single = key.areas[largest] > MIN_SINGLE_SURFACE_AREA * key.areas.sum()
    return key.is_flexible or bool(is_single and not is_centre_enclosed(key, largest))


def _choose_modes(
    start: KeyMesh, end: KeyMesh, pairs: IntArray, prefer_replacing: bool
) -> IntArray:
    """Return the (K,) modes of `pairs`. At least one is shared or replaced, to hold the others."""
    is_shared = find_shared_pairs(start, end, pairs, map_onto_partners(start, end, pairs))
    modes = np.where(is_shared, ComponentMode.SHARED, ComponentMode.PAIRED)
    for index, (component, partner) in enumerate(pairs):
        is_kept = is_shared[index] and not prefer_replacing
        if is_kept and has_same_shading(start, end, component, partner):
            continue
        if is_centre_enclosed(start, component) and is_centre_enclosed(end, partner):
            modes[index] = ComponentMode.REPLACED
    if (modes == ComponentMode.PAIRED).all():
        modes[start.areas[pairs[:, 0]].argmax()] = ComponentMode.REPLACED
    return modes


@limit_blas_threads()
def build_transition(
    start: KeyMesh, end: KeyMesh, path: FloatArray, prefer_replacing: bool = False
) -> tuple[HalfTransition, HalfTransition]:
    """Return the way from `start` to `end`, and the way back. They play at the same time.

    Args:
        start: The mesh of a key.
        end: The mesh of the next key.
        path: (STEP_COUNT, N, 3) the shape's points at even steps from one to the other. N may be 0.
        prefer_replacing: Share only the components that cannot hide their replacement.
    """
    forward_motion = PointMotion(start, end, path)
    backward_motion = PointMotion(end, start, path[::-1])
    pairs = match_components(start, end, forward_motion, backward_motion)
    modes = _choose_modes(start, end, pairs, prefer_replacing)
    is_flexible = _needs_bending(start) or _needs_bending(end)
    forward = _HalfTransitionBuilder(start, end, forward_motion, pairs, modes, is_flexible)
    backward = _HalfTransitionBuilder(
        end, start, backward_motion, pairs[:, ::-1], modes, is_flexible
    )
    forward_poses = forward.move_mesh()
    backward_poses = backward.move_mesh()
    if path.shape[1] and not is_flexible:
        offsets = fit_poses_to_points((start, end), (forward_poses, backward_poses[::-1]), path)
        forward_poses += forward.constrain_offsets(forward.solver.fit_probe_offsets(offsets[0]))
        backward_poses += backward.constrain_offsets(
            backward.solver.fit_probe_offsets(offsets[1][::-1])
        )
    return (
        forward.build_half_transition(forward_poses, backward_poses[::-1], 1),
        backward.build_half_transition(backward_poses, forward_poses[::-1], INCOMING_SIZE_EXPONENT),
    )
