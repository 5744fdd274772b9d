"""Libraries of a directory of meshes: their build time, and the variations that they give."""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from spgan_addon.core import load_model
from spgan_addon.core.assembly.building import SourceMesh
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.recombining import build_variation
from spgan_addon.core.assembly.retrieval import Scope, rank_sources
from spgan_addon.core.assembly.source_files import read_directory_sources
from spgan_addon.core.assembly.target import Target
from spgan_addon.core.assembly.user_library import build_user_library, load_references
from spgan_addon.core.browsing.thumbnails import render_thumbnail
from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.steps import run_to_completion
from spgan_addon.core.edits.base_edits import new_recipe
from spgan_addon.core.formats.png import encode_png
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.contacts import count_detached_groups
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.geometry.rasteriser import build_contact_sheet
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.shaping.evaluation import points_of

from .assembly import CONTACT_TOLERANCE, FIRST_SEED, compute_f_score

DENSE_SAMPLE_COUNT = 8000
PROBE_STRIDE = 16
NEAREST_CANDIDATE_COUNT = 5
SHEET_TILE_SIDE = 170
# Faults are hard to see on white and on black materials.
SHEET_COLOURS = ((0.45, 0.3, 0.17), (0.2, 0.3, 0.4), (0.4, 0.4, 0.38))


def sample_in_unit_cube(mesh: AssetMesh) -> FloatArray:
    """Return dense samples of `mesh`, with its bounds scaled to 0 and 1 along each axis."""
    samples = sample_surface(mesh, DENSE_SAMPLE_COUNT)[0]
    return (samples - mesh.vertices.min(0)) / np.ptp(mesh.vertices, axis=0).clip(1e-30)


@cache
def sample_source(library: PartLibrary, index: int) -> FloatArray:
    """Return `sample_in_unit_cube` for a source."""
    return sample_in_unit_cube(library.get_source(index).mesh)


def measure_source_distance(library: PartLibrary, mesh: AssetMesh, excluded: int = -1) -> float:
    """Return the mean two-way distance to the nearest source that is stretched to the same box.

    It is in percent of the diagonal. A stretched copy has about 0.5, from sampling.
    """
    sides = np.ptp(mesh.vertices, axis=0) / compute_bounds_diagonal(mesh.vertices)
    samples = sample_in_unit_cube(mesh) * sides
    tree = cKDTree(samples, balanced_tree=False)
    ranked = rank_sources(library, Scope(), Target.from_points(samples[::4]))
    distances = []
    for index in ranked[ranked != excluded][:NEAREST_CANDIDATE_COUNT]:
        other = sample_source(library, index) * sides
        forward = cKDTree(other, balanced_tree=False).query(samples[::PROBE_STRIDE])[0]
        distances.append(forward.mean() + tree.query(other[::PROBE_STRIDE])[0].mean())
    return 50 * min(distances)


def report_variations(
    library: PartLibrary, model: PointModel | None, seeds: Sequence[int], sheet_path: Path | None
) -> None:
    """Print the measures of the meshes that `model` gives or, without one, recombination."""
    values = defaultdict(list)
    tiles = []
    for seed in seeds:
        start_time = time.process_time()
        if model:
            recipe = new_recipe(model, seed)
            assembly = assemble_point_shape(library, model, recipe)
            mesh = assembly.mesh
            source_count = assembly.source_count
        else:
            mesh, source_count = build_variation(library, seed)
        values["ms"].append(1000 * (time.process_time() - start_time))
        if model:
            values["F-score"].append(compute_f_score(mesh, points_of(model, recipe)))
        tolerance = CONTACT_TOLERANCE * compute_bounds_diagonal(mesh.vertices)
        group_count = count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], tolerance)
        values["attached %"].append(100 * (group_count == 0))
        values["combined %"].append(100 * (source_count > 1))
        values["distance"].append(measure_source_distance(library, mesh))
        if sheet_path:
            colours = dict(zip(mesh.material_roles, cycle(SHEET_COLOURS)))
            tiles.append(render_thumbnail(mesh, resolution=SHEET_TILE_SIDE, role_colours=colours))
    cells = [
        f"{key} {np.mean(column) if key.endswith('%') else np.median(column):.3g}"
        for key, column in values.items()
    ]
    print(f"  {model.name if model else 'no model'}: {'; '.join(cells)}", flush=True)
    if sheet_path:
        sheet_path.write_bytes(encode_png(build_contact_sheet(tiles)))


def time_build(
    sources: Sequence[SourceMesh], references: PartLibrary | None
) -> tuple[PartLibrary, float]:
    """Return the library of `sources`, and the CPU seconds that aligning and building took."""
    start_time = time.process_time()
    data = run_to_completion(build_user_library(sources, None, references))
    return PartLibrary.from_bytes(data, "library"), time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--model", help="a point model of the same category")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--count", type=int, default=32)
    parser.add_argument("--sheets", type=Path, metavar="DIRECTORY", help="write pictures there")
    parser.add_argument("--sizes", type=int, nargs="+", help="only time libraries of these sizes")
    arguments = parser.parse_args()
    model = load_model(arguments.model) if arguments.model else None
    assert model is None or isinstance(model, PointModel)
    references = load_references(model) if model else None
    start_time = time.process_time()
    sources = run_to_completion(read_directory_sources(arguments.directory))
    read_seconds = time.process_time() - start_time
    name = arguments.directory.name
    print(f"{name}: {len(sources)} assets, read in {read_seconds:.1f} s")
    if arguments.sizes:
        for size in arguments.sizes:
            seconds = time_build(list(islice(cycle(sources), size)), references)[1]
            print(f"  {size} assets, repeated as needed: built in {seconds:.1f} s", flush=True)
        return
    library, seconds = time_build(sources, references)
    spacing = np.median(
        [
            measure_source_distance(library, library.get_source(index).mesh, index)
            for index in range(0, len(sources), 1 + len(sources) // 16)
        ]
    )
    print(f"  built in {seconds:.1f} s; distance between sources {spacing:.2g}")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    for generator in dict.fromkeys([model, None]):
        file_name = f"{name}-{'model' if generator else 'recombined'}.png"
        report_variations(
            library, generator, seeds, arguments.sheets and arguments.sheets / file_name
        )


if __name__ == "__main__":
    main()
