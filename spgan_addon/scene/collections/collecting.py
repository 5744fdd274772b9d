"""Building a collection of meshes that can be instanced as they are."""

import math
from collections.abc import Sequence

import bpy
from bpy.types import Collection, Object
from mathutils import Matrix

from .. import names
from ..accessors import get_scene, get_view_layer
from ..adapters import layout
from ..surfaces import embedding, lifecycle
from ..surfaces.records import SurfaceOptions


def convert_to_plain_member(root: Object, palette: str) -> Object:
    """Return the new shape `root` as one mesh object with no parent, rotation or scale.

    `root` is a mesh, a point shape without a part library, or a box, which is deleted.
    """
    shape = names.find_fill(root) if root.type == "EMPTY" else names.resolve_shape(root)
    assert shape is not None
    surface = next(iter(names.find_surfaces(shape)), None)
    if surface is None:
        get_view_layer().update()
        surface = lifecycle.add_surface(shape, SurfaceOptions(palette=palette), embed=True)
    if root.type == "EMPTY":
        surface.parent = None
        surface.matrix_basis = Matrix()
        surface.pop(names.PLACEMENT, None)
        embedding.embed_shape(shape, surface)
        bpy.data.objects.remove(root)
    return surface


def add_collection(name: str, description_key: str) -> Collection:
    """Add an empty collection to the scene. `find_collection` finds it by `description_key`."""
    collection = bpy.data.collections.new(name)
    collection[names.COLLECTION_DESCRIPTION] = description_key
    get_scene().collection.children.link(collection)
    return collection


def find_collection(description_key: str) -> Collection | None:
    """Return the scene's latest collection with `description_key` that still has objects."""
    collections = [
        collection
        for collection in get_scene().collection.children_recursive
        if collection.get(names.COLLECTION_DESCRIPTION) == description_key and collection.objects
    ]
    return max(collections, key=lambda collection: collection.session_uid, default=None)


def move_to_collection(obj: Object, collection: Collection) -> None:
    """Make `collection` the only collection of `obj`."""
    for previous in obj.users_collection:
        previous.objects.unlink(obj)
    collection.objects.link(obj)


def move_to_grid(objects: Sequence[Object]) -> None:
    """Move `objects` to a square grid at the 3D cursor."""
    layout.arrange_in_grid(objects, get_scene().cursor.location, math.ceil(math.sqrt(len(objects))))
