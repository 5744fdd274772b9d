"""The flags of `generate` that select its model and seeds by a description."""

import argparse
import sys
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from ..batch.host import Host
from ..common.errors import SpganError
from ..common.limits import offset_seed
from ..models.registry import resolve_model_path
from .argument_types import build_number_parser, parse_seeds

if TYPE_CHECKING:
    from ..assembly.library import PartLibrary
    from ..batch.job_settings import Settings
    from ..description.request import ShapeRequest
    from ..description.search import ShapeSearch
    from ..models.registry import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--description` and `--count` to `parser`."""
    parser.add_argument(
        "--description",
        metavar="TEXT",
        help='such as "bar stool, 75 cm high"; chooses the model, and the matching seeds from '
        "--seeds on",
    )
    parser.add_argument(
        "--count",
        type=build_number_parser(int, 1),
        metavar="N",
        help="N shapes from the seed in --seeds on",
    )


def read_request(arguments: argparse.Namespace, host: Host) -> "ShapeRequest | None":
    """Parse `--description`, and print the words that it cannot use. None without that flag."""
    if arguments.description is None:
        return None
    from ..description.parser import parse_model_description
    from ..description.subjects import list_subjects, read_model_subjects

    locations = host.model_search_paths
    model = arguments.model
    own_subjects = read_model_subjects(model, resolve_model_path(model, locations)) if model else ()
    description = parse_model_description(
        arguments.description, list_subjects(locations), own_subjects, arguments.category or ""
    )
    if description.error:
        raise SpganError(f"--description: {description.error}")
    request, *others = description.requests
    if others:
        names = ", ".join(item.subject.name for item in description.requests)
        raise SpganError(f"--description names several objects ({names}); run one job for each")
    if request.shares_style:
        raise SpganError("--description: for matching shapes, name their style and their wood")
    conflicts = {
        "--steps": arguments.steps,
        "--part": arguments.part,
        "--size": arguments.size and request.has_size,
        "--count": arguments.count and request.count not in (None, arguments.count),
        "--palette": arguments.palette and request.palette not in ("", arguments.palette),
        "--category": arguments.category and not request.subject.category,
    }
    if flag := next((flag for flag, is_conflict in conflicts.items() if is_conflict), None):
        raise SpganError(f"{flag} conflicts with --description '{request.format_summary()}'")
    if not arguments.worker:
        print(f"Understood: {request.format_summary()}")
        if warning := description.format_warning():
            print(f"Warning: {warning}", file=sys.stderr)
    return request


def create_search(
    arguments: argparse.Namespace,
    request: "ShapeRequest",
    model: "Model",
    library: "PartLibrary | None",
) -> "ShapeSearch":
    """Return the search for `request`, with the variety and the box of `arguments`."""
    from ..description.search import ShapeSearch
    from ..geometry.boxes import validate_box_size

    box_size = validate_box_size(arguments.size) if arguments.size else None
    return ShapeSearch(request, model, library, arguments.variety, box_size)


def apply_request(settings: "Settings", text: str, search: "ShapeSearch") -> "Settings":
    """Return `settings` with the size and the materials that the description `text` specifies."""
    request = search.request
    return replace(
        settings,
        description=text,
        real_size=settings.real_size or request.has_size,
        category=request.subject.category or None,
        size=search.box_size.tolist() if request.subject.category else settings.size,
        palette=request.palette or settings.palette,
        materials=request.materials or None,
    )


def select_seeds(arguments: argparse.Namespace, search: "ShapeSearch | None") -> list[int]:
    """Return the job's seeds: those of `--seeds` and `--count`, or the matches of `search`."""
    from ..batch.jobs import check_shape_count
    from ..batch.manifest import read_described_seeds
    from ..batch.writer import create_progress_bar

    seeds = parse_seeds(arguments.seeds)
    count = arguments.count or (search and search.request.count)
    if count and len(seeds) > 1:
        raise SpganError(f"with a count, --seeds is the first seed, got {len(seeds)} seeds")
    check_shape_count(count or 0)
    if search is None:
        return [offset_seed(seeds[0], index) for index in range(count)] if count else seeds
    if arguments.worker:
        # A worker is given its items.
        return seeds
    known_seeds = set()
    if not arguments.overwrite:
        known_seeds = read_described_seeds(arguments.out, search.model.hash, arguments.description)
    count = count or len(seeds)
    selected_seeds = []
    with create_progress_bar(count, unit="seed") as progress_bar:
        for match in islice(search.iterate_matches(seeds[0], known_seeds), count):
            selected_seeds.append(match.seed)
            progress_bar.update()
    return selected_seeds
