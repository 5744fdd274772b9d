"""The `generate` command. Its parser is built without loading the models' modules."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..assembly.lookup import load_library, select_library_path
from ..batch.host import Host
from ..common.errors import SpganError
from ..common.limits import MAX_POINT_COUNT
from ..models.registry import load_model, resolve_model_path
from ..palettes import DEFAULT_PALETTE, PALETTES
from ..runtime.device import InferenceDevice, WorkerSettings
from . import description_flags, output_flags
from .argument_types import Shard, build_number_parser, parse_shard

if TYPE_CHECKING:
    from ..assembly.library import PartLibrary
    from ..batch.jobs import Job

DEFAULT_MODEL = "chair"
SURFACE_METHODS = ("auto", "assemble", "reconstruct")
MIN_FACE_COUNT = 100
MAX_STEP_COUNT = 1000
MAX_VARIATION_COUNT = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `generate` to `parser`."""
    add = parser.add_argument
    add("--model", help=f"a name or a file (default: the description's, or {DEFAULT_MODEL})")
    add("--seeds", default="0", help="such as 0-99 or 3,7,20-25 (default: 0)")
    description_flags.add_arguments(parser)
    output_flags.add_arguments(parser)
    add("--out", type=Path, required=True, metavar="DIR")
    add("--variety", type=float, default=1.0, help="0 is typical and 2 unusual (default: 1)")
    add("--real-size", action="store_true", help="in metres and on the floor, as in Blender")
    add(
        "--points",
        type=build_number_parser(int, 1, MAX_POINT_COUNT),
        metavar="N",
        help="N points, with normals",
    )
    add("--surface", action="store_true", help="a finished mesh; the next seven flags imply it")
    add(
        "--method",
        type=str.lower,
        choices=SURFACE_METHODS,
        help="auto, the default, assembles if there is a library, and else reconstructs",
    )
    add("--library", type=Path, metavar="FILE", help="a part library (default: the model's own)")
    add("--recombine", action="store_true", help="vary the assets of --library, without a model")
    add(
        "--palette",
        type=str.title,
        choices=PALETTES,
        help=f"of the materials (default: {DEFAULT_PALETTE})",
    )
    add("--watertight", action="store_true", help="one closed shell, as stl always is")
    add(
        "--triangles",
        type=build_number_parser(int, MIN_FACE_COUNT),
        metavar="N",
        help="a surface of at most N triangles",
    )
    add(
        "--faces",
        type=build_number_parser(int, MIN_FACE_COUNT),
        metavar="N",
        help="a surface of at most N faces",
    )
    add("--size", type=float, nargs=3, metavar=("W", "D", "H"), help="fill this box, in metres")
    add("--category", metavar="NAME", help="a voxel model's class")
    add(
        "--steps",
        type=build_number_parser(int, 2, MAX_STEP_COUNT),
        metavar="N",
        help="interpolate N shapes from each seed to the next, ends included",
    )
    add("--part", metavar="NAME", help="resample this named part of each shape")
    add(
        "--variations",
        type=build_number_parser(int, 1, MAX_VARIATION_COUNT),
        default=8,
        metavar="N",
        help="of the part, per seed (default: 8)",
    )
    add("--shard", type=parse_shard, default=Shard(), metavar="I/N", help="run shard I of N")
    add(
        "--device",
        choices=("cpu", "cuda", "mps", "torch-cpu"),
        default="cpu",
        help="where the generator runs; torch-cpu tests the GPU code path without a GPU",
    )
    add("--overwrite", action="store_true", help="replace files of the same name")


def _load_job_library(
    arguments: argparse.Namespace, host: Host, model_name: str
) -> "PartLibrary | None":
    model_path = resolve_model_path(model_name, host.model_search_paths)
    path = select_library_path(
        arguments.method or "auto", arguments.library, model_path.stem, [model_path.parent]
    )
    return load_library(path) if path else None


