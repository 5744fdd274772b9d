"""The `spgan` command: the add-on's commands, and those that need the trainer's libraries."""

import argparse
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from spgan_addon.core.batch.host import BlenderWriter, Host
from spgan_addon.core.cli import library_command
from spgan_addon.core.cli import main as shared_cli
from spgan_addon.core.cli.argument_types import (
    AddArgument,
    add_axis_arguments,
    build_number_parser,
    join_negative_axes,
)
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.networks.point_architecture import BLOCK_TYPES

EXTRAS_BY_MODULE = {"bpy": "blender", "anny": "humans"}
FAMILIES = (
    "chair",
    "table",
    "sofa",
    "bed",
    "lamp",
    "airplane",
    "car",
    "guitar",
    "cabinet",
    "desk",
    "vessel",
    "rock",
    "tree",
    "sword",
    "human",
    "animal",
    "furniture",
)
DEVICES = ("auto", "cpu", "cuda", "mps")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default that of `sys.argv`, and return its exit code."""
    arguments = join_negative_axes(sys.argv[1:] if argv is None else argv)
    # This finds the package even if it is not installed, and never one in the working directory.
    root = str(Path(__file__).parents[1])
    script = f"import sys; sys.path.insert(0, {root!r}); import trainer.__main__"
    prefix = sys.executable, "-P", "-c", script
    host = Host("spgan", _load_blender_writer, sys.executable, command_prefix=prefix)
    return shared_cli.main(arguments, host, _add_commands)


def run_script() -> NoReturn:
    """The entry point of `spgan` and `python -m trainer`."""
    exit_code = main()
    if "bpy" in sys.modules or "WORLD_SIZE" in os.environ:
        # bpy and torch.distributed can crash during interpreter shutdown, changing the exit code.
        sys.stdout.flush()
        os._exit(exit_code)
    sys.exit(exit_code)


def _load_blender_writer() -> BlenderWriter:
    try:
        from spgan_addon.scene.export import batch_writer
    except ImportError as error:
        raise SpganError(
            f"this needs Blender ({error}); use `blender -b --command spgan`, or in the project's "
            'directory run: pip install ".[blender]"'
        ) from None
    return batch_writer


@contextmanager
def _log_to_stderr(verbose: bool) -> Iterator[None]:
    """Write the trainer's log records above its progress bars, and debug records if `verbose`."""
    from tqdm.contrib.logging import logging_redirect_tqdm

    logger = logging.getLogger(__package__)
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    # A root handler that a library has installed would repeat each record.
    logger.propagate = False
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    try:
        with logging_redirect_tqdm([logger]):
            yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
        logger.setLevel(logging.NOTSET)


def _run_command(module_name: str, arguments: argparse.Namespace) -> None:
    """Import a command's module only when it runs, since torch may not be installed."""
    try:
        with _log_to_stderr(arguments.verbose):
            import_module(f".commands.{module_name}", __package__).run_command(arguments)
    except ModuleNotFoundError as error:
        raise SpganError(
            f"this command needs {error.name}; in the project's directory, run: "
            f'pip install ".[{EXTRAS_BY_MODULE.get(error.name or "", "train")}]"'
        ) from None


def _add_category(add: AddArgument) -> None:
    add("--category", nargs="+", metavar="NAME", help="use only these classes (directories)")


def _add_height(add: AddArgument) -> None:
    add("--height", type=build_number_parser(float, 1e-6), help="of a typical shape, in metres")


def _add_real_sizes(add: AddArgument) -> None:
    add(
        "--real-sizes",
        action=argparse.BooleanOptionalAction,
        help="all files are in metres: a point model learns each shape's size (default: families)",
    )


def _add_alignment(add: AddArgument) -> None:
    add(
        "--align",
        action=argparse.BooleanOptionalAction,
        help="rotate shapes about the up axis to face one way (default: unless the front is known)",
    )


