"""Set Up Trainer, with the real pip on a directory of small wheels and no index."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import bpy
import pytest
from addon_helpers import import_addon_module, wait_until

TORCH_SOURCE = """
class cuda:
    is_available = staticmethod(bool)
class backends:
    mps = cuda
"""


def write_wheel(directory, name, files):
    prefix = f"{name.replace('-', '_')}-999"
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 999\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(directory / f"{prefix}-py3-none-any.whl", "w") as archive:
        for path, text in metadata.items():
            archive.writestr(f"{prefix}.dist-info/{path}", text)
        for path, text in files.items():
            archive.writestr(path, text)


@pytest.fixture
def environment(tmp_path, monkeypatch):
    requirements = import_addon_module("core.runtime.trainer_environment").REQUIREMENTS_PATH
    for name in re.findall(r"(?m)^[\w-]+", requirements.read_text("utf-8")):
        write_wheel(tmp_path, name, {})
    # The trainer's real imports, such as numpy, come from this Python.
    search_paths = "\n".join(path for path in sys.path if path.endswith("site-packages"))
    write_wheel(tmp_path, "torch", {"torch.py": TORCH_SOURCE, "host.pth": search_paths})
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr(import_addon_module("core.runtime.trainer_setup"), "DISK_SPACE_FACTOR", 0)
    bpy.context.preferences.system.use_online_access = True
    environment = import_addon_module("ui.settings.preferences").get_trainer_environment()
    yield environment
    bpy.context.preferences.system.use_online_access = False
    shutil.rmtree(environment.directory, ignore_errors=True)


def test_nothing_is_installed_without_online_access(environment):
    bpy.context.preferences.system.use_online_access = False
    with pytest.raises(RuntimeError, match="Allow Online Access"):
        bpy.ops.spgan.set_up_trainer()
    assert not environment.directory.exists()


def test_an_interrupted_setup_can_be_repeated(environment):
    builds = import_addon_module("ui.operators.trainer_setup").select_builds()
    setup = import_addon_module("core.runtime.trainer_setup").TrainerSetup(environment, builds)
    import_addon_module("ui.hooks.training_monitor").start_setup_timer(setup)
    wait_until(lambda: "PyTorch" in setup.stage)
    assert not bpy.ops.spgan.set_up_trainer.poll()
    bpy.ops.spgan.cancel_trainer_setup()
    setup.wait_until_finished()
    assert setup.format_result_message().startswith("Cancelled")
    assert not bpy.ops.spgan.train.poll()

    assert bpy.ops.spgan.set_up_trainer() == {"FINISHED"}
    assert bpy.ops.spgan.train.poll()
    command = [environment.python_path, "-I", "-m", "trainer", "models"]
    assert "chair" in subprocess.check_output(command, encoding="utf-8")


def test_a_full_disk_is_reported_before_the_download(environment, monkeypatch):
    monkeypatch.setattr(import_addon_module("core.runtime.trainer_setup"), "DISK_SPACE_FACTOR", 1e9)
    with pytest.raises(RuntimeError, match="GB of free disk space"):
        bpy.ops.spgan.set_up_trainer()
    assert not environment.is_complete
