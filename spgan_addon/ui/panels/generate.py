"""The Describe panel with its sub-panels, and the entry in the Add menu."""

import re
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, UILayout

from ..base.panel import Panel
from ..base.progress import draw_progress_bar
from ..base.reporting import format_error_message
from ..base.state import get_ui_state
from ..base.widgets import draw_operator_button, draw_seed_row, draw_wrapped_label
from ..operators.described import get_subject_arguments
from ..operators.descriptions import read_description
from ..settings.catalogue import get_catalogue
from ..settings.groups import SceneSettings, get_scene_settings

if TYPE_CHECKING:
    from ...core.description.request import Description, UnknownTerm

PLACEHOLDER = "round dining table, 120 cm wide"
MAIN_ROW_SCALE = 1.3
MAX_SUGGESTION_COUNT = 3
# With other reasons, such as a missing unit, a suggestion does not replace the term.
REPLACEABLE_REASONS = ("is not a known word", "is not a kind of")


def _get_output_arguments(settings: SceneSettings) -> dict[str, Any]:
    return {"surface": settings.output == "MESH", "palette": settings.palette}


def _get_seed_arguments(settings: SceneSettings) -> dict[str, Any]:
    material = settings.material.name if settings.material else ""
    values = {"seed": settings.seed, "variety": settings.variety, "material": material}
    return values | {"count_seed_up": True} | _get_output_arguments(settings)


def _draw_generate_button(
    layout: UILayout, settings: SceneSettings, appearance: dict[str, Any], **subject: str
) -> None:
    values = _get_seed_arguments(settings) | {"count": settings.count} | subject
    draw_operator_button(layout, "generate", appearance, **values)


def _draw_actions(
    layout: UILayout, settings: SceneSettings, description: "Description | None"
) -> None:
    """Draw the buttons that act on the description or, while one is running, its progress."""
    column = layout.column(align=True)
    row = column.row(align=True)
    row.scale_y = MAIN_ROW_SCALE
    if get_ui_state().operator_progress:
        draw_progress_bar(row)
    else:
        _draw_generate_button(row, settings, {"icon": "ADD"}, **get_subject_arguments(settings))
        row.operator("spgan.browse_description", icon="IMGDISPLAY")
    split = column.split(factor=0.5, align=True)
    split.operator("spgan.make_collection")
    row = split.row(align=True)
    row.operator("spgan.scatter")
    if not (description and description.requests and all(r.count for r in description.requests)):
        row.prop(settings, "collection_size", text="")


def _draw_unknown_term(layout: UILayout, context: Context, term: "UnknownTerm") -> None:
    """Draw why `term` has no effect, and a button for each known word that can replace it."""
    text = get_scene_settings(context).description
    match = re.search(rf"(?<!\w){re.escape(term.text)}(?!\w)", text, re.IGNORECASE)
    if match is None or not term.suggestions or not term.reason.startswith(REPLACEABLE_REASONS):
        draw_wrapped_label(layout, context, term.format_message(), "ERROR")
        return
    draw_wrapped_label(layout, context, f"'{term.text}' {term.reason}:", "ERROR")
    row = layout.row(align=True)
    for word in term.suggestions[:MAX_SUGGESTION_COUNT]:
        corrected = text[: match.start()] + word + text[match.end() :]
        appearance = {"text": word, "translate": False}
        draw_operator_button(row, "set_description", appearance, text=corrected)


def _draw_feedback(layout: UILayout, context: Context, description: "Description") -> None:
    """Draw what was understood, and the words that were not."""
    for request in description.requests:
        draw_wrapped_label(layout, context, request.format_summary(), "CHECKMARK")
    for term in description.unknown_terms:
        _draw_unknown_term(layout, context, term)
    error = description.error
    for term in description.unknown_terms:
        error = re.sub(rf"[:;] {re.escape(term.format_message())}", "", error)
    if error:
        draw_wrapped_label(layout, context, format_error_message(error), "ERROR")


