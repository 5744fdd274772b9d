"""Solids with the topology of a subdivided cube: boxes, cushions, sheets and spheres."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from .curves import build_rectangle, choose_side_count
from .lofts import DEFAULT_BEVEL, Interval, assemble_solid, build_extrusion, join_rings
from .solid import END_CAP, START_CAP, Solid

SurfaceFunction = Callable[[FloatArray, FloatArray], tuple[ArrayLike, ArrayLike, ArrayLike]]
DERIVATIVE_STEP = 1e-4
UNIT_BOX_BEVEL = 0.1


def _join_grid(indices: IntArray) -> IntArray:
    corners = indices[:-1, :-1], indices[1:, :-1], indices[1:, 1:], indices[:-1, 1:]
    return np.stack(corners, -1).reshape(-1, 4)


def _build_lattice_boundary(lattice: FloatArray, material: str) -> Solid:
    """Return the surface of the (A, B, C, 3) `lattice`, with caps at both ends of its axis C."""
    indices = np.arange(lattice.size // 3).reshape(lattice.shape[:3])
    rings = np.concatenate(
        [indices[:-1, 0], indices[-1, :-1], indices[:0:-1, -1], indices[0, :0:-1]]
    ).T
    blocks = [*join_rings(rings), _join_grid(indices[..., 0].T), _join_grid(indices[..., -1])]
    bands = np.repeat([*range(len(rings) - 1), START_CAP, END_CAP], list(map(len, blocks)))
    faces = np.concatenate(blocks)
    return assemble_solid(lattice.reshape(-1, 3), faces, material, bands, rings[:, 0])


def _build_lattice(*coordinates: ArrayLike) -> FloatArray:
    return np.stack(np.meshgrid(*map(np.asarray, coordinates), indexing="ij"), -1)


def _build_rounded_lattice(
    half_size: FloatArray, radius: float, segment_count: int, inner_counts: tuple[int, int, int]
) -> FloatArray:
    """Return a lattice whose boundary is a rounded box, with `inner_counts` flat intervals."""
    radius = min(radius, 0.9 * half_size.min())
    inner_size = half_size - radius
    arc = radius * np.tan(np.linspace(0, np.pi / 4, (segment_count + 1) // 2 + 1)[1:])
    lattice = _build_lattice(
        *(
            np.r_[-inner - arc[::-1], np.linspace(-inner, inner, count + 1), inner + arc]
            for inner, count in zip(inner_size, inner_counts, strict=True)
        )
    )
    cores = lattice.clip(-inner_size, inner_size)
    return np.asarray(cores + radius * normalise_vectors(lattice - cores))


@cache
def _build_unit_box(axis: str, has_chamfer: bool) -> Solid:
    bevel = UNIT_BOX_BEVEL * has_chamfer
    return build_extrusion(build_rectangle(2, 2, bevel), (-1, 1), "", axis, bevel)


def build_box(
    x: Interval,
    y: Interval,
    z: Interval,
    material: str,
    bevel: float = DEFAULT_BEVEL,
    segment_count: int = 1,
    taper: ArrayLike = 1.0,
) -> Solid:
    """Build a box over the intervals `x`, `y` and `z`, with the grain along the longest.

    Args:
        x: The two ends along X, in any order. `y` and `z` are the same for their axes.
        material: The material role.
        bevel: The width of the edges' bevel, which is reduced to fit.
        segment_count: 1 for a chamfer, or an even number of faces for rounded edges.
        taper: The size of the bottom relative to the top: one factor, or one each for X and Y.
    """
    bounds = np.sort(np.array([x, y, z], float))
    size = bounds[:, 1] - bounds[:, 0]
    if segment_count == 1 or bevel == 0:
        solid = _build_unit_box("xyz"[size.argmax()], bevel > 0)
        insets = (1 - np.abs(solid.vertices)) * min(bevel, 0.3 * size.min()) / UNIT_BOX_BEVEL
        vertices = np.sign(solid.vertices) * (size / 2 - insets)
    else:
        order = np.argsort(-size)
        lattice = _build_rounded_lattice(size[order] / 2, bevel, segment_count, (1, 1, 1))
        solid = _build_lattice_boundary(lattice[..., np.argsort(order)], material)
        vertices = solid.vertices
    vertices[:, :2] *= 1 + (np.asarray(taper) - 1) * (0.5 - vertices[:, 2:] / size[2])
    return replace(solid, vertices=vertices + bounds.mean(1), material=material)


def build_cushion(
    x: Interval,
    y: Interval,
    z: Interval,
    material: str,
    puff: float = 0.3,
    radius: float = 0.04,
    segment_count: int = 2,
    division_count: int = 4,
) -> Solid:
    """Build a cushion that fills the box of the intervals `x`, `y` and `z`.

    Args:
        x: The two ends along X, in any order. `y` and `z` are the same for their axes.
        material: The material role.
        puff: The fraction of the smallest dimension that is lost at the edges; 0.8 for a pillow.
        radius: The radius of the edges.
        segment_count: The even number of faces across an edge.
        division_count: The even number of faces across each large side, between the edges.
    """
    bounds = np.sort(np.array([x, y, z], float))
    order = np.argsort(bounds[:, 0] - bounds[:, 1], kind="stable")
    half_size = np.diff(bounds)[order, 0] / 2
    edge_size = half_size * (1, 1, 1 - puff)
    inner_counts = division_count, division_count, 1
    lattice = _build_rounded_lattice(edge_size, radius, segment_count, inner_counts)
    squares = (lattice[..., :2] / half_size[:2]) ** 2
    lattice[..., 2] *= 1 + puff / (1 - puff) * (1 - squares**1.5).clip(0).prod(-1) ** 0.7
    # Stuffing pulls the middle of each edge inwards.
    lattice[..., :2] *= 1 - 0.1 * puff**2 * (1 - squares[..., ::-1])
    return _build_lattice_boundary(lattice[..., np.argsort(order)] + bounds.mean(1), material)


def build_sheet(
    surface: SurfaceFunction,
    thickness: float,
    material: str,
    squareness: float = 8,
    division_counts: tuple[int, int] = (8, 8),
) -> Solid:
    """Build a curved sheet with a rounded outline and rim.

    Args:
        surface: Maps arrays u and v in [-1, 1] to the x, y and z of the sheet's middle.
        thickness: The distance between the sheet's sides.
        material: The material role.
        squareness: 2 for an elliptical outline; the corners get tighter as it grows.
        division_counts: The number of faces along u and v.
    """

    def evaluate_surface(parameters: FloatArray) -> FloatArray:
        u, v = np.moveaxis(parameters, -1, 0)
        return np.stack(np.broadcast_arrays(u, *surface(u, v))[1:], -1)

    steps = [np.linspace(-1, 1, count + 1) for count in division_counts]
    corner_bias = 0.7 * (1 - 2 / squareness)
    grid = _build_lattice(*(t + corner_bias * (np.sin(t * np.pi / 2) - t) for t in steps))
    grid = grid * (1 - np.abs(grid[..., ::-1]) ** squareness / 2) ** (1 / squareness)
    middle = evaluate_surface(grid)
    derivatives = [
        evaluate_surface((grid + step).clip(-1, 1)) - evaluate_surface((grid - step).clip(-1, 1))
        for step in DERIVATIVE_STEP * np.eye(2)
    ]
    offset = normalise_vectors(np.cross(*derivatives)) * thickness / 2
    half_lengths = [
        np.linalg.norm(np.diff(line, axis=0), axis=1).sum() / 2
        for line in (middle[:, middle.shape[1] // 2], middle[len(middle) // 2])
    ]
    side = evaluate_surface(grid * (1 - (0.3 * thickness / np.array(half_lengths)).clip(0, 0.3)))
    layers = side - offset, middle - 0.4 * offset, middle + 0.4 * offset, side + offset
    return _build_lattice_boundary(np.stack(layers, 2), material)


def build_sphere(
    centre: ArrayLike,
    radius: ArrayLike,
    material: str,
    division_count: int | None = None,
    displace: Callable[[FloatArray], ArrayLike] | None = None,
) -> Solid:
    """Build a sphere of 6 * `division_count` ** 2 quads.

    Args:
        centre: The position of the centre.
        radius: One radius, or one per axis.
        material: The material role.
        division_count: The faces along each edge of the cube; by default it follows `radius`.
        displace: Maps (V, 3) unit directions to (V,) positive factors for the radius.
    """
    division_count = division_count or min(8, choose_side_count(np.max(radius)) // 4)
    steps = np.tan(np.linspace(-np.pi / 4, np.pi / 4, division_count + 1))
    cube = _build_lattice_boundary(_build_lattice(steps, steps, steps), material)
    directions = normalise_vectors(cube.vertices)
    if displace is not None:
        directions = directions * np.reshape(displace(directions), (-1, 1))
    return replace(cube, vertices=directions * np.asarray(radius) + centre)
