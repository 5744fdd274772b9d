"""A source mesh, with the structure that its deformation must preserve."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import label_mesh_components
from ..geometry.mesh import compute_lengths
from ..geometry.point_cloud import compute_bounds_diagonal
from ..geometry.shading import compute_area_vectors
from ..geometry.topology import sum_by_label

NOT_ROUND = -1
SPHERICAL = 3


class Contacts(NamedTuple):
    """The points at which the components of a source touch.

    Attributes:
        components: (K, 2) indices of the two components, the lower first.
        positions: (K, 2, 3) the contact's position on the surface of each.
        normals: (K, 2, 3) that surface's normal, or zero where it surrounds the contact.
    """

    components: IntArray
    positions: FloatArray
    normals: FloatArray


def compute_bounds_by_label(labels: IntArray, points: FloatArray) -> FloatArray:
    """Return the (2, L, 3) lower and upper bounds of the `points` of each label, 0 to L - 1."""
    order = np.argsort(labels, kind="stable")
    counts = np.bincount(labels)
    starts = counts.cumsum() - counts
    ordered = points.take(order, 0)
    return np.array([np.minimum.reduceat(ordered, starts), np.maximum.reduceat(ordered, starts)])


@dataclass(frozen=True, eq=False)
class Source:
    """One mesh of a library, with C components.

    Attributes:
        mesh: Its geometry. The part names are those of the library.
        axes: (C, 3, 3) orthonormal rows: the directions of each component's bounding box.
        round_axes: (C,) the row of `axes` about which a component is circular, or `SPHERICAL`,
            or `NOT_ROUND`.
        contacts: Where its components touch. They connect all components.
        components: (V,) the component of each vertex. None is the connected components.
        is_flexible: (C,) the mask of the components that deform vertex by vertex. None is none.
        is_organic: Whether these may also bend locally, having no flat faces to keep.
        has_metric_uvs: Whether one UV unit is one unit of length, and must stay so.
        part_groups: Its row of `PartLibrary.part_groups`, or None.
    """

    mesh: AssetMesh
    axes: FloatArray
    round_axes: IntArray
    contacts: Contacts
    components: IntArray | None = None
    is_flexible: BoolArray | None = None
    is_organic: bool = False
    has_metric_uvs: bool = True
    part_groups: IntArray | None = None

    @cached_property
    def vertex_components(self) -> IntArray:
        """The (V,) component of each vertex."""
        if self.components is not None:
            return self.components
        return label_mesh_components(len(self.mesh.vertices), self.mesh.faces)

    @cached_property
    def face_components(self) -> IntArray:
        """The (F,) component of each face."""
        return self.vertex_components[self.mesh.faces[:, 0]]

    @cached_property
    def face_areas(self) -> FloatArray:
        """The (F,) area of each face."""
        return compute_lengths(compute_area_vectors(self.mesh.vertices, self.mesh.faces))

    @cached_property
    def triangles(self) -> IntArray:
        """The (T, 3) vertex indices of the triangulated faces."""
        return self.mesh.triangulate_faces()[0]

    @cached_property
    def component_parts(self) -> IntArray:
        """The (C,) part of each component."""
        return self.mesh.vertex_parts[np.unique(self.vertex_components, return_index=True)[1]]

    @cached_property
    def _local_bounds(self) -> FloatArray:
        axes = self.axes.take(self.vertex_components, 0)
        local = np.einsum("vkc,vc->vk", axes, self.mesh.vertices.astype(float))
        return compute_bounds_by_label(self.vertex_components, local)

    @cached_property
    def centres(self) -> FloatArray:
        """The (C, 3) centres of the components' bounding boxes."""
        return np.asarray(np.einsum("nkc,nk->nc", self.axes, self._local_bounds.mean(0)))

    @cached_property
    def radii(self) -> FloatArray:
        """The (C, 3) half extents of the components along `axes`. None is zero."""
        return np.asarray(np.ptp(self._local_bounds, axis=0).clip(1e-5 * self.size) / 2)

    @cached_property
    def size(self) -> float:
        """The diagonal of the bounding box."""
        return compute_bounds_diagonal(self.mesh.vertices)

    @cached_property
    def lowest_points(self) -> FloatArray:
        """The (C, 3) centre of the lowest vertices of each component."""
        vertices = self.mesh.vertices
        components = self.vertex_components
        heights = compute_bounds_by_label(components, vertices)[0, :, 2]
        is_lowest = vertices[:, 2] <= heights[components] + 2e-4 * self.size
        return compute_bounds_by_label(components[is_lowest], vertices[is_lowest]).mean(0)

    @cached_property
    def tangent_moments(self) -> FloatArray:
        """The (C, 2, 3, 3) second moments of the unit directions of U and of V, by area."""
        # The faces are on the last axis, along which numpy is fastest.
        corners = self.mesh.vertices.T.astype(float).take(self.mesh.faces.T, 1)
        first, second = (corners[:, 2:] - corners[:, :2]).swapaxes(0, 1)
        uvs = self.mesh.uvs.T.astype(float, "C")
        u_diagonals, v_diagonals = uvs[:, 2:] - uvs[:, :2]
        # The adjugate stands for the inverse, so each tangent is scaled by its face's area.
        u_tangents = v_diagonals[1] * first - v_diagonals[0] * second
        v_tangents = u_diagonals[0] * second - u_diagonals[1] * first
        tangents = np.array([u_tangents, v_tangents])
        lengths = np.sqrt(np.square(tangents).sum(1, keepdims=True))
        products = (tangents / (lengths + 1e-24))[:, :, None] * tangents[:, None]
        moments = sum_by_label(self.face_components, products.transpose(3, 0, 1, 2), len(self.axes))
        moments += 1e-14 * np.eye(3)
        return np.asarray(moments / np.trace(moments, axis1=2, axis2=3)[..., None, None])
