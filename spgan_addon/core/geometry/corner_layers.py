"""Carrying a mesh's further UV sets and colours over to new faces on the same surface."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from .asset_mesh import AssetMesh
from .surface_sampling import sample_surface

MIN_SAMPLE_COUNT = 20_000
# A corner is looked up at this fraction of the way to its face's centre, on its side of a seam.
CORNER_INSET = 0.2
# The distance between opposite normals, as a fraction of the mesh's longest side.
NORMAL_DISTANCE = 0.04


def transfer_corner_layers(source: AssetMesh, target: AssetMesh) -> AssetMesh:
    """Return `target`, a remeshed `source`, with the `corner_layers` of `source` and no n-gons."""
    if not source.corner_layers:
        return replace(target, face_polygons=None)
    samples, sample_faces = sample_surface(source, max(MIN_SAMPLE_COUNT, 2 * len(source.faces)))
    normal_weight = NORMAL_DISTANCE / 2 * np.ptp(source.vertices, axis=0).max()
    tree = cKDTree(np.hstack([samples, normal_weight * source.normals[sample_faces].mean(1)]))
    corners = target.vertices[target.faces]
    probes = corners + CORNER_INSET * (corners.mean(1, keepdims=True) - corners)
    faces = sample_faces[tree.query(np.dstack([probes, normal_weight * target.normals]))[1]]
    # The affine weights of each corner in the first triangle of its source face.
    triangles = source.vertices[source.faces[faces, :3]]
    inverses = np.linalg.pinv(triangles[:, :, 1:] - triangles[:, :, :1], 1e-4)
    weights = np.einsum("fkc,fkce->fke", corners - triangles[:, :, 0], inverses).clip(-1, 2)
    layers = {}
    for name, layer in source.corner_layers.items():
        values = layer[faces, :3]
        offsets = np.einsum("fke,fked->fkd", weights, values[:, :, 1:] - values[:, :, :1])
        lower, upper = layer.min((0, 1)), layer.max((0, 1))
        layers[name] = (values[:, :, 0] + offsets).clip(lower, upper).astype(np.float32)
    return replace(target, corner_layers=layers, face_polygons=None)
