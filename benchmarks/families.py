"""Assembled meshes against held-out shapes of their family, and the F-score's upper bound."""

import argparse

import numpy as np

from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.edits.base_edits import new_recipe
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.farthest_points import select_farthest_points
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.models.registry import load_point_model
from trainer.data.prepare import FAMILY_TEST_SHAPES
from trainer.data.sampling import POINT_COUNT, SURFACE_CANDIDATE_COUNT, sample_even_cloud
from trainer.families import PROCEDURAL_FAMILIES
from trainer.families.primitives import build_asset_mesh
from trainer.metrics.distribution import compute_distribution_scores

from .assembly import FIRST_SEED, compute_f_score

UPPER_BOUND_SHAPE_COUNT = 20


def sample_unit_clouds(meshes: list[AssetMesh]) -> FloatArray:
    """Return (meshes, points, 3) clouds in the unit ball, sampled as a training set is."""
    return np.array(
        [sample_even_cloud(mesh.vertices, mesh.triangulate_faces()[0])[0] for mesh in meshes]
    )


def compute_own_f_score(mesh: AssetMesh) -> float:
    """Return the F-score of `mesh` to evenly spaced points that lie exactly on it."""
    candidates = sample_surface(mesh, SURFACE_CANDIDATE_COUNT)[0]
    return compute_f_score(mesh, candidates[select_farthest_points(candidates, POINT_COUNT)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names or paths; by default all families")
    arguments = parser.parse_args()
    names = [name for name, builders in PROCEDURAL_FAMILIES.items() if name in builders]
    for name in arguments.models or names:
        model = load_point_model(name)
        library_path = find_library_path(model.name)
        if library_path is None or model.name not in names:
            parser.error(f"{name}: expected a model named after one of {', '.join(names)}")
        library = load_library(library_path)
        build_shape = PROCEDURAL_FAMILIES[model.name][model.name]
        held_out = [build_asset_mesh(build_shape(seed)) for seed in range(FAMILY_TEST_SHAPES)]
        generated = [
            assemble_point_shape(library, model, new_recipe(model, FIRST_SEED + index)).mesh
            for index in range(FAMILY_TEST_SHAPES)
        ]
        scores = compute_distribution_scores(*map(sample_unit_clouds, (generated, held_out)))
        own_scores = list(map(compute_own_f_score, held_out[:UPPER_BOUND_SHAPE_COUNT]))
        scores["F-score's upper bound"] = float(np.median(own_scores))
        cells = [f"{key} {value:.3g}" for key, value in scores.items()]
        print(f"{model.name}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
