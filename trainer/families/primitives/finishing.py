"""Conversion of a family's shape to a finished mesh."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from spgan_addon.core.geometry.shading import compute_corner_normals

from .solid import FamilyShape
from .unwrapping import unwrap_solid


def build_asset_mesh(shape: FamilyShape) -> AssetMesh:
    """Return the components of `shape` as one mesh, in their order, with UVs and normals."""
    uvs_by_geometry: dict[bytes, FloatArray] = {}
    meshes = []
    for name, part in shape.parts.items():
        for solid in part:
            corners = solid.vertices[solid.faces]
            distances = np.linalg.norm(corners[:, :, None] - corners[:, None], axis=-1)
            key = solid.faces.tobytes() + distances.round(7).tobytes()
            if key not in uvs_by_geometry:
                uvs_by_geometry[key] = unwrap_solid(solid)
            roles, face_materials = np.unique(solid.face_materials, return_inverse=True)
            mesh = AssetMesh(
                solid.vertices,
                solid.faces,
                uvs_by_geometry[key],
                compute_corner_normals(solid.vertices, solid.faces),
                face_materials,
                tuple(roles.tolist()),
                np.zeros(len(solid.vertices), int),
                (name,),
            )
            meshes.append(mesh)
    return merge_asset_meshes(meshes)
