"""The properties `width`, `depth` and `height` of `object.spgan` and `mesh.spgan`."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, FloatProperty

from ...scene.editing import recipe_fields
from .groups import MeshSettings, ObjectSettings
from .recipe_accessors import build_recipe_accessors

if TYPE_CHECKING:
    from ...core.recipe import Recipe
    from ...scene.shapes.point_shape import PointShape

DIMENSION_NAMES = ("width", "depth", "height")


def create_length_property(axis: int, **keywords: Any) -> Any:
    """Return a property for the exact width (`axis` 0), depth (1) or height (2) of a shape."""
    name = DIMENSION_NAMES[axis]
    return FloatProperty(
        name=name.capitalize(),
        description=f"The exact {name}, which stays through later seeds. 0 lets the seed decide",
        min=0,
        step=1,
        precision=3,
        subtype="DISTANCE",
        **{"options": set(), **keywords},
    )


def _create_axis_properties(axis: int) -> dict[str, Any]:
    def measure_length(shape: "PointShape", _: Any = None) -> float:
        return recipe_fields.get_length(shape, axis)

    def replace_length(shape: "PointShape", _: Any, length: float) -> "Recipe":
        return recipe_fields.replace_length(shape, axis, length)

    name = DIMENSION_NAMES[axis]
    toggle = BoolProperty(
        name=f"Exact {name.capitalize()}",
        description=f"Keep this {name} through later seeds and edits",
        options=set(),
        **build_recipe_accessors(
            lambda shape, _: recipe_fields.is_length_exact(shape, axis),
            lambda shape, _, value: replace_length(shape, _, value * measure_length(shape)),
            False,
        ),
    )
    length = create_length_property(axis, **build_recipe_accessors(measure_length, replace_length))
    return {name: length, f"use_{name}": toggle}


for _axis in range(len(DIMENSION_NAMES)):
    ObjectSettings.__annotations__.update(_create_axis_properties(_axis))
    MeshSettings.__annotations__.update(_create_axis_properties(_axis))
