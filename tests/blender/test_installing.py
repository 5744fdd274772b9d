"""Installing a wrong zip. Each case runs in a process and a profile of its own."""

import os
import subprocess
import sys
import zipfile

import build
from scripts.zips import PYTHON_VERSION, build_zip_for_python

INSTALL_SCRIPT = """
import bpy, os, sys
try:
    bpy.ops.extensions.package_install_files(
        filepath=sys.argv[1], repo="user_default", enable_on_install=True
    )
except RuntimeError as error:
    print("Reported:", error)
print("Enabled:", hasattr(bpy.types.Scene, "spgan"), flush=True)
os._exit(0)
"""


def install_zip(path):
    return subprocess.run(
        [sys.executable, "-c", INSTALL_SCRIPT, path],
        env=os.environ | {"BLENDER_USER_RESOURCES": str(path.parent)},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout


def test_zip_for_another_python_is_refused(tmp_path):
    (other_version,) = build.OFFICIAL_BLENDERS.keys() - {PYTHON_VERSION}
    output = install_zip(build_zip_for_python(other_version, tmp_path))
    message = output.partition("Reported:")[2]
    assert "Python" in message and PYTHON_VERSION in message and other_version in message
    assert "Enabled: False" in output


def test_source_zip_names_the_zip_to_install(tmp_path):
    path = tmp_path / "spgan-main.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in "blender_manifest.toml", "build.py", "spgan_addon/__init__.py":
            archive.write(build.ROOT / name, f"spgan-main/{name}")
    output = install_zip(path)
    assert "Run 'python build.py'" in output
    assert "Enabled: False" in output
