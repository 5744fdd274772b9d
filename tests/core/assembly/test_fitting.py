"""What a deformation preserves, on a library of one or two sources."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.mesh_checks import get_part_vertices, is_attached

from spgan_addon.core.assembly.building import SourceMesh, build_library
from spgan_addon.core.assembly.joining import join_placements
from spgan_addon.core.assembly.layers import fit_base
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.result import build_placed_mesh, count_sources
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.geometry.surface_sampling import sample_surface
from trainer.families import primitives


def build_mesh(width=1.2, height=0.7, is_round=False, has_pedestal=False):
    """Return a table whose top is 0.03 thick, on rods with a radius of 0.02."""
    underside = height - 0.03
    top = primitives.build_box((-width / 2, width / 2), (-0.4, 0.4), (underside, height), "wood")
    if is_round:
        profile = [(0, underside), (width / 2, underside), (width / 2, height), (0, height)]
        top = primitives.build_lathe(profile, "wood")
    x = 0.3 * width
    leg = primitives.build_rod((x, 0.25, 0), (x, 0.25, underside + 0.003), 0.02, "metal")
    legs = primitives.mirror_solids(leg, "xy")
    if has_pedestal:
        profile = [(0, 0), (0.3, 0), (0.3, 0.02), (0.05, 0.03), (0.05, underside), (0, underside)]
        legs = [primitives.build_lathe(profile, "metal")]
    return primitives.build_asset_mesh(primitives.FamilyShape({"top": [top], "legs": legs}, {}))


def fit_mesh(sources, target, scale=(1, 1, 1)):
    data = build_library(SourceMesh(mesh, "table") for mesh in sources)
    points = sample_surface(target, 2048)[0] * np.float32(scale)
    size = compute_bounds_diagonal(points)
    placements = fit_base(PartLibrary.from_bytes(data, "tables"), points / size, None).placements
    return build_placed_mesh(placements, np.full(3, size)), count_sources(placements)


@pytest.fixture(scope="module")
def stretched():
    return fit_mesh([build_mesh()], build_mesh(width=2))[0]


def test_stretched_mesh_fits_and_stands_on_the_floor(stretched):
    assert_allclose(np.ptp(stretched.vertices, axis=0), (2, 0.8, 0.7), atol=0.04)
    assert stretched.vertices[:, 2].min() == pytest.approx(0, abs=1e-4)
    assert is_attached(stretched)


def test_a_shape_that_its_warp_raised_is_put_on_the_floor():
    table = build_mesh()
    library = PartLibrary.from_bytes(build_library([SourceMesh(table, "table")]), "tables")
    points = sample_surface(table, 2048)[0]
    (placement,) = fit_base(library, points / compute_bounds_diagonal(points), None).placements
    frames = placement.frames.copy()
    frames[:, 0, 2] += 0.08
    placements = join_placements([replace(placement, frames=frames)]).placements
    mesh = build_placed_mesh(placements, np.ones(3))
    assert mesh.vertices[:, 2].min() == pytest.approx(0, abs=1e-4)
    assert is_attached(mesh)


def test_stretching_keeps_boards_level_and_rods_round(stretched):
    heights = get_part_vertices(stretched, "top")[:, 2]
    assert np.ptp(heights) == pytest.approx(0.03, rel=0.1)
    assert np.ptp(heights[heights > heights.max() - 1e-3]) < 1e-5
    legs = get_part_vertices(stretched, "legs")
    assert_allclose(np.ptp(legs[(legs[:, :2] > 0).all(1), :2], axis=0), 0.04, rtol=0.1)


def test_stretching_keeps_symmetry(stretched):
    for axis in 0, 1:
        coordinates = np.sort(stretched.vertices[:, axis])
        assert np.ptp(coordinates + coordinates[::-1]) < 1e-3


def test_stretching_keeps_texel_density(stretched):
    areas = np.linalg.norm(compute_area_vectors(stretched.vertices, stretched.faces), axis=1)
    uvs = np.pad(stretched.uvs.reshape(-1, 2), ((0, 0), (0, 1)))
    uv_areas = np.abs(compute_area_vectors(uvs, np.arange(len(uvs)).reshape(-1, 4))[:, 2])
    assert uv_areas.sum() == pytest.approx(areas.sum(), rel=0.1)


def test_round_top_stays_round_on_an_oval_target():
    table = build_mesh(is_round=True)
    width, depth, _ = np.ptp(fit_mesh([table], table, (1.15, 1, 1))[0].vertices, axis=0)
    assert width == pytest.approx(depth, rel=0.005)


def test_parts_of_two_sources_are_combined_and_touch():
    sources = [build_mesh(height=0.8), build_mesh(is_round=True, has_pedestal=True)]
    mesh, source_count = fit_mesh(sources, build_mesh(has_pedestal=True))
    assert source_count == 2
    assert len(get_part_vertices(mesh, "top")) == len(get_part_vertices(sources[0], "top"))
    assert len(get_part_vertices(mesh, "legs")) == len(get_part_vertices(sources[1], "legs"))
    assert is_attached(mesh)
