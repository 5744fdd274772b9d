import numpy as np
import pytest
import trimesh
from support.solid_meshes import (
    assert_table_attributes_kept,
    build_component,
    build_table,
    convert_to_trimesh,
)

from spgan_addon.core.geometry.asset_mesh import merge_asset_meshes
from spgan_addon.core.reconstruction.watertight import make_watertight


def convert_to_single_shell(mesh):
    """Require one closed shell, also after welding by position as a slicer does."""
    shell = convert_to_trimesh(mesh)
    shell.merge_vertices()
    assert shell.is_volume
    assert shell.body_count == 1
    return shell


def test_touching_components_become_one_shell_with_flat_faces():
    table = build_table()
    mesh = make_watertight(table)
    shell = convert_to_single_shell(mesh)
    np.testing.assert_allclose(shell.bounds, convert_to_trimesh(table).bounds, atol=5e-4)
    assert shell.bounds[0, 2] == pytest.approx(0, abs=1e-7)
    assert np.ptp(mesh.vertices[mesh.vertices[:, 2] > 0.735, 2]) < 1e-6
    assert_table_attributes_kept(mesh, uv_tolerance=1e-3)


def test_voids_are_filled_and_detached_components_joined():
    centres = 0.45 * np.concatenate([np.eye(3), -np.eye(3)])
    walls = [
        build_component(trimesh.creation.box(1 - 2 * np.abs(centre)), centre, "wood", "walls")
        for centre in centres
    ]
    knob = build_component(trimesh.creation.box((0.1,) * 3), (0.6, 0.1, 0.1), "metal", "knob")
    mesh = make_watertight(merge_asset_meshes([*walls, knob]))
    assert convert_to_single_shell(mesh).volume == pytest.approx(1.001, abs=0.004)
    assert mesh.vertices[:, 0].max() == pytest.approx(0.65, abs=1e-3)
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=-1), 1, atol=1e-4)


def test_an_open_component_is_reconstructed_with_a_warning(caplog):
    table = build_table()
    mesh = make_watertight(table.select_faces(np.arange(len(table.faces)) < len(table.faces) - 1))
    convert_to_single_shell(mesh)
    assert "1 of the mesh's components" in caplog.text
    is_metal = np.array(mesh.material_roles)[mesh.face_materials] == "metal"
    assert is_metal[mesh.vertices[mesh.faces, 2].max(1) < 0.6].all()
