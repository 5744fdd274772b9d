"""The requirements that every procedural family shares."""

import numpy as np
import pytest

from spgan_addon.core.geometry.topology import count_uv_islands
from trainer.families import PROCEDURAL_FAMILIES
from trainer.families.primitives import build_asset_mesh, find_shape_defects

SEED_COUNT = 5
BUILDERS = {
    name: build_shape
    for builders in PROCEDURAL_FAMILIES.values()
    for name, build_shape in builders.items()
}


@pytest.mark.parametrize("name", BUILDERS)
def test_shapes_have_no_defects_and_are_within_the_mesh_budgets(name):
    shapes = [BUILDERS[name](seed) for seed in range(SEED_COUNT)]
    for shape in shapes:
        assert find_shape_defects(shape) == []
        assert shape.tags.keys() == shapes[0].tags.keys()
    meshes = [build_asset_mesh(shape) for shape in shapes]
    assert np.median([mesh.triangle_count for mesh in meshes]) <= 3000
    assert np.median([mesh.is_quad.mean() for mesh in meshes]) >= 0.8
    assert np.median([count_uv_islands(mesh) for mesh in meshes]) <= 60
