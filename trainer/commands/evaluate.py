"""The `evaluate` command: score a model against held-out shapes."""

import argparse
import json
import logging
from dataclasses import replace

from spgan_addon.core.common.atomic_io import check_output_path
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.models.registry import load_model, resolve_model_path
from spgan_addon.core.models.voxel_model import VoxelModel

from ..data.alignment import AlignmentOptions
from ..data.prepare import load_aligned_set
from ..evaluation.classifier import BUNDLED_CLASSIFIER_PATH, PointClassifier
from ..evaluation.points import PointEvaluation
from ..evaluation.recording import write_model_with_scores
from ..evaluation.voxels import VoxelEvaluation
from ..metrics.distribution import DEVIATION_SUFFIX, Scores
from ..previews import write_png
from ..training.device import DeviceContext

logger = logging.getLogger(__name__)


def run_command(arguments: argparse.Namespace) -> None:
    """Print the scores that the command line `arguments` specify."""
    if arguments.picture:
        check_output_path(arguments.picture, arguments.overwrite)
    evaluation = _create_evaluation(arguments)
    scores = evaluation.score_model()
    real_scores = evaluation.score_real_shapes() if arguments.real else {}
    if arguments.picture:
        write_png(evaluation.render_nearest_sheet(), arguments.picture)
    if arguments.record:
        write_model_with_scores(evaluation.model.file, scores, resolve_model_path(arguments.model))
    if arguments.json:
        print(json.dumps(scores | {"real": real_scores}, indent=2))
    else:
        _print_table(scores, real_scores)


def _create_evaluation(arguments: argparse.Namespace) -> PointEvaluation | VoxelEvaluation:
    device = DeviceContext(arguments.device).device
    model = load_model(arguments.model)
    alignment = AlignmentOptions(arguments.align)
    load_options = arguments.up, arguments.front, model.kind, arguments.category, alignment
    source_set = load_aligned_set(arguments.reference, *load_options).shapes
    splits = dict(source_set.splits)
    split_name = next(name for name in ("test", "val", "train") if name in splits)
    reference = splits.pop(split_name)
    training = splits.get("train")
    if len(reference.names) < 2:
        raise SpganError(
            f"{arguments.reference}: needs at least 2 shapes in its {split_name} split, "
            f"got {len(reference.names)}"
        )
    if split_name != "test":
        caveat = " If the model was trained on them, the scores are optimistic."
        logger.warning(
            f"{arguments.reference}: has no test split; comparing with the "
            f"{len(reference.names):,} shapes of its {split_name} split."
            + (caveat if split_name == "train" else "")
        )
    if arguments.training:
        training_set = load_aligned_set(arguments.training, *load_options).shapes
        training_splits = training_set.splits
        source_set = replace(source_set, tags=training_set.tags | source_set.tags)
        training = training_splits.get("train") or next(iter(training_splits.values()))
    if arguments.picture and not training:
        raise SpganError("--picture needs training shapes; pass --training")
    if isinstance(model, VoxelModel):
        return VoxelEvaluation(model, reference, training, source_set.tags, device, arguments.draws)
    classifier = None
    if arguments.classifier or BUNDLED_CLASSIFIER_PATH.exists():
        classifier = PointClassifier.read_file(arguments.classifier or BUNDLED_CLASSIFIER_PATH)
    else:
        logger.info("FPD is omitted: this installation has no classifier; pass --classifier")
    return PointEvaluation(
        model, reference, training, source_set, classifier, device, arguments.draws
    )


def _format_score(scores: Scores, name: str) -> str:
    """Return the score `name` with its standard deviation, if it has one, in a fixed width."""
    mean = f"{scores[name]:.2f}" if name in scores else ""
    deviation = scores.get(name + DEVIATION_SUFFIX)
    return f"{mean:>8}" + ("" if deviation is None else f" +- {deviation:.2f}").ljust(9)


def _print_table(scores: Scores, real_scores: Scores) -> None:
    names = [name for name in scores if not name.endswith(DEVIATION_SUFFIX)]
    width = max(map(len, names)) + 2
    print(f"{'':{width}}{'model':>8}" + (f"{'real':>17}" if real_scores else ""))
    for name in names:
        row = f"{name:{width}}{_format_score(scores, name)}{_format_score(real_scores, name)}"
        print(row.rstrip())
