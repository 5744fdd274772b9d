"""The `import-upstream` command: convert a generator checkpoint of the SP-GAN authors."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.atomic_io import check_output_path, write_file_atomically
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.model_file import ModelCard
from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.geometry.axes import compute_upright_rotation
from spgan_addon.core.geometry.point_cloud import normalise_to_unit_ball
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.networks.prior import Prior

from ..data.readers.text import parse_table
from ..networks.upstream import UPSTREAM_LATENT_SIGMA, convert_upstream_generator
from ..previews import render_thumbnail
from ..training.model_export import check_model_path, compute_scale_for_height
from ..training.run_directory import read_torch_file

DEFAULT_TERMS = "Those of its training data. ShapeNet, SMPL and SMAL are for research only"
HEIGHT_SAMPLE_COUNT = 9


def run_command(arguments: argparse.Namespace) -> None:
    """Write the model that the command line `arguments` describe."""
    check_model_path(arguments.out)
    check_output_path(arguments.out, arguments.overwrite)
    source = arguments.checkpoint
    sphere = _read_sphere(arguments.sphere)
    rotation = compute_upright_rotation(arguments.up or "Y", arguments.front)
    model = PointModel(source.stem, _convert_checkpoint(source, sphere, rotation))
    scale = 1.0
    if arguments.height:
        samples = np.array([model.generate(seed) for seed in range(HEIGHT_SAMPLE_COUNT)])
        scale = compute_scale_for_height(samples, arguments.height)
    data = arguments.data or f"imported from {source.name}"
    card = ModelCard(data, arguments.terms or DEFAULT_TERMS)
    file = replace(model.file, metres_per_unit=scale, card=card, thumbnail=render_thumbnail(model))
    write_file_atomically(arguments.out, file.to_bytes())
    print(f"Wrote {arguments.out}")


def _read_sphere(path: Path) -> FloatArray:
    try:
        points = parse_table(path.read_text("utf-8-sig", "replace"))
    except ValueError as error:
        raise SpganError(f"{path}: {error}") from None
    if not np.isfinite(points).all():
        raise SpganError(f"{path}: has coordinates that are not finite")
    return normalise_to_unit_ball(points)


def _convert_checkpoint(path: Path, sphere: FloatArray, rotation: FloatArray) -> PointModelFile:
    content = read_torch_file(path)
    state = content.get("G_model", content)
    try:
        architecture, weights = convert_upstream_generator(state, rotation)
        prior = Prior.create_normal(architecture.latent_size, UPSTREAM_LATENT_SIGMA)
        file = PointModelFile(architecture, sphere, prior, weights=weights)
    except (KeyError, ValueError, AttributeError, IndexError, RuntimeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SpganError(f"{path}: not a generator of the SP-GAN authors ({cause})") from None
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise SpganError(f"{path}: has weights that are not finite")
    return file
