"""UV unwrapping of a dense, closed quad mesh into a few islands.

Islands are split along the principal direction of their normals, and flattened as rigidly as
possible (Liu et al. 2008). Planar coordinates are complex numbers.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from ..common.array_types import FloatArray, IntArray
from ..geometry.contacts import number_graph_components
from ..geometry.mesh import Mesh, normalise_vectors
from ..geometry.topology import find_shared_edges, sum_by_label

MAX_ISLAND_COUNT = 30
MIN_ISLAND_FACES = 12
# An island is split if the mean distortion of its faces is higher. See `_flatten_islands`.
MAX_MEAN_DISTORTION = 0.06
NORMAL_SMOOTHING_COUNT = 12
ARAP_ITERATION_COUNT = 8
# The space between islands, as a fraction of the side of the atlas.
ISLAND_MARGIN = 0.01


def _split_islands(
    islands: IntArray, candidates: IntArray, normals: FloatArray, adjacency: sparse.coo_matrix
) -> IntArray:
    """Split the `candidates` in their order, as far as `MAX_ISLAND_COUNT` allows."""
    sides = np.zeros(len(islands), bool)
    for island in candidates:
        centred = normals[islands == island] - normals[islands == island].mean(0)
        sides[islands == island] = centred @ np.linalg.eigh(centred.T @ centred)[1][:, 2] > 0
    edges = np.column_stack([adjacency.row, adjacency.col])
    edges = edges[islands[edges[:, 0]] == islands[edges[:, 1]]]
    pieces = number_graph_components(len(islands), edges[sides[edges[:, 0]] == sides[edges[:, 1]]])
    sizes = np.bincount(pieces)
    is_kept = np.ones(len(sizes), bool)
    spare_count = max(MAX_ISLAND_COUNT - int(islands.max()) - 1, 0)
    for island in candidates:
        members = np.unique(pieces[islands == island])
        members = members[np.argsort(-sizes[members], kind="stable")]
        new_count = min(spare_count, int((sizes[members[1:]] >= MIN_ISLAND_FACES).sum()))
        is_kept[members[1 + new_count :]] = False
        spare_count -= new_count
    graph = sparse.csr_matrix((np.ones(len(edges)), edges.T), adjacency.shape)
    nearest_kept = csgraph.dijkstra(
        graph, indices=np.flatnonzero(is_kept[pieces]), return_predecessors=True, min_only=True
    )[2]
    return np.asarray(np.unique(pieces[nearest_kept], return_inverse=True)[1])


def _project_faces(mesh: Mesh, face_normals: FloatArray, islands: IntArray) -> np.ndarray:
    """Return (F, 4) corners about each face's centre, rotated into the plane of its island."""
    island_normals = normalise_vectors(sum_by_label(islands, face_normals) + 1e-6)
    is_horizontal = np.abs(island_normals[:, 2:]) > 0.9
    right = normalise_vectors(
        np.cross(np.where(is_horizontal, (0, 1, 0), (0, 0, 1)), island_normals)
    )
    halfway = normalise_vectors(face_normals + island_normals[islands])
    right = right[islands] - 2 * halfway * (right[islands] * halfway).sum(1, keepdims=True)
    corners = mesh.vertices[mesh.faces].astype(float)
    corners -= corners.mean(1, keepdims=True)
    axes = right + 1j * np.cross(face_normals, right)
    return np.asarray(np.einsum("fkc,fc->fk", corners, axes))


