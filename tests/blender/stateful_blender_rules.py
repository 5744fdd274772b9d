"""Rules that use Blender's own operators, undo and files."""

import bpy
import numpy as np
from addon_helpers import get_world_points, save_and_reload
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_checks import (
    assert_no_library_is_stored,
    is_point_shape,
    list_objects,
    read_choices,
    read_materials,
    read_shapes,
)
from stateful_machine import SceneMachine, has_object_capacity, indices, run_operator


def has_animated_transform(obj):
    return bool(obj.animation_data and obj.animation_data.action)


class BlenderRules(SceneMachine):
    @rule(frame=st.sampled_from([1, 5, 9]))
    def set_frame_and_restore(self, frame):
        scene = bpy.context.scene
        scene.frame_set(frame)
        with self.expect_shapes_unchanged():
            scene.frame_set(frame + 2)
            scene.frame_set(frame)
        bpy.ops.ed.undo_push()

    @rule(index=indices, angle=st.sampled_from([0, 0.7]), scale=st.sampled_from([1, 0.6, 1.5]))
    def transform_object(self, index, angle, scale):
        # A rotation under a parent's non-uniform scale is a shear, which Blender itself loses.
        if obj := self.choose_object(index, lambda obj: obj.parent is None):
            with self.expect_user_data_kept():
                obj.location.x += 1
                obj.rotation_euler.z += angle
                obj.scale *= scale
                if "spgan_class" in obj and not obj.animation_data:
                    obj.scale.z *= 1.1
            bpy.context.scene.frame_set(bpy.context.scene.frame_current)
            bpy.ops.ed.undo_push()

    def choose_static_objects(self, index, with_children):
        """Select objects that Blender itself keeps in place when it transforms their data."""

        def is_static(obj):
            return not has_animated_transform(obj) and (obj.data is None or obj.data.users == 1)

        bpy.ops.object.select_all(action="DESELECT")
        obj = self.choose_object(index, is_static)
        children = list_objects(lambda other: other.parent == obj and is_static(other))
        for child in children if obj and with_children else ():
            child.select_set(True)

    @rule(index=indices, with_children=st.booleans(), only_scale=st.booleans())
    def apply_transform(self, index, with_children, only_scale):
        self.choose_static_objects(index, with_children)
        with self.expect_shapes_unchanged():
            run_operator("object.transform_apply", location=not only_scale, rotation=not only_scale)

    @rule(index=indices, with_children=st.booleans())
    def set_origin(self, index, with_children):
        self.choose_static_objects(index, with_children)
        with self.expect_shapes_unchanged():
            run_operator("object.origin_set", type="ORIGIN_GEOMETRY")

    @rule(index=indices)
    def add_parent_empty(self, index):
        if obj := self.choose_object(index, lambda obj: not has_animated_transform(obj)):
            with self.expect_shapes_unchanged():
                run_operator("object.empty_add", location=(0, 2, 0))
                obj.select_set(True)
                run_operator("object.parent_set", keep_transform=True)

    @rule(index=indices, linked=st.booleans())
    def duplicate_object(self, index, linked):
        if has_object_capacity() and (obj := self.choose_object(index)):
            for child in list_objects(lambda other: other.parent == obj):
                child.select_set(True)
            with self.expect_shapes_unchanged():
                run_operator("object.duplicate", linked=linked)

    @rule(index=indices, kind=st.sampled_from(["modifier", "material", "group", "vertex", "name"]))
    def add_user_data(self, index, kind):
        obj = self.choose_object(index, lambda obj: obj.type == "MESH" and obj.data.vertices)
        if obj is None:
            return
        name = next(self.user_names)
        if kind == "modifier":
            obj.modifiers.new(name, "DISPLACE").strength = 0
        elif kind == "material":
            obj.active_material = bpy.data.materials.new(name)
        elif kind == "group":
            obj.vertex_groups.new(name=name)
        elif kind == "name":
            obj.name = name
        else:
            run_operator("object.mode_set", mode="EDIT")
            run_operator("mesh.select_all", action="DESELECT")
            run_operator("mesh.select_random", ratio=0.004)
            run_operator("transform.translate", value=(0, 0, 0.05))
            run_operator("object.mode_set", mode="OBJECT")
        self.customised_names.add(obj.name)
        bpy.ops.ed.undo_push()

    @rule(index=indices)
    def apply_modifier(self, index):
        if obj := self.choose_object(index, lambda obj: len(obj.modifiers)):
            run_operator("object.modifier_apply", modifier=obj.modifiers[0].name)

    @rule(index=indices, other_index=st.none() | indices)
    def join_objects(self, index, other_index):
        if other_index is None:
            run_operator("mesh.primitive_cube_add", size=0.4, location=(0, 0, 1))
            cube = bpy.context.object
            self.choose_object(index, lambda obj: obj.type == "MESH")
            cube.select_set(True)
        else:
            self.choose_object(index, lambda obj: obj.type == "MESH", other_index)
        run_operator("object.join")

    @rule(index=indices)
    def split_part(self, index):
        if self.choose_object(index, is_point_shape):
            run_operator("spgan.select_part", part="back")
            run_operator("mesh.separate", type="SELECTED")
            run_operator("object.mode_set", mode="OBJECT")

    @rule(index=indices, use_global=st.booleans())
    def delete_object(self, index, use_global):
        self.choose_object(index)
        run_operator("object.delete", use_global=use_global)

    @rule(step_count=st.integers(1, 3), redo=st.booleans())
    def restore_undo_step(self, step_count, redo):
        self.customised_names.clear()
        bpy.ops.ed.undo_push()
        expected = read_shapes()
        expected_settings = read_choices(), read_materials()
        undone_count = sum(
            bool(bpy.ops.ed.undo.poll() and bpy.ops.ed.undo()) for _ in range(step_count)
        )
        if redo:
            for _ in range(undone_count):
                bpy.ops.ed.redo()
            actual = read_shapes()
            assert all(np.allclose(actual[name], expected[name], atol=2e-3) for name in expected)
            assert (read_choices(), read_materials()) == expected_settings
        run_operator("object.mode_set", mode="OBJECT")

    @rule()
    def reload_file(self):
        expected_materials = read_materials()
        with self.expect_shapes_unchanged(), self.expect_choices_kept():
            save_and_reload(self.directory / "scene.blend")
        assert read_materials() == expected_materials
        assert_no_library_is_stored(self.directory / "scene.blend")

    @rule(index=indices)
    def append_object(self, index):
        obj = self.choose_object(index, lambda obj: obj.type == "MESH" and obj.parent is None)
        if obj is None or not has_object_capacity():
            return
        path = str(self.directory / f"{next(self.user_names)}.blend")
        bpy.data.libraries.write(path, {obj})
        with self.expect_shapes_unchanged():
            with bpy.data.libraries.load(path) as (_, appended):
                appended.objects = [obj.name]
            bpy.context.collection.objects.link(appended.objects[0])
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)
        assert np.allclose(get_world_points(appended.objects[0]), get_world_points(obj), atol=2e-3)
        bpy.ops.ed.undo_push()
