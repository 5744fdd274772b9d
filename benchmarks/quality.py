"""The quality of part edits, surfaces and drags on each named model, in percentages."""

import argparse

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from spgan_addon.core import dragging, edits
from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.edits.part_edits import resolve_part_weights
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal, is_connected
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.reconstruction.surfaces import reconstruct_surface
from spgan_addon.core.shaping.evaluation import points_of

FIRST_SEED = 20_000


def score_part_edits(model: PointModel, count: int, use_named_parts: bool) -> str:
    rows = []
    part_names = list(model.file.parts)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        recipe = edits.new_recipe(model, seed)
        before = points_of(model, recipe)
        z = before[:, 2]
        mask = z < np.quantile(z, 0.2) if seed % 2 else z > np.quantile(z, 0.7)
        if use_named_parts:
            mask = resolve_part_weights(model, recipe, part_names[seed % len(part_names)]) > 0
        after = points_of(model, edits.resample_part(model, recipe, mask, seed + count))
        displacement = np.median(np.linalg.norm(after - before, axis=1)[mask]) / np.ptp(z)
        is_grounded = abs(after[:, 2].min()) < 0.05 * np.ptp(after[:, 2])
        rows.append((is_connected(after), is_grounded, displacement))
    connected, grounded, displacements = 100 * np.array(rows).T
    return (
        f"connected {connected.mean():.0f}, grounded {grounded.mean():.0f}, "
        f"median displacement {np.median(displacements):.1f}"
    )


def compute_percentile_distance(sources: FloatArray, targets: FloatArray) -> float:
    """Return the 95th percentile of the distances from `sources` to their nearest `targets`."""
    return float(np.percentile(cKDTree(targets).query(sources)[0], 95))


def score_surfaces(model: PointModel, count: int) -> str:
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        recipe = edits.new_recipe(model, seed)
        points = points_of(model, recipe)
        surface = reconstruct_surface(model, recipe, points)
        mesh = trimesh.Trimesh(surface.vertices, surface.triangulate_faces(), process=False)
        samples = trimesh.sample.sample_surface(mesh, 40_000, seed=0)[0]
        is_closed = mesh.is_volume and mesh.body_count == 1
        distance = max(
            compute_percentile_distance(points, samples),
            compute_percentile_distance(samples, points),
        )
        rows.append((is_closed, is_closed and distance < 0.03 * compute_bounds_diagonal(points)))
    closed, accurate = 100 * np.mean(rows, 0)
    return f"one closed component {closed:.0f}, and near its points {accurate:.0f}"


def score_drags(model: PointModel, count: int) -> str:
    random = np.random.default_rng(0)
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        recipe = edits.new_recipe(model, seed)
        before = points_of(model, recipe)
        diagonal = compute_bounds_diagonal(before)
        direction = random.normal(size=3)
        centre = before[random.choice(np.argsort(before[:, 2])[-600:])]
        handles = cKDTree(before).query(centre, 8)[1]
        targets = before[handles] + 0.1 * diagonal * direction / np.linalg.norm(direction)
        after = points_of(model, dragging.follow(model, recipe, handles, targets))
        residual = np.median(np.linalg.norm(after[handles] - targets, axis=1)) / diagonal
        rows.append((residual, is_connected(after)))
    residuals, connected = 100 * np.array(rows).T
    return f"median residual {np.median(residuals):.1f}, connected {connected.mean():.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--shapes", type=int, default=30)
    arguments = parser.parse_args()
    for model in map(load_point_model, arguments.models):
        print(model.name)
        print(
            "  lowest 20% or highest 30% resampled:",
            score_part_edits(model, arguments.edits, False),
        )
        if model.file.parts:
            print("  a named part resampled:", score_part_edits(model, arguments.edits, True))
        print("  surfaces:", score_surfaces(model, arguments.shapes))
        print("  drags:", score_drags(model, arguments.shapes), flush=True)
