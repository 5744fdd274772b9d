"""Engine presets, LODs, collision hulls and lightmap UVs, as other programs read them."""

import bpy
import numpy as np
import pytest
from addon_helpers import activate_objects, generate_shape, get_world_points, run_operator
from export_helpers import compute_hausdorff_distance, export_file
from file_readers import Usd, UsdGeom, get_fbx_positions, read_fbx, read_file, trimesh, validate_usd
from support.gltf_checks import read_gltf_json, validate_gltf

IDENTITY = np.eye(4)[:, :3]


def add_chair(name="Café chair"):
    """Add a meshed chair away from the origin. Return it, and its positions over the origin."""
    chair = generate_shape(2, surface=True)
    chair.name = name
    chair.scale = 1, 1.5, 2
    positions = get_world_points(chair)
    chair.location = 3, 4, 5
    chair.rotation_euler.z = 2
    return chair, positions - (0, 0, positions[:, 2].min())


def test_fbx_has_lods_and_hulls_where_the_object_is(tmp_path):
    chair, _ = add_chair("chair")
    bpy.data.objects.new("chair_LOD1", None)
    document = read_fbx(export_file(tmp_path, "FBX", lod_count=3, collision=True, lightmap=True))
    nodes = document["nodes"]
    lods = [nodes.pop(f"chair_LOD{level}") for level in range(3)]
    counts = [lod["triangle_count"] for lod in lods]
    assert counts[0] == len(chair.data.loop_triangles)
    assert counts[1:] == pytest.approx([counts[0] / 2, counts[0] / 4], rel=0.05)
    assert all(lod["uv_sets"] == ["UVMap", "Lightmap"] and lod["parent"] == "chair" for lod in lods)
    assert set(lods[0]["materials"]) == {material.name for material in chair.data.materials}
    expected = get_world_points(chair)
    assert compute_hausdorff_distance(get_fbx_positions(document, lods[0]), expected) < 1e-4
    del nodes["chair"]
    assert sorted(nodes) == [f"UCX_chair_LOD0_{index:02d}" for index in range(len(nodes))]
    assert len(nodes) >= len(chair.vertex_groups) > 1
    hull_positions = np.vstack([get_fbx_positions(document, node) for node in nodes.values()])
    assert hull_positions[:, 2].min() == pytest.approx(expected[:, 2].min(), abs=0.005)


def test_unreal_gets_centimetres_z_up_and_a_lod_group(tmp_path):
    x, y, z = add_chair()[1].T
    run_operator(
        "export", filepath=str(tmp_path / "a"), engine="UNREAL", lod_count=2, collision=True
    )
    document = read_fbx(tmp_path / "a.fbx")
    nodes = document["nodes"]
    assert document["metres_per_unit"] == pytest.approx(0.01)
    assert document["axes"] == ["+X", "+Z", "-Y"]
    assert all(np.allclose(node["matrix"], IDENTITY, atol=1e-6) for node in nodes.values())
    assert nodes["SM_Cafe_chair"]["is_lod_group"]
    children = [name for name, node in nodes.items() if node["parent"] == "SM_Cafe_chair"]
    assert children == ["SM_Cafe_chair_LOD0", "SM_Cafe_chair_LOD1"]
    assert "UCX_SM_Cafe_chair_LOD0_00" in nodes
    # The front, -Y in Blender, is +X.
    expected = 100 * np.column_stack([-y, x, z])
    assert compute_hausdorff_distance(nodes[children[0]]["positions"], expected) < 0.01


def test_unity_gets_metres_y_up_and_invisible_hulls(tmp_path):
    _, positions = add_chair()
    document = read_fbx(export_file(tmp_path, "FBX", engine="UNITY", lod_count=2, collision=True))
    nodes = document["nodes"]
    assert document["metres_per_unit"] == pytest.approx(1)
    assert document["axes"] == ["+X", "+Y", "+Z"]
    assert all(np.allclose(node["matrix"], IDENTITY, atol=1e-6) for node in nodes.values())
    visible_names = {name for name, node in nodes.items() if node["is_visible"]}
    assert visible_names == {"Cafe_chair", "Cafe_chair_LOD0", "Cafe_chair_LOD1"}
    assert "UCX_Cafe_chair_00" in nodes
    expected = positions[:, [0, 2, 1]] * (1, 1, -1)
    assert compute_hausdorff_distance(nodes["Cafe_chair_LOD0"]["positions"], expected) < 1e-4


