"""Export of the scene's frame range as morph targets: in glTF, FBX or USD."""

from collections.abc import Generator, Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.formats import export_formats
from ...core.formats.export_formats import ExportFormat
from ...core.formats.game_options import Engine
from .. import names
from ..accessors import get_mesh, get_scene, require_value
from ..adapters import mesh_conversion
from ..adapters.node_builder import find_modifiers
from . import fbx, gltf, usd
from .proxies import Proxy, create_proxies, has_shear
from .spaces import convert_transform, select_file_space

# Limit on the sum of the vertex counts of all baked morph targets, of 12 bytes each.
MAX_BAKED_VERTICES = 50_000_000


def _is_deformed_only_by_shape_keys(proxy: Proxy) -> bool:
    """Return whether the source's own shape keys, as morph targets, reproduce its animation."""
    source = proxy.source
    keys = get_mesh(source).shape_keys if source.type == "MESH" else None
    if keys is None or has_shear(source.matrix_world) or source.show_only_shape_key:
        return False
    point_modifiers = find_modifiers(source, names.POINT_DISPLAY_ROLE, names.PART_MATERIAL_ROLE)
    allowed_modifiers = point_modifiers if proxy.has_points else []
    return (
        all(m in allowed_modifiers or not m.show_viewport for m in source.modifiers)
        and all(slot.link == "DATA" for slot in source.material_slots)
        and keys.use_relative
        and not any(block.vertex_group for block in keys.key_blocks)
    )


def _copy_source_mesh(proxy: Proxy, evaluated_mesh: Mesh) -> Mesh:
    """Return a copy of the source's mesh and shape keys, with the colours of `evaluated_mesh`."""
    mesh = require_value(get_mesh(proxy.source).copy())
    if names.DISPLAY_COLOUR in mesh.attributes:
        mesh.attributes.remove(mesh.attributes[names.DISPLAY_COLOUR])
    baked = evaluated_mesh.attributes[names.DISPLAY_COLOUR]
    attribute = mesh.attributes.new(names.DISPLAY_COLOUR, baked.data_type, baked.domain)
    mesh_conversion.write_attribute(attribute, mesh_conversion.read_attribute(baked))
    return mesh


