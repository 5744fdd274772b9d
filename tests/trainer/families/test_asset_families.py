"""The families that need an optional package. Each test is skipped without it."""

import numpy as np
import pytest

from trainer.families import get_family

# By bone name: the centre of the cube that the bone moves.
BONE_POSITIONS = {"Body": (0, 0, 2), "Head": (0, -2, 3), "FrontLeg": (0, 0, 0.5), "Tail": (0, 2, 2)}


def compute_part_centres(shape):
    return {
        name: np.concatenate([mesh.vertices[mesh.faces].reshape(-1, 3) for mesh in meshes]).mean(0)
        for name, meshes in shape.parts.items()
    }


def export_rigged_animal(bpy, path):
    """Write a skinned cube per bone, with an action that raises the head."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    for name, position in BONE_POSITIONS.items():
        bone = rig.data.edit_bones.new(name)
        bone.head = position
        bone.tail = np.add(position, (0, 0, 1))
    bpy.ops.object.mode_set(mode="OBJECT")
    for name, position in BONE_POSITIONS.items():
        bpy.ops.mesh.primitive_cube_add(size=1, location=position)
        cube = bpy.context.object
        cube.parent = rig
        cube.vertex_groups.new(name=name).add(range(8), 1, "REPLACE")
        cube.modifiers.new("Armature", "ARMATURE").object = rig
    for frame, offset in (1, 0), (11, 3):
        rig.pose.bones["Head"].location.y = offset
        rig.pose.bones["Head"].keyframe_insert("location", frame=frame)
    bpy.ops.export_scene.gltf(filepath=str(path))


def test_an_animal_is_posed_and_split_by_its_bones(tmp_path):
    export_rigged_animal(pytest.importorskip("bpy"), tmp_path / "animal.glb")
    build_animal = get_family("animal", tmp_path).builders["animal"]
    head_offsets = []
    for seed in range(8):
        centres = compute_part_centres(build_animal(seed))
        assert centres.keys() == {"head", "torso", "legs", "tail"}
        assert centres["head"][1] < centres["torso"][1] < centres["tail"][1]
        assert centres["legs"][2] < centres["torso"][2]
        head_offsets.append(centres["head"][2] - centres["torso"][2])
    assert np.ptp(head_offsets) > 1


def test_a_human_is_upright_and_determined_by_its_seed():
    pytest.importorskip("anny")
    build_human = get_family("human").builders["human"]
    first, repeated, other = (compute_part_centres(build_human(seed)) for seed in (0, 0, 1))
    assert first.keys() == {"head", "torso", "arms", "legs"}
    assert first["head"][2] > first["torso"][2] > first["legs"][2]
    np.testing.assert_array_equal(first["arms"], repeated["arms"])
    assert np.abs(first["arms"] - other["arms"]).max() > 1e-3
