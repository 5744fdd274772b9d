"""Operators that set the kinds, locks, dimensions, materials and style of the selected shapes."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Material, Object

from ...core.common.errors import SpganError
from ...core.palettes import MATERIAL_ROLES
from ...scene import names
from ...scene.surfaces import material_slots
from ...scene.surfaces.records import read_record
from ..base.context import find_selected_shapes
from ..base.operator import EachShapeOperator
from ..base.progress import Steps
from ..settings.dimensions import DIMENSION_NAMES, create_length_property
from ..settings.property_factories import create_palette_property

if TYPE_CHECKING:
    from ...scene.shapes.base import GeneratedShape
    from ...scene.shapes.point_shape import PointShape


def _normalise_name(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


class SetPartKind(EachShapeOperator):
    """Give the selected shapes this kind of part. It stays through later seeds"""

    bl_idname = "spgan.set_part_kind"
    bl_label = "Set Part Kind"
    changes_recipe = True

    part: StringProperty(name="Part", description="A part of the model, such as legs")
    kind: StringProperty(
        name="Kind", description='One of its kinds. "none" removes it, and "any" adds one that fits'
    )

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import part_choices

        choices = part_choices.list_part_choices(shape)
        spellings = {_normalise_name(x): x for item in choices for x in (item.name, *item.kinds)}
        part, kind = map(_normalise_name, (self.part, self.kind))
        part_choices.set_part_kind(shape, spellings.get(part, part), spellings.get(kind, kind))


class LockPart(EachShapeOperator):
    """Keep this part of the selected shapes as it is when their seeds change"""

    bl_idname = "spgan.lock_part"
    bl_label = "Lock Part"

    part: StringProperty(name="Part", description="A part of the model, such as legs")
    locked: BoolProperty(
        name="Locked",
        description="Lock the part, or unlock it",
        default=True,
        options={"SKIP_SAVE"},
    )

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import part_choices

        part_choices.set_part_lock(shape, self.part, self.locked)


class SetDimensions(EachShapeOperator):
    """Give the selected shapes these exact dimensions. Thicknesses and round sections stay"""

    bl_idname = "spgan.set_dimensions"
    bl_label = "Set Dimensions"
    changes_recipe = True

    width: create_length_property(0, options={"SKIP_SAVE"})
    depth: create_length_property(1, options={"SKIP_SAVE"})
    height: create_length_property(2, options={"SKIP_SAVE"})

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import dimensions
        from ...scene.shapes import keying

        lengths = {
            axis: getattr(self, name)
            for axis, name in enumerate(DIMENSION_NAMES)
            if self.properties.is_property_set(name)
        }
        if not lengths:
            raise SpganError("expected a width, a depth or a height")
        keying.edit_with_auto_key(shape, dimensions.replace_lengths(shape, lengths))


class SetPalette(EachShapeOperator):
    """Give the selected meshes this set of materials. Materials that you assigned are kept"""

    bl_idname = "spgan.set_palette"
    bl_label = "Set Palette"
    accepts_voxels = True

    palette: create_palette_property()

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.editing import styling

        styling.set_palette(shape.obj, self.palette)


def list_selected_roles(context: Context) -> dict[str, Material | None]:
    """Return the material roles of the selected meshes, each with its first material."""
    surfaces = names.group_surfaces_by_shape()
    roles: dict[str, Material | None] = {}
    for shape in find_selected_shapes(context):
        for surface in surfaces.get(shape, ()):
            for obj in names.list_surface_objects(surface):
                for role, material in material_slots.read_role_materials(obj).items():
                    roles.setdefault(role, material)
    return roles


class SetRoleMaterial(EachShapeOperator):
    """Use this material for the role in all selected meshes, also after later seeds"""

    bl_idname = "spgan.set_role_material"
    bl_label = "Set Role Material"
    accepts_voxels = True

    role: StringProperty(name="Role", description="A material role, such as wood")
    material: StringProperty(
        name="Material",
        description="A material of this file, or a role of the palette. Empty restores the default",
        search=lambda self, context, text: bpy.data.materials.keys(),
        options={"SKIP_SAVE"},
    )

    def run_steps(self, context: Context) -> Steps:
        roles = dict.fromkeys([*list_selected_roles(context), *MATERIAL_ROLES])
        if self.role not in roles:
            raise SpganError(f"there is no role '{self.role}'; the roles are: {', '.join(roles)}")
        if self.material not in ("", *MATERIAL_ROLES) and self.material not in bpy.data.materials:
            raise SpganError(f"there is no material '{self.material}'")
        yield from super().run_steps(context)

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.display.palette_materials import get_palette_material
        from ...scene.editing import styling

        material = bpy.data.materials.get(self.material)
        surfaces = names.find_surfaces(shape.obj)
        if self.material and material is None and surfaces:
            material = get_palette_material(read_record(surfaces[0]).options.palette, self.material)
        styling.set_role_material(shape.obj, self.role, material)


class MatchStyle(EachShapeOperator):
    """Give the other selected shapes the leg style, palette and materials of the active one"""

    bl_idname = "spgan.match_style"
    bl_label = "Match Style"
    accepts_voxels = True
    changes_recipe = True

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        if super().get_poll_error(context) or len(find_selected_shapes(context)) < 2:
            return "Select the shapes to change, and then the one with the style"
        return None

    def find_targets(self, context: Context) -> list[Object]:
        return find_selected_shapes(context)[1:]

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import styling

        self._style = styling.read_style(find_selected_shapes(context)[0])
        yield from super().run_steps(context)

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.editing import styling

        styling.apply_style(shape.obj, self._style)


CLASSES = (SetPartKind, LockPart, SetDimensions, SetPalette, SetRoleMaterial, MatchStyle)
