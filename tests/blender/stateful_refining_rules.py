"""Rules that set kinds, locks, dimensions, materials and styles, and pick thumbnails."""

import bpy
import numpy as np
from addon_helpers import import_addon_module
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_checks import (
    DIMENSION_NAMES,
    get_shape,
    is_generated,
    is_point_shape,
    list_face_materials,
    list_following_surfaces,
    read_locked_parts,
)
from stateful_machine import SceneMachine, indices, palettes, run_operator, seeds

parts = st.sampled_from(["legs", "back", "arms"])


class RefiningRules(SceneMachine):
    @rule(index=indices, part=parts, kind_index=indices, in_edit_mode=st.booleans())
    def set_part_kind(self, index, part, kind_index, in_edit_mode):
        if self.choose_object(index, is_point_shape):
            kinds = ["none", "any", "sled", "pedestal"] if part == "legs" else ["none", "any"]
            with self.expect_user_data_kept(), self.expect_choices_kept():
                run_operator("object.mode_set", mode="EDIT" if in_edit_mode else "OBJECT")
                run_operator("spgan.set_part_kind", part=part, kind=kinds[kind_index % len(kinds)])
                run_operator("object.mode_set", mode="OBJECT")

    @rule(index=indices, part=parts, is_locked=st.sampled_from([True, True, False]))
    def lock_part(self, index, part, is_locked):
        self.choose_object(index, is_point_shape)
        with self.expect_shapes_unchanged():
            run_operator("spgan.lock_part", part=part, locked=is_locked)

    @rule(index=indices, part=parts, seed=seeds)
    def lock_part_and_set_seed(self, index, part, seed):
        if obj := self.choose_object(index, is_point_shape):
            run_operator("spgan.lock_part", part=part)
            expected = read_locked_parts()
            obj.spgan.seed = seed
            actual = read_locked_parts()
            for key, vertices in expected.items():
                np.testing.assert_allclose(actual[key], vertices, atol=1e-4, err_msg=str(key))
            bpy.ops.ed.undo_push()

    @rule(
        index=indices,
        other_index=indices,
        name=st.sampled_from(DIMENSION_NAMES),
        length=st.sampled_from([0.7, 1.2, 0]),
    )
    def set_dimension(self, index, other_index, name, length):
        obj = self.choose_object(index, is_point_shape, other_index)
        with self.expect_user_data_kept():
            is_set = run_operator("spgan.set_dimensions", **{name: length})
        if is_set and len(bpy.context.selected_objects) == 1:
            assert getattr(obj.spgan, f"use_{name}") == bool(length)
            assert not length or abs(getattr(obj.spgan, name) - length) < 1e-4

    @rule(index=indices, layer_index=indices)
    def toggle_layer(self, index, layer_index):
        obj = self.choose_object(index, is_point_shape)
        if obj and (layers := get_shape(obj).data.spgan.layers):
            with self.expect_user_data_kept(), self.expect_choices_kept():
                layer = layers[layer_index % len(layers)]
                layer.muted = not layer.muted
            bpy.ops.ed.undo_push()

    @rule(index=indices, other_index=indices, palette=palettes)
    def set_palette(self, index, other_index, palette):
        self.choose_object(index, is_generated, other_index)
        with self.expect_shapes_unchanged():
            run_operator("spgan.set_palette", palette=palette)

    @rule(index=indices, role_index=indices)
    def set_role_material(self, index, role_index):
        obj = self.choose_object(index, is_generated)
        refine = import_addon_module("ui.operators.refine")
        if not (roles := list(refine.list_selected_roles(bpy.context).items())):
            return
        role, previous = roles[role_index % len(roles)]
        is_shown = obj in list_following_surfaces() and previous in list_face_materials(obj.data)
        material = bpy.data.materials.new(next(self.user_names))
        is_set = run_operator("spgan.set_role_material", role=role, material=material.name)
        assert not (is_set and is_shown) or material in obj.data.materials[:]

    @rule(index=indices, other_index=indices)
    def match_style(self, index, other_index):
        self.choose_object(index, is_generated, other_index)
        with self.expect_choices_kept():
            run_operator("spgan.match_style")

    @rule(
        index=indices,
        name=st.sampled_from(["browse_part", "browse_shape", "more_like_this"]),
        seed=seeds,
    )
    def pick_variation_thumbnail(self, index, name, seed):
        self.choose_object(index, is_generated)
        values = {"part": "legs"} if name == "browse_part" else {}
        with self.expect_shapes_unchanged():
            run_operator(f"spgan.{name}", seed=seed, count=1, **values)
        self.pick_thumbnail()

    @rule()
    def pick_thumbnail(self):
        with self.expect_user_data_kept(), self.expect_choices_kept():
            run_operator("spgan.pick_thumbnail", index=0)
