"""What the surfaces of point shapes and of voxel shapes in a batch have in common."""

from dataclasses import replace

import numpy as np

from ..assembly.finishing import finish_mesh
from ..assembly.material_overrides import apply_material_overrides
from ..common.array_types import FloatArray
from ..formats.pbr_materials import BASE_COLOUR, convert_role_material
from ..geometry.asset_mesh import COLOUR_CHANNEL_COUNT, AssetMesh
from ..geometry.mesh import normalise_vectors
from ..palettes import DEFAULT_PALETTE
from .job_settings import Settings


def apply_surface_settings(mesh: AssetMesh, settings: Settings) -> AssetMesh:
    """Return `mesh` after the settings `materials`, `watertight`, `faces` and `triangles`."""
    mesh = apply_material_overrides(mesh, settings.materials or ())
    return finish_mesh(mesh, bool(settings.watertight), settings.faces, settings.triangles)


def rescale_mesh(mesh: AssetMesh, vertices: FloatArray) -> AssetMesh:
    """Return `mesh` with (V, 3) `vertices`, which are its own after a scaling along the axes."""
    scales = np.ptp(vertices, axis=0).clip(1e-30) / np.ptp(mesh.vertices, axis=0).clip(1e-30)
    normals = normalise_vectors(mesh.normals / scales).astype(np.float32)
    return replace(mesh, vertices=vertices, normals=normals)


def compute_palette_colours(mesh: AssetMesh, settings: Settings) -> FloatArray:
    """Return the (V, 4) linear RGBA base colour of a face at each vertex, without textures."""
    palette = settings.palette or DEFAULT_PALETTE
    layers = (v for v in mesh.corner_layers.values() if v.shape[2] == COLOUR_CHANNEL_COUNT)
    corner_colours = next(layers, None)
    colours = np.ones((len(mesh.vertices), 4), np.float32)
    for index, role in enumerate(mesh.material_roles):
        channel = convert_role_material(mesh, palette, role).channels[BASE_COLOUR]
        mask = mesh.face_materials == index
        colours[mesh.faces[mask], :3] = channel.factor
        if channel.has_vertex_colours and corner_colours is not None:
            colours[mesh.faces[mask], :3] *= corner_colours[mask, :, :3]
    return colours
