"""Covering a fine surface with fewer quads: the boundary of a coarser grid, projected onto it."""

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray
from ..geometry.mesh import Mesh, normalise_vectors
from .smoothing import build_neighbour_averaging
from .volume import GridFrame

PROJECTION_ITERATION_COUNT = 4
PROJECTION_NEIGHBOUR_COUNT = 3
# The weight of unit normals in the search for the nearest vertex, in coarse cells. It keeps the
# two sides of a thin part apart.
NORMAL_WEIGHT = 0.8


def resample_grid(grid: BoolArray, frame: GridFrame, coarse_frame: GridFrame) -> BoolArray:
    """Return the cells of `coarse_frame` that contain the centre of a cell of `grid`."""
    centres = frame.convert_to_metres(np.argwhere(grid) + 0.5)
    result = np.zeros(coarse_frame.shape, bool)
    result[tuple(coarse_frame.convert_to_cells(centres).astype(int).T)] = True
    return result


def project_mesh(mesh: Mesh, target: Mesh, cell_size: float) -> FloatArray:
    """Return the vertices of `mesh`, the boundary of cells of `cell_size`, spread over `target`."""
    vertices, faces = mesh
    target_normals = target.compute_vertex_normals()
    weight = NORMAL_WEIGHT * cell_size
    tree = cKDTree(np.hstack([target.vertices, weight * target_normals]), balanced_tree=False)
    averaging = build_neighbour_averaging(faces)
    for _ in range(PROJECTION_ITERATION_COUNT):
        for _ in range(2):
            vertices = 0.4 * vertices + 0.6 * (averaging @ vertices)
        normals = Mesh(vertices, faces).compute_vertex_normals()
        queries = np.hstack([vertices, weight * normals])
        indices = tree.query(queries, PROJECTION_NEIGHBOUR_COUNT, eps=0.5)[1]
        normals = normalise_vectors(target_normals.take(indices, 0).sum(1))
        centres = target.vertices.take(indices, 0).mean(1)
        heights = np.einsum("vc,vc->v", centres - vertices, normals)
        vertices = vertices + heights[:, None] * normals
    return vertices
