"""The Edit by Hand panel with its sub-panels, and the panel of a selection sphere."""

from typing import Any, cast

import bpy
from bpy.types import Context, Object, UILayout

from ...scene import names
from ...scene.adapters.compatibility import get_input_property
from ...scene.adapters.node_builder import find_modifiers
from ...scene.display import point_nodes
from ..base.context import (
    get_active_shape_object,
)
from ..base.panel import Panel, ShapePanel
from ..base.widgets import draw_operator_button, draw_seed_row, draw_wrapped_label
from ..settings.groups import (
    SceneSettings,
    get_active_layer_row,
    get_mesh_settings,
    get_scene_settings,
)
from .refine_controls import draw_sliders
from .surface import draw_shape_toggle

MAX_PART_BUTTONS = 24


class SPGAN_PT_edit(ShapePanel):
    """Selecting, resampling and replacing parts"""

    bl_label = "Edit by Hand"
    bl_parent_id = "SPGAN_PT_shape"
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        self._draw_selection_tools(get_active_shape_object(context), layout)
        self._draw_edit_tools(get_active_shape_object(context), get_scene_settings(context), layout)

    def _draw_selection_tools(self, obj: Object, layout: UILayout) -> None:
        from ...scene.shapes import storage

        mesh = cast(bpy.types.Mesh, obj.data)
        model = storage.load_embedded_model(mesh, storage.read_recipe(mesh))
        parts = dict.fromkeys([*model.file.parts, *obj.vertex_groups.keys()])
        column = layout.column(align=True)
        grid = column.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for part in list(parts)[:MAX_PART_BUTTONS]:
            draw_operator_button(grid, "select_part", {"text": part, "translate": False}, part=part)
        row = column.row(align=True)
        row.operator("spgan.select_whole_part", text="Whole Part")
        row.operator("spgan.select_mirror", text="Mirror")
        if obj.vertex_groups or get_mesh_settings(obj).group:
            layout.prop_search(get_mesh_settings(obj), "group", obj, "vertex_groups", text="")

    def _draw_edit_tools(self, obj: Object, settings: SceneSettings, layout: UILayout) -> None:
        common_values = {"adaptive": settings.adaptive, "group": get_mesh_settings(obj).group}
        column = layout.column(align=True)
        column.prop(settings, "strength")
        appearance = {"icon": "FILE_REFRESH"}
        draw_operator_button(
            column, "resample_part", appearance, strength=settings.strength, **common_values
        )
        column = layout.column(align=True)
        column.prop(settings, "source", text="", placeholder="Source shape")
        source = settings.source.name if settings.source else ""
        draw_operator_button(
            column, "take_part", {"icon": "PASTEDOWN"}, source=source, **common_values
        )
        draw_operator_button(layout, "compose", {"icon": "MOD_BUILD"}, adaptive=settings.adaptive)
        layout.prop(settings, "adaptive")


class SPGAN_UL_layers(bpy.types.UIList):
    """The list of a shape's part layers"""

    def draw_item(
        self,
        context: Context | None,
        layout: UILayout,
        data: Any,
        item: Any,
        icon: int | None,
        active_data: Any,
        active_property: str | None,
        index: int | None,
        flt_flag: int | None,
    ) -> None:
        layout.prop(item, "label", text="", emboss=False)
        layout.prop(
            item, "muted", text="", icon="HIDE_ON" if item.muted else "HIDE_OFF", emboss=False
        )


