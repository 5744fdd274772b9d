"""UV unwrapping: a solid is cut into charts, which are flattened and hinged into a net.

Positions in the UV plane are complex numbers here.
"""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.geometry.topology import find_shared_edges, label_graph_components

from .flattening import flatten_triangles
from .solid import END_CAP, Solid

# The relative RMS difference between the perimeters of a chart's rings and those of a cone.
MAX_PERIMETER_ERROR = 0.14
MAX_HINGE_ATTEMPTS = 8
ISLAND_MARGIN = 0.01


def _find_split_rings(distances: FloatArray, perimeters: FloatArray) -> list[int]:
    """Return the indices of the rings between which the surface is close to a cone."""
    if len(distances) < 3:
        return []
    samples = np.linspace(distances[0], distances[-1], 32)
    values = np.interp(samples, distances, perimeters)
    centred = samples - samples.mean()
    residuals = values - centred * (centred @ values) / (centred @ centred)
    if residuals.std() < MAX_PERIMETER_ERROR * values.mean():
        return []
    chord = np.interp(distances, distances[[0, -1]], perimeters[[0, -1]])
    index = 1 + int(np.abs(perimeters - chord)[1:-1].argmax())
    before = _find_split_rings(distances[: index + 1], perimeters[: index + 1])
    after = _find_split_rings(distances[index:], perimeters[index:])
    return [*before, index, *(index + ring for ring in after)]


def _assign_charts(solid: Solid, bands: IntArray, areas: FloatArray) -> IntArray:
    """Return the (F,) chart of each face. A cap's chart is its negative band."""
    is_side = bands >= 0
    if not is_side.any():
        return bands
    corners = solid.vertices[solid.faces[is_side]]
    first, second = (
        np.bincount(bands[is_side], np.linalg.norm(corners[:, i] - corners[:, i + 1], axis=1))
        for i in (0, 2)
    )
    widths = 2 * np.bincount(bands[is_side], areas[is_side]) / (first + second)
    perimeters = np.r_[first, second[-1]]
    # The edges of a band that starts at a pole are in the opposite order.
    perimeters[0] = first[0] + second[0] - perimeters[1]
    splits = _find_split_rings(np.r_[0, widths.cumsum()], perimeters)
    return np.where(is_side, np.searchsorted(splits, bands, "right"), bands)


def _flatten_chart(positions: FloatArray, corner_groups: IntArray) -> np.ndarray:
    """Return (F, 4) UVs for (F, 4, 3) corner `positions`, equal within each of `corner_groups`."""
    _, first_corners, indices = np.unique(corner_groups, return_index=True, return_inverse=True)
    chart = Solid(positions.reshape(-1, 3)[first_corners], indices.reshape(-1, 4))
    return np.asarray(flatten_triangles(chart.vertices, chart.triangles)[chart.faces])


