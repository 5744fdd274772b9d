"""A voxel generator in training, with a prior per class."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.voxel_model_file import VoxelCategory, VoxelModelFile
from spgan_addon.core.geometry import boxes
from spgan_addon.core.geometry.rasteriser import ImageArray
from spgan_addon.core.models.voxel_model import VoxelModel
from spgan_addon.core.networks import voxel_generator
from spgan_addon.core.networks.prior import Prior
from spgan_addon.core.networks.voxel_generator import VoxelArchitecture

from ..data.shape_set import Solids
from ..data.solids import convert_grid_to_solid, unpack_solid
from ..inference import TorchRunner
from ..metrics.connectivity import is_grid_connected
from ..networks.latent_codes import LatentAnchors
from ..previews import render_sample_sheet
from ..training.attributes import ShapeAttributes
from ..training.device import DeviceContext
from ..training.latent_networks import TAG_INPUT_NOISE, LatentNetworkTrainer
from ..training.learner import Learner
from ..training.options import Options
from ..training.prior_fitting import (
    fit_neighbourhood_prior,
    pack_prior,
    prune_failing_components,
    unpack_prior,
)
from .dataset import ShapeSampler, VoxelDataset, list_class_names
from .resizing import ResizedBatch

FAST_LATENT_SIZE = 48
PRIOR_SPREAD = 0.4
# The corners are 6 inputs that vary by about 0.15, beside a latent of 200 with unit variance. This
# factor on their initial weights gives both a similar variance; without it the box is ignored.
CORNER_WEIGHT_GAIN = 30
LINEAR_UPSAMPLING_KERNEL = (0.25, 0.75, 0.75, 0.25)
UPSAMPLING_LAYER_NAMES = ("up.2", "up.3")
ANCHOR_COUNT = 1024
PREVIEW_SIDE = 140
MAX_PREVIEW_SAMPLE_COUNT = 60
# How far the size augmentation extends a class's range of log proportions.
PROPORTION_MARGIN = 0.25
# ModelNet's files have no common scale, so its classes get these heights, in metres.
DEFAULT_HEIGHTS = {
    "bathtub": 0.6,
    "bed": 1.0,
    "chair": 0.9,
    "desk": 0.8,
    "dresser": 1.0,
    "monitor": 0.45,
    "night_stand": 0.6,
    "sofa": 0.85,
    "table": 0.75,
    "toilet": 0.78,
}


class VoxelLearner(Learner[VoxelModel]):
    """Learns `shapes`. `height`, in metres, is that of every class's default box."""

    def __init__(
        self,
        shapes: Solids,
        options: Options,
        context: DeviceContext,
        initial_file: VoxelModelFile | None = None,
        height: float | None = None,
        attributes: ShapeAttributes | None = None,
    ) -> None:
        self.class_names = sorted(set(list_class_names(shapes)))
        if initial_file:
            if list(initial_file.categories) != self.class_names:
                raise SpganError(
                    f"{options.init}: has the classes {', '.join(initial_file.categories)}, "
                    f"and the set has {', '.join(self.class_names)}; they must be the same"
                )
            self.architecture = initial_file.architecture
        elif options.preset == "fast":
            class_count = len(self.class_names)
            self.architecture = VoxelArchitecture(
                "planes", FAST_LATENT_SIZE, class_count, options.box
            )
        else:
            width = options.hyperparameters["generator_width"]
            self.architecture = VoxelArchitecture(box=options.box, width=width)
        self.dataset = VoxelDataset(shapes, self.class_names)
        layers = self.architecture.build_layer_table()
        latent_size = self.architecture.latent_size
        super().__init__(
            options, context, initial_file, layers, len(self.dataset), latent_size, attributes
        )
        if options.preset == "paper" and not initial_file:
            self._initialise_convolutional_generator()
        self.categories = {
            name: _create_category(
                Prior.create_normal(latent_size),
                shapes.sizes[members],
                height or DEFAULT_HEIGHTS.get(name),
            )
            for name, members in zip(self.class_names, self.dataset.class_members, strict=True)
        }
        if initial_file:
            self._set_priors([category.prior for category in initial_file.categories.values()])
        if options.fit_fraction:
            self.latent_codes.initialise_from_shapes(
                torch.from_numpy(shapes.solids.view(np.int64)),
                _compute_histograms,
                _generate_anchors(initial_file) if initial_file else None,
                self._compute_class_centred_attributes(),
            )
        self.move_to_device()

    @torch.no_grad()
    def _initialise_convolutional_generator(self) -> None:
        """Scale the box's weights, and start the last layers as trilinear upsampling.

        Random kernels give a checkerboard pattern, which takes many steps to unlearn.
        """
        latent_size = self.architecture.latent_size
        self.backend.get_linear("dense").weight[:, latent_size:] *= CORNER_WEIGHT_GAIN
        kernel = torch.cartesian_prod(*[torch.tensor(LINEAR_UPSAMPLING_KERNEL)] * 3).prod(1)
        kernel /= kernel.square().mean().sqrt()
        for name in UPSAMPLING_LAYER_NAMES:
            weight = self.backend.get_linear(name).weight.unflatten(1, (len(kernel), -1))
            weight.copy_(weight[:, :1] * kernel[:, None])

    def _compute_class_centred_attributes(self) -> Tensor:
        """The generator receives the class, so latents need only separate tags within a class."""
        features = self.attributes.compute_features()
        for members in map(torch.from_numpy, self.dataset.class_members):
            features[members] -= features[members].mean(0)
        return features

    def build_inputs(self, latents: Tensor, batch: ResizedBatch) -> tuple[Tensor, ...]:
        """Return the arguments of `compute_logits`, for the classes and boxes of `batch`."""
        classes = torch.arange(self.architecture.classes, device=latents.device)
        one_hot = (classes == batch.labels[:, None]).float()
        return torch.cat([latents, one_hot], 1), batch.corners, batch.slice_encodings

    def compute_logits(self, latents: Tensor, corners: Tensor, encodings: Tensor) -> Tensor:
        """Return the generator's (shapes, 32, 32, 32) float32 output before its activation."""
        with self.context.enable_autocast():
            return voxel_generator.compute_logits(
                self.architecture, self.backend, latents, corners, encodings
            ).float()

    def compute_density(self, logits: Tensor) -> Tensor:
        return voxel_generator.compute_density(self.architecture, self.backend, logits)

    def _set_priors(self, priors: list[Prior]) -> None:
        for name, prior in zip(self.class_names, priors, strict=True):
            self.categories[name] = replace(self.categories[name], prior=prior)

    def fit_prior(self) -> None:
        latents = self.compute_fitted_latents()
        class_latents = [latents[members] for members in self.dataset.class_members]
        self._set_priors([fit_neighbourhood_prior(rows, PRIOR_SPREAD) for rows in class_latents])

    def fit_latent_networks(self, run_step_count: int) -> None:
        latents = self.latent_codes().detach()
        labels = torch.tensor(self.dataset.labels, device=latents.device)
        one_hot = functional.one_hot(labels, len(self.class_names)).float()

        def sample_tag_inputs(indices: Tensor) -> Tensor:
            selected = latents[indices]
            noisy = selected + TAG_INPUT_NOISE * torch.randn_like(selected)
            return torch.cat([noisy, one_hot[indices]], 1)

        input_width = latents.shape[1] + one_hot.shape[1]
        self.tag_predictor = LatentNetworkTrainer(self.context, len(latents)).train_tag_predictor(
            sample_tag_inputs, input_width, self.attributes, run_step_count
        )

    def prune_prior(self, timeout_seconds: float) -> None:
        model = self.export_model()
        runner = TorchRunner(model, self.context.device)
        random = np.random.default_rng(0)
        sampler = ShapeSampler(self.dataset, torch.device("cpu"))

        def find_connected_samples(name: str, members: IntArray, latents: FloatArray) -> BoolArray:
            indices = torch.tensor(random.choice(members, len(latents)))
            sizes = sampler.sample_log_sizes(indices).exp().numpy()
            vectors = np.array(
                [
                    model.build_conditioning_vector(latent, name, size)
                    for latent, size in zip(latents, sizes, strict=True)
                ]
            )
            densities = map(model.convert_logits_to_density, runner.run_batch(vectors), vectors)
            return np.array([is_grid_connected(grid > model.threshold) for grid in densities])

        priors = [
            prune_failing_components(
                self.categories[name].prior,
                partial(find_connected_samples, name, members),
                trial_count=8,
                max_failures=0,
                timeout_seconds=timeout_seconds * len(members) / len(self.dataset),
            )
            for name, members in zip(self.class_names, self.dataset.class_members, strict=True)
        ]
        self._set_priors(priors)

    def render_samples(self, sample_count: int) -> ImageArray:
        class_count = len(self.class_names)
        count = min(math.ceil(sample_count / class_count) * class_count, MAX_PREVIEW_SAMPLE_COUNT)
        return render_sample_sheet(self.export_model(), range(count), PREVIEW_SIDE)

    def _create_model(self, weights: dict[str, FloatArray]) -> VoxelModel:
        file = VoxelModelFile(self.architecture, dict(self.categories), weights=weights)
        return VoxelModel("model", file)

    def _pack_prior_state(self) -> dict[str, Any]:
        return {"priors": [pack_prior(category.prior) for category in self.categories.values()]}

    def _load_prior_state(self, state: dict[str, Any]) -> None:
        self._set_priors(list(map(unpack_prior, state["priors"])))


