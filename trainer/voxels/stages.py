"""The stages of a voxel model's run. No step copies between host and GPU."""

from functools import partial

import torch
from torch import Tensor

from spgan_addon.core.networks import voxel_generator

from ..networks import critics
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
from .augmentation import RotatedGrids
from .dataset import create_box_masks
from .learner import VoxelLearner
from .resizing import ResizedBatch, ResizedGrids

ADAM_BETAS = (0.5, 0.9)


class VoxelStage(Stage[VoxelLearner]):
    def __init__(self, learner: VoxelLearner) -> None:
        super().__init__(learner)
        self.dataset = learner.dataset
        self.batch_size = self.hyperparameters["batch_size"]
        self._compiled_loss = self.context.compile_function(self._compute_reconstruction_loss)
        self.captured_step = self.context.capture_step(self.train_batch)

    def train_batch(self) -> Losses:
        """Sample a batch, and take a step of each optimiser."""
        raise NotImplementedError

    def _compute_reconstruction_loss(self, grids: Tensor, *inputs: Tensor) -> Tensor:
        return losses.compute_reconstruction_loss(self.learner.compute_logits(*inputs), grids)

    def compute_fit_loss(self, batch: ResizedBatch, learn_latents: bool) -> Tensor:
        """Return the reconstruction loss of `batch`."""
        latents, latent_penalty = self.sample_noisy_latents(batch.indices, learn_latents)
        inputs = self.learner.build_inputs(latents, batch)
        return self._compiled_loss(batch.grids, *inputs) + latent_penalty


class VoxelFitStage(VoxelStage):
    """Learns the generator and a latent per training shape, by reconstruction."""

    name = FIT_STAGE_NAME

    def __init__(self, learner: VoxelLearner) -> None:
        super().__init__(learner)
        self.create_fit_optimisers()
        self.grids = ResizedGrids(self.dataset, learner.architecture, self.context.device)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, FIT_DECAY_FRACTION)
        return self.captured_step()

    def train_batch(self) -> Losses:
        loss = self.compute_fit_loss(self.grids.sample_batch(self.batch_size), learn_latents=True)
        return {"fit": self.run_optimiser_step(loss, self.generator_optimisers)}


class VoxelAdversarialStage(VoxelStage):
    """The base of both WGAN-GP stages: a critic whose inputs are the voxels and the box's mask."""

    name = ADVERSARIAL_STAGE_NAME

    def __init__(self, learner: VoxelLearner, critic: critics.Critic) -> None:
        super().__init__(learner)
        self.critic = critic
        self.add_discriminator(critic, ADAM_BETAS)
        priors = [category.prior for category in learner.categories.values()]
        self.prior = PriorSampler(priors, self.context.device)

    def _stack_channels(self, grids: Tensor, masks: Tensor) -> Tensor:
        channels = [grids, masks] if self.learner.architecture.box else [grids]
        return torch.stack(channels, -1).movedim(-1, 1)

    def score_grids(self, grids: Tensor, masks: Tensor, labels: Tensor) -> Tensor:
        with self.context.enable_autocast():
            return self.critic.score_grids(self._stack_channels(grids, masks), labels)

    def compute_score_gradient(self, grids: Tensor, masks: Tensor, labels: Tensor) -> Tensor:
        with self.context.enable_autocast():
            return self.critic.compute_score_gradient(self._stack_channels(grids, masks), labels)

    def train_critic(self, fake: Tensor, real: Tensor, masks: Tensor, labels: Tensor) -> Tensor:
        """Take one step of the critic, and return its estimate of the Wasserstein distance."""
        loss, distance = losses.compute_critic_loss(
            partial(self.score_grids, masks=masks.repeat(2, 1, 1, 1), labels=labels.repeat(2)),
            partial(self.compute_score_gradient, masks=masks, labels=labels),
            fake.detach(),
            real,
            self.hyperparameters["penalty_weight"],
        )
        self.run_optimiser_step(loss, self.discriminator_optimisers)
        return distance

    def compute_adversarial_loss(self, fake: Tensor, masks: Tensor, labels: Tensor) -> Tensor:
        with self.freeze_discriminator():
            return -self.score_grids(fake, masks, labels).mean()