def _build_recombination_job(arguments: argparse.Namespace) -> "Job":
    from ..batch.job_settings import Settings
    from ..batch.recombination import RecombinationJob

    if not arguments.library:
        raise SpganError("--recombine needs --library")
    for flag in "model", "description", "method", "points", "size", "category", "steps", "part":
        if getattr(arguments, flag) is not None:
            raise SpganError(f"--{flag} cannot be combined with --recombine")
    library = load_library(arguments.library)
    settings = Settings(
        variety=arguments.variety,
        real_size=True,
        surface=True,
        faces=arguments.faces,
        library=library.hash,
        triangles=arguments.triangles,
        watertight=arguments.watertight or arguments.format == "stl" or None,
        palette=arguments.palette,
    )
    seeds = description_flags.select_seeds(arguments, None)
    return cast("Job", RecombinationJob(library, seeds, settings))


def _build_job(arguments: argparse.Namespace, host: Host, device: InferenceDevice | None) -> "Job":
    from ..batch.job_settings import Settings
    from ..batch.jobs import Job

    if arguments.recombine:
        return _build_recombination_job(arguments)
    request = description_flags.read_request(arguments, host)
    model_name = request.subject.model_name if request else arguments.model or DEFAULT_MODEL
    model = load_model(model_name, host.model_search_paths, device)
    surface_flags = "surface", "method", "library", "palette", "watertight", "triangles", "faces"
    has_surface = any(getattr(arguments, flag) for flag in surface_flags)
    has_surface |= not output_flags.read_game_options(arguments).is_default
    has_surface |= bool(request and (request.materials or request.palette))
    # A description is confirmed on the mesh, also for a job that writes only points.
    library = _load_job_library(arguments, host, model_name) if has_surface or request else None
    settings = Settings(
        variety=arguments.variety,
        real_size=arguments.real_size or output_flags.read_format(arguments).is_metric,
        points=arguments.points,
        surface=has_surface,
        faces=arguments.faces,
        # A category that a point model cannot resolve is kept, so that the job refuses it.
        category=model.resolve_category(arguments.category) or arguments.category,
        size=arguments.size,
        steps=arguments.steps,
        part=arguments.part,
        library=library.hash if library and has_surface else None,
        triangles=arguments.triangles,
        watertight=arguments.watertight or (has_surface and arguments.format == "stl") or None,
        palette=arguments.palette,
    )
    search = None
    if request:
        search = description_flags.create_search(arguments, request, model, library)
        settings = description_flags.apply_request(settings, arguments.description, search)
    seeds = description_flags.select_seeds(arguments, search)
    return Job(model, seeds, settings, arguments.variations, library, search)


def generate_shapes(arguments: argparse.Namespace, host: Host) -> None:
    """Write the files that `arguments` request, and print their count."""
    from ..batch import workers
    from ..batch.encoding import FileEncoder
    from ..batch.writer import BatchWriter

    device = None if arguments.device == "cpu" else InferenceDevice()
    job = _build_job(arguments, host, device)
    options = output_flags.read_game_options(arguments)
    encoder = FileEncoder(output_flags.read_format(arguments), options, host.load_blender_writer)
    writer = BatchWriter(job, arguments.out, encoder)
    if arguments.worker:
        return workers.serve_tasks(writer.write_task)
    options.warn_of_unused_lods()
    try:
        if device is not None:
            if not host.trainer_python:
                raise SpganError("--device needs the trainer's Python; set it in the preferences")
            device_name = arguments.device.removeprefix("torch-")
            device.select_worker(WorkerSettings(host.trainer_python, device_name))
            # An unavailable device is an error here, not a fallback to numpy.
            device.ensure_worker()
        written_count, skipped_count = writer.write_files(
            *arguments.shard,
            overwrite=arguments.overwrite,
            worker_command=host.command_prefix and [*host.command_prefix, *arguments.argv],
            max_worker_count=1 if device else arguments.jobs or workers.get_default_worker_count(),
        )
    finally:
        if device is not None:
            device.select_worker(None)
    noun = "file" if written_count == 1 else "files"
    skipped_text = f"; {skipped_count} were there already" if skipped_count else ""
    print(f"Wrote {written_count} {noun} to {arguments.out}{skipped_text}")