class SPGAN_PT_layers(ShapePanel):
    """The part layers and the settings of the active one"""

    bl_label = "Layers"
    bl_parent_id = "SPGAN_PT_edit"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_mesh_settings(get_active_shape_object(context))
        row = layout.row()
        row.template_list(
            "SPGAN_UL_layers", "", settings, "layers", settings, "active_layer", rows=3
        )
        button_column = row.column(align=True)
        draw_operator_button(
            button_column, "add_layer", {"text": "", "icon": "ADD"}, group=settings.group
        )
        draw_operator_button(button_column, "remove_layer", {"text": "", "icon": "REMOVE"})
        for direction in "UP", "DOWN":
            draw_operator_button(
                button_column,
                "move_layer",
                {"text": "", "icon": f"TRIA_{direction}"},
                direction=direction,
            )
        layer = get_active_layer_row(settings)
        if layer is None:
            return
        column = layout.column(align=True)
        column.prop(layer, "influence")
        draw_seed_row(column, layer, "LAYER")
        row = column.row(align=True)
        row.enabled = layer.has_seed
        row.prop(layer, "strength")
        row = layout.row(align=True)
        draw_operator_button(row, "select_layer", {"text": "Select"})
        draw_operator_button(row, "assign_layer", {"text": "Assign"}, group=settings.group)
        layout.prop(layer, "adaptive")
        header, body = layout.panel("spgan_layer_sliders", default_closed=True)
        header.label(text="Sliders")
        if body:
            draw_sliders(body, context, layer)


class SPGAN_PT_parts(ShapePanel):
    """Named parts and their materials"""

    bl_label = "Named Parts"
    bl_parent_id = "SPGAN_PT_edit"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        obj = get_active_shape_object(context)
        column = layout.column(align=True)
        column.operator("spgan.name_part", icon="ADD")
        column.operator("spgan.use_model_parts", icon="GROUP_VERTEX")
        material_modifiers = point_nodes.find_part_modifiers(obj)
        for part in obj.vertex_groups.keys()[:MAX_PART_BUTTONS]:
            row = layout.split(factor=0.33, align=True)
            row.label(text=part, translate=False)
            if part in material_modifiers:
                material_input = get_input_property(material_modifiers[part], "Material")
                row.prop_search(*material_input, bpy.data, "materials", text="")
            else:
                draw_operator_button(row, "add_part_material", {"text": "Add Material"}, part=part)
        for modifier in find_modifiers(obj, names.POINT_DISPLAY_ROLE) if obj.vertex_groups else ():
            layout.prop(*get_input_property(modifier, "Part Colours"), text="Part Colours")
        column = layout.column(align=True)
        for operator_name in "transfer_parts", "select_on_shapes", "add_sphere", "save_model":
            draw_operator_button(column, operator_name)


class SPGAN_PT_points(ShapePanel):
    """Showing the points behind the mesh, and dragging them"""

    bl_label = "Points"
    bl_parent_id = "SPGAN_PT_edit"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        obj = get_active_shape_object(context)
        draw_shape_toggle(layout, context, obj)
        for modifier in find_modifiers(obj, names.POINT_DISPLAY_ROLE) if obj.visible_get() else ():
            layout.prop(*get_input_property(modifier, "Radius"), text="Point Size")
            layout.prop(*get_input_property(modifier, "Surface"), text="Live Surface")
            layout.prop(obj, "active_material", text="")
        if context.object != obj:
            return
        column = layout.column(align=True)
        column.operator("spgan.follow_edits", icon="VIEW_PAN")
        row = column.row(align=True)
        draw_operator_button(row, "pin", {"text": "Pin"}, held=True)
        draw_operator_button(row, "pin", {"text": "Unpin"}, held=False)
        layout.prop(get_scene_settings(context), "live")


class SPGAN_PT_sphere(Panel):
    """Selecting the same region on many shapes at once"""

    bl_label = "Selection Sphere"
    bl_order = 20

    @classmethod
    def poll(cls, context: Context) -> bool:
        return names.is_sphere(context.object)

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        text = "Shapes that are in Edit Mode together with the sphere follow its selection."
        draw_wrapped_label(layout, context, text)
        layout.operator("spgan.select_on_shapes")


CLASSES = (
    SPGAN_PT_edit,
    SPGAN_UL_layers,
    SPGAN_PT_layers,
    SPGAN_PT_parts,
    SPGAN_PT_points,
    SPGAN_PT_sphere,
)
