"""Extracting the boundary mesh of an occupancy grid."""

from functools import cache
from itertools import product

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError
from .boxes import fit_points_to_box
from .mesh import Mesh

# The 8 voxels around a grid corner are numbered with one bit per axis.
AXIS_BITS = (1, 2, 4)


def extract_boundary_quads(grid: BoolArray) -> Mesh:
    """Return the outward quads of the occupied voxels. Voxel (0, 0, 0) spans 0 to 1."""
    padded = np.pad(grid, 1)
    flat = padded.ravel()
    quads = []
    for axis in range(3):
        stride, u, v = np.roll(padded.strides, -axis)
        cells = np.flatnonzero(flat[:-stride] != flat[stride:])
        corners = (cells + stride)[:, None] + np.array([0, u, u + v, v])
        quads.append(np.where(flat[cells, None], corners, corners[:, ::-1]))
    corner_indices, faces = np.unique(np.concatenate(quads), return_inverse=True)
    vertices = np.column_stack(np.unravel_index(corner_indices, padded.shape)) - 1
    return Mesh(vertices.astype(np.float32), faces.reshape(-1, 4))


@cache
def _build_non_manifold_table() -> BoolArray:
    """For each 8-bit occupancy pattern around a corner, return whether it is non-manifold.

    It is if the occupied or the empty voxels are disconnected in the block or in a half of it.
    """

    def is_disconnected(voxels: set[int]) -> bool:
        reached = set(list(voxels)[:1])
        for _ in range(7):
            reached |= {voxel ^ bit for voxel in reached for bit in AXIS_BITS} & voxels
        return reached != voxels

    block = set(range(8))
    halves = [{i for i in block if i & bit == value} for bit in AXIS_BITS for value in (0, bit)]

    def is_non_manifold(pattern: int) -> bool:
        occupied = {i for i in block if pattern >> i & 1}
        return any(
            is_disconnected(subset & occupied) or is_disconnected(subset - occupied)
            for subset in (block, *halves)
        )

    return np.array([is_non_manifold(pattern) for pattern in range(256)])


def fill_non_manifold_voxels(grid: BoolArray) -> BoolArray:
    """Fill in where voxels touch only at an edge or a corner, so the boundary is a manifold."""
    padded = np.pad(grid, 2)
    flat = padded.ravel()
    table = _build_non_manifold_table()
    block_offsets = np.array(list(product((0, 1), repeat=3))) @ padded.strides
    patterns: IntArray = flat.view(np.uint8)
    for shift, stride in zip(AXIS_BITS, padded.strides[::-1], strict=True):
        patterns = patterns[:-stride] | patterns[stride:] << shift
    corners = np.flatnonzero(table[patterns])
    while len(corners):
        flat[corners[:, None] + block_offsets] = True
        affected = np.unique(corners[:, None, None] + block_offsets[:, None] - block_offsets)
        affected = affected[(affected >= 0) & (affected < len(flat) - block_offsets[-1])]
        patterns = np.packbits(flat[affected[:, None] + block_offsets], 1, "little")[:, 0]
        corners = affected[table[patterns]]
    return padded[2:-2, 2:-2, 2:-2]


def build_voxel_mesh(grid: BoolArray, size: FloatArray, smooth: bool = False) -> Mesh:
    """Return the boundary of `grid`, scaled to a box of (3,) `size`. `smooth` makes it manifold."""
    if not grid.any():
        raise SpganError("the model generated an empty grid")
    vertices, faces = extract_boundary_quads(fill_non_manifold_voxels(grid) if smooth else grid)
    if smooth:
        sums = np.zeros_like(vertices)
        np.add.at(sums, faces, vertices[faces].mean(1, keepdims=True))
        vertices = sums / np.bincount(faces.ravel())[:, None]
    return Mesh(fit_points_to_box(vertices, size), faces)
