"""A point generator in training."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spgan_addon.core.common.array_types import BoolArray, FloatArray
from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.geometry.point_cloud import compute_kd_tree_order
from spgan_addon.core.geometry.rasteriser import ImageArray
from spgan_addon.core.geometry.sphere import GOLDEN_ANGLE, append_mirror_image, build_sphere
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.networks.point_generator import PointGenerator
from spgan_addon.core.networks.predictors import SizePredictor
from spgan_addon.core.networks.prior import Prior

from ..data.sampling import POINT_COUNT
from ..data.subsampling import subsample_clouds
from ..inference import TorchRunner
from ..metrics.connectivity import find_connected_clouds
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
from .augmentation import WARP_COUNT, estimate_dataset_sparsity, warp_points
from .dataset import PointDataset, compute_histograms

ANCHOR_COUNT = 512
ANCHOR_VARIETY = 0.5
PREVIEW_SIDE = 160
# The size predictor learns from about this many warped shapes.
SIZE_EXAMPLE_COUNT = 16384
MAX_WARPS_PER_SHAPE = 64
WARP_BATCH_SIZE = 256


class PointLearner(Learner[PointModel]):
    """Learns the (shapes, points, 3) `clouds`.

    Attributes:
        sphere: (points, 3) sphere points of the model file.
        generated_sphere: On the device, those that are not mirror images, in k-d tree order.
    """

    def __init__(
        self,
        clouds: FloatArray,
        options: Options,
        context: DeviceContext,
        initial_file: PointModelFile | None = None,
        attributes: ShapeAttributes | None = None,
    ) -> None:
        architecture = initial_file.architecture if initial_file else options.build_architecture()
        latent_size = architecture.latent_size - WARP_COUNT
        layers = architecture.build_layer_table()
        super().__init__(
            options, context, initial_file, layers, len(clouds), latent_size, attributes
        )
        self.size_predictor: SizePredictor | None = None
        self.architecture = architecture
        self.generator = PointGenerator(architecture, self.backend)
        if initial_file:
            self.sphere = initial_file.sphere
            self.prior = initial_file.prior
        else:
            sphere = build_sphere(options.points or POINT_COUNT, architecture.mirror)
            self.sphere = self._apply_cube_ablation(torch.from_numpy(sphere)).numpy()
            sigma = options.hyperparameters.get("code_sigma", 1.0)
            self.prior = Prior.create_normal(architecture.latent_size, sigma)
            if architecture.adain and not options.fit_fraction:
                self._initialise_style(options.hyperparameters.get("style_weight_sigma", 0.0))
        if options.points or options.preset == "paper":
            clouds = subsample_clouds(clouds, len(self.sphere))
        self.dataset = PointDataset(clouds, architecture.mirror)
        if options.fit_fraction:
            self.latent_codes.initialise_from_shapes(
                self.dataset.clouds,
                partial(compute_histograms, bounds=self.dataset.compute_bounds()),
                _generate_anchors(initial_file) if initial_file else None,
                self.attributes.compute_features(),
            )
        self.sparsity = estimate_dataset_sparsity(clouds, self.latent_codes.descriptors.numpy())
        self.move_to_device()
        self.dataset.move_to_device(context.device)
        generated = self.sphere[: len(self.sphere) // (2 if architecture.mirror else 1)]
        ordered = generated[compute_kd_tree_order(generated)]
        self.generated_sphere = torch.from_numpy(ordered).to(context.device)

    @torch.no_grad()
    def _initialise_style(self, sigma: float) -> None:
        """Apply the authors' initialisation, unless `sigma` is 0.

        AdaIN's weights are normal with deviation `sigma`, and the first layer has the fan-in of
        the concatenated point and latent.
        """
        if sigma:
            for parameter in self.backend.get_linear("head.sphere").parameters():
                parameter.mul_((3 / (3 + self.architecture.latent_size)) ** 0.5)
            for name in self.backend.layers:
                if name.startswith("adain"):
                    self.backend.get_linear(name).weight.normal_(0, sigma)

    def _apply_cube_ablation(self, sphere: Tensor) -> Tensor:
        """Return `sphere`, projected on a cube if `options.cube` is set."""
        return sphere / sphere.abs().amax(1, keepdim=True) if self.options.cube else sphere

    def sample_sphere(self, point_count: int) -> tuple[Tensor, int]:
        """Return (1, points, 3) sphere points and a stride that give about `point_count` outputs.

        Per-point blocks accept any points of the sphere, and so learn all of it. Graph blocks
        need the neighbourhoods of inference, so they get the model's points, shuffled in strides.
        """
        device = self.context.device
        if self.architecture.block == "mlp":
            lattice = _sample_lattice(point_count, self.architecture.mirror, device)
            return self._apply_cube_ablation(lattice)[None], 1
        total_count = len(self.generated_sphere)
        stride = max(1, total_count // point_count)
        patch_indices = torch.arange(total_count, device=device) // stride
        order = (patch_indices + torch.rand(total_count, device=device)).argsort()
        return self.generated_sphere[order][None], stride

    def generate_stage_outputs(
        self, sphere: Tensor, latents: Tensor, stride: int = 1
    ) -> list[Tensor]:
        """Return the clouds of (shapes, latent size) `latents`: intermediate ones, then final."""
        with self.context.enable_autocast():
            terms = self.generator.embed_latents(latents[:, None])
            return self.generator.compute_stage_outputs(
                self.generator.embed_sphere(sphere), terms, stride
            )

    def generate_mixed_clouds(
        self, sphere: Tensor, latents: Tensor, mask: Tensor, stride: int
    ) -> Tensor:
        """Return clouds that use `latents[1]` where `mask` is 1, and `latents[0]` where it is 0.

        Args:
            latents: (2, shapes, latent size).
            mask: (shapes, points, 1).
        """
        with self.context.enable_autocast():
            term_pairs = self.generator.embed_latents(latents[:, :, None])
            terms = {
                name: first + (second - first) * mask.to(first.dtype)
                for name, (first, second) in term_pairs.items()
            }
            return self.generator.compute_stage_outputs(
                self.generator.embed_sphere(sphere), terms, stride
            )[-1]

    def fit_prior(self) -> None:
        # In a dense set a shape's neighbours are very similar, so a larger spread is safe.
        spread = float(np.interp(self.sparsity, (0.25, 0.4), (0.8, 0.65)))
        spread *= self.options.hyperparameters["prior_spread"]
        self.prior = fit_neighbourhood_prior(
            self.compute_fitted_latents(), spread, WARP_COUNT, warp_sigma=1.1 * self.sparsity
        )

    def fit_latent_networks(self, run_step_count: int) -> None:
        hyperparameters = self.options.hyperparameters
        latents = self.latent_codes().detach()
        trainer = LatentNetworkTrainer(self.context, len(latents))
        if start_time := hyperparameters["flow_start"]:
            step_count = min(hyperparameters["flow_step_count"], run_step_count // 2)
            self.prior = replace(
                self.prior, flow=trainer.train_flow(latents, start_time, step_count)
            )

        def sample_tag_inputs(indices: Tensor) -> Tensor:
            selected = latents[indices]
            warps = torch.randn(len(indices), WARP_COUNT, device=latents.device)
            return torch.cat([selected + TAG_INPUT_NOISE * torch.randn_like(selected), warps], 1)

        self.tag_predictor = trainer.train_tag_predictor(
            sample_tag_inputs, self.architecture.latent_size, self.attributes, run_step_count
        )
        if self.attributes.log_sizes is not None:
            inputs, log_sizes = self._build_size_examples(latents)
            self.size_predictor = trainer.train_size_predictor(inputs, log_sizes, run_step_count)

    def _build_size_examples(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Return (shapes, warps, latent size) latents of warped shapes, and their log sizes."""
        warp_count = int(np.clip(SIZE_EXAMPLE_COUNT // len(latents), 1, MAX_WARPS_PER_SHAPE))
        warps = torch.randn(len(latents), warp_count, WARP_COUNT, device=latents.device)
        radii = torch.empty_like(warps[..., 0])
        for start in range(0, len(latents), WARP_BATCH_SIZE):
            rows = slice(start, start + WARP_BATCH_SIZE)
            clouds = self.dataset.clouds[rows].float()
            for index in range(warp_count):
                radii[rows, index] = warp_points(clouds, warps[rows, index], clouds.shape[1])[1]
        log_sizes = radii.new_tensor(self.attributes.log_sizes)[:, None] + radii.log()
        return torch.cat([latents[:, None].expand(-1, warp_count, -1), warps], 2), log_sizes

    def prune_prior(self, timeout_seconds: float) -> None:
        if not self.dataset.is_connected:
            return
        runner = TorchRunner(self.export_model(), self.context.device)

        def find_connected_samples(latents: FloatArray) -> BoolArray:
            clouds = runner.run_batch(latents[:, None])
            if self.architecture.mirror:
                clouds = append_mirror_image(clouds)
            return find_connected_clouds(clouds, self.context.device)

        self.prior = prune_failing_components(
            self.prior,
            find_connected_samples,
            trial_count=3,
            max_failures=1,
            timeout_seconds=timeout_seconds,
        )

    def render_samples(self, sample_count: int) -> ImageArray:
        return render_sample_sheet(self.export_model(), range(sample_count), PREVIEW_SIDE)

    def _create_model(self, weights: dict[str, FloatArray]) -> PointModel:
        file = PointModelFile(
            self.architecture,
            self.sphere,
            self.prior,
            size_predictor=self.size_predictor,
            weights=weights,
        )
        return PointModel("model", file)

    def _pack_prior_state(self) -> dict[str, Any]:
        return {"prior": pack_prior(self.prior)}

    def _load_prior_state(self, state: dict[str, Any]) -> None:
        # A run without a fit stage keeps the flow of its starting model.
        flow = None if self.options.fit_fraction else self.prior.flow
        self.prior = replace(unpack_prior(state["prior"]), flow=flow)


def _sample_lattice(count: int, is_hemisphere: bool, device: torch.device) -> Tensor:
    """Return a (count, 3) Fibonacci lattice with a random offset and phase, built on `device`."""
    offset, phase = torch.rand(2, device=device)
    index = torch.arange(count, device=device)
    x = 1 - (index + offset) / count * (1 if is_hemisphere else 2)
    angle = index * GOLDEN_ANGLE + 2 * torch.pi * phase
    radius = (1 - x * x).clamp(min=0).sqrt()
    return torch.stack([x, radius * angle.cos(), radius * angle.sin()], 1)


def _generate_anchors(file: PointModelFile) -> LatentAnchors:
    model = PointModel("init", file)
    latents = model.sample_latents(range(ANCHOR_COUNT), ANCHOR_VARIETY)
    point_count = len(file.sphere) // (2 if file.architecture.mirror else 1)
    clouds = np.array([model.generate(latents=latent)[:point_count] for latent in latents])
    return LatentAnchors(torch.from_numpy(latents[:, :-WARP_COUNT]), torch.from_numpy(clouds))