def test_godot_gets_one_level_and_collision_suffixes(tmp_path):
    _, positions = add_chair()
    path = export_file(tmp_path, "GLTF", engine="GODOT", lod_count=3, collision=True, lightmap=True)
    assert validate_gltf(path) == []
    document = read_gltf_json(path)
    nodes = {node["name"]: node for node in document["nodes"]}
    root = nodes.pop("Cafe_chair")
    assert root.keys() == {"name", "mesh", "children"}
    assert "TEXCOORD_1" in document["meshes"][root["mesh"]]["primitives"][0]["attributes"]
    assert sorted(nodes) == [f"Cafe_chair_{index:02d}-convcolonly" for index in range(len(nodes))]
    actual = read_file(path).positions
    assert actual.min(0) == pytest.approx(positions.min(0), abs=0.005)
    assert actual.max(0) == pytest.approx(positions.max(0), abs=0.005)


@pytest.mark.parametrize(
    ("engine", "prefix", "up_axis", "metres_per_unit"),
    [("UNREAL", "SM_", "Z", 0.01), ("UNITY", "", "Y", 1)],
)
def test_usd_has_lod_variants_and_convex_colliders(
    engine, prefix, up_axis, metres_per_unit, tmp_path
):
    bpy.context.scene.unit_settings.scale_length = 0.5
    run_operator("mesh.primitive_monkey_add", location=(1, 2, 3)).dimensions = 1, 2, 3
    path = export_file(tmp_path, "USD", engine=engine, lod_count=2, collision=True)
    assert validate_usd(path) == []
    stage = Usd.Stage.Open(str(path))
    assert UsdGeom.GetStageUpAxis(stage) == up_axis
    assert UsdGeom.GetStageMetersPerUnit(stage) == pytest.approx(metres_per_unit)
    meshes = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    hulls = [mesh.GetPrim() for mesh in meshes if mesh.ComputePurpose() == "guide"]
    assert {hull.GetAttribute("physics:approximation").Get() for hull in hulls} == {"convexHull"}
    assert all(hull.HasAPI("PhysicsCollisionAPI") for hull in hulls)
    for level in "LOD1", "LOD0":
        stage.GetPrimAtPath(f"/root/{prefix}Suzanne").GetVariantSet("LOD").SetVariantSelection(
            level
        )
        prims = [
            prim
            for prim in stage.Traverse()
            if prim.IsA(UsdGeom.Mesh) and "UCX" not in prim.GetName()
        ]
        (shown,) = [prim for prim in prims if UsdGeom.Mesh(prim).ComputeVisibility() != "invisible"]
        assert shown.GetName() == f"{prefix}Suzanne_{level}"
    extents = np.ptp(UsdGeom.Mesh(shown).GetPointsAttr().Get(), axis=0) * metres_per_unit
    assert extents == pytest.approx(
        [1, 0.5, 1.5] if engine == "UNREAL" else [0.5, 1.5, 1], abs=1e-3
    )


def test_several_assets_keep_their_layout_and_a_mirrored_one_faces_outward(tmp_path):
    first = run_operator("mesh.primitive_cone_add", location=(5, 0, 0), rotation=(1.5, 0.2, 1))
    second = run_operator("mesh.primitive_cone_add", location=(0, 3, 1))
    second.scale.x = -2
    first.name = "a b"
    second.name = "A.b"
    activate_objects(first, second)
    path = export_file(tmp_path, "GLTF", engine="GODOT")
    assert {node["name"] for node in read_gltf_json(path)["nodes"]} == {"A_b", "a_b_2"}
    expected = np.vstack([get_world_points(first), get_world_points(second)])
    assert compute_hausdorff_distance(read_file(path).positions, expected) < 1e-4
    meshes = trimesh.load_scene(path).dump()
    assert all(mesh.volume > 0 for mesh in meshes)


def test_points_and_formats_without_objects_are_refused(tmp_path):
    generate_shape(2)
    with pytest.raises(RuntimeError, match=r"'chair' has points.*make a surface"):
        export_file(tmp_path, "GLTF", collision=True)
    with pytest.raises(RuntimeError, match="need the format glTF, FBX or USD, got OBJ"):
        export_file(tmp_path, "OBJ", lod_count=2)
    assert not list(tmp_path.iterdir())
