"""The OBJ encoder of finished meshes."""

import re

import numpy as np

from ..geometry.asset_mesh import AssetMesh
from ..geometry.polygons import list_polygons
from .shape_writers import format_rows, format_y_up_vectors


def _format_identifier(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)


def encode_asset_obj(mesh: AssetMesh) -> bytes:
    """Encode `mesh` as OBJ, Y up, with UVs, normals, a group per part and a material per role."""
    uvs, uv_indices = np.unique(mesh.uvs.reshape(-1, 2), axis=0, return_inverse=True)
    normals, normal_indices = np.unique(mesh.normals.reshape(-1, 3), axis=0, return_inverse=True)
    corners = 1 + np.stack(
        [mesh.faces, uv_indices.reshape(-1, 4), normal_indices.reshape(-1, 4)], axis=2
    )
    blocks = [
        format_y_up_vectors("v", mesh.vertices),
        format_rows("vt %.6g %.6g\n", uvs),
        format_y_up_vectors("vn", normals),
    ]
    polygons = list_polygons(mesh)
    starts = polygons.corner_counts.cumsum() - polygons.corner_counts
    labels = np.column_stack([mesh.vertex_parts[mesh.faces[:, 0]], mesh.face_materials])
    labels = labels[polygons.face_indices]
    for part, role_index in np.unique(labels, axis=0):
        role = mesh.material_roles[role_index]
        name = mesh.source_materials[role].name if role in mesh.source_materials else role
        blocks.append(f"g {_format_identifier(mesh.part_names[part])}\n")
        blocks.append(f"usemtl {_format_identifier(name)}\n")
        is_in_group = (labels == (part, role_index)).all(1)
        for corner_count in np.unique(polygons.corner_counts[is_in_group])[::-1]:
            mask = is_in_group & (polygons.corner_counts == corner_count)
            indices = polygons.corners[starts[mask, None] + np.arange(corner_count)]
            template = "f" + " %d/%d/%d" * corner_count + "\n"
            blocks.append(format_rows(template, corners.reshape(-1, 3)[indices]))
    return "".join(blocks).encode()
