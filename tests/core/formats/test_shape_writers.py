"""The encoders of shape files, read back with trimesh."""

import io

import numpy as np
import pytest
import trimesh

from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats import shape_writers
from spgan_addon.core.geometry.mesh import Mesh


def test_binvox_translation_puts_occupied_voxels_on_floor():
    grid = np.zeros((32, 32, 32), bool)
    grid[1:31, 4:16, 10:16] = True
    data = io.BytesIO(shape_writers.encode_binvox(grid, longest_side=3.0))
    binvox = trimesh.exchange.binvox.parse_binvox(data)
    occupancy = trimesh.voxel.runlength.rle_to_dense(binvox.rle_data).reshape(binvox.shape)
    # The file's index order is x, z, y. A voxel spans scale / 32 from its index.
    indices = np.argwhere(occupancy)[:, [0, 2, 1]]
    bounds = np.array([indices.min(0), indices.max(0) + 1]) * binvox.scale / 32 + binvox.translate
    assert bounds == pytest.approx(np.array([[-1.5, 0, -0.6], [1.5, 0.6, 0.6]]))


def test_binvox_refuses_an_empty_grid():
    with pytest.raises(SpganError, match="no occupied voxel"):
        shape_writers.encode_binvox(np.zeros((32, 32, 32), bool), longest_side=1.0)


def test_ply_colours_are_clamped_srgb():
    cloud = Mesh(np.eye(3, dtype=np.float32)[:2], shape_writers.NO_FACES)
    colours = np.array([[0.002, 0.2159, 1, 1], [-1, 0.0144, 4, 1]])
    actual = trimesh.load(io.BytesIO(shape_writers.encode_ply(cloud, colours)), file_type="ply")
    assert actual.colors[:, :3].tolist() == [[7, 128, 255], [0, 32, 255]]
