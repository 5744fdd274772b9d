"""The commands that `spgan` and `blender -b --command spgan` share."""

import argparse
import io
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ..batch.host import Host
from ..common.errors import SpganError
from ..models.registry import find_models, read_model_summary
from . import generate_command

# argparse exits with 2 for invalid usage.
EXIT_SUCCESS = 0
EXIT_FAILURE = 1
EXIT_INTERRUPTED = 130
MODEL_NAME_WIDTH = 22

CommandHandler = Callable[[argparse.Namespace], None]
# Takes a command's name, handler and summary, and returns its parser.
AddCommand = Callable[[str, CommandHandler, str], argparse.ArgumentParser]

logger = logging.getLogger(__name__)


def main(
    argv: Sequence[str] | None,
    host: Host,
    add_extra_commands: Callable[[AddCommand], None] | None = None,
) -> int:
    """Run one command and return its exit code.

    Args:
        argv: The arguments after the program name. None reads `sys.argv`.
        host: The program that runs the command.
        add_extra_commands: Registers the commands that only this host has.
    """
    for stream in sys.stdout, sys.stderr:
        # On Windows a pipe or a log file defaults to the ANSI code page, which lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        arguments = _build_parser(host, add_extra_commands).parse_args(argv)
        arguments.argv = sys.argv[1:] if argv is None else argv
        with _log_to_stderr(arguments.verbose):
            return _run_command(arguments)
    except SystemExit as exit_request:  # Blender needs the exit code as a return value.
        return int(exit_request.code or EXIT_SUCCESS)


def _build_parser(
    host: Host, add_extra_commands: Callable[[AddCommand], None] | None
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        host.program_name, description="Make 3D shapes with small generators."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, handler: CommandHandler, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.add_argument("--verbose", action="store_true", help="show an error's traceback")
        subparser.set_defaults(handler=handler)
        return subparser

    add_command("models", lambda _: _print_models(host), "list the models and their terms")
    generate_handler = partial(generate_command.generate_shapes, host=host)
    generate_command.add_arguments(
        add_command("generate", generate_handler, "write shapes to a directory")
    )
    if add_extra_commands:
        add_extra_commands(add_command)
    return parser


@contextmanager
def _log_to_stderr(verbose: bool) -> Iterator[None]:
    """Write the add-on's log records to stderr in the block, and debug records if `verbose`."""
    # Inside Blender the package is `bl_ext.<repository>.spgan`.
    package_logger = logging.getLogger(__name__.rpartition(".core.")[0])
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("spgan: %(message)s"))
    package_logger.addHandler(handler)
    package_logger.setLevel(logging.DEBUG if verbose else logging.WARNING)
    # A root handler that a library has installed would repeat each record.
    package_logger.propagate = False
    try:
        yield
    finally:
        package_logger.propagate = True
        package_logger.setLevel(logging.NOTSET)
        package_logger.removeHandler(handler)


def _run_command(arguments: argparse.Namespace) -> int:
    # The message follows the traceback: the add-on reports a subprocess's last line of output.
    try:
        arguments.handler(arguments)
    except (SpganError, OSError) as error:
        logger.debug("the command failed", exc_info=True)
        logger.error("error: %s", error)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        logger.debug("the command was interrupted", exc_info=True)
        logger.error("interrupted")
        return EXIT_INTERRUPTED
    return EXIT_SUCCESS


def _print_models(host: Host) -> None:
    for name, path in find_models(host.model_search_paths).items():
        try:
            card, categories, *_ = read_model_summary(path)
        except SpganError as error:
            logger.warning("skipped %s", error)
            continue
        print(f"{name:{MODEL_NAME_WIDTH}} {card.terms or 'No terms stated'}")
        if categories:
            print(f"{'':{MODEL_NAME_WIDTH}} Classes: {', '.join(categories)}")