def _add_kind(add: AddArgument) -> None:
    add("--kind", choices=("points", "voxels"), help="(default: a prepared set's own, else points)")
    _add_category(add)


def _add_output(add: AddArgument, example: str) -> None:
    add("--out", type=Path, required=True, metavar=example)
    add("--overwrite", action="store_true", help="replace what is at --out")
    add("--data", metavar="TEXT", help="what the shapes are and whom to credit; users see it")
    add("--terms", metavar="TEXT", help="the licence or terms of use; users see them")


def _parse_override(text: str) -> tuple[str, float]:
    key, _, value = text.partition("=")
    try:
        return key, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected KEY=NUMBER, got {text!r}") from None


def _parse_rotation(text: str) -> tuple[str, float]:
    name, _, degrees = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=DEGREES, got {text!r}")
    return name, build_number_parser(float, -360, 360)(degrees)


def _add_prepare_arguments(add: AddArgument) -> None:
    add("source", type=Path, nargs="?", metavar="DIRECTORY", help="or a single file")
    add("--family", choices=FAMILIES, help="generate open shapes; animal takes a directory")
    add(
        "--count",
        type=build_number_parser(int, 1),
        default=4000,
        help="of procedural shapes (default: 4000)",
    )
    _add_kind(add)
    _add_real_sizes(add)
    add_axis_arguments(add)
    _add_alignment(add)
    add(
        "--rotate",
        type=_parse_rotation,
        action="append",
        default=[],
        metavar="NAME=DEGREES",
        help="correct one shape of the preview, anticlockwise as seen from above",
    )
    add("--exclude", action="append", default=[], metavar="NAME", help="leave out this shape")
    _add_output(add, "SET.npz")


def _add_train_arguments(add: AddArgument) -> None:
    add("source", type=Path, metavar="SET_OR_DIRECTORY")
    add("--minutes", type=build_number_parser(float, 0.001), default=20.0, help="(default: 20)")
    add(
        "--steps",
        type=build_number_parser(int, 1),
        help="train for this many steps, and ignore --minutes",
    )
    add("--preset", choices=("fast", "paper"), default="fast")
    add("--init", metavar="MODEL", help="fine-tune this model")
    _add_height(add)
    _add_real_sizes(add)
    add("--device", choices=DEVICES, default="auto")
    add("--points", type=build_number_parser(int, 256, 2048), help="in each cloud (default: 2048)")
    add(
        "--set",
        dest="overrides",
        type=_parse_override,
        action="append",
        default=[],
        metavar="KEY=NUMBER",
        help="override a hyperparameter of the preset, such as batch_size=64",
    )
    add("--seed", type=build_number_parser(int, 0), default=0)
    add(
        "--fit-share",
        type=build_number_parser(float, 0, 1),
        help="fraction of the run in the fit stage (fast: 0.8, paper: 0)",
    )
    toggle = argparse.BooleanOptionalAction
    add("--mirror", action=toggle, help="make symmetric shapes (fast: if the set's are)")
    compile_help = "fuse kernels (default: in long runs); --no-compile also disables CUDA graphs"
    add("--compile", action=toggle, help=compile_help)
    add(
        "--block", choices=BLOCK_TYPES, help="edgeconv is an ablation (fast: mlp, paper: attention)"
    )
    add("--no-adain", dest="adain", action="store_false", help="ablation: the latent is an input")
    add("--no-point-scores", dest="point_scores", action="store_false", help="ablation")
    add("--no-box", dest="box", action="store_false", help="voxels: the paper's baseline, 3D-IWGAN")
    _add_kind(add)
    add("--cube", action="store_true", help="ablation: a cube in place of the sphere")
    add_axis_arguments(add)
    _add_alignment(add)
    library_help = "name the model's parts from this part library, and copy it beside the model"
    add("--library", type=Path, metavar="FILE", help=library_help)
    unfinished_help = "if the run is interrupted, write its latest state to this model"
    add("--unfinished-out", type=Path, metavar="MODEL.safetensors", help=unfinished_help)
    add("--cancel-file", type=Path, metavar="FILE", help="stop as on Ctrl-C once this file exists")
    _add_output(add, "MODEL.safetensors")


