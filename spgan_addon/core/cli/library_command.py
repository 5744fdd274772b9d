"""The `build-library` command, for a directory of the user's meshes."""

import argparse
import sys
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.atomic_io import check_output_path, write_file_atomically
from ..common.errors import SpganError
from ..common.steps import Result, run_to_completion
from ..formats.export_formats import LIBRARY_FILE_SUFFIX
from .argument_types import AddArgument, add_axis_arguments, build_number_parser

if TYPE_CHECKING:
    from ..assembly.source_files import MeshReader


SUMMARY = "make a part library, to assemble meshes from"


def add_arguments(add: AddArgument, is_source_optional: bool = False) -> None:
    """Add the arguments of `build-library`."""
    add("source", type=Path, nargs="?" if is_source_optional else None, metavar="DIRECTORY")
    add("--model", help="a point model of the same category, whose front and parts to use")
    samples_type = build_number_parser(int, 256, 2048)
    add("--samples", type=samples_type, default=1024, help="of each surface (default: 1024)")
    add_axis_arguments(add)
    add("--out", type=Path, required=True, metavar="NAME.library.safetensors")
    add("--overwrite", action="store_true", help="replace what is at --out")


def check_library_path(path: Path, overwrite: bool) -> None:
    """Raise SpganError unless a library may be written to `path`."""
    if not path.name.lower().endswith(LIBRARY_FILE_SUFFIX):
        raise SpganError(f"{path}: --out must end in {LIBRARY_FILE_SUFFIX}")
    check_output_path(path, overwrite)


def write_library(path: Path, data: bytes, source_count: int) -> None:
    """Write the library `data` of `source_count` sources, and print a summary."""
    write_file_atomically(path, data)
    print(f"Wrote {path}: {source_count} sources, {len(data) / 1e6:.2f} MB")


def _run_with_progress(label: str, steps: Generator[float, None, Result]) -> Result:
    from tqdm import tqdm

    bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
    is_disabled = not sys.stderr.isatty()
    with tqdm(None, label, 1, leave=False, disable=is_disabled, bar_format=bar_format) as bar:
        return run_to_completion(steps, lambda fraction: bar.update(fraction - bar.n))


def build_directory_library(
    arguments: argparse.Namespace,
    readers: Mapping[str, "MeshReader"],
    model_search_paths: Sequence[Path] = (),
) -> None:
    """Write the library of `arguments.source`. `readers` are those of Blender, if it is there."""
    from ..assembly.source_files import read_directory_sources
    from ..assembly.user_library import build_user_library, load_model_references

    check_library_path(arguments.out, arguments.overwrite)
    references = load_model_references(arguments.model, model_search_paths)
    steps = read_directory_sources(arguments.source, readers, arguments.up, arguments.front)
    sources = _run_with_progress("Reading", steps)
    data = _run_with_progress(
        "Indexing", build_user_library(sources, None, references, arguments.samples)
    )
    write_library(arguments.out, data, len(sources))
