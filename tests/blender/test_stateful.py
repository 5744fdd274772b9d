"""Random sequences of the add-on's operators and Blender's own.

SPGAN_STATEFUL_EXAMPLES raises the number of sequences, and SPGAN_STATEFUL_SEED chooses others.
"""

import os

import pytest
from addon_helpers import run_operator
from asset_helpers import add_chair_collection
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test
from stateful_asset_rules import DescriptionRules, OwnAssetRules
from stateful_blender_rules import BlenderRules
from stateful_export_rules import ExportRules
from stateful_refining_rules import RefiningRules
from stateful_shape_rules import ShapeRules

EXAMPLE_COUNT = int(os.environ.get("SPGAN_STATEFUL_EXAMPLES", 8))


class EditingMachine(ShapeRules, RefiningRules, BlenderRules):
    """The rules that change existing shapes."""


class FullMachine(EditingMachine, DescriptionRules, OwnAssetRules, ExportRules):
    """All rules."""


def run_sequences(create_machine, example_count):
    run_state_machine_as_test(
        seed(int(os.environ.get("SPGAN_STATEFUL_SEED", 0)))(create_machine),
        settings=settings(
            max_examples=example_count,
            stateful_step_count=30,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )


@pytest.mark.parametrize("is_meshed", [False, True], ids=["points", "meshes"])
def test_mixed_edits_lose_nothing_and_raise_no_traceback(is_meshed):
    run_sequences(lambda: EditingMachine(is_meshed), EXAMPLE_COUNT // 4)


def test_all_operators_lose_nothing_and_raise_no_traceback(tmp_path, monkeypatch):
    path = tmp_path / "studio.library.safetensors"
    collection = add_chair_collection(tmp_path)
    run_operator("build_library", collection=collection.name, filepath=str(path))
    monkeypatch.setattr(OwnAssetRules, "library_path", path)
    run_sequences(lambda: FullMachine(is_meshed=True), EXAMPLE_COUNT // 2)
