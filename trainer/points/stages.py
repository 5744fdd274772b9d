"""The stages of a point model's run. No step copies between host and GPU."""

import torch
from torch import Tensor

from spgan_addon.core.networks.point_generator import PointGenerator

from ..networks.discriminators import Discriminator, DiscriminatorOutput
from ..networks.torch_operations import TorchBackend
from ..training import optimisers
from ..training.prior_fitting import PriorSampler
from ..training.stage import (
    ADVERSARIAL_STAGE_NAME,
    FIT_DECAY_FRACTION,
    FIT_STAGE_NAME,
    Losses,
    Stage,
    WeightAverage,
)
from . import losses
from .augmentation import WARP_COUNT, apply_warp_augmentation
from .learner import PointLearner

ADAM_BETAS = (0.5, 0.99)


class PointStage(Stage[PointLearner]):
    def __init__(self, learner: PointLearner) -> None:
        super().__init__(learner)
        self.generate_stage_outputs = self.context.compile_function(learner.generate_stage_outputs)

    def sample_shape_indices(self, count: int) -> Tensor:
        return torch.randint(len(self.learner.dataset), (count,), device=self.context.device)

    def compute_fit_loss(self, batch_size: int, point_count: int, learn_latents: bool) -> Tensor:
        """Return the reconstruction loss of a random batch of randomly warped shapes."""
        indices = self.sample_shape_indices(batch_size)
        warps = torch.randn(batch_size, WARP_COUNT, device=self.context.device)
        latents, latent_penalty = self.sample_noisy_latents(indices, learn_latents)
        sphere, stride = self.learner.sample_sphere(point_count)
        outputs = self.generate_stage_outputs(sphere, torch.cat([latents, warps], 1), stride)
        targets, subsets = self.learner.dataset.sample_batch(indices, outputs[0].shape[1])
        targets, subsets = apply_warp_augmentation(targets, subsets, warps)
        return losses.compute_reconstruction_loss(outputs, targets, subsets) + latent_penalty


class PointFitStage(PointStage):
    """Learns the generator and a latent per training shape, by reconstruction."""

    name = FIT_STAGE_NAME
    # The fraction of the stage that uses sparser clouds, which determine the layout cheaply.
    # Denser ones then give thin parts their thickness.
    MLP_SPARSE_FRACTION = 0.4
    GRAPH_SPARSE_FRACTION = 0.7

    def __init__(self, learner: PointLearner) -> None:
        super().__init__(learner)
        self.create_fit_optimisers()
        self.captured_step = self.context.capture_step(self.train_batch)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, FIT_DECAY_FRACTION)
        batch_size = self.hyperparameters["fit_batch_size"]
        if self.learner.architecture.block == "mlp":
            if progress < self.MLP_SPARSE_FRACTION:
                return self.captured_step(2 * batch_size, 128)
        elif progress >= self.GRAPH_SPARSE_FRACTION:
            # Neighbours on the sphere cluster unless the loss includes them together.
            return self.captured_step(batch_size // 2, 1024)
        return self.captured_step(batch_size, self.hyperparameters["fit_point_count"])

    def train_batch(self, batch_size: int, point_count: int) -> Losses:
        loss = self.compute_fit_loss(batch_size, point_count, learn_latents=True)
        return {"fit": self.run_optimiser_step(loss, self.generator_optimisers)}


class PointAdversarialStage(PointStage):
    """The base of both adversarial stages: a discriminator, its step and the generator's loss."""

    name = ADVERSARIAL_STAGE_NAME

    def __init__(self, learner: PointLearner, discriminator: Discriminator) -> None:
        super().__init__(learner)
        self.discriminator = discriminator
        self.add_discriminator(discriminator, ADAM_BETAS)
        self.prior = PriorSampler([learner.prior], self.context.device)
        self.score_clouds = self.context.compile_function(self._score_clouds)
        self.captured_step = self.context.capture_step(self.train_batch)

    def _score_clouds(self, clouds: Tensor) -> DiscriminatorOutput:
        with self.context.enable_autocast():
            return self.discriminator(clouds)

    def generate_clouds(self, count: int) -> Tensor:
        """Return `count` samples of the prior, at full resolution."""
        latents = self.prior.sample_latents(count)
        return self.generate_stage_outputs(self.learner.generated_sphere[None], latents)[-1]

    def train_batch(self) -> Losses:
        """Take a discriminator step, then a generator step on the same generated clouds."""
        raise NotImplementedError

    def train_discriminator(self, fake: Tensor, real: Tensor) -> Tensor:
        loss = losses.compute_discriminator_loss(
            self.score_clouds(fake.detach()),
            self.score_clouds(real),
            self.hyperparameters["discriminator_point_weight"],
        )
        return self.run_optimiser_step(loss, self.discriminator_optimisers)

    def compute_adversarial_loss(self, fake: Tensor) -> Tensor:
        with self.freeze_discriminator():
            scores = self.score_clouds(fake)
        return losses.compute_generator_loss(scores, self.hyperparameters["generator_point_weight"])


class PointPaperStage(PointAdversarialStage):
    """SP-GAN's section 4.3 as published, with the batch size and betas of the authors' code."""

    # An untrained discriminator would degrade a pretrained generator at the full rate.
    WARM_START_RATE_FACTOR = 0.2

    def __init__(self, learner: PointLearner) -> None:
        super().__init__(learner, Discriminator(learner.options.point_scores))
        self.create_paper_optimisers(ADAM_BETAS)
        self.batch_size = min(self.hyperparameters["batch_size"], len(learner.dataset))
        self.average = WeightAverage(self)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, self.hyperparameters["decay_share"], warm_up=False)
        if self.learner.options.fit_fraction or self.learner.initial_file:
            factor = self.WARM_START_RATE_FACTOR * 4 * progress * (1 - progress)
            optimisers.scale_learning_rates(self.generator_optimisers, factor)
        step_losses = self.captured_step()
        self.average.update_weights()
        return step_losses

    def train_batch(self) -> Losses:
        clouds = self.learner.dataset.clouds
        indices = torch.rand(len(clouds), device=clouds.device).topk(self.batch_size).indices
        real = clouds[indices].float()
        fake = self.generate_clouds(self.batch_size)
        discriminator_loss = self.train_discriminator(fake, real)
        loss = self.compute_adversarial_loss(fake)
        loss = loss + self.hyperparameters["moment_weight"] * losses.compute_moment_loss(fake, real)
        generator_loss = self.run_optimiser_step(loss, self.generator_optimisers)
        return {"discriminator": discriminator_loss, "generator": generator_loss}

    def finalise_weights(self) -> None:
        def generate_batch(backend: TorchBackend) -> Tensor:
            generator = PointGenerator(self.learner.architecture, backend)
            terms = generator.embed_latents(self.prior.sample_latents(self.batch_size)[:, None])
            sphere_features = generator.embed_sphere(self.learner.generated_sphere[None])
            return generator.compute_points(sphere_features, terms)

        self.average.calibrate_batch_norm(generate_batch)


