"""Parsers of command-line values."""

import argparse
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..common.errors import SpganError

AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")

# The method `add_argument` of a parser.
AddArgument = Callable[..., object]


class Shard(NamedTuple):
    """One of `shard_count` disjoint subsets of a job's files. `shard_index` counts from 0."""

    shard_index: int = 0
    shard_count: int = 1


def build_number_parser(
    number_type: Callable[[str], float], minimum: float, maximum: float = 1e9
) -> Callable[[str], float]:
    """Return an argparse type for an int or float from `minimum` to `maximum`, inclusive."""

    def parse_number(text: str) -> float:
        value = number_type(text)
        if not minimum <= value <= maximum:
            raise argparse.ArgumentTypeError(f"expected {minimum:g} to {maximum:g}, found {text}")
        return value

    parse_number.__name__ = number_type.__name__  # For argparse's "invalid int value" message.
    return parse_number


def _parse_axis(text: str) -> str:
    return text.upper().removeprefix("+")


def add_axis_arguments(add: AddArgument, default_up: str = "the format's convention") -> None:
    """Add `--up` and `--front`."""
    up_help = f"the source's up axis (default: {default_up})"
    add("--up", type=_parse_axis, choices=AXES, help=up_help)
    front_help = "the axis that shapes face (default: -Y if Z is up, else Z)"
    add("--front", type=_parse_axis, choices=AXES, help=front_help)


def join_negative_axes(argv: Iterable[str]) -> list[str]:
    """Return `argv` with "--front -Z" as one argument, since argparse takes "-Z" for an option."""
    arguments: list[str] = []
    for argument in argv:
        follows_axis_option = arguments and arguments[-1] in ("--up", "--front")
        if follows_axis_option and re.fullmatch("-[xyzXYZ]", argument):
            arguments[-1] += f"={argument}"
        else:
            arguments.append(argument)
    return arguments


def parse_shard(text: str) -> Shard:
    """Parse "I/N". Shard N is shard 0, so that job arrays may count from 0 or from 1."""
    if match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip()):
        index, count = map(int, match.groups())
        if count > 0 and index <= count:
            return Shard(index % count, count)
    raise argparse.ArgumentTypeError(f"expected I/N with I up to N, such as 3/8, found {text}")


def parse_seeds(text: str) -> list[int]:
    """Parse a list such as '3,7,20-25' into unique seeds. A range includes both of its bounds."""
    # Imported here so that building the parser does not load the models' modules.
    from ..batch.jobs import check_shape_count
    from ..networks.prior import check_seed

    seeds: dict[int, None] = {}
    tokens = re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split()
    for token in tokens or [""]:
        match = re.fullmatch(r"(\d{1,20})(?:-(\d{1,20}))?", token)
        if not match:
            raise SpganError(f"cannot read the seeds {text!r}; expected a list like 3,7,20-25")
        first = check_seed(int(match[1]))
        last = check_seed(int(match[2] or match[1]))
        if last < first:
            raise SpganError(f"the seed range {token} runs backwards; expected {last}-{first}")
        check_shape_count(len(seeds) + last - first + 1)
        seeds |= dict.fromkeys(range(first, last + 1))
    return list(seeds)