def _add_evaluate_arguments(add: AddArgument) -> None:
    add("model", metavar="MODEL")
    add("--reference", type=Path, required=True, metavar="SET_OR_DIRECTORY")
    add(
        "--training",
        type=Path,
        metavar="SET_OR_DIRECTORY",
        help="if the reference does not hold it",
    )
    add("--classifier", type=Path, metavar="FILE", help="for FPD (default: the checkout's)")
    add("--picture", type=Path, metavar="PNG", help="samples beside their nearest training shapes")
    add("--overwrite", action="store_true", help="replace the file at --picture")
    draws_help = "independent sets of samples that scores are averaged over (default: 20)"
    add("--draws", type=build_number_parser(int, 1, 1000), default=20, help=draws_help)
    add("--record", action="store_true", help="store the scores in the model's file")
    add("--no-real", dest="real", action="store_false", help="skip the scores of real shapes")
    _add_category(add)
    add("--device", choices=DEVICES, default="auto")
    add("--json", action="store_true")
    add_axis_arguments(add)
    _add_alignment(add)


def _add_name_parts_arguments(add: AddArgument) -> None:
    add("model", metavar="MODEL")
    add("source", type=Path, nargs="?", metavar="DIRECTORY", help="for the animal family")
    add("--family", choices=FAMILIES[:-1], required=True)
    add("--library", type=Path, metavar="FILE", help="label the meshes assembled from this library")


def _add_build_library_arguments(add: AddArgument) -> None:
    library_command.add_arguments(add, is_source_optional=True)
    families = [name for name in FAMILIES if name not in ("human", "animal")]
    add("--family", choices=families, help="use procedural shapes")
    count_type = build_number_parser(int, 1, 10_000)
    add("--count", type=count_type, default=250, help="of procedural shapes (default: 250)")


def _add_worker_arguments(add: AddArgument) -> None:
    add("--device", choices=("auto", "gpu", "cpu", "cuda", "mps"), default="auto")


def _add_train_classifier_arguments(add: AddArgument) -> None:
    add("source", type=Path, metavar="SET_OR_DIRECTORY")
    add("--minutes", type=build_number_parser(float, 0.001), default=5.0, help="(default: 5)")
    add_axis_arguments(add)
    _add_output(add, "CLASSIFIER.safetensors")


def _add_import_upstream_arguments(add: AddArgument) -> None:
    add("checkpoint", type=Path, metavar="300_Chair_G.pth")
    add("--sphere", type=Path, required=True, metavar="2048.xyz")
    _add_height(add)
    add_axis_arguments(add, "Y")
    _add_output(add, "MODEL.safetensors")


# By name: each command's summary, and the function that adds its arguments.
COMMANDS = {
    "prepare": ("sample shapes into a set", _add_prepare_arguments),
    "train": ("train a model, or resume doing so", _add_train_arguments),
    "evaluate": ("score a model", _add_evaluate_arguments),
    "name-parts": (
        "add a family's named parts to the file of a model that was trained on it",
        _add_name_parts_arguments,
    ),
    "build-library": (library_command.SUMMARY, _add_build_library_arguments),
    "worker": ("serve the add-on; not run by hand", _add_worker_arguments),
    "train-classifier": (
        "train the classifier that FPD uses, on a directory per class",
        _add_train_classifier_arguments,
    ),
    "import-upstream": (
        "convert a generator checkpoint of the SP-GAN authors",
        _add_import_upstream_arguments,
    ),
}


def _add_commands(add_command: shared_cli.AddCommand) -> None:
    for name, (summary, add_arguments) in COMMANDS.items():
        handler = partial(_run_command, name.replace("-", "_"))
        add_arguments(add_command(name, handler, summary).add_argument)
