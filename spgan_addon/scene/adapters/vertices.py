"""A mesh's vertices and point attributes as arrays, in Edit Mode and in Object Mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object, ShapeKey, VertexGroup

from ...core.common.array_types import BoolArray, FloatArray, IntArray
from ...core.common.errors import SpganError
from ..accessors import get_elements, get_mesh, require_value
from .mesh_conversion import (
    ATTRIBUTE_LAYOUTS,
    AttributeType,
    read_attribute,
    read_corner_vertices,
    read_face_starts,
    read_positions,
    write_attribute,
)


class Vertices:
    """Reads and writes one value per vertex of `mesh`. A mode change invalidates an instance."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._bmesh = bmesh.from_edit_mesh(mesh) if mesh.is_editmode else None

    def __len__(self) -> int:
        return len(self._bmesh.verts if self._bmesh else self.mesh.vertices)

    def _find_layer(self, name: str, data_type: AttributeType) -> Any:
        """Return the BMesh layer in Edit Mode, else the attribute, or None if there is none."""
        if self._bmesh:
            return getattr(self._bmesh.verts.layers, data_type.lower()).get(name)
        attribute = self.mesh.attributes.get(name)
        if attribute is None or (attribute.data_type, attribute.domain) != (data_type, "POINT"):
            return None
        return attribute

    def read_attribute(self, name: str, data_type: AttributeType) -> np.ndarray:
        """Return the point attribute `name`, with one int32 or float32 row per vertex."""
        layer = self._find_layer(name, data_type)
        if layer is None:
            raise SpganError(f"'{self.mesh.name}' has no {data_type} point attribute '{name}'")
        if not self._bmesh:
            return read_attribute(layer)
        _, value_shape, dtype = ATTRIBUTE_LAYOUTS[data_type]
        rows = [vertex[layer][:] if value_shape else vertex[layer] for vertex in self._bmesh.verts]
        return np.array(rows, dtype).reshape(-1, *value_shape)

    def write_attribute(
        self, name: str, data_type: AttributeType, values: FloatArray | IntArray
    ) -> None:
        """Create or overwrite the point attribute `name` with one row of `values` per vertex."""
        layer = self._find_layer(name, data_type)
        if not self._bmesh:
            write_attribute(layer or self.mesh.attributes.new(name, data_type, "POINT"), values)
            return
        layer = layer or getattr(self._bmesh.verts.layers, data_type.lower()).new(name)
        for vertex, value in zip(self._bmesh.verts, values.tolist(), strict=True):
            vertex[layer] = value

    def read_positions(self) -> FloatArray:
        """Return the (vertex_count, 3) positions. In Object Mode they are those of the Basis."""
        if self._bmesh:
            positions = [vertex.co[:] for vertex in self._bmesh.verts]
            return np.array(positions, np.float32).reshape(-1, 3)
        if keys := self.mesh.shape_keys:
            return read_key_positions(keys.reference_key)
        return read_positions(self.mesh)

    def write_positions(self, positions: FloatArray) -> None:
        """Move the vertices. In Object Mode, every shape key moves by the same offsets."""
        if self._bmesh:
            for vertex, position in zip(self._bmesh.verts, positions.tolist(), strict=True):
                vertex.co = position
            return
        if keys := self.mesh.shape_keys:
            offsets = positions - self.read_positions()
            for block in keys.key_blocks:
                write_key_positions(block, read_key_positions(block) + offsets)
            write_key_positions(keys.reference_key, positions)
        self.write_attribute("position", "FLOAT_VECTOR", positions)

    def read_selection(self) -> BoolArray:
        """Return the mask of the selected vertices."""
        if self._bmesh:
            return np.array([vertex.select for vertex in self._bmesh.verts], bool)
        mask = np.zeros(len(self), bool)
        # The attribute is copied as one block, and `MeshVertex.select` by a lookup per vertex.
        if attribute := self.mesh.attributes.get(".select_vert"):
            get_elements(attribute).foreach_get("value", mask)
        return mask

    def read_hidden_mask(self) -> BoolArray:
        """Return the mask of the hidden vertices, which is all False outside Edit Mode."""
        if self._bmesh:
            return np.array([vertex.hide for vertex in self._bmesh.verts], bool)
        return np.zeros(len(self), bool)

    def write_selection(self, mask: BoolArray) -> None:
        """Select exactly the vertices in `mask`."""
        if self._bmesh:
            for vertex, is_selected in zip(self._bmesh.verts, mask.tolist(), strict=True):
                vertex.select = is_selected
            self._bmesh.select_flush_mode()
        else:
            self.mesh.vertices.foreach_set("select", mask)
        self.update_mesh()

    def write_flushed_selection(self, mask: BoolArray) -> None:
        """Select exactly the vertices in `mask`, and the edges and faces between them."""
        if self._bmesh:
            for face in self._bmesh.faces:
                face.select = False
            for vertex, is_selected in zip(self._bmesh.verts, mask.tolist(), strict=True):
                vertex.select = is_selected
            self._bmesh.select_flush(False)
            self._bmesh.select_flush(True)
            self.update_mesh()
            return
        mesh = self.mesh
        edges = np.empty((len(mesh.edges), 2), np.int32)
        mesh.edges.foreach_get("vertices", edges.ravel())
        mesh.edges.foreach_set("select", mask[edges].all(1))
        if len(mesh.polygons):
            corner_mask = mask[read_corner_vertices(mesh)]
            face_mask = np.logical_and.reduceat(corner_mask, read_face_starts(mesh))
            mesh.polygons.foreach_set("select", face_mask)
        self.write_selection(mask)

    def read_weight_matrix(self, group_count: int) -> FloatArray:
        """Return the (group_count, vertex_count) weights of the first groups, in one pass."""
        # Converting to a BMesh and reading that takes half as long as reading `mesh.vertices`.
        editable = self._bmesh or bmesh.new()
        if not self._bmesh:
            editable.from_mesh(self.mesh, face_normals=False, vertex_normals=False)
        layer = editable.verts.layers.deform.active
        entries: list[float] = []
        for index, vertex in enumerate(editable.verts) if layer else ():
            for group_index, weight in vertex[layer].items():
                entries += group_index, index, weight
        if not self._bmesh:
            editable.free()
        table = np.fromiter(entries, float, len(entries)).reshape(-1, 3)
        table = table[table[:, 0] < group_count]
        weights = np.zeros((group_count, len(self)), np.float32)
        weights[table[:, 0].astype(int), table[:, 1].astype(int)] = table[:, 2]
        return weights

    def read_group_weights(self, group_index: int) -> FloatArray:
        """Return each vertex's weight in the vertex group `group_index`, or 0 if it has none."""
        return np.asarray(self.read_weight_matrix(group_index + 1)[group_index])

    def write_group_weights(self, group: VertexGroup, weights: FloatArray) -> None:
        """Replace the weights of `group`. Vertices of weight 0 are removed from it."""
        if self._bmesh:
            layer = self._bmesh.verts.layers.deform.verify()
            for vertex, weight in zip(self._bmesh.verts, weights.tolist(), strict=True):
                if weight:
                    vertex[layer][group.index] = weight
                elif group.index in vertex[layer]:
                    del vertex[layer][group.index]
            return
        group.remove(list(range(len(self))))
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), float(weight), "REPLACE")

    def update_mesh(self) -> None:
        """Notify Blender that the vertices have changed."""
        if self._bmesh:
            bmesh.update_edit_mesh(self.mesh, loop_triangles=False, destructive=False)
        else:
            self.mesh.update()


