"""Adding a finished mesh that follows no shape."""

import bpy
import numpy as np
from bpy.types import Collection, Object

from ...core.geometry.asset_mesh import AssetMesh
from ..accessors import get_mesh
from ..adapters.asset_conversion import write_asset_mesh
from ..display.palette_materials import get_role_material


def add_mesh_object(mesh: AssetMesh, name: str, palette: str, collection: Collection) -> Object:
    """Link an object with `mesh`, its materials and a vertex group per part to `collection`."""
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    collection.objects.link(obj)
    write_asset_mesh(get_mesh(obj), mesh)
    for role in mesh.material_roles:
        get_mesh(obj).materials.append(get_role_material(mesh, palette, role))
    for index, part in enumerate(mesh.part_names):
        vertex_indices = np.flatnonzero(mesh.vertex_parts == index).tolist()
        obj.vertex_groups.new(name=part).add(vertex_indices, 1, "REPLACE")
    return obj