def _flatten_islands(
    mesh: Mesh, face_normals: FloatArray, islands: IntArray
) -> tuple[np.ndarray, FloatArray]:
    """Return the (F, 4) planar corners, and each island's mean distortion.

    A face's distortion is the RMS difference of its edges from a rigid copy, over their length.
    """
    corners = _project_faces(mesh, face_normals, islands)
    rest_edges = np.roll(corners, -1, 1) - corners
    keys = islands[:, None].astype(np.int64) * len(mesh.vertices) + mesh.faces
    indices = np.unique(keys, return_inverse=True)[1].reshape(-1, 4)
    columns = np.column_stack([indices.ravel(), np.roll(indices, -1, 1).ravel()])
    differences = sparse.csr_matrix(
        (np.tile([-1.0, 1.0], indices.size), columns.ravel(), 2 * np.arange(indices.size + 1))
    )
    # The identity term fixes each island's translation.
    laplacian = differences.T @ differences + 1e-9 * sparse.identity(differences.shape[1])
    solver = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    target_edges = rest_edges
    for _ in range(ARAP_ITERATION_COUNT):
        divergence = differences.T @ target_edges.ravel()
        solution = solver.solve(np.column_stack([divergence.real, divergence.imag]))
        positions = solution[:, 0] + 1j * solution[:, 1]
        edges = (differences @ positions).reshape(-1, 4)
        rotations = (edges * rest_edges.conj()).sum(1, keepdims=True)
        target_edges = rest_edges * rotations / (np.abs(rotations) + 1e-300)
    errors = np.linalg.norm(edges - target_edges, axis=1)
    lengths = np.linalg.norm(rest_edges, axis=1)
    return positions[indices], np.bincount(islands, errors) / np.bincount(islands, lengths)


def _pack_islands(uvs: FloatArray, islands: IntArray) -> FloatArray:
    """Translate the islands of (F, 4, 2) `uvs` into rows, so that their bounds do not overlap."""
    blocks = [uvs[islands == island].reshape(-1, 2) for island in range(islands.max() + 1)]
    sizes = np.array([np.ptp(block, axis=0) for block in blocks])
    row_width = 1.1 * np.sqrt(sizes.prod(1).sum())
    sizes += ISLAND_MARGIN * row_width
    offsets = np.zeros_like(sizes)
    cursor = np.zeros(2)
    top = 0.0
    for island in np.argsort(-sizes[:, 1], kind="stable"):
        if cursor[0] + sizes[island, 0] > row_width:
            cursor = np.array([0, top])
        offsets[island] = cursor - blocks[island].min(0)
        top = max(top, cursor[1] + sizes[island, 1])
        cursor[0] += sizes[island, 0]
    return np.asarray(uvs + offsets[islands, None], np.float32)


def unwrap_mesh(mesh: Mesh, max_split_count: int = 5) -> FloatArray:
    """Return (F, 4, 2) UVs in the units of the closed manifold quad `mesh`.

    There are at most `MAX_ISLAND_COUNT` islands, unless `mesh` has more components. An island is
    split up to `max_split_count` times; each time costs one flattening of the mesh.
    """
    pairs = np.column_stack([corners[:, 0] // 4 for corners in find_shared_edges(mesh.faces)])
    adjacency = sparse.coo_matrix(
        (np.full(pairs.size, 0.25), (pairs.ravel(), pairs[:, ::-1].ravel()))
    )
    face_normals = mesh.compute_face_normals().astype(float)
    smooth_normals = face_normals
    for _ in range(NORMAL_SMOOTHING_COUNT):
        smooth_normals = normalise_vectors(smooth_normals + 4 * (adjacency @ smooth_normals))
    islands = number_graph_components(len(mesh.faces), pairs)
    candidates: IntArray = np.argsort(-np.bincount(islands), kind="stable")
    for _ in range(max_split_count):
        islands = _split_islands(islands, candidates, smooth_normals, adjacency)
        corners, distortions = _flatten_islands(mesh, face_normals, islands)
        candidates = np.argsort(-distortions * np.sqrt(np.bincount(islands)), kind="stable")
        candidates = candidates[distortions[candidates] > MAX_MEAN_DISTORTION]
        if not len(candidates) or len(distortions) >= MAX_ISLAND_COUNT:
            break
    return _pack_islands(np.stack([corners.real, corners.imag], -1), islands)
