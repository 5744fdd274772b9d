"""Run the manual's examples against the installed add-on, each page in a saved, empty scene."""

import shutil

import bpy
import pytest
from addon_helpers import ADDON_PACKAGE, import_addon_module
from asset_helpers import add_chair_collection
from support.manual_examples import BLENDER_PAGES, SCRIPTS

TRAINER_SETUP_PAGE = "training.md"


def run_examples(page):
    source = SCRIPTS[page].replace("spgan_addon", ADDON_PACKAGE)
    exec(compile(source, page, "exec"), {"bpy": bpy})


def copy_studio_library(directory):
    path = import_addon_module("core.assembly.lookup").find_library_path("chair")
    shutil.copy(path, directory / "studio.library.safetensors")


# By page, a function that creates the inputs that its examples name.
INPUT_FACTORIES = {"meshes.md": copy_studio_library, "own-assets.md": add_chair_collection}


@pytest.mark.parametrize("page", sorted(SCRIPTS.keys() - {TRAINER_SETUP_PAGE}))
def test_examples_run(page, tmp_path):
    if page in INPUT_FACTORIES:
        INPUT_FACTORIES[page](tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    run_examples(page)
    if page in BLENDER_PAGES:
        assert len(bpy.context.object.data.polygons) > 0


def test_the_trainer_setup_example_needs_online_access():
    assert not bpy.app.online_access
    with pytest.raises(RuntimeError, match="Online Access"):
        run_examples(TRAINER_SETUP_PAGE)
