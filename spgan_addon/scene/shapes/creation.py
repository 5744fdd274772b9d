"""Creating and copying point shapes, and creating spheres."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Material, Object
from mathutils import Matrix, Vector

from ...core.common.array_types import FloatArray
from ...core.formats.shape_writers import NO_FACES
from ...core.geometry.mesh import Mesh
from ...core.models.point_model import PointModel
from ...core.recipe import Recipe
from ...core.shaping.evaluation import points_of
from ...core.shaping.recipe_file import StoredShape
from .. import names
from ..accessors import get_mesh, get_scene, get_view_layer, require_value
from ..adapters import layout, mesh_conversion
from ..adapters.vertices import Vertices
from ..display import point_nodes
from . import point_shape, storage

# The default point radius, in the model's units.
POINT_RADIUS = 0.02
_UNCOPIED_PROPERTIES = (
    *(names.FILLS_BOX, names.PLACEMENT, names.VARIATION, names.FINGERPRINT),
    *(names.EMBEDDED_SHAPE, names.POSE, names.SURFACE_SHAPE),
)


def get_units_per_metre() -> float:
    """Return the length of a metre in the scene's Blender units."""
    units = get_scene().unit_settings
    return 1.0 if units.system == "NONE" else 1 / units.scale_length


def _add_point_object(
    name: str,
    model: PointModel,
    points: FloatArray,
    material: Material | None,
    scale: float,
    metres_per_unit: float,
) -> Object:
    mesh = mesh_conversion.create_mesh(name, Mesh(points * np.float32(scale), NO_FACES))
    vertices = Vertices(mesh)
    vertices.write_attribute(names.SPHERE_INDEX, "INT", np.arange(1, len(points) + 1))
    mesh_conversion.set_colours(mesh, names.SPHERE_COLOUR, model.colours)
    vertices.write_selection(np.zeros(len(points), bool))
    obj = bpy.data.objects.new(name, mesh)
    point_nodes.add_point_display(obj, POINT_RADIUS * metres_per_unit * scale, material)
    require_value(bpy.context.collection).objects.link(obj)
    return obj


def add_point_shape(
    model: PointModel,
    recipe: Recipe,
    name: str = "",
    material: Material | None = None,
    scale: float = 1.0,
    points: FloatArray | None = None,
) -> Object:
    """Add a point shape to the active collection. `scale` is applied to its mesh.

    `points` are the (N, 3) points of `recipe`, if the caller has generated them in a batch.
    """
    if points is None:
        points = points_of(model, recipe)
    metres_per_unit = model.predict_scale(recipe.base.latent)
    obj = _add_point_object(name or model.name, model, points, material, scale, metres_per_unit)
    storage.write_recipe(get_mesh(obj), StoredShape(recipe), model)
    vertices = Vertices(get_mesh(obj))
    vertices.write_attribute(names.REST_POSITION, "FLOAT_VECTOR", points)
    vertices.write_attribute(
        names.REVISION, "INT", np.full(len(points), storage.compute_revision_number(get_mesh(obj)))
    )
    return obj


def link_to_same_collections(obj: Object, other: Object) -> None:
    """Move `obj` to the local collections of `other`, or else to the scene's own collection."""
    collections = [
        collection
        for collection in other.users_collection
        if not (collection.library or collection.override_library)
    ]
    for collection in obj.users_collection:
        collection.objects.unlink(obj)
    for collection in collections or [get_scene().collection]:
        collection.objects.link(obj)


def copy_object(source: Object, name: str, mesh: bpy.types.Mesh) -> Object:
    """Return a visible, unlinked copy of `source` that uses `mesh` and is not a fill or candidate.

    It has the transform, parent, constraints, modifiers and animation of `source`.
    """
    obj = require_value(source.copy())
    obj.data = mesh
    obj.name = name
    mesh.name = name
    obj.hide_render = False
    obj.hide_viewport = False
    obj.hide_select = False
    if names.has_property(source, names.EMBEDDED_SHAPE):
        obj.show_in_front = False
    for key in _UNCOPIED_PROPERTIES:
        obj.pop(key, None)
    return obj


def set_parent(
    obj: Object, parent: Object | None, basis: Matrix, parent_inverse: Matrix | None = None
) -> None:
    """Make `obj` a plain child of `parent`, with the local matrix `parent_inverse @ basis`."""
    obj.parent = parent
    obj.parent_type = "OBJECT"
    obj.delta_location = (0, 0, 0)
    obj.matrix_parent_inverse = parent_inverse or Matrix()
    obj.matrix_basis = basis


def add_shape_copies(
    source: point_shape.PointShape, recipes: Sequence[Recipe], name: str
) -> list[Object]:
    """Add a copy of `source` for each recipe, for the caller to arrange. Needs Object Mode.

    A copy has the hand edits, applied transform, added geometry, groups, shape keys, materials
    and modifiers of `source`. It has the current pose of `source`, and no animation.
    """
    get_view_layer().update()
    template = copy_object(source.obj, name, require_value(source.mesh.copy()))
    template.animation_data_clear()
    template.constraints.clear()
    template.parent = None
    template.delta_location = (0, 0, 0)
    template.matrix_world = layout.get_world_matrix(source.obj)
    point_nodes.set_fixed_bounds(template, None)
    point_shape.PointShape(template).freeze_recipe(source.recipe)
    copies = [
        template,
        *(
            copy_object(template, name, require_value(get_mesh(template).copy()))
            for _ in recipes[1:]
        ),
    ]
    for obj, recipe in zip(copies, recipes, strict=True):
        require_value(bpy.context.collection).objects.link(obj)
        point_shape.PointShape(obj).apply_recipe(recipe)
    return copies


def add_sphere(source: point_shape.PointShape) -> Object:
    """Add the sphere of the model of `source` on its -X side, and return it."""
    radius = 0.5 * source.model.file.metres_per_unit
    points = source.model.sphere * radius + np.array([0, 0, radius], np.float32)
    scale = get_units_per_metre()
    obj = _add_point_object(
        f"{source.model.name} sphere", source.model, points, None, scale, 2 * radius
    )
    get_mesh(obj)[names.SPHERE_MODEL] = {"hash": source.model.hash, "points": len(points)}
    offset = Vector((layout.compute_grid_spacing([source.obj]).x + radius * scale, 0, 0))
    obj.location = layout.get_world_matrix(source.obj).translation - offset
    return obj
