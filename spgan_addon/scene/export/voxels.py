"""Export of voxel shapes as MagicaVoxel models."""

from collections.abc import Sequence
from pathlib import Path

from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.formats.vox_writer import VoxelGrid, encode_vox
from ...core.palettes import VOXEL_COLOUR
from .. import names
from ..display import point_nodes
from ..shapes.voxel_shape import VoxelShape
from . import colours
from .sources import group_sources


def _read_grid(owner: Object) -> VoxelGrid:
    shape = names.resolve_shape(owner)
    if not names.is_voxel_shape(shape):
        raise SpganError(
            f"'{owner.name}' is not a voxel shape, and MagicaVoxel stores only voxels; deselect it"
        )
    colour = colours.get_constant_colour(point_nodes.get_display_input(shape, "Material", None))
    occupancy = VoxelShape(shape).compute_occupancy()
    return VoxelGrid(owner.name, occupancy, (colour or VOXEL_COLOUR)[:3])


def write_vox(sources: Sequence[Object], path: Path) -> None:
    """Write the voxels of `sources`, which are voxel shapes or their surfaces, to `path`."""
    path.write_bytes(encode_vox([_read_grid(owner) for owner in group_sources(sources)]))
