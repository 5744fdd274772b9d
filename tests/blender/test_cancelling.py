"""Cancelling a long operation at any of its steps leaves neither data nor files."""

from itertools import islice

import bpy
import pytest
from addon_helpers import generate_shape, import_addon_module
from export_helpers import capture_scene_state, create_morph


def cancel_after_steps(steps, step_count):
    """Do what an additive operator does on Esc after `step_count` steps."""
    added_data = import_addon_module("scene.adapters.rollback").AddedDataLog()
    with added_data.record_additions():
        fractions = list(islice(steps, step_count))
    steps.close()
    added_data.remove_additions()
    assert len(fractions) == step_count
    assert fractions == sorted(fractions) and fractions[-1] < 1


@pytest.mark.parametrize(
    ("format_name", "step_count"), [("GLTF", 3), ("USD", 5), ("PLY", 4), ("ALEMBIC", 1)]
)
def test_a_cancelled_animation_export_writes_no_file(format_name, step_count, tmp_path):
    if format_name == "ALEMBIC" and not bpy.app.build_options.alembic:
        pytest.skip("this build of Blender has no Alembic exporter")
    obj = create_morph()
    expected_state = capture_scene_state()
    export_format = import_addon_module("core.formats.export_formats").ANIMATION_FORMATS[
        format_name
    ]
    export_animation = import_addon_module("scene.export.animations").export_animation
    steps = export_animation([obj], tmp_path / "morph", export_format, overwrite=False)
    assert len(list(islice(steps, step_count))) == step_count
    steps.close()
    assert capture_scene_state() == expected_state
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("step_count", [1, 4, 7])
def test_a_cancelled_morph_is_removed_with_its_shape_keys(step_count):
    names = import_addon_module("scene.names")
    first, *others = (names.resolve_shape(generate_shape(seed, surface=True)) for seed in range(4))
    expected_state = capture_scene_state()
    shape = import_addon_module("scene.shapes.point_shape").PointShape(first)
    steps = import_addon_module("scene.editing.blending").add_morph(shape, others, 10, loop=False)
    cancel_after_steps(steps, step_count)
    assert capture_scene_state() == expected_state


def test_a_cancelled_match_leaves_the_original_as_it_was():
    original = generate_shape(surface=True)
    expected_state = capture_scene_state()
    model = import_addon_module("core").load_model("chair")
    match_objects = import_addon_module("scene.editing.reshaping").match_objects
    round_count = len(import_addon_module("core.matching").SCHEDULE)
    cancel_after_steps(match_objects(model, [original], keep_mesh=True), round_count)
    assert capture_scene_state() == expected_state
