"""The property groups on scenes, objects and meshes.

No property is animatable, since its keyframes would do nothing. Key Shape animates shapes.
"""

from functools import cache
from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import ID, Context, Mesh, Object, PropertyGroup

from ...core.common.limits import SLIDER_COUNT
from ...scene.names import is_in_scene, is_point_shape, resolve_shape
from .catalogue import get_catalogue, get_model_categories
from .property_factories import (
    create_adaptive_property,
    create_collection_size_property,
    create_face_count_property,
    create_factor_property,
    create_palette_property,
    create_point_count_property,
    create_seed_property,
    create_separate_parts_property,
    create_shape_count_property,
    create_strength_property,
    create_style_property,
    create_triangle_count_property,
    create_variety_property,
    create_watertight_property,
)
from .recipe_accessors import (
    build_base_accessors,
    build_category_accessors,
    build_layer_accessors,
    build_slider_accessors,
    get_shape_categories,
    has_layer_seed,
)
from .surface_accessors import build_option_accessors, build_palette_accessors
from .training import TrainingSettings


def _get_model_index(settings: Any) -> int:
    names = list(get_catalogue().entries)
    return names.index(settings.model_name) if settings.model_name in names else 0


def _set_model_index(settings: Any, index: int) -> None:
    settings.model_name = list(get_catalogue().entries)[index]


@cache
def _build_category_items(*categories: str) -> list[tuple[str, str, str]]:
    """Return enum items. They are cached, since Blender does not copy their strings."""
    return [(name, name.replace("_", " ").capitalize(), "") for name in categories or ("none",)]


def _get_category_items(
    settings: Any, _context: Context | None = None
) -> list[tuple[str, str, str]]:
    return _build_category_items(*get_model_categories(settings.model))


def _get_category_index(settings: Any) -> int:
    categories = get_model_categories(settings.model)
    return categories.index(settings.category_name) if settings.category_name in categories else 0


def _set_category_index(settings: Any, index: int) -> None:
    settings.category_name = _get_category_items(settings)[index][0]


class SceneSettings(PropertyGroup):
    """The values of `scene.spgan`, which the sidebar passes to operators."""

    description: StringProperty(
        name="Description",
        description="What to make, such as: round dining table with a pedestal, 120 cm wide",
        options={"TEXTEDIT_UPDATE"},
    )
    # An enum is saved as an index, which would refer to another model once the list has changed.
    model_name: StringProperty(default="chair", options={"HIDDEN"})
    model: EnumProperty(
        name="Model",
        description="The kind of shape to generate",
        items=lambda self, context: get_catalogue().enum_items,
        get=_get_model_index,
        set=_set_model_index,
        options=set(),
    )
    box_style: create_style_property()
    category_name: StringProperty(default="chair", options={"HIDDEN"})
    category: EnumProperty(
        name="Class",
        description="The kind of furniture, for boxes that name none",
        items=_get_category_items,
        get=_get_category_index,
        set=_set_category_index,
        options=set(),
    )
    seed: create_seed_property("Seed of the next shape. It is incremented for each generated shape")
    variety: create_variety_property()
    count: create_shape_count_property()
    collection_size: create_collection_size_property()
    material: PointerProperty(
        name="Material",
        description="Material of new shapes. Leave it empty for the default material",
        type=bpy.types.Material,
    )
    output: EnumProperty(
        name="Output",
        description="What Generate, Fill Box and Match Object add",
        items=[
            ("MESH", "Mesh", "The finished mesh, if the model has a part library"),
            ("POINTS", "Points", "The generator's own points or voxels"),
        ],
        options=set(),
    )
    palette: create_palette_property()
    strength: create_strength_property()
    adaptive: create_adaptive_property()
    faces: create_face_count_property()
    points: create_point_count_property()
    live: BoolProperty(
        name="Live", description="Follow each move of vertices as you finish it", options=set()
    )
    source: PointerProperty(
        name="Source",
        description="The shape to take the part from",
        type=Object,
        poll=lambda self, obj: is_point_shape(resolve_shape(obj)) and is_in_scene(obj),
    )


class LayerRow(PropertyGroup):
    """A proxy for the recipe's layer at `index`, since a `UIList` can only show a collection."""

    index: IntProperty(options={"HIDDEN"})
    label: StringProperty(
        name="Name", description="The layer's name", **build_layer_accessors("name", "")
    )
    muted: BoolProperty(
        name="Mute",
        description="Turn the layer off",
        options=set(),
        **build_layer_accessors("muted", False),
    )
    influence: create_factor_property(
        "Influence",
        "Blend from the result of the layers below to this layer's part",
        **build_layer_accessors("influence"),
    )
    seed: create_seed_property("Seed of the layer's part", **build_layer_accessors("seed"))
    has_seed: BoolProperty(options={"HIDDEN"}, get=has_layer_seed)
    strength: create_strength_property(**build_layer_accessors("strength"))
    adaptive: create_adaptive_property(**build_layer_accessors("adaptive", False))