def _compute_histograms(solids: Tensor) -> Tensor:
    """Return the (shapes, bins) blurred occupancy of `solids`, which are viewed as int64."""
    occupancy = torch.from_numpy(unpack_solid(solids.numpy().view(np.uint64))[:, ::2, ::2, ::2])
    return functional.avg_pool3d(occupancy.float(), 4, 2, 1).sqrt().flatten(1)


def _create_category(prior: Prior, sizes: FloatArray, height: float | None) -> VoxelCategory:
    proportions = boxes.compute_log_proportions(sizes)
    default_size = np.exp(np.median(proportions, 0))
    default_size *= (height or np.median(sizes[:, 2])) / default_size[2]
    margins = PROPORTION_MARGIN * np.array([[-1], [1]])
    trained_range = np.percentile(proportions, [1, 99], axis=0) + margins
    return VoxelCategory(prior, default_size.astype(np.float32), trained_range.astype(np.float32))


def _generate_anchors(file: VoxelModelFile) -> LatentAnchors:
    model = VoxelModel("init", file)
    latents = []
    solids = []
    for seed in range(ANCHOR_COUNT):
        category = model.categories[seed % len(model.categories)]
        latent = model.latent(seed, category=category, variety=0.0)
        grid = model.generate(latents=latent, category=category)
        if grid.any():
            latents.append(latent)
            solids.append(convert_grid_to_solid(grid)[0])
    if not solids:
        raise SpganError("--init: the model generates only empty grids")
    return LatentAnchors(
        torch.from_numpy(np.array(latents)), torch.from_numpy(np.array(solids).view(np.int64))
    )