class VoxelPaperStage(VoxelAdversarialStage):
    """The paper's training, with the settings of 3D-IWGAN."""

    def __init__(self, learner: VoxelLearner) -> None:
        width = learner.options.hyperparameters["critic_width"]
        super().__init__(learner, critics.PaperCritic(1 + learner.architecture.box, width))
        self.create_paper_optimisers(ADAM_BETAS)
        self.grids = RotatedGrids(
            self.dataset,
            self.hyperparameters["orientation_count"],
            learner.architecture,
            self.context.device,
        )
        self.average = WeightAverage(self)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, self.hyperparameters["decay_share"], warm_up=False)
        step_losses = self.captured_step()
        self.average.update_weights()
        return step_losses

    def generate_grids(self, backend: TorchBackend, corners: Tensor) -> Tensor:
        architecture = self.learner.architecture
        latents = self.prior.sample_latents(len(corners))
        with self.context.enable_autocast():
            logits = voxel_generator.compute_logits(architecture, backend, latents, corners, None)
        return self.learner.compute_density(logits.float())

    def train_batch(self) -> Losses:
        backend = self.learner.backend
        for remaining_count in reversed(range(self.hyperparameters["critic_step_count"])):
            real, masks, corners, labels = self.grids.sample_batch(self.batch_size)
            # The generator's step reuses the grids of the critic's last step.
            with torch.set_grad_enabled(not remaining_count):
                fake = self.generate_grids(backend, corners)
            distance = self.train_critic(fake, real, masks, labels)
        loss = self.compute_adversarial_loss(fake, masks, labels)
        generator_loss = self.run_optimiser_step(loss, self.generator_optimisers)
        return {"distance": distance, "generator": generator_loss}

    def finalise_weights(self) -> None:
        self.average.calibrate_batch_norm(
            lambda backend: self.generate_grids(
                backend, self.grids.sample_batch(self.batch_size).corners
            )
        )


class VoxelFineTuningStage(VoxelAdversarialStage):
    """Fine-tunes on samples of the prior, with the WGAN-GP, validity and reconstruction losses."""

    def __init__(self, learner: VoxelLearner) -> None:
        critic = critics.LightCritic(1 + learner.architecture.box, len(learner.class_names))
        super().__init__(learner, critic)
        rate = self.hyperparameters["generator_learning_rate"]
        self.generator_optimisers = optimisers.create_muon_and_adam(learner.backend, rate)
        self.grids = ResizedGrids(self.dataset, learner.architecture, self.context.device)

    def run_step(self, progress: float) -> Losses:
        self.advance_schedule(progress, self.hyperparameters["decay_share"])
        return self.captured_step()

    def train_batch(self) -> Losses:
        learner = self.learner
        batch = self.grids.sample_batch(self.batch_size)
        masks = create_box_masks(batch.cells)
        latents = self.prior.sample_class_latents(batch.labels)
        logits = learner.compute_logits(*learner.build_inputs(latents, batch))
        fake = learner.compute_density(logits)
        distance = self.train_critic(fake, batch.grids, masks, batch.labels)

        fit_loss = self.compute_fit_loss(batch, learn_latents=False)
        validity_loss = losses.compute_validity_loss(
            logits, batch.cells if learner.architecture.box else None
        )
        adversarial_loss = self.compute_adversarial_loss(fake, masks, batch.labels)
        loss = fit_loss + self.hyperparameters["adversarial_weight"] * adversarial_loss
        loss = loss + self.hyperparameters["soundness_weight"] * validity_loss
        self.run_optimiser_step(loss, self.generator_optimisers)
        return {"distance": distance, "fit": fit_loss.detach(), "faults": validity_loss.detach()}


def create_voxel_stage(learner: VoxelLearner, is_fitting: bool) -> VoxelStage:
    """Return the fit stage, or else the adversarial stage of the learner's preset."""
    if is_fitting:
        return VoxelFitStage(learner)
    is_paper = learner.options.preset == "paper"
    return VoxelPaperStage(learner) if is_paper else VoxelFineTuningStage(learner)