def _draw_model_picker(layout: UILayout, context: Context, settings: SceneSettings) -> None:
    split = layout.split(factor=0.3)
    split.template_icon_view(settings, "model", show_labels=True, scale=3, scale_popup=5)
    column = split.column(align=True)
    column.label(text="Or choose a model:")
    column.prop(settings, "model", text="")
    if get_catalogue().entries[settings.model].categories:
        column.prop(settings, "category", text="")


class SPGAN_PT_generate(Panel):
    """What to make, in words or as a model"""

    bl_label = "Describe"
    bl_order = 10

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_scene_settings(context)
        if settings.model not in get_catalogue().entries:
            draw_wrapped_label(
                layout, context, "No model was found. Add one in the preferences.", "ERROR"
            )
            return
        row = layout.row()
        row.scale_y = MAIN_ROW_SCALE
        row.prop(settings, "description", text="", placeholder=PLACEHOLDER)
        text = settings.description.strip()
        description = read_description(text) if text else None
        # The buttons come before the feedback, so that they do not move while the user types.
        _draw_actions(layout, settings, description)
        if description:
            _draw_feedback(layout, context, description)
        else:
            _draw_model_picker(layout, context, settings)


class SPGAN_PT_generate_options(Panel):
    """The settings of new shapes, and making them from boxes and objects"""

    bl_label = "Options and Boxes"
    bl_parent_id = "SPGAN_PT_generate"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_scene_settings(context)
        column = layout.column(align=True)
        draw_seed_row(column, settings, "SCENE")
        column.prop(settings, "variety")
        column.prop(settings, "count")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(settings, "output", text="")
        if settings.output == "MESH":
            row.prop(settings, "palette", text="", icon="MATERIAL")
        if settings.output != "MESH" or settings.material:
            column.prop(settings, "material", text="", placeholder="Default material")
        model = settings.model
        category = settings.category
        if text := settings.description.strip():
            for request in read_description(text).requests[:1]:
                model = request.subject.model_name
                category = request.subject.category
        entry = get_catalogue().entries.get(model)
        if entry is None:
            return
        draw_operator_button(layout, "add_box", model=model, category=category)
        layout.prop(settings, "box_style", placeholder="Mixed")
        column = layout.column(align=True)
        row = column.row(align=True)
        values = {**_get_seed_arguments(settings), "style": settings.box_style}
        draw_operator_button(row, "fill_box", model=model, usual_category=category, **values)
        draw_operator_button(row, "fill_box", {"text": "Fill by Name"}, model="", **values)
        if not entry.categories:
            values = _get_output_arguments(settings)
            draw_operator_button(column, "match_object", model=model, **values)
        draw_wrapped_label(layout, context, f"{entry.label}: {entry.terms}")


class SPGAN_MT_add(bpy.types.Menu):
    """Add a shape from an installed model"""

    bl_label = "SP-GAN"

    def draw(self, context: Context | None) -> None:
        assert self.layout is not None and context is not None
        for name, entry in get_catalogue().entries.items():
            appearance = {"text": entry.label, "icon_value": entry.icon_id}
            settings = get_scene_settings(context)
            category = settings.category if name == settings.model else ""
            _draw_generate_button(self.layout, settings, appearance, model=name, category=category)


def _draw_add_menu_entry(*arguments: Any) -> None:
    """Blender passes the menu and the context, although its stubs declare one argument."""
    menu = arguments[0]
    menu.layout.menu("SPGAN_MT_add", icon="OUTLINER_OB_POINTCLOUD")


def register() -> None:
    """Add the submenu to the Add menu."""
    bpy.types.VIEW3D_MT_add.append(_draw_add_menu_entry)


def unregister() -> None:
    """Remove the submenu from the Add menu."""
    bpy.types.VIEW3D_MT_add.remove(_draw_add_menu_entry)


CLASSES = (SPGAN_PT_generate, SPGAN_PT_generate_options, SPGAN_MT_add)