class _Recording:
    """The transforms of one proxy and, unless shape keys reproduce them, its vertex positions."""

    def __init__(self, proxy: Proxy, depsgraph: Depsgraph, export_format: ExportFormat) -> None:
        self.proxy = proxy
        self.format_label = export_format.label
        # Blend shapes in USD deform only meshes, so points are stored frame by frame.
        self.has_point_samples = proxy.has_points and export_format == export_formats.USD_ANIMATION
        self.mesh = proxy.copy_evaluated_mesh(depsgraph)
        self.corner_vertices = mesh_conversion.read_corner_vertices(self.mesh)
        self.uses_shape_keys = not self.has_point_samples and _is_deformed_only_by_shape_keys(proxy)
        self.matrices: list[Matrix] = []
        # Index 0 is the basis. A frame that repeats the previous one adds no target.
        self.targets: list[FloatArray] = [mesh_conversion.read_positions(self.mesh)]
        self.target_indices: list[int] = []

    def record_frame(self, depsgraph: Depsgraph, frame: int) -> None:
        """Append the state of the proxy in `depsgraph`, which is evaluated at `frame`."""
        evaluated = self.proxy.obj.evaluated_get(depsgraph)
        self.matrices.append(evaluated.matrix_world.copy())
        if self.uses_shape_keys:
            return
        positions = mesh_conversion.read_positions(get_mesh(evaluated))
        if len(positions) != len(self.targets[0]) or not np.array_equal(
            mesh_conversion.read_corner_vertices(get_mesh(evaluated)), self.corner_vertices
        ):
            raise SpganError(
                f"the topology of '{self.proxy.source.name}' changes at frame {frame}, which "
                f"{self.format_label} cannot store; choose Alembic or PLY Sequence"
            )
        if not np.array_equal(positions, self.targets[-1]):
            self.targets.append(positions)
        self.target_indices.append(len(self.targets) - 1)

    def compute_point_samples(self, frames: range, conversion: Matrix) -> dict[int, FloatArray]:
        """Return by frame the (N, 3) world positions of the loose vertices, after `conversion`."""
        is_loose = mesh_conversion.find_loose_vertices(self.mesh)
        return {
            frame: mesh_conversion.apply_matrix(self.targets[index][is_loose], conversion @ matrix)
            for frame, index, matrix in zip(frames, self.target_indices, self.matrices, strict=True)
        }

    def apply_to_proxy(self, frames: range, conversion: Matrix) -> None:
        """Replace the proxy's modifier and constraint with shape keys and keyframes.

        `conversion` maps the scene's coordinates to those of the file.
        """
        obj = self.proxy.obj
        mesh = _copy_source_mesh(self.proxy, self.mesh) if self.uses_shape_keys else self.mesh
        self.proxy.set_mesh(mesh)
        obj.constraints.clear()
        obj.rotation_mode = "QUATERNION"
        is_static = all(matrix == self.matrices[0] for matrix in self.matrices)
        for frame, matrix in zip(frames[:1] if is_static else frames, self.matrices, strict=False):
            obj.matrix_basis = convert_transform(matrix, conversion)
            for data_path in "location", "rotation_quaternion", "scale":
                obj.keyframe_insert(data_path, frame=frame)
        if self.has_point_samples and not self.proxy.has_faces:
            del self.targets[1:]
        if len(self.targets) > 1:
            obj.shape_key_add(name="Basis")
        for index, positions in enumerate(self.targets[1:], 1):
            first_frame = frames[self.target_indices.index(index)]
            last_frame = first_frame + self.target_indices.count(index) - 1
            block = obj.shape_key_add(name=f"Frame {first_frame}", from_mix=False)
            block.data.foreach_set("co", positions.ravel())
            weights = {first_frame - 1: 0, first_frame: 1, last_frame: 1, last_frame + 1: 0}
            for frame, weight in weights.items():
                block.value = weight
                block.keyframe_insert("value", frame=frame)
        mesh.transform(conversion, shape_keys=True)
        for index, material in enumerate(mesh.materials):
            # These formats do not animate materials, so each face keeps that of its own key.
            if material and (key_material := material.get(names.KEY_MATERIAL)):
                mesh.materials[index] = key_material


def write_animation(
    sources: Sequence[Object],
    path: Path,
    frames: range,
    export_format: ExportFormat,
    engine: Engine,
) -> Generator[float, None, None]:
    """Write `sources` over `frames`, the scene's frame range. This changes the current frame.

    Yields:
        The fraction of `frames` that is recorded. The proxies are in the scene at these times.

    Raises:
        SpganError: The topology of a source changes, or `MAX_BAKED_VERTICES` is exceeded.
    """
    scene = get_scene()
    scene.frame_set(frames[0])
    with create_proxies(sources, export_format) as group:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        recordings = [_Recording(proxy, depsgraph, export_format) for proxy in group.proxies]
        for frame_count, frame in enumerate(frames, 1):
            scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            for recording in recordings:
                recording.record_frame(depsgraph, frame)
            vertex_count = sum((len(r.targets) - 1) * len(r.targets[0]) for r in recordings)
            if vertex_count > MAX_BAKED_VERTICES:
                raise SpganError(
                    f"the morph targets exceed {MAX_BAKED_VERTICES:,} vertices at frame {frame}; "
                    "shorten the frame range, or choose Alembic"
                )
            yield frame_count / len(frames)
        space = select_file_space(export_format, engine)
        conversion = space.build_scene_conversion(engine)
        point_samples = {
            recording.proxy: recording.compute_point_samples(frames, conversion)
            for recording in recordings
            if recording.has_point_samples
        }
        for recording in recordings:
            recording.apply_to_proxy(frames, conversion)
        scene.frame_set(frames[0])
        if export_format == export_formats.USD_ANIMATION:
            usd.write_usd(group, path, space, point_samples=point_samples)
        elif export_format == export_formats.FBX_ANIMATION:
            fbx.write_fbx(group, path, space, is_animated=True)
        else:
            options = {"export_animation_mode": "SCENE", "export_anim_scene_split_object": False}
            gltf.write_glb(group, path, **options)
