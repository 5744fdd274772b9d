"""The result of an assembly."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..common.array_types import FloatArray
from ..geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ..recipe import SourceChoice
from .placement import Placement


@dataclass(frozen=True, eq=False)
class Assembly:
    """An assembled mesh.

    Attributes:
        mesh: The mesh, in metres.
        choice: The sources of its parts, for `Recipe.source_choice`.
        source_count: The number of different sources in the mesh.
    """

    mesh: AssetMesh
    choice: SourceChoice
    source_count: int


def count_sources(placements: Sequence[Placement]) -> int:
    """Return the number of different sources of `placements`."""
    return len({placement.source for placement in placements})


def list_placed_parts(placements: Sequence[Placement]) -> set[int]:
    """Return the parts that have a placed component."""
    part_arrays = (item.source.component_parts[item.is_placed] for item in placements)
    return {part for parts in part_arrays for part in parts.tolist()}


def select_parts(placements: Sequence[Placement], parts: Collection[int]) -> list[Placement]:
    """Return `placements` with only the components of `parts`, without those that have none."""
    masks = (np.isin(item.source.component_parts, list(parts)) for item in placements)
    selected = map(Placement.select_components, placements, masks)
    return [item for item in selected if item.is_placed.any()]


def list_placed_vertices(placements: Sequence[Placement]) -> FloatArray:
    """Return the (V, 3) vertices of the placed components."""
    return np.concatenate([item.vertices.compress(item.vertex_mask, 0) for item in placements])


def clip_to_floor(points: FloatArray) -> FloatArray:
    """Return (N, 3) `points` with negative heights set to 0."""
    clipped = points.copy()
    clipped[:, 2] = np.maximum(points[:, 2], 0)
    return clipped


def compute_placed_bounds(placements: Sequence[Placement]) -> FloatArray:
    """Return the (2, 3) lower and upper bounds of the placed components above the floor."""
    coordinates = np.ascontiguousarray(list_placed_vertices(placements).T)
    return clip_to_floor(np.array([coordinates.min(1), coordinates.max(1)]))


def build_placed_mesh(placements: Sequence[Placement], scale: FloatArray) -> AssetMesh:
    """Merge `placements`, scaled by the (3,) `scale`, into a mesh that ends at the floor."""
    mesh = merge_asset_meshes([placement.build_mesh(scale) for placement in placements])
    return replace(mesh, vertices=clip_to_floor(mesh.vertices))
