"""The quality and speed of assembled meshes, as medians over seeds that no setting was tuned on."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from spgan_addon.core import find_models, load_model
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.result import Assembly
from spgan_addon.core.assembly.voxel_assembly import assemble_voxel_shape
from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.edits.base_edits import new_recipe
from spgan_addon.core.edits.part_edits import resample_part
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.contacts import count_detached_groups
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.geometry.topology import count_uv_islands
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.voxel_model import VoxelModel
from spgan_addon.core.shaping.evaluation import points_of

from .timing import print_machine_throughput

FIRST_SEED = 100_000
# Fractions of a shape's size.
F_SCORE_DISTANCE = 0.02
CONTACT_TOLERANCE = 0.002
SAMPLE_COUNT = 20_000
Measures = dict[str, float]


def compute_f_score(mesh: AssetMesh, points: FloatArray) -> float:
    """Return the harmonic mean of the shares of `mesh` and `points` that are near the other."""
    samples = sample_surface(mesh, SAMPLE_COUNT)[0]
    distance = F_SCORE_DISTANCE * compute_bounds_diagonal(points)
    precision = (cKDTree(points).query(samples)[0] < distance).mean()
    recall = (cKDTree(samples).query(points)[0] < distance).mean()
    return float(2 * precision * recall / (precision + recall + 1e-12))


def get_part_vertices(mesh: AssetMesh, part: str) -> FloatArray:
    """Return the (V, 3) vertices of `part`; none if the mesh lacks it."""
    return mesh.vertices[np.array(mesh.part_names)[mesh.vertex_parts] == part]


def measure_top_deviation(mesh: AssetMesh) -> float:
    """Return the largest distance, in mm, of the upward faces of a table's top from their plane."""
    normals = compute_area_vectors(mesh.vertices, mesh.faces)
    is_top = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]] == "top"
    is_upward = normals[:, 2] > 0.99 * np.linalg.norm(normals, axis=1)
    heights = mesh.vertices[mesh.faces, 2].mean(1)
    # Lower upward faces, such as a frame's under a glass top, are not the top's surface.
    is_upper = heights > heights[is_top & is_upward].max() - 0.004
    vertices = mesh.vertices[mesh.faces[is_top & is_upward & is_upper]].reshape(-1, 3).astype(float)
    vertices -= vertices.mean(0)
    return 1000 * float(np.abs(vertices @ np.linalg.svd(vertices, False)[2][2]).max())


def measure_mesh(assembly: Assembly) -> Measures:
    """Return the measures that every assembled mesh has."""
    mesh = assembly.mesh
    tolerance = CONTACT_TOLERANCE * compute_bounds_diagonal(mesh.vertices)
    group_count = count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], tolerance)
    return {
        "attached %": 100 * (group_count == 0),
        "triangles": mesh.triangle_count,
        "quads, of 100": 100 * float(mesh.is_quad.mean()),
        "UV islands": count_uv_islands(mesh),
        "combined %": 100 * (assembly.source_count > 1),
    }


def measure_point_shape(library: PartLibrary, model: PointModel, seed: int) -> Iterator[Measures]:
    """Measure the mesh of `seed`, and the mesh after one of its parts is resampled."""
    recipe = new_recipe(model, seed)
    points = points_of(model, recipe)
    start_time = time.process_time()
    assembly = assemble_point_shape(library, model, recipe)
    yield {"ms": 1000 * (time.process_time() - start_time)}
    mesh = assembly.mesh
    yield {"F-score": compute_f_score(mesh, points)} | measure_mesh(assembly)
    if model.name == "table":
        yield {"top deviation, mm": measure_top_deviation(mesh)}
    parts = [name for name in mesh.part_names if name in model.file.parts]
    if len(parts) < 2:
        return
    part = parts[seed % len(parts)]
    recipe = resample_part(model, recipe, part, seed)
    edited = assemble_point_shape(library, model, recipe)
    is_unchanged = all(
        np.array_equal(get_part_vertices(mesh, name), get_part_vertices(edited.mesh, name))
        for name in parts
        if name != part
    )
    yield {
        "F-score, edited": compute_f_score(edited.mesh, points_of(model, recipe)),
        "attached, edited %": measure_mesh(edited)["attached %"],
        "others unchanged %": 100 * is_unchanged,
    }


def measure_voxel_shape(library: PartLibrary, model: VoxelModel, seed: int) -> Iterator[Measures]:
    """Measure the fill of a box whose sides differ from its class's by up to a quarter."""
    category = model.categories[seed % len(model.categories)]
    size = model.get_default_size(category) * np.random.default_rng(seed).uniform(0.75, 1.25, 3)
    occupancy = model.generate(seed, category, size)
    is_rotated = model.clamp_to_trained_proportions(category, size).is_rotated
    start_time = time.process_time()
    assembly = assemble_voxel_shape(library, category, occupancy, size, None, is_rotated, seed)
    yield {"ms": 1000 * (time.process_time() - start_time)}
    start_time = time.process_time()
    assemble_voxel_shape(library, category, occupancy, size * 1.05, assembly.choice, is_rotated)
    yield {"ms, same parts": 1000 * (time.process_time() - start_time)}
    box_error = np.abs(np.ptp(assembly.mesh.vertices, axis=0) / size - 1).max()
    yield {"box error, of 100": 100 * float(box_error)} | measure_mesh(assembly)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names or paths; by default all with a library")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--count", type=int, default=100)
    arguments = parser.parse_args()
    print_machine_throughput()
    for name in arguments.models or find_models():
        if not (library_path := find_library_path(name, [Path(name).parent])):
            continue
        library = load_library(library_path)
        model = load_model(name)
        values = defaultdict(list)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            for measures in (
                measure_point_shape(library, model, seed)
                if isinstance(model, PointModel)
                else measure_voxel_shape(library, model, seed)
            ):
                for key, value in measures.items():
                    values[key].append(value)
        # A percentage is a share of the seeds, and every other figure a median over them.
        cells = [
            f"{key} {np.mean(column) if key.endswith('%') else np.median(column):.4g}"
            for key, column in values.items()
        ]
        print(f"{model.name}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
