"""The `train-classifier` command: train the classifier whose features FPD compares."""

import argparse

import numpy as np
import torch

from spgan_addon.core.common.atomic_io import check_output_path, write_file_atomically
from spgan_addon.core.common.errors import SpganError

from ..data.layouts import parse_category
from ..data.prepare import load_set
from ..evaluation.classifier import PointClassifier


def run_command(arguments: argparse.Namespace) -> None:
    """Write the classifier that the command line `arguments` describe."""
    check_output_path(arguments.out, arguments.overwrite)
    shapes = load_set(arguments.source, arguments.up, arguments.front, "points")
    training = shapes.splits.get("train")
    categories = list(map(parse_category, training.names)) if training else []
    class_names, labels = np.unique(categories, return_inverse=True)
    if training is None or len(class_names) < 2:
        raise SpganError(
            f"{arguments.source}: needs training shapes of at least 2 classes, in a directory "
            f"each, got {len(class_names)}"
        )
    torch.manual_seed(0)
    classifier = PointClassifier(class_names.tolist())
    classifier.train_weights(training.points, labels, 60 * arguments.minutes)
    card = {"data": arguments.data or shapes.data, "terms": arguments.terms or shapes.terms}
    if test := shapes.splits.get("test"):
        predicted = class_names[classifier.predict_labels(test.points)]
        card["accuracy"] = float(np.mean(predicted == list(map(parse_category, test.names))))
        print(f"Accuracy on the test split: {card['accuracy']:.1%}")
    write_file_atomically(arguments.out, classifier.encode_file(card))
