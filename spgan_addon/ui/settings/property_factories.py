"""Definitions of the properties that operators and property groups share.

Each function returns a deferred `bpy.props` property, for use as an annotation. `keywords` are
passed to the `bpy.props` function.
"""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...core.common.limits import MAX_POINT_COUNT, MAX_SEED, MAX_VARIETY
from ...core.palettes import DEFAULT_PALETTE, PALETTES
from ...scene.surfaces.records import DEFAULT_FACE_COUNT
from ..base.context import get_active_shape_object
from .catalogue import get_catalogue
from .preferences import get_model_search_paths

MAX_GRID_SHAPE_COUNT = 2500
MAX_INSTANCE_COUNT = 100_000


def create_model_property(default: str) -> Any:
    """Return a property for a model's name or path, which suggests the installed models."""
    return StringProperty(
        name="Model",
        description="A model's name, or the path of its file",
        default=default,
        search=lambda self, context, text: list(get_catalogue().entries),
    )


def create_seed_property(description: str, **keywords: Any) -> Any:
    """Return a property for a seed, from 0 to `MAX_SEED`."""
    keywords.setdefault("options", set())
    return IntProperty(name="Seed", description=description, min=0, max=MAX_SEED, **keywords)


def create_factor_property(name: str, description: str, maximum: float = 1, **keywords: Any) -> Any:
    """Return a property for a factor from 0 to `maximum`, with the default 1."""
    return FloatProperty(
        name=name,
        description=description,
        default=1,
        min=0,
        max=maximum,
        subtype="FACTOR",
        options=set(),
        **keywords,
    )


def create_variety_property(**keywords: Any) -> Any:
    """Return a property for the scale of a sampled latent around the prior's mean."""
    description = "0 gives typical shapes, 1 the model's whole range, and 2 unusual shapes"
    return create_factor_property("Variety", description, MAX_VARIETY, **keywords)


def create_strength_property(**keywords: Any) -> Any:
    """Return a property for the blend from a part's latent to a resampled one."""
    return create_factor_property(
        "Strength", "From a slight variation to a wholly new part", **keywords
    )


def create_adaptive_property(**keywords: Any) -> Any:
    """Return a property that enables per-point latent mixing."""
    description = "Let the parts that are not selected change a little, to suit the new part"
    return BoolProperty(
        name="Let the Rest Adapt", description=description, options=set(), **keywords
    )


def create_shape_count_property() -> Any:
    """Return a property for the number of shapes in a generated grid."""
    description = "Number of shapes to lay out in a grid, from consecutive seeds"
    return IntProperty(
        name="Count",
        description=description,
        default=1,
        min=1,
        soft_max=100,
        max=MAX_GRID_SHAPE_COUNT,
        options=set(),
    )


def create_collection_size_property(**keywords: Any) -> Any:
    """Return a property for the number of meshes in a collection, or of scattered instances."""
    keywords.setdefault("options", set())
    return IntProperty(
        name="Count",
        description="How many to collect or scatter, unless the description states a number",
        default=20,
        min=1,
        soft_max=500,
        max=MAX_INSTANCE_COUNT,
        **keywords,
    )


def create_face_count_property(**keywords: Any) -> Any:
    """Return a property for the face limit of a surface."""
    description = "Maximum number of faces of the surface"
    return IntProperty(
        name="Faces",
        description=description,
        default=DEFAULT_FACE_COUNT,
        min=100,
        soft_max=100_000,
        **{"options": set(), **keywords},
    )


def _search_styles(_owner: Any, _context: Any, _text: str) -> list[str]:
    from ...core.description.subjects import list_styles, list_subjects

    return list_styles(list_subjects(get_model_search_paths()))


def create_style_property(**keywords: Any) -> Any:
    """Return the property for the style of the fills of several boxes."""
    return StringProperty(
        name="Style",
        description="Fill the boxes in this style, with one wood and metal, and equal boxes with "
        "equal shapes. Leave it empty to mix styles",
        search=_search_styles,
        **keywords,
    )


def create_palette_property(**keywords: Any) -> Any:
    """Return a property for the name of a palette."""
    keywords.setdefault("options", set())
    return EnumProperty(
        name="Palette",
        description="The set of materials of the mesh. Materials that you assign are kept",
        items=[(name, name, "") for name in PALETTES],
        default=DEFAULT_PALETTE,
        **keywords,
    )


def create_triangle_count_property(**keywords: Any) -> Any:
    """Return a property for the triangle budget of a surface."""
    description = "Maximum number of triangles of the mesh, or 0 for no limit"
    keywords.setdefault("options", set())
    return IntProperty(
        name="Max Triangles", description=description, min=0, soft_max=20_000, **keywords
    )


def create_watertight_property(**keywords: Any) -> Any:
    """Return a property that unites the components of a surface."""
    description = "Unite the parts into one closed solid, for printing"
    keywords.setdefault("options", set())
    return BoolProperty(name="Watertight", description=description, **keywords)


def create_separate_parts_property(**keywords: Any) -> Any:
    """Return a property that splits a surface into one object per part."""
    description = "Make each part an object. The first part is the parent of the others"
    keywords.setdefault("options", set())
    return BoolProperty(name="Separate Parts", description=description, **keywords)


def create_point_count_property() -> Any:
    """Return a property for the size of a dense cloud."""
    description = "Number of points of the cloud"
    return IntProperty(
        name="Points",
        description=description,
        default=50_000,
        min=1,
        max=MAX_POINT_COUNT,
        options=set(),
    )


def create_vertex_group_property() -> Any:
    """Return a property for the name of a vertex group of the active object."""
    return StringProperty(
        name="Group",
        description="A vertex group to use, with its weights, instead of the selection",
        search=lambda self, context, text: get_active_shape_object(context).vertex_groups.keys(),
        options={"SKIP_SAVE"},
    )
