"""Run the manual's examples that need no bpy. tests/blender/test_manual.py runs all of them."""

import pytest
from support.manual_examples import BLENDER_PAGES, SCRIPTS


def test_examples_are_found():
    assert "python.md" in SCRIPTS.keys() - BLENDER_PAGES
    assert "meshes.md" in BLENDER_PAGES


@pytest.mark.parametrize("page", sorted(SCRIPTS.keys() - BLENDER_PAGES))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(SCRIPTS[page], page, "exec"), {})