def read_displayed_positions(obj: Object) -> FloatArray:
    """Return the (vertex_count, 3) positions that Edit Mode displays, with shape keys applied."""
    mesh = get_mesh(obj)
    stored_positions = Vertices(mesh).read_positions()
    if not mesh.shape_keys:
        return stored_positions
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    positions = Vertices(require_value(evaluated.to_mesh())).read_attribute(
        "position", "FLOAT_VECTOR"
    )
    evaluated.to_mesh_clear()
    return positions if len(positions) == len(stored_positions) else stored_positions


def read_key_positions(block: ShapeKey) -> FloatArray:
    """Return the (vertex_count, 3) positions of the shape key `block`."""
    positions = np.empty((len(block.points), 3), np.float32)
    block.points.foreach_get("co", positions.ravel())
    return positions


def write_key_positions(block: ShapeKey, positions: FloatArray) -> None:
    """Overwrite the shape key `block` with (vertex_count, 3) `positions`."""
    block.points.foreach_set("co", positions.astype(np.float32).ravel())


@contextmanager
def suspend_edit_mode(mesh: Mesh) -> Iterator[None]:
    """Run the block in Object Mode if `mesh` is in Edit Mode, and then return to Edit Mode."""
    if not mesh.is_editmode:
        yield
        return
    bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        bpy.ops.object.mode_set(mode="EDIT")
