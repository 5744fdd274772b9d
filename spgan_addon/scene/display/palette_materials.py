"""The Principled materials of the palettes."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Material

from ...core.palettes import format_material_name, get_material
from ..adapters.node_builder import get_or_create_datablock
from .materials import create_material, find_principled_shader
from .source_materials import get_source_material

if TYPE_CHECKING:
    from ...core.geometry.asset_mesh import AssetMesh


def _build_palette_material(palette: str, role: str) -> Material:
    values = get_material(palette, role)
    colour = (*values.base_colour, 1.0)
    material = create_material(format_material_name(palette, role), colour)
    material.metallic = values.metallic
    material.roughness = values.roughness
    inputs: Any = find_principled_shader(material).inputs
    inputs["Metallic"].default_value = values.metallic
    inputs["Roughness"].default_value = values.roughness
    inputs["Transmission Weight"].default_value = values.transmission
    if values.emission_strength:
        inputs["Emission Color"].default_value = colour
        inputs["Emission Strength"].default_value = values.emission_strength
    return material


def get_palette_material(palette: str, role: str) -> Material:
    """Return the shared material of `role` in `palette`, creating it if necessary.

    An existing material keeps the user's changes, and one that only has the same name is not used.
    """
    return get_or_create_datablock(
        bpy.data.materials,
        f"palette/{palette}/{role}",
        lambda: _build_palette_material(palette, role),
    )


def get_role_material(mesh: "AssetMesh", palette: str, role: str) -> Material:
    """Return the material of `role` in `mesh`: its source's own, or else that of `palette`."""
    if source_material := mesh.source_materials.get(role):
        return get_source_material(source_material)
    return get_palette_material(palette, role)