class ObjectSettings(PropertyGroup):
    """The values of `object.spgan`, which expose the base of the recipe, and the mesh options."""

    seed: create_seed_property(
        "Seed of the shape under its part layers", **build_base_accessors("seed")
    )
    variety: create_variety_property(**build_base_accessors("variety"))
    category: EnumProperty(
        name="Class",
        description="The kind of furniture in the box",
        items=lambda self, context: _build_category_items(*get_shape_categories(self)),
        options=set(),
        **build_category_accessors(),
    )
    palette: create_palette_property(**build_palette_accessors())
    triangles: create_triangle_count_property(**build_option_accessors("triangles"))
    watertight: create_watertight_property(**build_option_accessors("watertight"))
    separate_parts: create_separate_parts_property(**build_option_accessors("separate_parts"))


class MeshSettings(PropertyGroup):
    """The values of `mesh.spgan`: those of `object.spgan`, the layers and the sliders.

    The sidebar shows these, since only a change to the mesh gets an undo step in Edit Mode.
    """

    __annotations__ = dict(ObjectSettings.__annotations__)
    layers: CollectionProperty(type=LayerRow)
    active_layer: IntProperty(name="Layer", description="Index of the active layer", options=set())
    group: StringProperty(
        name="Group",
        description="Edit this vertex group, with its weights. Leave it empty to use the selection",
    )


def _add_slider_properties(cls: type[PropertyGroup], is_layer: bool) -> None:
    for index in range(SLIDER_COUNT):
        cls.__annotations__[f"slider_{index}"] = FloatProperty(
            name=f"Direction {index + 1}",
            description="A principal direction of the model's shapes, in standard deviations",
            soft_min=-3,
            soft_max=3,
            min=-20,
            max=20,
            options=set(),
            **build_slider_accessors(index, is_layer),
        )


_add_slider_properties(MeshSettings, is_layer=False)
_add_slider_properties(LayerRow, is_layer=True)


def _get_registered_group(owner: ID | None, name: str = "spgan") -> Any:
    """Return a property group that `register` adds, which Blender's type stubs cannot declare."""
    return getattr(owner, name)


def get_scene_settings(context: Context) -> SceneSettings:
    """Return `context.scene.spgan`."""
    return cast(SceneSettings, _get_registered_group(context.scene))


def get_training_settings(context: Context) -> TrainingSettings:
    """Return `context.scene.spgan_training`."""
    return cast(TrainingSettings, _get_registered_group(context.scene, "spgan_training"))


def get_object_settings(obj: Object) -> ObjectSettings:
    """Return `obj.spgan`."""
    return cast(ObjectSettings, _get_registered_group(obj))


def get_mesh_settings(obj: Object) -> MeshSettings:
    """Return `obj.data.spgan` of a mesh object."""
    return cast(MeshSettings, _get_registered_group(obj.data))


def get_active_layer_row(settings: MeshSettings) -> LayerRow | None:
    """Return the row of the active layer, or None if the active index is out of range."""
    is_in_range = 0 <= settings.active_layer < len(settings.layers)
    return settings.layers[settings.active_layer] if is_in_range else None


def sync_layer_rows(mesh: Mesh, layer_count: int) -> None:
    """Resize the list of `mesh` to `layer_count` rows. The last added row becomes active."""
    settings: MeshSettings = _get_registered_group(mesh)
    while len(settings.layers) > layer_count:
        settings.layers.remove(len(settings.layers) - 1)
    for index in range(len(settings.layers), layer_count):
        settings.layers.add().index = index
        settings.active_layer = index
    settings.active_layer = max(0, min(settings.active_layer, layer_count - 1))


CLASSES = (SceneSettings, TrainingSettings, LayerRow, ObjectSettings, MeshSettings)
_POINTER_PROPERTIES = (
    (bpy.types.Scene, "spgan", SceneSettings),
    (bpy.types.Scene, "spgan_training", TrainingSettings),
    (Object, "spgan", ObjectSettings),
    (Mesh, "spgan", MeshSettings),
)


def register() -> None:
    """Add the property groups to Blender's types."""
    for owner_type, name, group_type in _POINTER_PROPERTIES:
        setattr(owner_type, name, PointerProperty(type=group_type))


def unregister() -> None:
    """Remove the property groups from Blender's types."""
    for owner_type, name, _ in _POINTER_PROPERTIES:
        delattr(owner_type, name)
