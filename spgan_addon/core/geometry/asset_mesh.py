"""A finished mesh: polygons with UVs, normals, material roles and part names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.source_materials import SourceMaterial
from .affine import compute_cofactors
from .mesh import normalise_vectors

# Indexes the corners of (T, 3) triangles as the four corners of faces.
TRIANGLE_CORNERS = [0, 1, 2, 2]
# Reverses a quad, and also a triangle that repeats its third corner.
REVERSED_CORNERS = [1, 0, 3, 2]
COLOUR_CHANNEL_COUNT = 4


@dataclass(frozen=True, eq=False)
class AssetMesh:
    """A mesh of quads and triangles in metres, with Z up and the front towards -Y.

    Attributes:
        vertices: float32 (V, 3) positions.
        faces: int32 (F, 4) vertex indices, anticlockwise from outside. A triangle repeats its
            third index, and its third UV and normal.
        uvs: float32 (F, 4, 2) coordinates of each face corner. One unit is one metre of surface,
            except in a user's own UVs.
        normals: float32 (F, 4, 3) unit shading normals of each face corner.
        face_materials: (F,) indices into `material_roles`.
        material_roles: The names by which a palette assigns materials, such as "wood".
        vertex_parts: (V,) indices into `part_names`.
        part_names: The names of the parts, such as "legs".
        source_materials: The user's materials, by role. They replace the palette's.
        corner_layers: Further float32 (F, 4, 2) UV sets and (F, 4, 4) linear RGBA colours, by
            name. The first colour layer is the default one.
        face_polygons: (F,) labels. Triangles with the same label above 0 form one n-gon.
        is_from_user: Whether it has a user's own topology, which no default setting may reduce.
    """

    vertices: FloatArray
    faces: IntArray
    uvs: FloatArray
    normals: FloatArray
    face_materials: IntArray
    material_roles: tuple[str, ...]
    vertex_parts: IntArray
    part_names: tuple[str, ...]
    source_materials: Mapping[str, SourceMaterial] = field(default_factory=dict)
    corner_layers: Mapping[str, FloatArray] = field(default_factory=dict)
    face_polygons: IntArray | None = None
    is_from_user: bool = False

    @property
    def is_quad(self) -> BoolArray:
        """The (F,) mask of the faces that have four distinct corners."""
        return self.faces[:, 2] != self.faces[:, 3]

    @property
    def triangle_count(self) -> int:
        """The number of triangles after triangulation."""
        return len(self.faces) + int(self.is_quad.sum())

    def triangulate_faces(self) -> tuple[IntArray, IntArray]:
        """Return the (T, 3) vertex indices of the triangles, and the (T,) index of their faces."""
        face_indices = np.concatenate([np.arange(len(self.faces)), np.flatnonzero(self.is_quad)])
        return self.triangulate_corners(self.faces), face_indices

    def triangulate_corners(self, values: np.ndarray) -> np.ndarray:
        """Return (F, 4, ...) corner `values` as (T, 3, ...), in the order of the triangles."""
        return np.concatenate([values[:, :3], values[self.is_quad][:, [0, 2, 3]]])

    def select_faces(self, face_mask: BoolArray) -> "AssetMesh":
        """Return the faces in the (F,) `face_mask`, with only the vertices that they use."""
        indices = np.flatnonzero(face_mask)
        # `take` copies rows several times faster than a boolean index.
        faces = self.faces.take(indices, 0)
        is_used = np.zeros(len(self.vertices), bool)
        is_used[faces] = True
        return replace(
            self,
            vertices=self.vertices.compress(is_used, 0),
            faces=(np.cumsum(is_used, dtype=np.int32) - 1).take(faces),
            uvs=self.uvs.take(indices, 0),
            normals=self.normals.take(indices, 0),
            face_materials=self.face_materials[face_mask],
            vertex_parts=self.vertex_parts[is_used],
            corner_layers={name: layer[face_mask] for name, layer in self.corner_layers.items()},
            face_polygons=None if self.face_polygons is None else self.face_polygons[face_mask],
        )

    def apply_transform(self, matrix: FloatArray) -> "AssetMesh":
        """Return the mesh under a (4, 4) affine `matrix`. After a reflection it still faces out."""
        linear = np.asarray(matrix)[:3, :3]
        is_reflected = np.linalg.det(linear) < 0
        cofactors = compute_cofactors(linear[None])[0] * (-1 if is_reflected else 1)
        cofactors /= np.abs(cofactors).max() or 1
        normals = np.einsum("fkc,rc->fkr", self.normals, cofactors.astype(np.float32))
        vertices = np.einsum("vc,rc->vr", self.vertices, linear) + np.asarray(matrix)[:3, 3]
        order = REVERSED_CORNERS if is_reflected else slice(None)
        return replace(
            self,
            vertices=vertices.astype(np.float32),
            faces=self.faces[:, order],
            uvs=self.uvs[:, order],
            normals=normalise_vectors(normals)[:, order],
            corner_layers={name: layer[:, order] for name, layer in self.corner_layers.items()},
        )


def _merge_labels(
    labels: Sequence[tuple[IntArray, tuple[str, ...]]],
) -> tuple[IntArray, tuple[str, ...]]:
    """Concatenate pairs of indices and names. Names that no index refers to are dropped."""
    merged: dict[str, int] = {}
    blocks = []
    for indices, names in labels:
        mapping = np.zeros(len(names), np.int32)
        for index in np.flatnonzero(np.bincount(indices)):
            mapping[index] = merged.setdefault(names[index], len(merged))
        blocks.append(mapping[indices])
    return np.concatenate(blocks), tuple(merged)


def _merge_corner_layers(meshes: Sequence[AssetMesh]) -> dict[str, FloatArray]:
    """Concatenate the layers by name. A mesh without one gets white, or its main UVs."""
    widths = {name: v.shape[2] for mesh in meshes for name, v in mesh.corner_layers.items()}

    def get_layer(mesh: AssetMesh, name: str) -> FloatArray:
        layer = mesh.corner_layers.get(name)
        if layer is not None and layer.shape[2] == widths[name]:
            return layer
        if widths[name] != COLOUR_CHANNEL_COUNT:
            return mesh.uvs
        # A material that names no layer reads the merged mesh's default one.
        colours = (v for v in mesh.corner_layers.values() if v.shape[2] == COLOUR_CHANNEL_COUNT)
        return next(colours, np.ones((len(mesh.faces), 4, COLOUR_CHANNEL_COUNT), np.float32))

    return {name: np.concatenate([get_layer(mesh, name) for mesh in meshes]) for name in widths}


def _merge_polygon_labels(meshes: Sequence[AssetMesh]) -> IntArray | None:
    blocks = []
    offset = 0
    for mesh in meshes:
        labels = mesh.face_polygons
        if labels is None:
            labels = np.zeros(len(mesh.faces), np.int32)
        blocks.append(np.where(labels > 0, labels + offset, 0))
        offset += int(labels.max(initial=0))
    return np.concatenate(blocks) if offset else None


def merge_asset_meshes(meshes: Sequence[AssetMesh]) -> AssetMesh:
    """Concatenate one or more `meshes`. Parts and material roles of the same name become one."""
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=True)]
    face_materials, roles = _merge_labels([(m.face_materials, m.material_roles) for m in meshes])
    return AssetMesh(
        np.concatenate([mesh.vertices for mesh in meshes]).astype(np.float32),
        np.concatenate(faces).astype(np.int32),
        np.concatenate([mesh.uvs for mesh in meshes]).astype(np.float32),
        np.concatenate([mesh.normals for mesh in meshes]).astype(np.float32),
        face_materials,
        roles,
        *_merge_labels([(mesh.vertex_parts, mesh.part_names) for mesh in meshes]),
        {r: m.source_materials[r] for m in meshes for r in roles if r in m.source_materials},
        _merge_corner_layers(meshes),
        _merge_polygon_labels(meshes),
        any(mesh.is_from_user for mesh in meshes),
    )
