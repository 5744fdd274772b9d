"""Finding the point or voxel shape that an object stands for."""

from bpy.types import Object

from .. import names
from .base import GeneratedShape
from .point_shape import PointShape, open_point_shape
from .voxel_shape import VoxelShape


def read_generated_shape(obj: Object) -> GeneratedShape:
    """Return the shape `obj` for reading. This is safe while a panel is drawn."""
    return VoxelShape(obj) if names.is_voxel_shape(obj) else PointShape(obj)


def open_generated_shape(obj: Object) -> GeneratedShape:
    """Return the shape `obj` for an operation, with its recipe matched to its geometry."""
    return VoxelShape(obj) if names.is_voxel_shape(obj) else open_point_shape(obj)
