"""Installs the built zip in a fresh profile of the real `bpy`, once for all these tests."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from scripts.zips import PYTHON_VERSION, build_zip_for_python

PROFILE = Path(tempfile.mkdtemp(prefix="spgan profilé "))
os.environ["BLENDER_USER_RESOURCES"] = str(PROFILE)

import bpy  # noqa: E402

_exit_codes = []


def pytest_sessionfinish(exitstatus):
    _exit_codes.append(int(exitstatus))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    shutil.rmtree(PROFILE, ignore_errors=True)
    if _exit_codes:
        # The bpy module can crash or hang while Python shuts down.
        sys.stdout.flush()
        os._exit(_exit_codes[0])


@pytest.fixture(scope="session", autouse=True)
def zip_path():
    path = build_zip_for_python(PYTHON_VERSION, PROFILE / "dist")
    bpy.ops.extensions.package_install_files(
        filepath=str(path), repo="user_default", enable_on_install=True
    )
    return path


@pytest.fixture(autouse=True)
def empty_scene(zip_path, capfd):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.ed.undo_push()
    yield
    # Blender prints what a handler or a property raises, and continues.
    assert "Traceback" not in capfd.readouterr().err
    # In Blender 4.2.0 a scene that owns the context becomes a dangling pointer at the next load.
    assert not isinstance(bpy.context.id_data, bpy.types.Scene)
