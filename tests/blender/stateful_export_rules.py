"""Rules that export objects, and must change neither the scene nor an existing file."""

import bpy
from export_helpers import capture_scene_state
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_machine import SceneMachine, indices, run_operator

ENGINE_FORMATS = ["FBX", "USD", "GLTF"]

game_options = st.sampled_from(
    [
        {"engine": "UNITY", "lod_count": 2},
        {"engine": "UNREAL", "collision": True, "separate_files": True},
        {"engine": "GODOT", "lightmap": True},
        {"atlas": True, "atlas_size": 64},
    ]
)


class ExportRules(SceneMachine):
    def export_selection(self, operator_name, **values):
        """Export to the same path each time, so that a repeated format has to be refused."""
        directory = self.directory / "exported"
        directory.mkdir(exist_ok=True)
        expected_files = {path: path.read_bytes() for path in directory.glob("shape.*")}
        with self.expect_shapes_unchanged():
            expected_state = capture_scene_state()
            run_operator(operator_name, filepath=str(directory / "shape"), **values)
            assert capture_scene_state() == expected_state
        assert all(path.read_bytes() == data for path, data in expected_files.items())

    @rule(
        index=indices,
        other_index=indices,
        file_format=st.sampled_from(["BLEND", "PLY", "OBJ", "VOX", *ENGINE_FORMATS]),
    )
    def export_objects(self, index, other_index, file_format):
        if self.choose_object(index, bool, other_index):
            self.export_selection("spgan.export", format=file_format)

    @rule(index=indices, file_format=st.sampled_from(ENGINE_FORMATS), options=game_options)
    def export_game_asset(self, index, file_format, options):
        if self.choose_object(index):
            self.export_selection("spgan.export", format=file_format, **options)

    @rule(index=indices, file_format=st.sampled_from(["ALEMBIC", *ENGINE_FORMATS]))
    def export_animation(self, index, file_format):
        if self.choose_object(index):
            bpy.context.scene.frame_end = 3
            self.export_selection("spgan.export_animation", format=file_format)
