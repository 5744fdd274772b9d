from itertools import count
from types import SimpleNamespace

import numpy as np
from support.training_helpers import run_spgan

from trainer.data.prepare import load_set
from trainer.evaluation.classifier import PointClassifier


def test_the_classifier_separates_rods_from_discs(set_directory, tmp_path, monkeypatch, capsys):
    # Each step takes one second of this clock.
    clock = SimpleNamespace(monotonic=count().__next__)
    monkeypatch.setattr("trainer.evaluation.classifier.time", clock)
    monkeypatch.setattr("trainer.evaluation.classifier.BATCH_SIZE", 6)
    monkeypatch.setattr("trainer.evaluation.classifier.CLASSIFIER_POINT_COUNT", 64)
    source = set_directory / "points.npz"
    path = tmp_path / "classifier.safetensors"
    assert run_spgan("train-classifier", source, "--minutes", 1, "--out", path) == 0
    assert "test split: 100.0%" in capsys.readouterr().out
    classifier = PointClassifier.read_file(path)
    labels = classifier.predict_labels(load_set(source).splits["test"].points)
    assert np.array(classifier.class_names)[labels].tolist() == ["a", "b", "a", "b"]


def test_a_set_of_one_class_is_refused(set_directory, tmp_path, capsys):
    source = tmp_path / "one-class.npz"
    load_set(set_directory / "points.npz", categories=["a"]).write_file(source)
    path = tmp_path / "classifier.safetensors"
    assert run_spgan("train-classifier", source, "--out", path) == 1
    assert "at least 2 classes" in capsys.readouterr().err
    assert not path.exists()
