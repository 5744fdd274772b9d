"""Which part library a new mesh gets, in a scene that has a library of its own."""

import shutil

import pytest
from addon_helpers import generate_shape, import_addon_module, run_operator, select_named_part

BUNDLED_NAME = "chair.library.safetensors"
OWN_NAME = "own.library.safetensors"


@pytest.fixture
def own_library(tmp_path):
    path = import_addon_module("core.assembly.lookup").find_library_path("chair")
    return str(shutil.copy(path, tmp_path / OWN_NAME))


def get_library_name(surface):
    return import_addon_module("scene.surfaces.records").read_record(surface).library_name


def test_a_variation_has_the_library_of_its_source(own_library):
    surface = generate_shape(surface=True)
    run_operator("use_library", library=own_library)
    select_named_part(surface, "legs")
    assert get_library_name(run_operator("variations", count=1)) == BUNDLED_NAME


def test_the_replacement_of_an_edited_mesh_has_its_library(own_library):
    generate_shape(surface=True).data.vertices[0].co.z += 0.1
    run_operator("use_library", library=own_library)
    assert get_library_name(run_operator("make_surface")) == BUNDLED_NAME


def test_a_refilled_box_keeps_the_library_of_the_scene(own_library):
    run_operator("use_library", library=own_library)
    box = run_operator("add_box", model="chair")
    for seed in 1, 2:
        run_operator("fill_box", model="chair", seed=seed, surface=True)
        (surface,) = (child for child in box.children if "spgan_shape" in child)
        assert get_library_name(surface) == OWN_NAME
