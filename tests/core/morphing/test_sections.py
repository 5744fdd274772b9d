from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support.solid_meshes import build_component

from spgan_addon.core.geometry.asset_mesh import merge_asset_meshes
from spgan_addon.core.geometry.contacts import count_detached_groups
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.morphing.components import KeyMesh
from spgan_addon.core.morphing.retraction import STEP_COUNT
from spgan_addon.core.morphing.sections import build_section, count_sections, is_section_boundary
from spgan_addon.core.morphing.transition import build_transition


def build_table(width=1.2, has_pedestal=False, is_round=False, top_role="wood"):
    top = trimesh.creation.box((width, 0.8, 0.04))
    if is_round:
        top = trimesh.creation.cylinder(0.5, 0.04, sections=32).apply_scale((width, 0.8, 1))
    leg = trimesh.creation.cylinder(0.06 if has_pedestal else 0.02, 0.71, sections=8)
    corners = [(x * width, y) for x in (-0.3, 0.3) for y in (-0.25, 0.25)]
    legs = [
        build_component(leg, (*position, 0.355), "metal", "legs")
        for position in ([(0, 0)] if has_pedestal else corners)
    ]
    return merge_asset_meshes([build_component(top, (0, 0, 0.72), top_role, "top"), *legs])


class Tables:
    """A `KeySequence` without points."""

    def __init__(self, *meshes, is_flexible=False):
        self.keys = [KeyMesh(mesh, is_flexible) for mesh in meshes]

    def __len__(self):
        return len(self.keys)

    def get_key(self, index):
        return self.keys[index]

    def get_transition(self, index):
        path = np.zeros((STEP_COUNT, 0, 3))
        return build_transition(*self.keys[index : index + 2], path, is_section_boundary(index))


def measure_face_areas(mesh, vertices):
    return np.linalg.norm(compute_area_vectors(vertices, mesh.faces), axis=1)


def test_shared_components_only_deform():
    start = build_table(1.0)
    end = build_table(1.5)
    section = build_section(Tables(start, end), 0)
    assert len(section.mesh.vertices) == len(start.vertices)
    fractions = np.linspace(0, 1, STEP_COUNT)[:, None, None]
    expected = start.vertices + fractions * (end.vertices - start.vertices)
    assert np.allclose(section.poses, expected, atol=1e-5)


@pytest.mark.parametrize("is_flexible", [False, True])
def test_other_components_have_no_area_at_a_key_and_no_face_stretches(is_flexible):
    meshes = build_table(), build_table(1.0, has_pedestal=True, is_round=True)
    section = build_section(Tables(*meshes, is_flexible=is_flexible), 0)
    areas = np.array([measure_face_areas(section.mesh, pose) for pose in section.poses])
    for mesh, actual in zip(meshes, areas[[0, -1]], strict=True):
        expected = measure_face_areas(mesh, mesh.vertices)
        assert np.allclose(actual[actual > 0], expected, atol=1e-6)
    assert (areas < 3 * measure_face_areas(section.mesh, section.mesh.vertices)).all()
    assert (measure_face_areas(section.mesh, section.rest_positions) > 0).all()


def test_retracting_legs_stay_attached_and_the_morph_stays_symmetric():
    section = build_section(Tables(build_table(), build_table(1.0, has_pedestal=True)), 0)
    for pose in section.poses:
        is_visible = measure_face_areas(section.mesh, pose) > 1e-9
        mesh = replace(section.mesh, vertices=pose).select_faces(is_visible)
        assert not count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], 0.005)
        assert np.allclose(mesh.vertices[:, :2].mean(0), 0, atol=0.005)
        assert -0.005 < mesh.vertices[:, 2].min() < 0.05


def test_a_replaced_top_takes_the_outline_and_the_material_of_its_partner():
    section = build_section(Tables(build_table(), build_table(is_round=True, top_role="glass")), 0)
    assert {fade[:3] for fade in section.fades} == {
        ("wood", "wood", "glass"),
        ("wood", "glass", "glass"),
        ("metal", "metal", "metal"),
    }
    # Early on, the round top nearly reaches the corners of the square one.
    is_new = section.key_ranges[:, 0] == 1
    diagonals = (section.poses[3, is_new, :2] / (0.6, 0.4)).sum(1)
    assert diagonals.max() > 1.15 * np.sqrt(2)


def test_the_size_of_a_section_does_not_depend_on_the_number_of_keys(monkeypatch):
    monkeypatch.setattr("spgan_addon.core.morphing.sections.KEYS_PER_SECTION", 2)
    tables = Tables(*(build_table(1 + index / 50, index % 2) for index in range(7)))
    sections = [build_section(tables, index) for index in range(count_sections(len(tables)))]
    assert sections[1].poses.shape == sections[2].poses.shape
    for key in 1, 2, 6:
        areas = [
            measure_face_areas(section.mesh, section.poses[np.abs(section.steps - key).argmin()])
            for section in sections
        ]
        mesh = tables.get_key(key).mesh
        assert np.concatenate(areas).sum() == pytest.approx(
            measure_face_areas(mesh, mesh.vertices).sum()
        )
