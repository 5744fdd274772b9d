"""Assembling a mesh that follows a voxel shape and fills its box."""

from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.blas_threads import limit_blas_threads
from ..geometry.boxes import fit_points_to_box, validate_box_size
from ..geometry.voxel_mesh import extract_boundary_quads
from ..recipe import NO_SEED, SourceChoice
from .fitting import PartFitter
from .library import PartLibrary
from .result import Assembly, build_placed_mesh, count_sources, list_placed_vertices
from .source_biases import sample_seed_biases
from .target import Target

MAX_SEED_BIAS = 0.2
MAX_TARGET_POINT_COUNT = 2048
# The rotation of row vectors that turns a shape that faces -Y to face -X.
QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]], np.float32)


def _build_box_target(occupancy: BoolArray, size: FloatArray) -> Target:
    """Return the centres of the voxels' outer faces, in a box of `size`."""
    vertices, faces = extract_boundary_quads(occupancy if occupancy.any() else ~occupancy)
    points = fit_points_to_box(vertices, size)[faces].mean(1)
    bounds = np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) * size
    target = Target.from_points(points, bounds)
    return replace(target, points=target.points[:MAX_TARGET_POINT_COUNT])


@limit_blas_threads()
def assemble_voxel_shape(
    library: PartLibrary,
    category: str,
    occupancy: BoolArray,
    size: FloatArray,
    choice: SourceChoice | None = None,
    is_rotated: bool = False,
    seed: int = NO_SEED,
) -> Assembly:
    """Assemble a mesh that fills a box, which is centred on the Z axis and based at z = 0.

    Args:
        library: The parts.
        category: The class of the shape, which selects the library's sources.
        occupancy: The (X, Y, Z) solid voxels. Their bounds stand for the box.
        size: The (3,) sides of the box, in metres.
        choice: The choice of an earlier assembly, to fit the same parts again, which is quicker.
        is_rotated: Whether the voxels face -X, and not -Y.
        seed: The shape's seed. It chooses among sources that voxels are too coarse to distinguish.
    """
    size = validate_box_size(size)
    if is_rotated:
        occupancy = np.rot90(occupancy)
        size = size[[1, 0, 2]]
    # Voxel faces have many equal distances, so a rounding error in `size` could change the fit.
    proportions = (size / np.linalg.norm(size)).round(3).clip(1e-3)
    target = _build_box_target(occupancy, proportions)
    biases = sample_seed_biases(library, seed, MAX_SEED_BIAS)
    fitter = PartFitter(library, target, category, biases=biases)
    sources = library.get_chosen_sources(choice, category)
    fit = fitter.fit_chosen_parts(sources) if sources else fitter.choose_parts()

    vertices = list_placed_vertices(fit.placements)
    mesh = build_placed_mesh(fit.placements, size / np.ptp(vertices, axis=0).clip(1e-9))
    mesh = replace(mesh, vertices=fit_points_to_box(mesh.vertices, size))
    if is_rotated:
        mesh = replace(
            mesh, vertices=mesh.vertices @ QUARTER_TURN, normals=mesh.normals @ QUARTER_TURN
        )
    new_choice = SourceChoice(library.hash, {category: fit.sources})
    return Assembly(mesh, new_choice, count_sources(fit.placements))
