"""The Scatter panel: the inputs of the active object's scatter modifier."""

from bpy.types import Context, UILayout

from ...scene import names
from ...scene.adapters.compatibility import get_input_property
from ...scene.adapters.node_builder import find_modifiers
from ..base.context import get_active_object
from ..base.panel import Panel

_INPUT_NAMES = ("Count", "Seed", "Scale", "Random Scale", "Follow Slope", "Margin", "Max Slope")


class SPGAN_PT_scatter(Panel):
    """The number and the placement of the scattered meshes"""

    bl_label = "Scatter"
    bl_order = 20

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and find_modifiers(context.object, names.SCATTER_ROLE))

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        for modifier in find_modifiers(get_active_object(context), names.SCATTER_ROLE):
            column = layout.column(align=True)
            for name in _INPUT_NAMES:
                column.prop(*get_input_property(modifier, name), text=name)


CLASSES = (SPGAN_PT_scatter,)
