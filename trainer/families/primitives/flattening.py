"""As-rigid-as-possible parameterisation (Liu et al. 2008), started from a conformal map."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray

MAX_ITERATION_COUNT = 12
ANGLE_TOLERANCE = 1e-3


def flatten_triangles(vertices: FloatArray, triangles: IntArray) -> np.ndarray:
    """Return (V,) complex positions for a mesh with the topology of a disc, keeping lengths."""
    edges = vertices[triangles[:, 1:]] - vertices[triangles[:, :1]]
    base_lengths = np.maximum(np.linalg.norm(edges[:, 0], axis=1), 1e-9)
    areas = np.maximum(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2, 1e-12)
    apexes = ((edges[:, 0] * edges[:, 1]).sum(1) + 2j * areas) / base_lengths
    opposite_edges = np.column_stack([apexes - base_lengths, -apexes, base_lengths])
    # The Wirtinger derivatives of a triangle's map are `gradients` and their conjugates, times UVs.
    gradients = 1j * opposite_edges / (4 * areas[:, None])
    weighted = gradients * areas[:, None]
    conformal_energy = np.zeros((len(vertices), len(vertices)), complex)
    blocks = weighted.conj()[:, :, None] * gradients[:, None]
    np.add.at(conformal_energy, (triangles[:, :, None], triangles[:, None]), blocks)
    # This removes the translation from the null space.
    conformal_energy[0, 0] += 1
    inverse_laplacian = np.linalg.inv(2 * conformal_energy.real)

    anchor = np.linalg.norm(vertices - vertices[0], axis=1).argmax()
    conformal_energy[anchor, anchor] += 1
    uvs = np.linalg.solve(conformal_energy, np.arange(len(vertices)) == anchor)
    rotations = np.zeros(len(triangles), complex)
    for _ in range(MAX_ITERATION_COUNT):
        previous = rotations
        rotations = np.exp(1j * np.angle((gradients.conj() * uvs[triangles]).sum(1)))
        if np.abs(rotations - previous).max() < ANGLE_TOLERANCE:
            break
        targets = np.zeros(len(vertices), complex)
        np.add.at(targets, triangles, weighted * rotations[:, None])
        uvs = inverse_laplacian @ targets.real + 1j * (inverse_laplacian @ targets.imag)
    return np.asarray(uvs)
