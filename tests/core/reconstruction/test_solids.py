import numpy as np
from scipy import ndimage

from spgan_addon.core.geometry.voxel_mesh import extract_boundary_quads
from spgan_addon.core.reconstruction.limbs import BodyPoints, split_touching_limbs
from spgan_addon.core.reconstruction.morphology import fill_interior
from spgan_addon.core.reconstruction.symmetry import symmetrise_locally


def test_a_hollow_slab_with_a_slit_is_filled():
    slab = np.pad(np.ones((40, 30, 8), bool), 2)
    shell = slab.copy()
    shell[4:-4, 4:-4, 4:-4] = False
    shell[10:30, 2:4, 5:7] = False
    filled = fill_interior(shell)
    assert filled[2:-2, 4:-2, 2:-2].all()
    assert not filled[~slab].any()


def test_gaps_between_slats_and_the_inside_of_a_cup_stay_empty():
    slats = np.zeros((40, 7, 30), bool)
    slats[2:-2, 2:5, 2:-2] = (np.arange(36) % 8 < 4)[:, None, None]
    assert (fill_interior(slats) == slats).all()
    cup = np.pad(np.ones((20, 20, 40), bool), 2)
    cup[4:-4, 4:-4, 4:] = False
    assert (fill_interior(cup) == cup).all()


def test_touching_limbs_are_separated_only_if_they_are_apart_in_other_poses():
    grid = np.pad(np.ones((8, 4, 100), bool), 2)
    positions = np.argwhere(grid)[::3] + 0.5
    is_limb = np.ones(len(positions), bool)
    for usual_offset, expected_count in (0, 1), (0.3, 2):
        trajectories = positions / 100 + usual_offset * (positions[:, :1] > 6)
        result = split_touching_limbs(grid, BodyPoints(positions, trajectories, is_limb))
        assert ndimage.label(result, np.ones((3, 3, 3)))[1] == expected_count
        assert result.sum() > 0.7 * grid.sum()


def test_local_symmetry_halves_a_small_dent_and_keeps_a_one_sided_limb():
    grid = np.zeros((50, 10, 100), bool)
    grid[:20] = True
    grid[20:, 3:7, 90:94] = True
    mesh = extract_boundary_quads(grid)
    x, y, z = mesh.vertices.T.copy()
    is_dent = (y == 0) & (abs(x - 5) < 4) & (abs(z - 30) < 4)
    mesh.vertices[is_dent, 1] = 0.4
    vertices = symmetrise_locally(mesh)
    np.testing.assert_allclose(
        vertices[(y == 0) & (z == 30) & (abs(x - 10) == 5), 1], 0.2, atol=0.03
    )
    np.testing.assert_allclose(vertices[x > 30], mesh.vertices[x > 30])
