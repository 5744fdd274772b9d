"""What an affine map leaves of a warp, for the components that deform vertex by vertex."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..alignment import rotate_about_z
from ..common.array_types import FloatArray, IntArray
from ..geometry.affine import compute_cofactors
from ..geometry.point_cloud import compute_bounds_diagonal, find_nearest_indices
from .registration import Warp
from .source import NOT_ROUND, SPHERICAL, Source

# The warp of an upright, round component is averaged over so many rotations about its axis.
ROTATION_COUNT = 8
# The step of finite differences, as a fraction of the source's size.
DIFFERENCE_STEP = 0.004


@dataclass(frozen=True, eq=False)
class Bend:
    """A map within the space of `source`, after which the (C, 4, 3) `frames` give `warp`.

    It moves only the flexible components. Joining them later changes their frames, not this map.
    """

    source: Source
    warp: Warp
    frames: FloatArray

    def _warp_points(self, points: FloatArray) -> FloatArray:
        # Local freedom would make flat faces and straight edges wavy.
        if self.source.is_organic:
            return self.warp.transform_points(points)
        return Warp.transform_points(self.warp, points)

    def _compute_images(self, component: int, points: FloatArray) -> FloatArray:
        source = self.source
        axis = source.round_axes[component]
        if axis == NOT_ROUND or (axis != SPHERICAL and abs(source.axes[component, axis, 2]) < 0.99):
            return self._warp_points(points)
        centre = source.centres[component]
        image_centre = self.frames[component, 0]
        images = np.zeros(points.shape)
        for angle in np.arange(ROTATION_COUNT) * (2 * np.pi / ROTATION_COUNT):
            rotated = self._warp_points(centre + rotate_about_z(points - centre, angle))
            images += rotate_about_z(rotated - image_centre, -angle) / ROTATION_COUNT
        return np.asarray(image_centre + images)

    def transform_points(self, components: IntArray, points: FloatArray) -> FloatArray:
        """Return the bent positions of (K, 3) `points` of the source's (K,) `components`."""
        source = self.source
        result = points.astype(float)
        for component in np.flatnonzero(source.is_flexible):
            rows = np.flatnonzero(components == component)
            if len(rows):
                frame = self.frames[component]
                half_axes = source.axes[component] * source.radii[component, :, None]
                matrix = np.linalg.solve(frame[1:], half_axes)
                offsets = self._compute_images(component, result[rows]) - frame[0]
                result[rows] = source.centres[component] + np.einsum("kc,cr->kr", offsets, matrix)
        return result

    @cached_property
    def vertices(self) -> FloatArray:
        """The (V, 3) bent vertices of the source."""
        return self.transform_points(self.source.vertex_components, self.source.mesh.vertices)

    @cached_property
    def normals(self) -> FloatArray:
        """The float32 (F, 4, 3) normals of the bent source, not normalised."""
        mesh = self.source.mesh
        step = DIFFERENCE_STEP * compute_bounds_diagonal(mesh.vertices)
        components = self.source.vertex_components
        # Differences towards the centre stay in the box, outside of which the warp has a kink.
        steps = np.where(mesh.vertices > self.warp.source_centre, -step, step)
        columns = [
            (self.transform_points(components, mesh.vertices + steps * axis) - self.vertices)
            / steps[:, [index]]
            for index, axis in enumerate(np.eye(3))
        ]
        cofactors = compute_cofactors(np.stack(columns, 2)).astype(np.float32)
        return np.asarray(np.einsum("fkrc,fkc->fkr", cofactors[mesh.faces], mesh.normals))


@dataclass(frozen=True, eq=False)
class RecordedBend:
    """A map within the space of `source` that is known only by its (V, 3) bent `vertices`."""

    source: Source
    vertices: FloatArray

    def transform_points(self, components: IntArray, points: FloatArray) -> FloatArray:
        """Move each of (K, 3) `points` as the nearest vertex of its component moves."""
        original = self.source.mesh.vertices
        # The fourth coordinate separates the components.
        spacing = 2 * self.source.size
        nearest = find_nearest_indices(
            np.column_stack([original, spacing * self.source.vertex_components]),
            np.column_stack([points, spacing * components]),
        )
        return np.asarray(points + self.vertices[nearest] - original[nearest])

    @property
    def normals(self) -> FloatArray:
        """The float32 (F, 4, 3) normals of the source."""
        return self.source.mesh.normals
