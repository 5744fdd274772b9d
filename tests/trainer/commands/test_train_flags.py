"""The flags of `train` that determine a model's size, symmetry and terms."""

import numpy as np
import pytest
from support.training_helpers import run_training

from spgan_addon.core import load_model
from trainer.data.prepare import load_set


def train_one_step(set_path, directory, options=""):
    path = directory / "a.safetensors"
    assert run_training(set_path, path, f"--steps 1 --fit-share 1 --overwrite {options}") == 0
    return load_model(path).file


def test_flags_override_the_size_symmetry_and_terms_of_a_point_set(set_directory, tmp_path):
    set_path = set_directory / "points.npz"
    options = "--points 256 --set fit_batch_size=4"
    default = train_one_step(set_path, tmp_path, options)
    assert default.metres_per_unit == 2 and default.size_predictor is not None
    assert default.architecture.mirror
    assert default.card.terms == "CC0"

    file = train_one_step(set_path, tmp_path, f"{options} --height 3 --no-mirror --terms CC-BY")
    heights = np.ptp(load_set(set_path).splits["train"].points[..., 2].astype(float), axis=1)
    assert np.median(heights) * file.metres_per_unit == pytest.approx(3)
    assert file.size_predictor is None and not file.architecture.mirror
    assert file.card.terms == "CC-BY"


def test_height_sets_the_default_box_of_every_voxel_class(set_directory, tmp_path):
    file = train_one_step(set_directory / "voxels.npz", tmp_path, "--set batch_size=2 --height 3")
    heights = {name: category.size[2] for name, category in file.categories.items()}
    assert heights == pytest.approx({"a": 3, "b": 3})
