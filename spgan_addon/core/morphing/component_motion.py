"""Moving each component by an affine map, so that it follows the points and keeps its contacts."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.topology import sum_by_label
from .components import KeyMesh

# Weights of the terms of the least-squares problem. A free component's probes have weight 1.
PINNED_WEIGHT = 100.0
CONTACT_WEIGHT = 3.0
FLOOR_WEIGHT = 30.0
# The penalty on a displacement's gradient, as a length. Thinner components keep their thickness.
RIGID_LENGTH = 0.04
# A component stands on the floor if it is this close to it. Both are fractions of the size.
FLOOR_DISTANCE = 0.004


class ComponentMotion:
    """Fits affine displacements of the C components of `key` to displacements at their probes.

    Attributes:
        probes: (6 C, 3) positions, six for each component, which have its mean and covariance.
        probe_components: (6 C,) the component of each probe.
    """

    def __init__(self, key: KeyMesh) -> None:
        self._key = key
        deviations, axes = key.principal_axes
        half_axes = np.sqrt(3) * (axes * deviations[:, None]).transpose(0, 2, 1)
        probes = key.centres[:, None] + np.concatenate([half_axes, -half_axes], 1)
        self.probes = probes.reshape(-1, 3)
        self.probe_components = np.arange(key.component_count).repeat(6)
        self._probe_matrix = self._build_matrix(self.probe_components, self.probes)
        self._vertex_matrix = self._build_matrix(key.vertex_components, key.mesh.vertices)
        components, positions, *_ = key.contacts
        gaps = self._build_matrix(components[:, 0], positions)
        gaps -= self._build_matrix(components[:, 1], positions)
        self._contact_term = CONTACT_WEIGHT * gaps.T @ gaps
        heights = key.mesh.vertices[:, 2]
        is_low = heights < heights.min() + FLOOR_DISTANCE * key.size
        feet, labels, counts = np.unique(
            key.vertex_components[is_low], return_inverse=True, return_counts=True
        )
        foot_positions = sum_by_label(labels, key.mesh.vertices[is_low]) / counts[:, None]
        lifts = self._build_matrix(feet, foot_positions)
        self._floor_term = FLOOR_WEIGHT * lifts.T @ lifts
        normal_matrix = self._vertex_matrix.T @ self._vertex_matrix
        self._fit_solver = splu((normal_matrix + 1e-12 * sparse.identity(lifts.shape[1])).tocsc())
        self._solvers: dict[bytes, tuple[SuperLU, SuperLU]] = {}

    def _build_matrix(self, components: IntArray, positions: FloatArray) -> sparse.csr_matrix:
        """Return the (M, 4 C) map from the unknowns to the displacements of (M, 3) `positions`."""
        values = np.ones((len(components), 4))
        values[:, 1:] = (positions - self._key.centres[components]) / self._key.size
        columns = 4 * components[:, None] + np.arange(4)
        return sparse.csr_matrix(
            (values.ravel(), columns.ravel(), np.arange(0, values.size + 1, 4)),
            (len(components), 4 * self._key.component_count),
        )

    def fit_probe_offsets(self, vertex_offsets: FloatArray) -> FloatArray:
        """Return the (..., 6 C, 3) displacements of the probes that fit (..., V, 3) ones."""
        columns = np.moveaxis(vertex_offsets, -2, 0)
        unknowns = self._fit_solver.solve(self._vertex_matrix.T @ columns.reshape(len(columns), -1))
        return np.moveaxis((self._probe_matrix @ unknowns).reshape(-1, *columns.shape[1:]), 0, -2)

    def solve_vertex_offsets(self, offsets: FloatArray, is_pinned: BoolArray) -> FloatArray:
        """Return the (S, V, 3) displacements of the vertices. Feet do not leave the floor.

        Args:
            offsets: (S, 6 C, 3) S sets of preferred displacements of the probes.
            is_pinned: The (C,) mask of the components that do not yield to their neighbours.
        """
        weights = np.where(is_pinned, PINNED_WEIGHT, 1)[self.probe_components, None] / 6
        if is_pinned.tobytes() not in self._solvers:
            rigidity = np.outer(np.where(is_pinned, 1e-12, RIGID_LENGTH**2), [0, 1, 1, 1])
            matrix = self._probe_matrix.T @ self._probe_matrix.multiply(weights)
            matrix += self._contact_term + sparse.diags(rigidity.ravel())
            self._solvers[is_pinned.tobytes()] = (
                splu(matrix.tocsc()),
                splu((matrix + self._floor_term).tocsc()),
            )
        horizontal, vertical = self._solvers[is_pinned.tobytes()]
        step_count = len(offsets)
        gradients = self._probe_matrix.T @ (
            weights * offsets.transpose(1, 2, 0).reshape(len(weights), -1)
        )
        unknowns = np.hstack(
            [
                horizontal.solve(gradients[:, :-step_count]),
                vertical.solve(gradients[:, -step_count:]),
            ]
        )
        return (self._vertex_matrix @ unknowns).reshape(-1, 3, step_count).transpose(2, 0, 1)
