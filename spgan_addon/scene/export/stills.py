"""Export of objects as they are at the current frame."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from ...core.formats import export_formats, shape_writers
from ...core.formats.game_options import NO_ENGINE
from ...core.geometry.mesh import Mesh
from ..accessors import get_mesh
from . import fbx, gltf, usd
from .proxies import ProxyGroup, create_proxies
from .spaces import FileSpace, convert_transform, select_file_space


def _concatenate_optional(arrays: Sequence[FloatArray | None]) -> FloatArray | None:
    """Concatenate `arrays`, or return None if one of them is None."""
    present_arrays = [array for array in arrays if array is not None]
    return np.concatenate(present_arrays) if len(present_arrays) == len(arrays) else None


def _encode_vertices(group: ProxyGroup, suffix: str) -> bytes:
    """Encode all vertices as one point cloud. Blender's exporters would drop their normals."""
    clouds = [proxy.read_points() for proxy in group.proxies]
    cloud = Mesh(np.concatenate([points.positions for points in clouds]), shape_writers.NO_FACES)
    normals = _concatenate_optional([points.normals for points in clouds])
    if suffix == export_formats.NPY.suffix:
        columns = [cloud.vertices] if normals is None else [cloud.vertices, normals]
        return shape_writers.encode_npy(np.hstack(columns).astype(np.float32))
    if suffix == export_formats.OBJ.suffix:
        return shape_writers.encode_obj(cloud, normals)
    colours = _concatenate_optional([points.colours for points in clouds])
    return shape_writers.encode_ply(cloud, colours, normals)


def write_objects(sources: Sequence[Object], path: Path, metres_per_unit: float) -> None:
    """Write `sources` directly to `path`, in the format of its suffix. Requires Object Mode.

    Args:
        sources: Objects with geometry.
        path: Output file. It is replaced if it exists.
        metres_per_unit: Length of a scene unit. Only glTF, FBX and USD define a unit.

    Raises:
        SpganError: The format cannot store one of `sources`.
        OSError: The file cannot be written.
    """
    export_format = export_formats.get_still_format(path.suffix)
    with create_proxies(sources, export_format) as group:
        group.freeze_proxies()
        if export_format == export_formats.GLTF:
            for proxy in group.proxies:
                proxy.obj.matrix_basis = Matrix.Scale(metres_per_unit, 4) @ proxy.obj.matrix_basis
            gltf.write_glb(group, path, export_animations=False)
        elif export_format == export_formats.USD:
            usd.write_usd(group, path, FileSpace(metres_per_unit, is_y_up=False))
        elif export_format == export_formats.FBX:
            space = select_file_space(export_format, NO_ENGINE)
            conversion = space.build_conversion() @ Matrix.Scale(metres_per_unit, 4)
            for proxy in group.proxies:
                get_mesh(proxy.obj).transform(conversion)
                proxy.obj.matrix_basis = convert_transform(proxy.obj.matrix_basis, conversion)
            fbx.write_fbx(group, path, space)
        elif export_format == export_formats.NPY or not group.has_faces:
            path.write_bytes(_encode_vertices(group, path.suffix))
        elif export_format == export_formats.OBJ:
            options = {"export_materials": False, "export_colors": True}
            group.run_exporter(bpy.ops.wm.obj_export, filepath=str(path), **options)
        elif export_format == export_formats.PLY:
            group.run_exporter(bpy.ops.wm.ply_export, filepath=str(path))
        else:
            group.run_exporter(bpy.ops.wm.stl_export, filepath=str(path))
