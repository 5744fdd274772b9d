"""Matches of real meshes, and their surfaces beside screened Poisson reconstruction."""

import argparse
import time
from pathlib import Path

import numpy as np
import pymeshlab
import trimesh

from spgan_addon.core import matching
from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.farthest_points import select_farthest_points
from spgan_addon.core.geometry.point_cloud import normalise_to_unit_ball
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.reconstruction import dense_sampling, surfaces
from spgan_addon.core.reconstruction.binding import sample_surface_normals
from spgan_addon.core.shaping.evaluation import points_of
from trainer.data.prepare import load_set
from trainer.data.readers.meshes import read_off
from trainer.data.sampling import POINT_COUNT
from trainer.metrics.chamfer import CloudDistances, compute_chamfer_distance


def reconstruct_poisson(points: FloatArray, normals: FloatArray) -> tuple[FloatArray, IntArray]:
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(points.astype(float), v_normals_matrix=normals.astype(float)))
    meshes.generate_surface_reconstruction_screened_poisson(depth=7, threads=1)
    return meshes.current_mesh().vertex_matrix(), meshes.current_mesh().face_matrix()


def score_mesh(model: PointModel, path: Path) -> tuple[dict[str, float], FloatArray]:
    """Return the scores of matching the mesh in `path`, and its cloud in the unit ball."""
    vertices, faces = read_off(path)[:2]
    samples = trimesh.Trimesh(vertices, faces, process=False).sample(8000, seed=0)
    cloud = samples[select_farthest_points(samples, POINT_COUNT)]
    radius = np.linalg.norm(cloud - cloud.mean(0), axis=1).max()
    unit_cloud = normalise_to_unit_ball(cloud)
    start_time = time.process_time()
    result = matching.match(model, vertices, faces)
    scores = {
        "Seconds to match": time.process_time() - start_time,
        "Chamfer of the match, as placed": compute_chamfer_distance(
            result.points / radius, cloud / radius
        ),
        "Chamfer of the match, normalised separately": compute_chamfer_distance(
            normalise_to_unit_ball(result.points), unit_cloud
        ),
    }
    points = points_of(model, result.recipe)
    surface = surfaces.reconstruct_surface(model, result.recipe, points)
    dense_points = dense_sampling.sample_exact_count(model, result.recipe, points, 30_000).points
    meshes = {"Make Surface": (surface.vertices, surface.triangulate_faces())}
    for inputs in points, dense_points:
        normals = sample_surface_normals(surface, inputs)
        meshes[f"Poisson, {len(inputs)} points"] = reconstruct_poisson(inputs, normals)
    for name, (positions, triangles) in meshes.items():
        placed = trimesh.transform_points(positions, result.matrix)
        mesh = trimesh.Trimesh(placed, triangles, process=False)
        distance = compute_chamfer_distance(mesh.sample(8000, seed=0) / radius, samples / radius)
        scores[f"{name}: Chamfer"] = distance
        scores[f"{name}: one closed component"] = 100 * (mesh.is_volume and mesh.body_count == 1)
    return scores, unit_cloud


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path, help="a directory of test chairs, as OFF")
    parser.add_argument("training", type=Path, help="the model's training set")
    parser.add_argument("--count", type=int, default=30)
    arguments = parser.parse_args()
    model = load_point_model("modelnet-chair")
    paths = sorted(arguments.meshes.glob("*.off"))[: arguments.count]
    all_scores, clouds = zip(*(score_mesh(model, path) for path in paths), strict=True)
    training = normalise_to_unit_ball(load_set(arguments.training).splits["train"].points)
    distances = CloudDistances(np.array(clouds), training)
    for row, scores in enumerate(all_scores):
        scores["Chamfer of the nearest training chair"] = distances.find_nearest(row)[1][0]
    for name in all_scores[0]:
        values = [scores[name] for scores in all_scores]
        print(f"{name:48} median {np.median(values):7.2f}  mean {np.mean(values):7.2f}")


if __name__ == "__main__":
    main()
