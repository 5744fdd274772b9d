import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.mesh_checks import is_attached

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.voxel_assembly import assemble_voxel_shape

SOFA_SIZE = np.array([2.1, 0.9, 0.8])


@pytest.fixture(scope="module")
def model():
    return load_model("furniture-voxels")


@pytest.fixture(scope="module")
def library():
    return load_library(find_library_path("furniture-voxels"))


def test_every_class_fills_its_box(model, library):
    for category in model.categories:
        size = model.get_default_size(category) * (1.1, 0.95, 1)
        mesh = assemble_voxel_shape(library, category, model.generate(0, category, size), size).mesh
        assert_allclose(mesh.vertices.min(0), size * (-0.5, -0.5, 0), atol=1e-4)
        assert_allclose(mesh.vertices.max(0), size * (0.5, 0.5, 1), atol=1e-4)
        assert is_attached(mesh), category


def test_choice_keeps_the_parts_in_another_box(model, library):
    occupancy = model.generate(0, "sofa", SOFA_SIZE)
    first = assemble_voxel_shape(library, "sofa", occupancy, SOFA_SIZE)
    second = assemble_voxel_shape(library, "sofa", occupancy, SOFA_SIZE * (1.4, 1, 1), first.choice)
    assert_array_equal(second.mesh.faces, first.mesh.faces)
    assert np.ptp(second.mesh.vertices[:, 0]) == pytest.approx(1.4 * SOFA_SIZE[0])


def test_rotated_voxels_give_the_rotated_mesh(model, library):
    occupancy = model.generate(0, "sofa", SOFA_SIZE)
    x, y, z = assemble_voxel_shape(library, "sofa", occupancy, SOFA_SIZE).mesh.vertices.T
    rotated = assemble_voxel_shape(
        library, "sofa", np.rot90(occupancy, -1), SOFA_SIZE[[1, 0, 2]], is_rotated=True
    )
    assert_allclose(rotated.mesh.vertices, np.column_stack([y, -x, z]), atol=1e-5)


def test_seeds_give_different_meshes_for_the_same_voxels(library):
    occupancy = np.ones((12, 12, 32), bool)
    size = np.array([0.7, 0.7, 1.8])
    choices = [
        assemble_voxel_shape(library, "fridge", occupancy, size, seed=seed).choice.sources["fridge"]
        for seed in range(5)
    ]
    assert len(set(choices)) > 2


def test_missing_class_is_refused(library):
    with pytest.raises(SpganError, match="has no class 'piano'"):
        assemble_voxel_shape(library, "piano", np.ones((4, 4, 4), bool), SOFA_SIZE)