def _align_grain(uvs: np.ndarray, is_cap: bool, areas: FloatArray) -> np.ndarray:
    """Rotate a chart so that U is across its rings, or along the long side of a cap."""
    if is_cap:
        edges = (uvs - np.roll(uvs, 1, 1)).ravel()
        rotations = np.exp(-1j * np.angle(edges[:: 1 + len(edges) // 256]))
        rotated = np.outer(rotations, uvs)
        lengths, widths = np.ptp(rotated.real, axis=1), np.ptp(rotated.imag, axis=1)
        # The exponent makes the narrower of two boxes of similar area the better one.
        rotation = rotations[(lengths * widths**1.2).argmin()]
    else:
        edges = uvs[:, 2] - uvs[:, 1] + uvs[:, 3] - uvs[:, 0]
        rotation = np.exp(-0.5j * np.angle(areas @ np.exp(2j * np.angle(edges))))
    return np.asarray(uvs * rotation)


def _test_crossing(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether any of the (A, 2) segments `first` crosses any of the (B, 2) `second`."""

    def test_straddling(lines: np.ndarray, segments: np.ndarray) -> np.ndarray:
        directions = np.exp(-1j * np.angle(lines[:, 1:] - lines[:, :1]))
        start, end = (((ends - lines[:, :1]) * directions).imag for ends in segments.T)
        return np.asarray((np.minimum(start, end) < -1e-6) & (np.maximum(start, end) > 1e-6))

    return bool((test_straddling(first, second) & test_straddling(second, first).T).any())


def unwrap_solid(solid: Solid) -> FloatArray:
    """Return (F, 4, 2) UVs in metres, with U along the grain and islands that do not overlap."""
    if solid.face_bands is None:
        return np.zeros((len(solid.faces), 4, 2))
    bands = solid.face_bands
    areas = np.linalg.norm(compute_area_vectors(solid.vertices, solid.faces), axis=1)
    charts = _assign_charts(solid, bands, areas)
    first, second = find_shared_edges(solid.faces)
    first_faces, second_faces = first[:, 0] // 4, second[:, 0] // 4
    is_cut = (
        (charts[first_faces] != charts[second_faces])
        | (np.abs(bands[first_faces] - bands[second_faces]) > 1)
        | np.isin(solid.faces.ravel()[first], solid.seam_vertices).all(1)
    )
    groups = label_graph_components(
        solid.faces.size, first[~is_cut].ravel(), second[~is_cut].ravel()
    ).reshape(-1, 4)
    is_triangle = solid.faces[:, 2] == solid.faces[:, 3]
    groups[is_triangle, 3] = groups[is_triangle, 2]
    # Each edge on a chart's border, as corners of that chart and as corners of its neighbour.
    borders = np.concatenate([first[is_cut], second[is_cut]])
    opposites = np.concatenate([second[is_cut], first[is_cut]])

    uvs = np.zeros(solid.faces.shape, complex)
    is_placed = np.zeros(len(solid.faces), bool)
    chart_areas = np.bincount(charts - charts.min(), areas)[charts - charts.min()]
    # Of two equal caps, the upper one determines the grain.
    priorities = chart_areas * np.where(charts == END_CAP, 1.01, 1)
    while not is_placed.all():
        is_open = is_placed[opposites[:, 0] // 4] & ~is_placed[borders[:, 0] // 4]
        face = borders[is_open][0, 0] // 4 if is_open.any() else priorities.argmax()
        mask = charts == charts[face]
        is_cap = charts[face] < 0
        island = _flatten_chart(solid.vertices[solid.faces[mask]], groups[mask])
        uvs[mask] = island = _align_grain(island, is_cap, areas[mask])
        is_own = mask[borders[:, 0] // 4]
        hinges = np.stack([borders[is_own & is_open], opposites[is_own & is_open]], 1)
        obstacles = uvs.ravel()[borders[is_placed[borders[:, 0] // 4]]]
        if not _attach_chart(uvs, mask, groups, hinges, borders[is_own], obstacles, is_cap):
            top = uvs[is_placed].imag.max(initial=0) + ISLAND_MARGIN
            uvs[mask] = island - island.real.min() + 1j * (top - island.imag.min())
        is_placed |= mask
    return np.stack([uvs.real, uvs.imag], -1)


def _attach_chart(
    uvs: np.ndarray,
    mask: np.ndarray,
    groups: IntArray,
    hinges: IntArray,
    border: IntArray,
    obstacles: np.ndarray,
    keeps_grain: bool,
) -> bool:
    """Join a chart to the placed ones along one edge, in place, unless it would overlap them.

    Args:
        uvs: The (F, 4) UVs of the solid.
        mask: The (F,) faces of the chart.
        groups: The (F, 4) labels of the corners that share a UV vertex.
        hinges: (H, 2, 2) corners of each possible edge, in the chart and in a placed chart.
        border: The (B, 2) corners of the chart's border edges.
        obstacles: The (P, 2) UVs of the border edges of the placed charts.
        keeps_grain: Whether to prefer the edges that rotate the chart least to the longest ones.

    Returns:
        Whether the chart was joined.
    """
    edges = uvs.ravel()[hinges]
    vectors = edges[..., 1] - edges[..., 0]
    angles = np.angle(vectors[:, 1] * vectors[:, 0].conj())
    lengths = np.abs(vectors[:, 0]).round(4)
    misalignments = keeps_grain * np.abs(np.sin(angles)).round(1)
    # Among edges of equal length, neighbours tend to fail together, so they are shuffled.
    order = np.lexsort([np.arange(len(edges)) * 0.618 % 1, -lengths, misalignments])
    for index in order[:MAX_HINGE_ATTEMPTS]:
        source, target = edges[index]
        moved = (uvs - source.mean()) * np.exp(1j * angles[index]) + target.mean()
        for corner, position in zip(hinges[index, 0], target, strict=True):
            moved[groups == groups.ravel()[corner]] = position
        if not _test_crossing(moved.ravel()[border], obstacles):
            uvs[mask] = moved[mask]
            return True
    return False
