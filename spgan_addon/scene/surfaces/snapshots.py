"""A keyed shape as it is at one key, whatever the current frame is. A snapshot writes nothing."""

from typing import Any

from ...core.recipe import Recipe, SourceChoice
from ..shapes.base import GeneratedShape
from ..shapes.point_shape import PointShape
from ..shapes.voxel_shape import VoxelShape


class _Snapshot:
    def __init__(self, shape: GeneratedShape, recipe: Recipe) -> None:
        attributes: dict[str, Any] = vars(self)
        attributes.update(vars(shape))
        self._recipe = recipe

    @property
    def recipe(self) -> Recipe:
        return self._recipe

    def store_source_choice(self, choice: SourceChoice) -> None:
        pass


class PointShapeSnapshot(_Snapshot, PointShape):
    """The point `shape`, with its hand edits, showing `recipe`."""


class VoxelShapeSnapshot(_Snapshot, VoxelShape):
    """The voxel `shape`, showing `recipe`."""
