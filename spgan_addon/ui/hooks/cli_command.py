"""The command `blender -b --command spgan ...`."""

import argparse
from types import ModuleType
from typing import TYPE_CHECKING

import bpy

from ..base.state import get_ui_state
from ..settings.preferences import get_model_search_paths, get_trainer_python

if TYPE_CHECKING:
    from ...core.cli.main import AddCommand


def _import_batch_writer() -> ModuleType:
    from ...scene.export import batch_writer

    return batch_writer


def _add_library_command(add_command: "AddCommand") -> None:
    from ...core.cli import library_command

    def build_library(arguments: argparse.Namespace) -> None:
        from ...scene.surfaces.source_import import create_mesh_readers

        search_paths = get_model_search_paths()
        library_command.build_directory_library(arguments, create_mesh_readers(), search_paths)

    parser = add_command("build-library", build_library, library_command.SUMMARY)
    library_command.add_arguments(parser.add_argument)


def run_command(argv: list[str]) -> int:
    """Run the command line `argv` with the add-on's preferences, and return its exit code."""
    from ...core.batch.host import Host
    from ...core.cli.argument_types import join_negative_axes
    from ...core.cli.main import main

    program_name = "blender -b --command spgan"
    # The `bpy` module has no executable.
    prefix = [bpy.app.binary_path, "-b", "--command", "spgan"] if bpy.app.binary_path else []
    search_paths = get_model_search_paths()
    host = Host(program_name, _import_batch_writer, get_trainer_python(), search_paths, prefix)
    return main(join_negative_axes(argv), host, _add_library_command)


def register() -> None:
    """Register the command."""
    get_ui_state().command_handle = bpy.utils.register_cli_command("spgan", run_command)


def unregister() -> None:
    """Unregister the command."""
    bpy.utils.unregister_cli_command(get_ui_state().command_handle)
