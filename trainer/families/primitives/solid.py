"""The types that a family's builder returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.mesh import normalise_vectors
from spgan_addon.core.geometry.shading import compute_area_vectors

START_CAP = -1
END_CAP = -2


@dataclass(frozen=True, eq=False)
class Solid:
    """One closed, connected, outward-oriented manifold mesh.

    Attributes:
        vertices: (V, 3) positions in metres.
        faces: (F, 4) vertex indices. A triangle repeats its third index.
        material: The material role of all faces, or an (F,) array of roles.
        face_bands: (F,) index of the ring of faces that each face is in, for UV unwrapping.
            Caps are `START_CAP` and `END_CAP`. In the other bands, the first edge of a face lies
            on a ring and the second runs along the grain. None for a mesh with no UV layout.
            A solid without rings may have any number of caps, numbered down from `START_CAP`.
        seam_vertices: The vertex path from cap to cap along which the other bands are cut.
    """

    vertices: FloatArray
    faces: IntArray
    material: str | NDArray[np.str_] = "plastic"
    face_bands: IntArray | None = None
    seam_vertices: IntArray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def face_materials(self) -> NDArray[np.str_]:
        """The (F,) material role of each face."""
        return np.broadcast_to(self.material, len(self.faces))

    @property
    def face_centres(self) -> FloatArray:
        """The (F, 3) mean of each face's corners."""
        return np.asarray(self.vertices[self.faces].mean(1))

    @property
    def face_normals(self) -> FloatArray:
        """The (F, 3) unit normal of each face."""
        return normalise_vectors(compute_area_vectors(self.vertices, self.faces))

    @property
    def bounds(self) -> FloatArray:
        """The (2, 3) lower and upper corners of the bounding box."""
        return np.array([self.vertices.min(0), self.vertices.max(0)])

    @property
    def volume(self) -> float:
        """The enclosed volume, which is negative if the faces point inwards."""
        area_vectors = compute_area_vectors(self.vertices, self.faces)
        return float(((self.face_centres - self.vertices[0]) * area_vectors).sum() / 3)

    @property
    def triangles(self) -> IntArray:
        """The (T, 3) vertex indices after triangulation."""
        quads = self.faces[self.faces[:, 2] != self.faces[:, 3]]
        return np.concatenate([self.faces[:, :3], quads[:, [0, 2, 3]]])


Parts = dict[str, list[Solid]]


class FamilyShape(NamedTuple):
    """One shape of a family, in metres, with Z up, the front towards -Y and the floor at z = 0.

    Attributes:
        parts: The components of each named part.
        tags: Descriptive values, such as {"kind": "dining"}. All shapes of a family have the same
            keys, and a key that is a part's name gives that part's kind.
    """

    parts: Parts
    tags: dict[str, str]

    @property
    def solids(self) -> list[Solid]:
        """The components of all parts."""
        return [solid for part in self.parts.values() for solid in part]


def assign_material(solid: Solid, face_mask: NDArray[np.bool_], material: str) -> Solid:
    """Return `solid` with the role `material` on the faces of the (F,) `face_mask`."""
    return replace(solid, material=np.where(face_mask, material, solid.face_materials))


def orient_outwards(solid: Solid) -> Solid:
    """Return `solid`, with its faces reversed if they point inwards."""
    return solid if solid.volume > 0 else replace(solid, faces=solid.faces[:, [1, 0, 3, 2]])


def merge_solids(solids: Iterable[Solid]) -> tuple[FloatArray, IntArray]:
    """Return the (V, 3) vertices and (T, 3) triangles of all `solids`, in their order."""
    vertices, triangles = [], []
    vertex_count = 0
    for solid in solids:
        vertices.append(solid.vertices)
        triangles.append(solid.triangles + vertex_count)
        vertex_count += len(solid.vertices)
    return np.concatenate(vertices), np.concatenate(triangles)


def split_by_label(
    vertices: FloatArray, triangles: IntArray, labels: NDArray[np.str_]
) -> FamilyShape:
    """Split one triangle mesh into open parts. `labels` gives the part name of each vertex."""
    faces = triangles[:, [0, 1, 2, 2]]
    parts = {
        str(name): [Solid(vertices, faces[labels[faces[:, 0]] == name])]
        for name in np.unique(labels)
    }
    return FamilyShape(parts, {})
