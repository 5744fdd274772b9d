"""The flags of `generate` that choose the files' format and what they hold for a game engine."""

import argparse

from ..batch.workers import WORKER_FLAG
from ..formats.export_formats import BATCH_FORMATS, PLY, ExportFormat
from ..formats.game_options import (
    ATLAS_SIZES,
    DEFAULT_ATLAS_SIZE,
    ENGINES,
    MAX_LOD_COUNT,
    GameOptions,
)
from .argument_types import build_number_parser

MAX_WORKER_COUNT = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags to `parser`."""
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=BATCH_FORMATS,
        help="png is a contact sheet and blend an asset library (default: ply, or the engine's)",
    )
    parser.add_argument(
        "--jobs",
        type=build_number_parser(int, 1, MAX_WORKER_COUNT),
        metavar="N",
        help="at most N processes (default: one per CPU, up to 8)",
    )
    parser.add_argument(WORKER_FLAG, action="store_true", help=argparse.SUPPRESS)
    add = parser.add_argument_group("game engines", "Each flag implies --surface.").add_argument
    add(
        "--engine",
        type=str.lower,
        choices=[identifier.lower() for identifier in ENGINES],
        default="none",
        help="use this engine's units, axes and names",
    )
    add(
        "--lods",
        type=build_number_parser(int, 1, MAX_LOD_COUNT),
        default=1,
        metavar="N",
        help="N levels of detail, each with half the triangles",
    )
    add("--collision", action="store_true", help="convex collision hulls for each part")
    add("--lightmap", action="store_true", help="a second UV set without overlap")
    add(
        "--atlas",
        type=int,
        choices=ATLAS_SIZES,
        nargs="?",
        const=DEFAULT_ATLAS_SIZE,
        default=0,
        help=f"bake to one material, with textures of this size (default: {DEFAULT_ATLAS_SIZE})",
    )


def read_game_options(arguments: argparse.Namespace) -> GameOptions:
    """Return the game options of `arguments`."""
    engine = ENGINES[arguments.engine.upper()]
    return GameOptions(
        engine, arguments.lods, arguments.collision, arguments.lightmap, arguments.atlas
    )


def read_format(arguments: argparse.Namespace) -> ExportFormat:
    """Return the format that `arguments` name or, without `--format`, imply."""
    options = read_game_options(arguments)
    if arguments.format:
        return BATCH_FORMATS[arguments.format]
    return PLY if options.is_default else options.engine.default_format
