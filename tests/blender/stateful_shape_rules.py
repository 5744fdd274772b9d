"""Rules that generate, edit, key and mesh shapes."""

import bpy
from addon_helpers import import_addon_module
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_checks import get_shape, is_following, is_generated, is_point_shape
from stateful_machine import SceneMachine, has_object_capacity, indices, models, run_operator, seeds


class ShapeRules(SceneMachine):
    @rule(model=models, seed=seeds)
    def generate_shape(self, model, seed):
        if has_object_capacity():
            with self.expect_shapes_unchanged():
                run_operator("spgan.generate", model=model, seed=seed, surface=self.is_meshed)

    @rule(index=indices, model=models, seed=seeds)
    def fill_box(self, index, model, seed):
        # The bounds of a point shape depend on whether Blender last evaluated it in Edit Mode.
        self.choose_object(index, lambda obj: "spgan_class" in obj and not is_point_shape(obj))
        with self.expect_user_data_kept(), self.expect_choices_kept():
            run_operator("spgan.fill_box", model=model, seed=seed)

    @rule(index=indices, seed=seeds)
    def set_seed(self, index, seed):
        if obj := self.choose_object(index):
            with self.expect_user_data_kept(), self.expect_choices_kept():
                obj.spgan.seed = seed
            bpy.ops.ed.undo_push()

    @rule(index=indices)
    def set_variety_and_restore(self, index):
        obj = self.choose_object(index, is_point_shape)
        if obj and not get_shape(obj).data.shape_keys:
            # A rounding error in the latent may change the sources of a mesh.
            with self.expect_shapes_unchanged(lambda obj: not is_following(obj)):
                obj.spgan.variety -= 0.25
                obj.spgan.variety += 0.25
            bpy.ops.ed.undo_push()

    @rule(
        index=indices,
        other_index=indices,
        part=st.sampled_from(["legs", "back"]),
        name=st.sampled_from(["resample_part", "take_part", "add_layer", "compose", "variations"]),
        in_edit_mode=st.booleans(),
    )
    def edit_part(self, index, other_index, part, name, in_edit_mode):
        if has_object_capacity():
            self.choose_object(index, is_point_shape, other_index)
            with self.expect_user_data_kept(), self.expect_choices_kept():
                run_operator("spgan.select_part", part=part)
                if not in_edit_mode:
                    run_operator("object.mode_set", mode="OBJECT")
                run_operator(f"spgan.{name}", **({"count": 2} if name == "variations" else {}))
                run_operator("object.mode_set", mode="OBJECT")

    @rule(index=indices, name=st.sampled_from(["pick_variation", "discard_variations"]))
    def close_row(self, index, name):
        self.choose_object(index, lambda obj: "spgan_variation" in get_shape(obj))
        with self.expect_user_data_kept():
            run_operator(f"spgan.{name}")

    @rule(
        index=indices,
        name=st.sampled_from(
            ["follow_edits", "key_shape", "delete_key", "discard_edit", "loop", "remove_layer"]
        ),
    )
    def edit_recipe(self, index, name):
        self.choose_object(index)
        with self.expect_user_data_kept():
            run_operator(f"spgan.{name}")

    @rule(
        index=indices,
        other_index=indices,
        name=st.sampled_from(
            ["use_model_parts", "transfer_parts", "make_points", "make_surface", "morph_between"]
        ),
    )
    def add_derived_object(self, index, other_index, name):
        values = {"count": 500} if name == "make_points" else {}
        other_indices = [] if name.startswith("make") else [other_index]
        if has_object_capacity():
            self.choose_object(index, is_point_shape, *other_indices)
            # The mesh of a keyed shape is built again at the current frame.
            with self.expect_shapes_unchanged(lambda obj: not is_following(obj)):
                run_operator(f"spgan.{name}", **values)

    @rule(index=indices, name=st.sampled_from(["embed", "show", "hide", "palette", "detach"]))
    def update_mesh_link(self, index, name):
        obj = self.choose_object(index)
        with self.expect_user_data_kept():
            if name == "palette" and obj:
                obj.spgan.palette = "Walnut"
                bpy.ops.ed.undo_push()
            elif name == "detach":
                run_operator("spgan.detach_surface")
            elif name == "show":
                run_operator("spgan.show_shape")
        # These remove the shape from the scene, and the user's data stays on it.
        if name == "embed" and has_object_capacity():
            run_operator("spgan.make_surface", embed=True)
        elif name == "hide":
            run_operator("spgan.show_shape", show=False)

    @rule(index=indices, frame=st.sampled_from([5, 9]), seed=seeds)
    def key_two_frames(self, index, frame, seed):
        if obj := self.choose_object(index, is_generated):
            with self.expect_user_data_kept():
                run_operator("spgan.key_shape")
                bpy.context.scene.frame_set(frame)
                obj.spgan.seed = seed
                run_operator("spgan.key_shape")

    @rule(
        index=indices,
        options=st.sampled_from(
            [{"separate_parts": True}, {"separate_parts": False}, {"triangles": 300}]
        ),
    )
    def set_mesh_options(self, index, options):
        if has_object_capacity() and self.choose_object(index, is_following):
            with self.expect_choices_kept():
                run_operator("spgan.make_surface", **options)

    @rule(index=indices, model=models)
    def replace_customised_shape(self, index, model):
        obj = self.choose_object(index, lambda obj: "spgan_fingerprint" in obj)
        if obj is None:
            return
        obj.modifiers.new(next(self.user_names), "DISPLACE").strength = 0
        self.customised_names.add(obj.name)
        with self.expect_user_data_kept():
            if "spgan_variation" in get_shape(obj):
                run_operator("spgan.discard_variations")
            elif import_addon_module("scene.names").is_fill(obj):
                run_operator("spgan.fill_box", model=model)
        bpy.ops.ed.undo_push()
