"""The interface of one generated shape in a batch, and the logic that all kinds share."""

from collections.abc import Callable, Iterable
from typing import Protocol

from ..common.array_types import FloatArray
from ..common.errors import SpganError
from ..formats.export_formats import ExportFormat
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import Mesh
from ..models.shape_model import ShapeModel
from ..recipe import BaseShape, Recipe, interpolate_linearly
from .job_settings import Item, Settings

# The seed of a latent that was not sampled from one.
NO_SEED = -1


class ShapeOutput(Protocol):
    """The shape of one item. Each representation is computed on first access."""

    @property
    def model(self) -> ShapeModel:
        """The model that generates the shape."""

    @property
    def settings(self) -> Settings:
        """The settings of the job."""

    @property
    def item(self) -> Item:
        """The item of the job that this shape is for."""

    @property
    def base_recipe(self) -> Recipe:
        """The recipe without layers. Its latent is the generator's input."""

    @property
    def generator_output(self) -> FloatArray:
        """The points or the density of `base_recipe`. A job fills this cache from a batch."""

    @property
    def is_point_cloud(self) -> bool:
        """Whether the settings specify points without faces. This generates nothing."""

    @property
    def mesh(self) -> Mesh:
        """The geometry of N vertices, in the requested scale."""

    @property
    def asset_mesh(self) -> AssetMesh | None:
        """`mesh` with its UVs, normals, materials and parts, if the settings specify a surface."""

    @property
    def colours(self) -> FloatArray | None:
        """The (N, 4) linear RGBA vertex colours, if the shape has any."""

    @property
    def normals(self) -> FloatArray | None:
        """The (N, 3) unit vertex normals, if the output includes them."""

    def check_settings(self) -> None:
        """Raise SpganError if a setting is invalid for the model."""

    def encode_array(self, export_format: ExportFormat) -> bytes:
        """Encode the shape in a format that stores an array instead of a mesh."""


def reject_settings(settings: Settings, names: Iterable[str], model_name: str) -> None:
    """Raise SpganError if one of the settings `names`, which the model lacks, is set."""
    for name in names:
        if getattr(settings, name) is not None:
            raise SpganError(f"--{name} does not apply to the model '{model_name}'")


def build_base_recipe(
    output: ShapeOutput, compute_seed_latent: Callable[[int], FloatArray]
) -> Recipe:
    """Return the recipe of the seed or the interpolation step of `output.item`."""
    item = output.item
    settings = output.settings
    latent = compute_seed_latent(item.seed)
    if item.target_seed is not None and item.step is not None and settings.steps:
        fraction = item.step / (settings.steps - 1)
        latent = interpolate_linearly(latent, compute_seed_latent(item.target_seed), fraction)
    base = BaseShape(latent, NO_SEED if item.step else item.seed, settings.variety)
    return Recipe(output.model.name, output.model.hash, base)
