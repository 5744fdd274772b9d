"""Passing the sidebar's description to the operators that browse and collect its shapes."""

import logging
from typing import TYPE_CHECKING

from bpy.props import StringProperty
from bpy.types import Context, Event

from ...core.common.errors import SpganError
from ..base.operator import Operator, OperatorMixin, OperatorResult
from ..settings.groups import SceneSettings, get_scene_settings
from ..settings.property_factories import (
    create_palette_property,
    create_seed_property,
    create_variety_property,
)
from .descriptions import parse_text

if TYPE_CHECKING:
    from ...core.description.request import ShapeRequest

logger = logging.getLogger(__name__)


def get_subject_arguments(settings: SceneSettings) -> dict[str, str]:
    """Return the operator arguments for the sidebar's description or, without one, its model."""
    if settings.description.strip():
        return {"description": settings.description}
    return {"model": settings.model, "category": settings.category}


class DescribedShapesMixin(OperatorMixin):
    """Mixin for the operators that search for the distinct shapes of a description."""

    description: StringProperty(
        name="Description", description="What to make, such as: flat rocks", options={"SKIP_SAVE"}
    )
    model: StringProperty(
        name="Model",
        description="A model's name or path. Leave it empty to let the description choose",
        options={"SKIP_SAVE"},
    )
    category: StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    seed: create_seed_property("The first seed to try", options={"SKIP_SAVE"})
    variety: create_variety_property()
    palette: create_palette_property(options={"SKIP_SAVE"})

    def read_sidebar_settings(self, context: Context) -> None:
        """Give the properties that the caller has not set the values in the sidebar."""
        settings = get_scene_settings(context)
        values = {"seed": settings.seed, "variety": settings.variety, "palette": settings.palette}
        if not (self.description or self.model):
            values |= get_subject_arguments(settings)
        for name, value in values.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self.read_sidebar_settings(context)
        return super().invoke(context, event)

    def read_requests(self) -> "tuple[ShapeRequest, ...]":
        """Parse the description, and log its unknown words. Raises SpganError."""
        description = parse_text(self.description, self.model, self.category)
        if description.error:
            raise SpganError(description.error)
        if description.unknown_terms:
            logger.warning("%s", description.format_warning())
        return description.requests


class SetDescription(Operator):
    """Use this word in the description"""

    bl_idname = "spgan.set_description"
    bl_label = "Correct Description"
    bl_options = {"UNDO", "INTERNAL"}

    text: StringProperty(name="Text", description="The new description")

    def run_operation(self, context: Context) -> None:
        get_scene_settings(context).description = self.text


CLASSES = (SetDescription,)
