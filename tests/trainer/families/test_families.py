import pytest

from spgan_addon.core.geometry import boxes
from trainer.cli import FAMILIES
from trainer.data import solids
from trainer.families import PROCEDURAL_FAMILIES, get_family
from trainer.families.primitives import merge_solids
from trainer.metrics.connectivity import is_grid_connected

FURNITURE = "bathtub bed chair desk dresser monitor night_stand sofa table toilet"
FURNITURE += " bookshelf wardrobe tv_stand counter stove fridge washbasin lamp plant"


def test_family_and_class_names_are_the_released_ones(tmp_path):
    single = "chair", "table", "lamp", "airplane", "car", "guitar", "human", "animal"
    single += "sofa", "bed", "cabinet", "desk", "vessel", "rock", "tree", "sword"
    expected = {name: [name] for name in single} | {"furniture": FURNITURE.split()}
    actual = {
        name: list(get_family(name, tmp_path if name == "animal" else None).builders)
        for name in FAMILIES
    }
    assert actual == expected


@pytest.mark.parametrize("name", PROCEDURAL_FAMILIES)
def test_procedural_shapes_are_connected(name):
    for build_shape in get_family(name).builders.values():
        for seed in range(4):
            solid, size = solids.voxelise_mesh(*merge_solids(build_shape(seed).solids))
            assert is_grid_connected(solids.resample_solid(solid, boxes.compute_cell_counts(size)))
