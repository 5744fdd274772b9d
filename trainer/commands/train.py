"""The `train` command: train a model, or resume its run."""

import argparse
import logging
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from spgan_addon.core.assembly.lookup import load_library
from spgan_addon.core.common.atomic_io import check_output_path
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.model_file import ModelCard, ModelFile
from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.models.registry import load_model

from ..data.alignment import AlignmentOptions
from ..data.prepare import load_aligned_set
from ..data.shape_set import ShapeSet, compute_digest
from ..points.dataset import is_symmetric
from ..points.learner import PointLearner
from ..points.stages import create_point_stage
from ..training.attributes import encode_attributes
from ..training.device import DeviceContext
from ..training.loop import TrainingJob, TrainingRun
from ..training.model_export import check_model_path, compute_metres_per_unit, merge_attribution
from ..training.options import Options
from ..training.run_directory import RunDirectory
from ..voxels.learner import VoxelLearner
from ..voxels.stages import create_voxel_stage
from .finishing import get_library_path, poll_cancel_file, publish_model

# Compilation takes about a minute, which a shorter run would not amortise.
MIN_MINUTES_FOR_COMPILATION = 5
MIN_STEPS_FOR_COMPILATION = 1500

logger = logging.getLogger(__name__)


def run_command(arguments: argparse.Namespace) -> None:
    """Train the model that the command line `arguments` describe."""
    _check_output_paths(arguments)
    if arguments.library:
        load_library(arguments.library)
    options = _parse_options(arguments)
    is_long_run = (
        options.steps >= MIN_STEPS_FOR_COMPILATION
        if options.steps
        else options.minutes >= MIN_MINUTES_FOR_COMPILATION
    )
    context = DeviceContext(
        arguments.device,
        compile_kernels=is_long_run if arguments.compile is None else arguments.compile,
        capture_steps=arguments.compile is not False,
    )
    torch.backends.cudnn.benchmark = True
    try:
        with ExitStack() as stack:
            cancellation = stack.enter_context(ExitStack())
            if arguments.cancel_file:
                cancellation.enter_context(poll_cancel_file(arguments.cancel_file))
            job = _load_job(arguments, options, context)
            stack.enter_context(RunDirectory(arguments.out).lock_exclusively(context))
            # Another run may have finished while the set was being read.
            _check_output_paths(arguments)
            run = TrainingRun(job, arguments.out, context, arguments.overwrite)
            try:
                with cancellation:
                    run.train_model()
            except KeyboardInterrupt:
                _keep_unfinished_model(run, arguments)
                raise
            if arguments.library and context.is_main_process:
                publish_model(arguments.out, arguments.out, arguments.library)
    finally:
        context.close_process_group()


def _check_output_paths(arguments: argparse.Namespace) -> None:
    for path in filter(None, (arguments.out, arguments.unfinished_out)):
        check_model_path(path)
        check_output_path(path, arguments.overwrite)
        library_path = get_library_path(path)
        if arguments.library and library_path.resolve() != arguments.library.resolve():
            check_output_path(library_path, arguments.overwrite)


def _keep_unfinished_model(run: TrainingRun, arguments: argparse.Namespace) -> None:
    snapshot_path = run.directory.last_good_model_path
    if arguments.unfinished_out and run.context.is_main_process and snapshot_path.exists():
        publish_model(snapshot_path, arguments.unfinished_out, arguments.library)
        logger.info(f"Wrote the unfinished model to {arguments.unfinished_out}")


def _parse_options(arguments: argparse.Namespace) -> Options:
    if arguments.points and arguments.points % 2:
        raise SpganError(f"--points: expected an even number, got {arguments.points}")
    if arguments.real_sizes and arguments.height:
        raise SpganError("--height gives all shapes one scale; omit it or --real-sizes")
    return Options(
        preset=arguments.preset,
        minutes=arguments.minutes,
        steps=arguments.steps,
        fit_fraction=arguments.fit_share,
        seed=arguments.seed,
        mirror=arguments.mirror,
        block=arguments.block,
        adain=arguments.adain,
        point_scores=arguments.point_scores,
        cube=arguments.cube,
        init=arguments.init,
        box=arguments.box,
        points=arguments.points,
        overrides=dict(arguments.overrides),
    )


def _load_job(
    arguments: argparse.Namespace, options: Options, context: DeviceContext
) -> TrainingJob:
    initial_model = load_model(options.init) if options.init else None
    initial_kind = initial_model.kind if initial_model else None
    kind = arguments.kind or initial_kind
    shapes = load_aligned_set(
        arguments.source,
        arguments.up,
        arguments.front,
        kind,
        arguments.category,
        AlignmentOptions(arguments.align),
        arguments.real_sizes,
    ).shapes
    if initial_kind not in (None, shapes.kind):
        raise SpganError(f"{options.init}: is a model of {initial_kind}, not of {shapes.kind}")
    shape_count = len(shapes.splits["train"].names) if "train" in shapes.splits else 0
    if shape_count < 2:
        raise SpganError(
            f"{arguments.source}: needs at least 2 shapes in its training split, got {shape_count}"
        )
    shapes = shapes.override_attribution(arguments.data, arguments.terms)
    initial_file = initial_model.file if initial_model else None
    return create_job(shapes, options, context, initial_file, arguments.height)


def create_job(
    shapes: ShapeSet,
    options: Options,
    context: DeviceContext,
    initial_file: Any = None,
    height: float | None = None,
) -> TrainingJob:
    """Return a job that trains on the `train` split of `shapes`.

    Args:
        initial_file: The file of a model to fine-tune, of the same kind as `shapes`.
        height: The height of a typical shape, in metres. With it, all shapes have one scale.
    """
    training = shapes.splits["train"]
    description = shapes.data or f"{len(training.names):,} shapes"
    data, terms = merge_attribution(description, shapes.terms, initial_file)
    learns_sizes = shapes.kind == "points" and shapes.has_real_sizes and height is None
    attributes = encode_attributes(
        training.names, shapes.tags, training.radii if learns_sizes else None
    )

    def add_metadata(file: ModelFile, training_record: dict[str, Any]) -> ModelFile:
        if isinstance(file, PointModelFile):
            file = replace(file, metres_per_unit=compute_metres_per_unit(training, height))
        return replace(file, card=ModelCard(data, terms, training_record))

    build_job = partial(
        TrainingJob,
        data_digest=compute_digest(training),
        initial_model_hash=initial_file.hash if initial_file else None,
        add_metadata=add_metadata,
    )
    if shapes.kind == "voxels":
        return build_job(
            options.resolve_for_voxels(initial_file, context.device.type),
            create_learner=partial(
                VoxelLearner,
                training,
                context=context,
                initial_file=initial_file,
                height=height,
                attributes=attributes,
            ),
            create_stage=create_voxel_stage,
        )
    return build_job(
        options.resolve_for_points(
            is_symmetric(training.points), initial_file, context.device.type
        ),
        create_learner=partial(
            PointLearner,
            training.points,
            context=context,
            initial_file=initial_file,
            attributes=attributes,
        ),
        create_stage=create_point_stage,
    )
