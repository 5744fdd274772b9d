"""Storing scores in a model's file."""

from dataclasses import replace
from pathlib import Path

from spgan_addon.core.common.atomic_io import write_file_atomically
from spgan_addon.core.formats.model_file import ModelFile

from ..metrics.distribution import Scores


def write_model_with_scores(file: ModelFile, scores: Scores, path: Path) -> None:
    """Write `file` to `path`, with `scores` rounded and merged into those of its card."""
    rounded = {name: round(score, 2) for name, score in scores.items()}
    card = replace(file.card, scores=file.card.scores | rounded)
    write_file_atomically(path, replace(file, card=card).to_bytes())