class PointFineTuningStage(PointAdversarialStage):
    """Fine-tunes on the latents of inference: samples of the prior, and mixtures of two.

    The generator's loss sums the adversarial, gap and reconstruction losses.
    """

    POINT_COUNT = 256
    MIXED_SHAPE_COUNT = 2
    GAP_SHAPE_COUNT = 4

    def __init__(self, learner: PointLearner) -> None:
        discriminator = Discriminator(
            learner.options.point_scores,
            feature_widths=(64, 128, 256),
            head_widths=(128, 64),
            batch_norm=False,
            frequency_count=16,
        )
        super().__init__(learner, discriminator)
        rate = self.hyperparameters["generator_learning_rate"]
        self.generator_optimisers = optimisers.create_muon_and_adam(learner.backend, rate)
        self.generate_mixed_clouds = self.context.compile_function(learner.generate_mixed_clouds)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, self.hyperparameters["decay_share"])
        return self.captured_step()

    def train_batch(self) -> Losses:
        dataset = self.learner.dataset
        device = self.context.device
        batch_size = self.hyperparameters["batch_size"]
        sphere, stride = self.learner.sample_sphere(self.POINT_COUNT)
        # The first shapes use their second latent beyond a random plane through the sphere.
        second_mask = (sphere @ torch.randn(batch_size, 3, 1, device=device) > 0.5).float()
        second_mask[self.MIXED_SHAPE_COUNT :].zero_()
        latents = self.prior.sample_latents(2 * batch_size).view(2, batch_size, -1)
        fake = self.generate_mixed_clouds(sphere, latents, second_mask, stride)
        clouds, subsets = dataset.sample_batch(self.sample_shape_indices(batch_size), fake.shape[1])
        warps = torch.randn(batch_size, WARP_COUNT, device=device)
        _, real = apply_warp_augmentation(clouds, subsets, warps)
        step_losses = {"discriminator": self.train_discriminator(fake, real)}

        fit_batch_size = self.hyperparameters["fit_batch_size"]
        loss = self.compute_fit_loss(
            fit_batch_size, self.hyperparameters["fit_point_count"], learn_latents=False
        )
        step_losses["fit"] = loss.detach()
        adversarial_loss = self.compute_adversarial_loss(fake)
        loss = loss + self.hyperparameters["adversarial_weight"] * adversarial_loss
        if dataset.is_connected:
            gap_loss = losses.compute_gap_loss(self.generate_clouds(self.GAP_SHAPE_COUNT))
            step_losses["gaps"] = gap_loss.detach()
            loss = loss + self.hyperparameters["gap_weight"] * gap_loss
        step_losses["generator"] = self.run_optimiser_step(loss, self.generator_optimisers)
        return step_losses


def create_point_stage(learner: PointLearner, is_fitting: bool) -> PointStage:
    """Return the fit stage, or else the adversarial stage of the learner's preset."""
    if is_fitting:
        return PointFitStage(learner)
    is_paper = learner.options.preset == "paper"
    return PointPaperStage(learner) if is_paper else PointFineTuningStage(learner)
