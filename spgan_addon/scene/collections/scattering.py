"""Adding the object that scatters a collection on a surface."""

import math

import bpy
import numpy as np
from bpy.types import Collection, Object

from ...core.common.errors import SpganError
from .. import names
from ..accessors import get_mesh, require_value
from ..adapters.compatibility import set_input
from ..adapters.node_builder import add_modifier
from ..adapters.vertices import Vertices
from ..shapes import creation
from .scatter_nodes import build_scatter_group


def _measure_typical_size(collection: Collection) -> tuple[float, float]:
    """Return the median width, and the median ratio of height to width, of the meshes."""
    meshes = [get_mesh(obj) for obj in collection.all_objects if obj.type == "MESH"]
    extents = [np.ptp(Vertices(mesh).read_positions(), axis=0) for mesh in meshes if mesh.vertices]
    sizes = [(extent[:2].max(), extent[2] / max(extent[:2].max(), 1e-9)) for extent in extents]
    width, aspect_ratio = np.median(sizes or [(0, 0)], 0).tolist()
    return width, aspect_ratio


def _has_instances(obj: Object) -> bool:
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return any(item.parent is not None and item.parent.original == obj for item in instances)


def _check_assets_are_whole(collection: Collection) -> None:
    """Raise SpganError if `collection` has an object and its parent, which nodes instance apart."""
    objects = set(collection.objects)
    for obj in collection.objects:
        if obj.parent in objects:
            raise SpganError(
                f"'{obj.name}' would be scattered apart from its parent; join the objects of each "
                f"asset, or move them to a child collection of '{collection.name}'"
            )


def add_scatter_object(
    surface: Object, collection: Collection, count: int, seed: int, max_slope: float
) -> Object:
    """Add and return an object that instances `collection` on `surface`, which is not changed.

    Args:
        surface: An object with faces.
        collection: The objects to instance. Tall ones stay upright, and others follow the slope.
        count: The number of instances.
        seed: The seed of their positions and headings.
        max_slope: The angle from the horizontal, in radians, of the steepest face to use.
    """
    if not collection.all_objects:
        raise SpganError(f"the collection '{collection.name}' is empty")
    if surface in collection.all_objects[:]:
        raise SpganError(f"the surface '{surface.name}' is in the collection '{collection.name}'")
    _check_assets_are_whole(collection)
    name = f"{collection.name} on {surface.name}"
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    creation.link_to_same_collections(obj, surface)
    modifier = add_modifier(obj, "Scatter", names.SCATTER_ROLE, build_scatter_group)
    width, aspect_ratio = _measure_typical_size(collection)
    values = {
        "Surface": surface,
        "Collection": collection,
        "Count": count,
        "Seed": seed,
        "Follow Slope": 0.0 if aspect_ratio > 1 else 1.0,
        "Margin": width / 2,
        "Max Slope": max_slope,
    }
    for input_name, value in values.items():
        set_input(modifier, input_name, value)
    if not _has_instances(obj):
        raise SpganError(
            f"'{surface.name}' has no face within {math.degrees(max_slope):.0f}° of facing up; "
            "flip its normals, or raise max_slope"
        )
    return obj


def set_collection_excluded(collection: Collection) -> None:
    """Exclude a child of the scene's collection from every view layer. Its instances still show."""
    for view_layer in require_value(bpy.context.scene).view_layers:
        view_layer.update()
        view_layer.layer_collection.children[collection.name].exclude = True
