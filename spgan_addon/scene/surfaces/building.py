"""Computing the mesh of a shape, by assembly or by reconstruction. No surface changes here."""

from dataclasses import dataclass, field, replace

import numpy as np
from bpy.types import Material, Object

from ...core.assembly.finishing import finish_mesh
from ...core.assembly.lookup import load_library
from ...core.assembly.material_overrides import apply_material_overrides
from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from .. import names
from ..adapters.asset_conversion import read_asset_mesh
from ..adapters.vertices import Vertices
from ..display import point_nodes
from ..shapes import creation
from ..shapes.point_shape import PointShape
from ..shapes.voxel_shape import VoxelShape
from .libraries import locate_library
from .matched_meshes import add_matched_source, get_matched_materials
from .records import DEFAULT_FACE_COUNT, SurfaceOptions, SurfaceRecord
from .surface_source import SurfaceSource

MIN_FACE_COUNT = 100
ADDED_PART_NAME = "added"


@dataclass
class SurfaceContent:
    """What is written to a surface.

    Attributes:
        mesh: The geometry, in the surface's space.
        materials: The shape's own materials, by the roles of `mesh` that stand for them.
        source: The point shape whose groups and shape keys the mesh is bound to, or None.
        is_assembled: False if the mesh is reconstructed.
    """

    mesh: AssetMesh
    materials: dict[str, Material | None] = field(default_factory=dict)
    source: SurfaceSource | None = None
    is_assembled: bool = True

    def register_material(self, material: Material) -> str:
        """Return the role that stands for `material`."""
        role = f"material/{material.name_full}"
        self.materials[role] = material
        return role

    def assign_material(self, material: Material, face_mask: np.ndarray | bool) -> None:
        """Give `material` to the faces in the (F,) `face_mask`."""
        role = self.register_material(material)
        roles = tuple(dict.fromkeys((*self.mesh.material_roles, role)))
        indices = np.where(face_mask, roles.index(role), self.mesh.face_materials)
        self.mesh = replace(self.mesh, face_materials=indices, material_roles=roles)


def _transform_mesh(mesh: AssetMesh, matrix: FloatArray) -> AssetMesh:
    return mesh if np.array_equal(matrix, np.eye(4)) else mesh.apply_transform(matrix)


def _finish_mesh(mesh: AssetMesh, options: SurfaceOptions, added_face_count: int = 0) -> AssetMesh:
    max_face_count = max(MIN_FACE_COUNT, options.faces - added_face_count)
    if mesh.is_from_user and options.faces == DEFAULT_FACE_COUNT:
        max_face_count = len(mesh.faces)
    mesh = apply_material_overrides(mesh, options.material_overrides)
    return finish_mesh(mesh, options.watertight, max_face_count, options.triangles)


def _assign_shape_material(content: SurfaceContent, shape: Object) -> None:
    material = shape.material_slots[0].material if shape.material_slots else None
    default_roles = names.COLOUR_MATERIAL_ROLE, names.VOXEL_MATERIAL_ROLE
    if material is not None and material.get(names.ROLE) not in default_roles:
        content.assign_material(material, True)


def _assign_part_materials(content: SurfaceContent, source: SurfaceSource) -> None:
    """Give each face the material of the shape's part that covers most of it."""
    shape = source.shape
    mesh = content.mesh
    materials = {
        part: material
        for part, material in point_nodes.get_part_materials(shape.obj).items()
        if material is not None and part in shape.obj.vertex_groups
    }
    if not materials:
        return
    interpolate = source.build_interpolation(
        mesh.vertices[mesh.faces].mean(1), shape.generated_vertex_mask
    )
    face_parts = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]]
    vertices = Vertices(shape.mesh)
    weights = np.array(
        [
            face_parts == part
            if content.is_assembled and part in mesh.part_names
            else interpolate(vertices.read_group_weights(shape.obj.vertex_groups[part].index))
            for part in materials
        ],
        float,
    )
    # The first modifier that claims a point removes it from the input of the others. Where three
    # parts meet, none has half of a face.
    winners = weights.clip(max=0.5).argmax(0)
    for index, material in enumerate(materials.values()):
        content.assign_material(material, (winners == index) & (weights.sum(0) >= 0.5))


def _merge_added_faces(content: SurfaceContent, shape: PointShape) -> None:
    slot_materials = [slot.material for slot in shape.obj.material_slots] or [None]
    roles = [content.register_material(m) if m else ADDED_PART_NAME for m in slot_materials]
    added = read_asset_mesh(shape.mesh, tuple(roles), ADDED_PART_NAME)
    content.mesh = merge_asset_meshes([content.mesh, added])


def build_point_content(shape: PointShape, record: SurfaceRecord) -> SurfaceContent:
    """Return the mesh of `shape` at the current frame, and store the choice of sources.

    Duplicated points are not part of any recipe, so the method AUTO reconstructs such a shape.
    """
    source = SurfaceSource(shape)
    has_duplicates = len(source.duplicates.positions) > 0
    if has_duplicates and record.options.method == "ASSEMBLE":
        raise SpganError(f"'{shape.obj.name}' has duplicated points; use the method RECONSTRUCT")
    is_assembled = bool(record.library_name) and not has_duplicates
    arguments = shape.model, shape.recipe, source.points, source.present_mask
    if is_assembled:
        from ...core.assembly.point_assembly import assemble_point_shape

        library = add_matched_source(load_library(locate_library(record)), shape.mesh)
        assembly = assemble_point_shape(library, *arguments)
        shape.store_source_choice(assembly.choice)
        mesh = assembly.mesh
    else:
        from ...core.reconstruction.asset_meshes import reconstruct_asset_mesh

        mesh = reconstruct_asset_mesh(*arguments, source.duplicates)
    mesh = _finish_mesh(mesh, record.options, len(shape.mesh.polygons))
    source.check_shape_key_size(len(mesh.vertices))
    materials = get_matched_materials(shape.mesh)
    content = SurfaceContent(
        _transform_mesh(mesh, source.transform), materials, source, is_assembled
    )
    _assign_shape_material(content, shape.obj)
    _assign_part_materials(content, source)
    if len(shape.mesh.polygons):
        _merge_added_faces(content, shape)
    return content


def build_voxel_content(shape: VoxelShape, record: SurfaceRecord, is_draft: bool) -> SurfaceContent:
    """Return the mesh of `shape` at `record.size`. A draft reuses the stored choice of sources."""
    units_per_metre = creation.get_units_per_metre()
    size = np.array(record.size) / units_per_metre
    occupancy = shape.compute_occupancy()
    if not occupancy.any():
        raise SpganError(f"'{shape.obj.name}' has no voxel above its threshold")
    if record.library_name:
        from ...core.assembly.voxel_assembly import assemble_voxel_shape

        library = load_library(locate_library(record))
        choice = shape.recipe.source_choice if is_draft else None
        is_rotated = bool(shape.model.decode_condition(shape.recipe.base.latent).is_rotated)
        assembly = assemble_voxel_shape(
            library, shape.category, occupancy, size, choice, is_rotated, shape.recipe.base.seed
        )
        if not is_draft:
            shape.store_source_choice(assembly.choice)
        mesh = assembly.mesh
    else:
        from ...core.reconstruction.asset_meshes import reconstruct_voxel_mesh

        mesh = reconstruct_voxel_mesh(occupancy, size)
    scaling = np.diag([units_per_metre] * 3 + [1.0])
    mesh = _transform_mesh(_finish_mesh(mesh, record.options), scaling)
    content = SurfaceContent(mesh, is_assembled=bool(record.library_name))
    _assign_shape_material(content, shape.obj)
    return content
