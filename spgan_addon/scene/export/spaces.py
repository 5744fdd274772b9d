"""The units and axes of a file, and the pivot of an asset."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from ...core.formats import export_formats
from ...core.formats.export_formats import ExportFormat
from ...core.formats.game_options import Engine
from ...core.game_assets.building import build_engine_rotation
from .. import names
from ..accessors import get_scene
from ..adapters.mesh_conversion import apply_matrix

Z_UP_TO_Y_UP = (1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)


class FileSpace(NamedTuple):
    """The unit and the up axis of the coordinates that a Blender exporter receives."""

    metres_per_unit: float
    is_y_up: bool

    def build_conversion(self) -> Matrix:
        """Return the matrix from Z-up metres to this space."""
        rotation = Matrix(Z_UP_TO_Y_UP) if self.is_y_up else Matrix()
        return rotation @ Matrix.Scale(1 / self.metres_per_unit, 4)

    def build_scene_conversion(self, engine: Engine) -> Matrix:
        """Return the matrix from the scene's coordinates to this space, with `engine`'s front."""
        scale = Matrix.Scale(get_scene().unit_settings.scale_length, 4)
        return self.build_conversion() @ Matrix(build_engine_rotation(engine).tolist()) @ scale


def select_file_space(export_format: ExportFormat, engine: Engine) -> FileSpace:
    """Return the space of a glTF, FBX or USD file for `engine`."""
    if export_format.suffix == export_formats.GLTF.suffix:
        # That exporter converts to Y up by itself.
        return FileSpace(1, is_y_up=False)
    is_fbx = export_format.suffix == export_formats.FBX.suffix
    is_y_up = is_fbx if engine.is_y_up is None else engine.is_y_up
    return FileSpace(1 / engine.units_per_metre, is_y_up)


def convert_transform(matrix: Matrix, conversion: Matrix) -> Matrix:
    """Return the transform of an object after its vertices and its world have had `conversion`."""
    return conversion @ matrix @ conversion.inverted()


def compute_pivot(owner: Object, world_positions: Sequence[FloatArray]) -> Matrix:
    """Return the upright, unscaled world frame of an asset, in scene units.

    It has the origin and the heading of `owner`. For a generated shape, it is lowered to the
    lowest of the (N, 3) `world_positions`.
    """
    origin = owner.matrix_world.translation.copy()
    if names.is_generated_shape(names.resolve_shape(owner)):
        origin.z = min(float(positions[:, 2].min()) for positions in world_positions)
    # The Y axis gives the heading of a mirrored object, unless the object lies on its back.
    x_axis, y_axis = apply_matrix(np.eye(3)[:2], owner.matrix_world.to_3x3().to_4x4())
    is_upright = math.hypot(*y_axis[:2]) > abs(y_axis[2])
    heading = math.atan2(-y_axis[0], y_axis[1]) if is_upright else math.atan2(x_axis[1], x_axis[0])
    return Matrix.Translation(origin[:]) @ Matrix.Rotation(heading, 4, "Z")
