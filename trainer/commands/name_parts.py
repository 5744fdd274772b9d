"""The `name-parts` command: add a family's named parts to a model that was trained on it."""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from spgan_addon.core.assembly.lookup import load_library
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model, resolve_model_path

from ..data.prepare import FAMILY_TEST_SHAPES
from ..evaluation import part_labels
from ..evaluation.recording import write_model_with_scores
from ..families import get_family
from ..families.primitives import FamilyShape

# A family's first seeds are never trained on. Some test the labels, and the next provide them.
LABELLING_SHAPE_COUNT = 20
TEST_SHAPE_COUNT = 10
ASSEMBLED_SHAPE_COUNT = 60
# Further shapes are added for parts that have fewer examples than this.
MIN_SHAPES_PER_PART = 3


def _select_labelling_shapes(build_shape: Callable[[int], FamilyShape]) -> list[FamilyShape]:
    """Return the first shapes after the test shapes, and later ones that have a rare part."""
    shapes: list[FamilyShape] = []
    part_counts = Counter[str]()
    for seed in range(TEST_SHAPE_COUNT, FAMILY_TEST_SHAPES):
        shape = build_shape(seed)
        part_names = [name for name, solids in shape.parts.items() if solids]
        has_rare_part = any(part_counts[name] < MIN_SHAPES_PER_PART for name in part_names)
        if len(shapes) < LABELLING_SHAPE_COUNT or has_rare_part:
            shapes.append(shape)
            part_counts.update(part_names)
    return shapes


def run_command(arguments: argparse.Namespace) -> None:
    """Rewrite the file of `arguments.model` with named parts and their scores."""
    model = load_point_model(arguments.model)
    (build_shape,) = get_family(arguments.family, arguments.source).builders.values()
    label_shape = partial(part_labels.label_matched_shape, model)
    if arguments.library:
        library = load_library(arguments.library)
        label_seed = partial(part_labels.label_assembled_shape, model, library)
        labelling_shapes = list(map(label_seed, range(ASSEMBLED_SHAPE_COUNT)))
        part_names = list(library.part_names)
    else:
        sources = _select_labelling_shapes(build_shape)
        labelling_shapes = list(map(label_shape, sources))
        part_names = list(dict.fromkeys(name for shape in sources for name in shape.parts))
    test_shapes = [label_shape(build_shape(seed)) for seed in range(TEST_SHAPE_COUNT)]
    parts = part_labels.assign_parts_by_vote(labelling_shapes, part_names)
    examples = part_labels.build_part_examples(model, labelling_shapes, list(parts))
    file = replace(model.file, parts=parts, part_examples=examples)

    # The baseline copies the labels of the one shape that has the most parts.
    baseline = max(labelling_shapes, key=lambda shape: len(set(shape.sample_labels)))
    predict_labels = partial(part_labels.predict_sphere_labels, PointModel("", file))
    scores = {
        "IoU from one shape": part_labels.compute_mean_iou(
            test_shapes, lambda _: baseline.sphere_labels
        ),
        "IoU of named parts": part_labels.compute_mean_iou(test_shapes, predict_labels),
    }
    write_model_with_scores(file, scores, resolve_model_path(arguments.model))
    summaries = [f"Mean {name}: {score:.2f}." for name, score in scores.items()]
    print(f"Named {', '.join(parts)}.", *summaries)
