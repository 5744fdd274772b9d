import lzma
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import SpganError, find_models
from spgan_addon.core.assembly import library as library_module
from spgan_addon.core.assembly import source_codec
from spgan_addon.core.assembly.building import SourceMesh, build_library
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.models.registry import WEIGHTS_DIRECTORY
from trainer.families.primitives import build_asset_mesh
from trainer.families.tables import build_table


@pytest.fixture(scope="module")
def sources():
    shapes = [build_table(seed) for seed in range(3)]
    return [SourceMesh(build_asset_mesh(shape), "café", "", shape.tags) for shape in shapes]


@pytest.fixture(scope="module")
def data(sources):
    return build_library(sources)


def test_sources_round_trip_within_quantisation(sources, data):
    library = PartLibrary.from_bytes(data, "tables")
    for index, (expected, name, _, tags) in enumerate(sources):
        actual = library.get_source(index).mesh
        assert library.records[index] == (name, "", tags)
        assert_array_equal(actual.faces, expected.faces)
        assert_allclose(actual.vertices, expected.vertices, atol=2e-4)
        assert_allclose(actual.uvs, expected.uvs, atol=1e-3)
        assert_array_equal(
            np.array(actual.material_roles)[actual.face_materials],
            np.array(expected.material_roles)[expected.face_materials],
        )
        assert_array_equal(
            np.array(actual.part_names)[actual.vertex_parts],
            np.array(expected.part_names)[expected.vertex_parts],
        )


def test_building_is_reproducible(sources, data):
    assert build_library(sources) == data


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not an SP-GAN library"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-50] + bytes(50), "checksum"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 9'), "upgrade SP-GAN"),
        (lambda data: data.replace(b'count\\": 1024', b'count\\": 9999'), "samples per source"),
        (lambda data: (WEIGHTS_DIRECTORY / "chair.safetensors").read_bytes(), "not an SP-GAN"),
    ],
)
def test_damaged_file_is_refused_by_name(data, damage, message, tmp_path):
    path = tmp_path / "tables.library.safetensors"
    path.write_bytes(damage(data))
    with pytest.raises(SpganError, match=rf"tables\.library\.safetensors: .*{message}"):
        load_library(path)


def test_oversized_file_is_refused(data, tmp_path, monkeypatch):
    monkeypatch.setattr(library_module, "MAX_LIBRARY_BYTES", len(data) - 1)
    path = tmp_path / "tables.library.safetensors"
    path.write_bytes(data)
    with pytest.raises(SpganError, match="a part library has at most"):
        load_library(path)


@pytest.mark.parametrize(
    "content", [b"not arrays", bytes(source_codec.MAX_SOURCE_BYTES + 1)], ids=len
)
def test_invalid_source_with_valid_checksum_is_refused(data, content):
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0}]
    block = np.frombuffer(lzma.compress(content, lzma.FORMAT_RAW, filters=filters), np.uint8)
    library = PartLibrary.from_bytes(data, "tables")
    damaged = replace(library, data=block, offsets=np.array([0, *[len(block)] * 3]))
    with pytest.raises(SpganError, match="tables: damaged library"):
        PartLibrary.from_bytes(damaged.to_bytes(), "tables").get_source(0)


def test_library_beside_a_model_is_found_and_is_not_a_model(data, tmp_path):
    path = tmp_path / "chair.library.safetensors"
    path.write_bytes(data)
    assert find_library_path("chair", [tmp_path]) == path
    assert path not in find_models([tmp_path]).values()
    assert find_library_path("human", [tmp_path]) is None


def test_bundled_libraries_have_at_most_3_mb_per_class():
    paths = list(WEIGHTS_DIRECTORY.glob("*.library.safetensors"))
    assert paths
    for path in paths:
        data = path.read_bytes()
        class_count = len(PartLibrary.from_bytes(data, path.name).categories) or 1
        assert len(data) <= 3_000_000 * class_count
