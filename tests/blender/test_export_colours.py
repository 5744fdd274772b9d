"""Exported points and faces have the colours and materials that the viewport displays."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    generate_shape,
    run_builtin_gltf_export,
    run_operator,
)
from export_helpers import (
    GREEN,
    add_green_legs,
    create_object,
    enable_live_surface,
    export_file,
    find_nearest,
    get_displayed_geometry,
    make_coloured_surface,
)
from file_readers import Usd, UsdGeom, UsdShade, read_file
from support.gltf_checks import read_gltf_json


@pytest.mark.parametrize("file_format", ["PLY", "GLTF", "USD"])
def test_points_keep_their_order_and_colours(file_format, tmp_path):
    obj = generate_shape(2)
    expected_colours = [value.color[:3] for value in obj.data.attributes["sphere_colour"].data]
    actual = read_file(export_file(tmp_path, file_format))
    assert np.allclose(actual.positions, get_displayed_geometry([obj])[0], atol=1e-5)
    assert np.allclose(actual.colours, expected_colours, atol=0.006)


def compute_green_weights(obj):
    """Return each displayed vertex's fraction of green faces, or a point's weight in the legs."""
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    if not mesh.polygons:
        legs = obj.vertex_groups["legs"].index
        return np.array([sum(g.weight for g in v.groups if g.group == legs) for v in mesh.vertices])
    counts = np.zeros((len(mesh.vertices), 2))
    for face in mesh.polygons:
        counts[list(face.vertices), int(mesh.materials[face.material_index].name == "green")] += 1
    return counts[:, 1] / counts.sum(1)


@pytest.mark.parametrize("kind", ["points", "live surface", "surface"])
def test_part_materials_colour_their_parts(kind, tmp_path):
    obj = add_green_legs(generate_shape(2))
    if kind == "live surface":
        enable_live_surface(obj)
    elif kind == "surface":
        obj = make_coloured_surface(face_count=2000)
    expected_positions, _ = get_displayed_geometry([obj])
    weights = compute_green_weights(obj)
    paths = [export_file(tmp_path, file_format) for file_format in ("PLY", "GLTF", "USD")]
    if kind != "points":
        paths += [export_file(tmp_path, "OBJ"), tmp_path / "blender.glb"]
        run_builtin_gltf_export(filepath=str(paths[-1]), use_selection=True)
    for path in paths:
        positions, colours, _ = read_file(path)
        actual_weights = weights[find_nearest(positions, expected_positions)[0]]
        is_green = np.abs(colours - GREEN[:3]).max(1) < 0.01
        assert is_green.any() and is_green[actual_weights == 1].all(), path.name
        assert not is_green[actual_weights == 0].any(), path.name
        assert np.ptp(colours[actual_weights == 0], axis=1).mean() > 0.2, path.name
    if kind != "points":
        materials = read_gltf_json(tmp_path / "shape.glb")["materials"]
        assert "green" in [material["name"] for material in materials]
        assert Usd.Stage.Open(str(tmp_path / "shape.usd")).GetPrimAtPath("/root/_materials/green")


def test_a_mesh_keeps_its_own_vertex_colours_and_object_material(tmp_path):
    obj = run_operator("mesh.primitive_cube_add")
    obj.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT").data.foreach_set(
        "color", GREEN * 8
    )
    for file_format in "PLY", "OBJ", "USD":
        assert np.allclose(
            read_file(export_file(tmp_path, file_format)).colours, GREEN[:3], atol=0.01
        )
    obj.data.materials.append(bpy.data.materials.new("on mesh"))
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = bpy.data.materials.new("on object")
    document = read_gltf_json(export_file(tmp_path, "GLTF"))
    assert [material["name"] for material in document["materials"]] == ["on object"]


@pytest.mark.parametrize("kind", ["dense points", "surface"])
def test_usd_binds_a_material_that_reads_the_colours(kind, tmp_path):
    bpy.context.scene.world = bpy.data.worlds.new("World")
    create_object(kind)
    path = export_file(tmp_path, "USD")
    assert list(tmp_path.iterdir()) == [path]
    stage = Usd.Stage.Open(str(path))
    (prim,) = [prim for prim in stage.Traverse() if prim.IsA(UsdGeom.PointBased)]
    material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()
    reader, *_ = material.ComputeSurfaceSource()[0].GetInput("diffuseColor").GetConnectedSource()
    assert reader.GetInput("varname").Get() == "displayColor"
    if kind == "dense points":
        points = UsdGeom.Points(prim)
        assert len(points.GetWidthsAttr().Get()) == 500
        assert 0.01 < points.GetWidthsAttr().Get()[0] < 0.1
        assert np.allclose(np.linalg.norm(points.GetNormalsAttr().Get(), axis=1), 1, atol=1e-4)
