import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spgan_addon.core.geometry import rasteriser
from spgan_addon.core.geometry.mesh import Mesh

RED, GREEN, BLUE = np.eye(3)


def locate_colour(image, channel):
    """Return the mean (row, column) of the pixels in which only `channel` is lit."""
    is_lit = image[..., :3] > 0
    return np.argwhere(is_lit[..., channel] & (is_lit.sum(-1) == 1)).mean(0)


def test_z_points_up_and_x_points_right():
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1]], float)
    image = rasteriser.render_points(points, np.array([RED, GREEN, BLUE]), 100)
    origin, x_tip, z_tip = (locate_colour(image, channel) for channel in range(3))
    assert (image.shape, image.dtype) == ((100, 100, 4), np.uint8)
    assert x_tip[1] > origin[1] + 50
    assert z_tip[1] == pytest.approx(origin[1], abs=1)
    # The longer extent fills the image, apart from a margin of 5%.
    assert (z_tip[0], x_tip[0]) == pytest.approx((5, 95), abs=1.5)
    assert image[0, -1, 3] == 0


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_front_surface_hides_back_surface(order):
    x, z = np.mgrid[0:1:40j, 0:1:40j].reshape(2, -1)
    sheets = np.array([np.column_stack([x, np.full_like(x, y), z]) for y in (-0.05, 0.05)])
    colours = np.repeat(np.array([RED, BLUE])[order], len(x), axis=0)
    image = rasteriser.render_points(sheets[order].reshape(-1, 3), colours, 40)
    assert image[15:25, 15:25, 0].all()
    assert not image[15:25, 15:25, 2].any()


def test_cube_has_no_holes_and_is_lit_from_above():
    image = rasteriser.render_grid(np.ones((8, 8, 8), bool), 100)
    assert (image[25:75, 25:75, 3] == 255).all()
    top, front, right = image[15, 50, 0], image[55, 30, 0], image[55, 80, 0]
    assert top > front > right


def test_mesh_without_faces_is_transparent():
    image = rasteriser.render_mesh(Mesh(np.zeros((0, 3)), np.zeros((0, 4), int)), None, 8)
    assert_array_equal(image, np.zeros((8, 8, 4)))


def test_contact_sheet_composites_rows_on_white():
    pixels = [(10, 20, 30, 255), (0, 0, 0, 0), (0, 0, 0, 51)]
    tiles = [np.full((2, 2, 4), pixel, np.uint8) for pixel in pixels]
    expected = np.array([[(10, 20, 30), (255, 255, 255)], [(204, 204, 204), (255, 255, 255)]])
    actual = rasteriser.build_contact_sheet(tiles, column_count=2)
    assert_array_equal(actual, expected.repeat(2, axis=0).repeat(2, axis=1))
