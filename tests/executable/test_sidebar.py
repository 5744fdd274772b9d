"""The sidebar in Blender's GUI, operated with simulated input in a 1600 x 900 window."""

import json
import shutil
from pathlib import Path

import pytest

DISPLAY_OPTIONS = "-screen 0 1600x900x24 -nocursor"
pytestmark = pytest.mark.skipif(not shutil.which("xvfb-run"), reason="xvfb-run is not installed")


@pytest.fixture(scope="module")
def run_scenario(run_blender, tmp_path_factory):
    """Return a function that runs a module of this directory in the GUI, and returns its result."""

    def run_scenario(module_name):
        directory = tmp_path_factory.mktemp(module_name)
        for name in module_name, "gui_driver":
            shutil.copy(Path(__file__).with_name(f"{name}.py"), directory)
        expression = f"import sys; sys.path.append(sys.argv[-1]); import {module_name}"
        process = run_blender(
            *("--enable-event-simulate", "--python-expr", expression, "--", directory),
            launcher=("xvfb-run", "-a", "-s", f"{DISPLAY_OPTIONS} -fbdir {directory}"),
        )
        assert "Traceback" not in process.stdout + process.stderr, process.stdout + process.stderr
        return json.loads((directory / "observed.json").read_text("utf-8"))

    return run_scenario


@pytest.fixture(scope="module")
def observed(run_scenario):
    return run_scenario("sidebar_steps")


def test_browse_shows_further_thumbnails_and_clicks_leave_one_object(observed):
    first_page, second_page = observed["pages"]
    assert len({*first_page, *second_page}) == 12
    assert observed["objects_after_browsing"] == []
    assert observed["picked_seeds"] == [second_page[4]]
    assert len(set(observed["similar_seeds"]) - {second_page[4]}) == 6


@pytest.mark.parametrize("operator", ["generate", "make_collection", "make_surface", "fill_box"])
def test_esc_restores_the_scene_and_leaves_nothing_to_redo(observed, operator):
    before, during, after, after_redo = observed["cancelled"][operator]
    assert before == after == after_redo != during
    assert observed["collection_count"] == 0


def test_a_modal_operator_is_one_undo_step(observed):
    assert observed["undo_counts"] == [8, 0]


def test_a_click_does_not_repeat_the_seed_or_the_model_of_the_previous_one(observed):
    assert observed["generated"] == [["chair", 0], ["chair", 1], ["table", 2]]
    assert len({seed for (seed,) in observed["resampled"]}) == 3


@pytest.fixture(scope="module")
def tasks(run_scenario):
    return run_scenario("task_steps")


def test_each_task_takes_at_most_five_actions(tasks):
    assert len(tasks) == 4
    assert all(task["action_count"] <= 5 for task in tasks.values())


def test_a_bar_stool_75_cm_high(tasks):
    assert tasks["make_bar_stool"]["height"] == pytest.approx(0.75, rel=0.01)
    assert tasks["make_bar_stool"]["object_count"] == 1


def test_the_same_chair_without_arms(tasks):
    task = tasks["remove_arms"]
    assert sorted(["arms", *task["parts_after"]]) == task["parts_before"]
    assert task["max_move"] < 0.01


def test_a_dining_table_with_six_matching_chairs(tasks):
    task = tasks["make_dining_set"]
    assert task["names"] == ["chair"] * 6 + ["table"]
    assert len(set(task["chair_seeds"])) == len(set(task["palettes"])) == 1
    assert min(task["alignments"]) > 0.5


def test_twenty_different_rocks_on_a_terrain(tasks):
    task = tasks["scatter_rocks"]
    assert len(task["mesh_names"]) == len(set(task["mesh_names"])) == 20
    assert task["max_gap"] < 0.01
    assert task["visible_object_count"] == 2
