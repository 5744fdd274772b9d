"""Thumbnails, the distinctness filter, and the seeds of variations."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from spgan_addon.core.browsing import seeds
from spgan_addon.core.browsing.distinctness import DistinctnessFilter
from spgan_addon.core.browsing.thumbnails import render_thumbnail
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.rasteriser import VIEW_DIRECTION
from spgan_addon.core.models.registry import load_model

RED = (0.5, 0, 0)
BLUE = (0, 0, 0.5)


def build_facing_rectangles(*rectangles):
    """Return a mesh of centred rectangles that face the camera, from (width, height, depth)."""
    right = np.cross(VIEW_DIRECTION, [0, 0, 1])
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(right, VIEW_DIRECTION), VIEW_DIRECTION])
    signs = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
    count = len(rectangles)
    return AssetMesh(
        np.concatenate([signs * rectangle @ axes for rectangle in rectangles]),
        np.arange(4 * count).reshape(count, 4),
        np.zeros((count, 4, 2)),
        np.tile(-VIEW_DIRECTION, (count, 4, 1)),
        np.arange(count),
        ("red", "blue")[:count],
        np.zeros(4 * count, int),
        ("body",),
    )


@pytest.mark.parametrize(("blue_depth", "centre_channel"), [(-1, 2), (1, 0)])
def test_a_thumbnail_covers_large_faces_and_hides_the_farther_one(blue_depth, centre_channel):
    mesh = build_facing_rectangles((1, 0.5, 0), (0.2, 0.2, blue_depth))
    image = render_thumbnail(mesh, resolution=100, role_colours={"red": RED, "blue": BLUE})
    assert image[..., 3].sum() / 255 == pytest.approx(90 * 45, rel=0.02)
    assert (image[30:70, 7:93, 3] == 255).all()
    assert image[50, 50, :3].argmax() == centre_channel
    assert image[50, 10, :3].argmax() == 0


def test_the_filter_rejects_copies_until_it_is_exhausted():
    mesh = build_facing_rectangles((1, 0.5, 0))
    distinctness = DistinctnessFilter()
    thumbnail = render_thumbnail(mesh)
    assert distinctness.accept_shape(thumbnail, mesh)
    while not distinctness.is_exhausted:
        assert not distinctness.accept_shape(thumbnail, mesh)
    other = build_facing_rectangles((0.5, 1, 0))
    assert distinctness.accept_shape(render_thumbnail(other), other)
    assert not distinctness.is_exhausted


def test_a_stretched_copy_must_differ_more_than_another_mesh():
    mesh = build_facing_rectangles((1, 0.5, 0))
    stretched = build_facing_rectangles((1, 0.7, 0))
    other = replace(stretched, faces=np.roll(stretched.faces, 1, 1))
    results = []
    for candidate in stretched, other:
        distinctness = DistinctnessFilter()
        distinctness.accept_shape(render_thumbnail(mesh), mesh)
        results.append(distinctness.accept_shape(render_thumbnail(candidate), candidate))
    assert results == [False, True]


def test_similar_seeds_are_nearer_than_other_seeds_of_the_same_kind():
    model = load_model("chair")
    similar_errors = []
    other_errors = []
    for seed in range(3):
        base = new_recipe(model, seed).base
        similar = seeds.rank_similar_seeds(model, base, 100)[:6]
        others = list(islice(seeds.iterate_seeds_of_kind(model, base, 100), 6))
        kinds = model.predict_tags(model.sample_latents([seed, *others]))["kind"]
        assert len(set(kinds)) == 1
        clouds = model.generate_batch(model.sample_latents([seed, *similar, *others]))
        errors = np.linalg.norm(clouds[1:] - clouds[0], axis=2).mean(1)
        similar_errors.append(errors[:6])
        other_errors.append(errors[6:])
    assert np.mean(similar_errors) < 0.8 * np.mean(other_errors)
