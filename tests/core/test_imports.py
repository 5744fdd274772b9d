"""What the import-linter contracts in pyproject.toml cannot express."""

import re
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "spgan_addon"


def test_addon_imports_itself_only_by_relative_name():
    """Inside Blender the package is `bl_ext.<repository>.spgan`."""
    absolute_import = re.compile(r"^\s*(from|import) spgan_addon\b", re.M)
    paths = list(PACKAGE.rglob("*.py"))
    assert paths
    assert [path for path in paths if absolute_import.search(path.read_text("utf-8"))] == []


def test_generating_loads_neither_torch_nor_blender(tmp_path):
    script = "import sys, trainer.cli as c; assert not c.main(sys.argv[1:])\n"
    script += "assert not {'torch', 'bpy', 'trimesh'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, "generate", "--out", tmp_path], check=True)
