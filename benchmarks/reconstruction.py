"""The topology, UVs, accuracy and time of reconstructed meshes on each named model."""

import argparse
import time

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from spgan_addon.core import edits
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.geometry.topology import count_uv_islands
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.reconstruction.asset_meshes import reconstruct_asset_mesh
from spgan_addon.core.reconstruction.dense_sampling import upsample_points
from spgan_addon.core.reconstruction.surfaces import DENSE_POINT_COUNT
from spgan_addon.core.shaping.evaluation import points_of

from .quality import FIRST_SEED

F_SCORE_RATIO = 0.02


def measure_mesh(model: PointModel, seed: int) -> dict[str, float]:
    recipe = edits.new_recipe(model, seed)
    points = points_of(model, recipe)
    start = time.process_time()
    upsample_points(model, recipe, points, DENSE_POINT_COUNT)
    upsampling_end = time.process_time()
    mesh = reconstruct_asset_mesh(model, recipe, points)
    seconds = time.process_time() - upsampling_end
    surface = trimesh.Trimesh(mesh.vertices, mesh.triangulate_faces()[0], process=False)
    samples = trimesh.sample.sample_surface(surface, 20_000, seed=0)[0]
    threshold = F_SCORE_RATIO * compute_bounds_diagonal(points)
    precision = np.mean(cKDTree(points).query(samples)[0] < threshold)
    recall = np.mean(cKDTree(samples).query(points)[0] < threshold)
    uv_lengths, lengths = (
        np.linalg.norm(corners - np.roll(corners, 1, 1), axis=-1)
        for corners in (mesh.uvs, mesh.vertices[mesh.faces])
    )
    return {
        "genus": surface.body_count - surface.euler_number / 2,
        "shells": surface.body_count,
        "quads": len(mesh.faces),
        "UV islands": count_uv_islands(mesh),
        "UV stretch (%)": 100 * np.abs(uv_lengths - lengths).sum() / lengths.sum(),
        "F-score": float(2 * precision * recall / (precision + recall)),
        "seconds": seconds,
        "ratio to upsampling": seconds / (upsampling_end - start),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--shapes", type=int, default=16)
    arguments = parser.parse_args()
    for model in map(load_point_model, arguments.models):
        rows = [measure_mesh(model, FIRST_SEED + index) for index in range(arguments.shapes)]
        means = (f"{name} {np.mean([row[name] for row in rows]):.4g}" for name in rows[0])
        print(f"{model.name}:", ", ".join(means), flush=True)


if __name__ == "__main__":
    main()
