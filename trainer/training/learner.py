"""The base class of a generator in training, with its latent codes and its prior."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.formats.model_file import ModelFile
from spgan_addon.core.geometry.rasteriser import ImageArray
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.voxel_model import VoxelModel
from spgan_addon.core.networks.layers import LinearLayer
from spgan_addon.core.networks.predictors import TagPredictor

from ..networks.latent_codes import LatentCodes
from ..networks.torch_operations import TorchBackend
from ..previews import render_thumbnail
from .attributes import ShapeAttributes, encode_attributes
from .device import DeviceContext
from .options import Options

Model = TypeVar("Model", PointModel, VoxelModel)


class Learner(ABC, Generic[Model]):
    """The state that outlasts a run's stages.

    A subclass initialises the modules on the CPU, then calls `move_to_device`.

    Attributes:
        initial_file: The model that is fine-tuned, if any.
        backend: The generator's trainable weights.
        exported_backend: The weights of the model file: `backend`, or its moving average.
        latent_codes: The latents of the training shapes.
        attributes: Their tags and sizes.
        tag_predictor: None before `fit_latent_networks`, and for a set without tags.
    """

    def __init__(
        self,
        options: Options,
        context: DeviceContext,
        initial_file: ModelFile | None,
        layers: Mapping[str, LinearLayer],
        shape_count: int,
        latent_size: int,
        attributes: ShapeAttributes | None,
    ) -> None:
        self.options = options
        self.context = context
        self.initial_file = initial_file
        self.backend = TorchBackend(layers)
        self.exported_backend = self.backend
        self.latent_codes = LatentCodes(shape_count, latent_size)
        self.attributes = attributes or encode_attributes([""] * shape_count, {})
        self.tag_predictor: TagPredictor | None = None
        if initial_file:
            self.backend.load_weights(initial_file.weights)

    def move_to_device(self) -> None:
        self.backend.to(self.context.device)
        self.latent_codes.to(self.context.device)

    def compute_fitted_latents(self) -> FloatArray:
        """Return the (shapes, latent size) latents of the training set."""
        return self.latent_codes().detach().cpu().numpy()

    def export_model(self) -> Model:
        """Return the current generator. float16 weights halve its file, at no visible cost."""
        weights = self.exported_backend.export_weights()
        return self._create_model({name: weights[name].astype(np.float16) for name in weights})

    def export_file(self) -> ModelFile:
        """Return the file of `export_model`, with a thumbnail."""
        model = self.export_model()
        return replace(
            model.file, thumbnail=render_thumbnail(model), tag_predictor=self.tag_predictor
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "generator": self.backend.state_dict(),
            "codes": self.latent_codes.state_dict(),
            **self._pack_prior_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.backend.load_state_dict(state["generator"])
        self.latent_codes.load_state_dict(state["codes"])
        self._load_prior_state(state)

    @abstractmethod
    def fit_prior(self) -> None:
        """Fit the prior to the current latents of the training set."""

    @abstractmethod
    def fit_latent_networks(self, run_step_count: int) -> None:
        """Train the networks over the final latents, for a time in proportion to the run's."""

    @abstractmethod
    def prune_prior(self, timeout_seconds: float) -> None:
        """Remove the prior's components that generate disconnected shapes."""

    @abstractmethod
    def render_samples(self, sample_count: int) -> ImageArray:
        """Render a contact sheet of about `sample_count` samples."""

    @abstractmethod
    def _create_model(self, weights: dict[str, FloatArray]) -> Model:
        """Return a model with `weights` and the current prior."""

    @abstractmethod
    def _pack_prior_state(self) -> dict[str, Any]:
        """Return the prior's entries of `state_dict`."""

    @abstractmethod
    def _load_prior_state(self, state: dict[str, Any]) -> None:
        """Restore the prior from the entries of `_pack_prior_state`."""
