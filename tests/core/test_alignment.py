import numpy as np
import pytest
from support.chair_meshes import build_chair, measure_back_direction

from spgan_addon.core.alignment import align_shapes, headings, rotate_about_z
from spgan_addon.core.geometry.affine import transform_points
from spgan_addon.core.geometry.point_cloud import sample_points_evenly
from spgan_addon.core.geometry.sphere import build_fibonacci_lattice


def sample_chair(seed, degrees=0):
    chair = build_chair(seed, degrees)
    return sample_points_evenly(chair.vertices, chair.faces)


CHAIRS = [sample_chair(seed) for seed in range(10)]


def get_degrees(alignments):
    return [round(np.degrees(alignment.heading)) for alignment in alignments]


@pytest.mark.parametrize("anchor_count", [128, 5])
def test_shapes_of_any_heading_origin_and_unit_are_aligned(anchor_count, monkeypatch):
    monkeypatch.setattr(headings, "MAX_ANCHOR_COUNT", anchor_count)
    random = np.random.RandomState(0)
    clouds = [
        rotate_about_z(chair, random.uniform(0, 7)) * unit + random.uniform(-50, 50, 3)
        for chair, unit in zip(CHAIRS, [100, 0.01] + [1] * 8, strict=True)
    ]
    for cloud, alignment in zip(clouds, align_shapes(clouds), strict=True):
        aligned = transform_points(cloud, alignment.matrix)
        assert abs(measure_back_direction(aligned)) < 5
        np.testing.assert_allclose(aligned.min(0) + aligned.max(0) * (1, 1, 0), 0, atol=1e-3)
        assert 0.7 < aligned[:, 2].max() < 1.1


def test_aligned_shapes_are_unchanged_whichever_way_they_face():
    alignments = align_shapes([rotate_about_z(chair, np.pi / 2) for chair in CHAIRS])
    assert {(item.heading, item.scale, item.is_outlier) for item in alignments} == {(0, 1, False)}


def test_a_minority_is_rotated_unless_the_front_is_known():
    clouds = [sample_chair(10, 90), sample_chair(11, 180), *CHAIRS]
    assert get_degrees(align_shapes(clouds)) == [-90, 180] + [0] * 10
    assert not any(get_degrees(align_shapes(clouds, has_known_front=True)))


def test_references_define_the_front_and_the_size():
    (alignment,) = align_shapes([100 * sample_chair(10, 90)], CHAIRS)
    assert get_degrees([alignment]) == [-90]
    assert alignment.scale == pytest.approx(0.01, rel=0.2)


def test_a_foreign_shape_and_a_fallen_one_are_outliers():
    clouds = [0.5 * build_fibonacci_lattice(1024), sample_chair(10)[:, [2, 1, 0]], *CHAIRS]
    assert [item.is_outlier for item in align_shapes(clouds)] == [True] * 2 + [False] * 10


@pytest.mark.parametrize("clouds", [[], CHAIRS[:1], CHAIRS[:1] * 3, [np.zeros((8, 3))] * 2])
def test_degenerate_collections_are_unchanged(clouds):
    alignments = align_shapes(clouds)
    assert [(item.heading, item.scale) for item in alignments] == [(0, 1)] * len(clouds)
