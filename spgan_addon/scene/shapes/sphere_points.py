"""The correspondence between an object's vertices and the points of a model's sphere."""

from functools import cached_property

import numpy as np
from bpy.types import Object

from ...core.common.array_types import BoolArray, FloatArray, IntArray
from ...core.common.errors import SpganError
from .. import names
from ..accessors import get_mesh
from ..adapters.vertices import Vertices


class SpherePoints:
    """An object whose vertices carry sphere indices: a point shape, or the sphere itself."""

    def __init__(self, obj: Object, count: int) -> None:
        self.obj = obj
        self.mesh = get_mesh(obj)
        self.point_count = count

    @cached_property
    def sphere_indices(self) -> IntArray:
        """Each vertex's sphere index, or -1 for a vertex that the user added."""
        stored = Vertices(self.mesh).read_attribute(names.SPHERE_INDEX, "INT")
        return np.where((stored > 0) & (stored <= self.point_count), stored - 1, -1)

    @property
    def generated_vertex_mask(self) -> BoolArray:
        """Per vertex, whether it has a sphere index."""
        return self.sphere_indices >= 0

    def convert_to_points(self, per_vertex: FloatArray | BoolArray) -> FloatArray:
        """Convert values per vertex to values per sphere point. Duplicates give their maximum."""
        values = np.zeros(self.point_count, np.float32)
        np.maximum.at(
            values,
            self.sphere_indices[self.generated_vertex_mask],
            per_vertex[self.generated_vertex_mask].astype(np.float32),
        )
        return values

    def convert_to_vertices(self, per_point: FloatArray | BoolArray) -> FloatArray:
        """Convert values per sphere point to values per vertex. Added vertices get zeros."""
        padded = np.concatenate([per_point, np.zeros_like(per_point[:1])], dtype=np.float32)
        return padded.take(self.sphere_indices, 0)

    def read_selection_weights(self) -> FloatArray:
        """Return 1 for each selected sphere point and 0 for the others."""
        return self.convert_to_points(Vertices(self.mesh).read_selection())

    def select_points(self, weights: FloatArray | BoolArray, extend: bool = False) -> None:
        """Select the sphere points whose weight is positive."""
        vertices = Vertices(self.mesh)
        vertices.write_selection(
            (self.convert_to_vertices(weights) > 0) | (extend & vertices.read_selection())
        )

    def read_group(self, name: str) -> FloatArray:
        """Return the weight of each sphere point in the vertex group `name`."""
        if name not in self.obj.vertex_groups:
            raise SpganError(f"'{self.obj.name}' has no vertex group '{name}'")
        index = self.obj.vertex_groups[name].index
        return self.convert_to_points(Vertices(self.mesh).read_group_weights(index))
