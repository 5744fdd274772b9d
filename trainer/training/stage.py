"""The base class of a run's stages, and the moving average of a generator's weights."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..networks.torch_operations import TorchBackend
from . import optimisers
from .learner import Learner

# Checkpoints store these names.
FIT_STAGE_NAME = "fit"
ADVERSARIAL_STAGE_NAME = "adversarial"

WARM_UP_STEPS = 50
FIT_DECAY_FRACTION = 0.7
FINAL_RATE_FACTOR = 0.003
FINE_TUNING_RATE_FACTOR = 0.25
CALIBRATION_BATCH_COUNT = 32

Losses = dict[str, Tensor]
LearnerType = TypeVar("LearnerType", bound=Learner[Any])


class Stage(Generic[LearnerType]):
    """One phase of a run, with its own optimisers and losses.

    Attributes:
        modules: The stage's own modules, which its checkpoint stores.
        step_count: The number of steps taken in this stage.
    """

    name: str

    def __init__(self, learner: LearnerType) -> None:
        self.learner = learner
        self.context = learner.context
        self.hyperparameters = learner.options.hyperparameters
        self.generator_optimisers: list[Optimizer] = []
        self.discriminator_optimisers: list[Optimizer] = []
        self.modules = nn.ModuleList()
        self.step_count = 0

    @property
    def optimisers(self) -> list[Optimizer]:
        return self.generator_optimisers + self.discriminator_optimisers

    def run_step(self, progress: float) -> Losses:
        """Take one step at `progress`, from 0 to 1, through the stage.

        Returns scalar losses on the device, which are valid until the next step.
        """
        raise NotImplementedError

    def finalise_weights(self) -> None:
        """Called after the run's last step, before the model is exported."""

    def create_fit_optimisers(self) -> None:
        """Optimise the generator together with the latent codes."""
        learner = self.learner
        factor = FINE_TUNING_RATE_FACTOR if learner.options.init else 1
        generator_rate = factor * self.hyperparameters["fit_learning_rate"]
        latent_rate = self.hyperparameters["code_learning_rate"]
        self.generator_optimisers = [
            *optimisers.create_muon_and_adam(learner.backend, generator_rate),
            optimisers.create_adam(list(learner.latent_codes.parameters()), latent_rate),
        ]

    def add_discriminator(self, discriminator: nn.Module, betas: tuple[float, float]) -> None:
        """Move `discriminator` to the device, and create its optimisers with `betas`."""
        self.modules.append(discriminator.to(self.context.device))
        self.context.broadcast_parameters(discriminator)
        self.discriminator_optimisers = optimisers.create_adversarial_optimisers(
            discriminator,
            self.hyperparameters["discriminator_learning_rate"],
            betas,
            self.hyperparameters.get("discriminator_muon", False),
        )

    def create_paper_optimisers(self, betas: tuple[float, float]) -> None:
        """Create the optimisers of a `paper` preset's generator, with `betas`."""
        self.generator_optimisers = optimisers.create_adversarial_optimisers(
            self.learner.backend,
            self.hyperparameters["generator_learning_rate"],
            betas,
            self.hyperparameters["generator_muon"],
        )

    @contextmanager
    def freeze_discriminator(self) -> Iterator[None]:
        """Scores that are computed in this context have no gradient for the discriminator."""
        parameters = optimisers.list_optimised_parameters(self.discriminator_optimisers)
        for parameter in parameters:
            parameter.requires_grad_(False)
        yield
        for parameter in parameters:
            parameter.requires_grad_(True)

    def run_optimiser_step(self, loss: Tensor, selected: Sequence[Optimizer]) -> Tensor:
        """Step the `selected` optimisers on the processes' mean gradient. Returns `loss`."""
        loss.backward()
        self.context.average_gradients(optimisers.list_optimised_parameters(selected))
        optimisers.apply_gradients(selected)
        return loss.detach()

    def sample_noisy_latents(self, indices: Tensor, requires_grad: bool) -> tuple[Tensor, Tensor]:
        """Return the noisy latents of the shapes at `indices`, and the penalty on their variance.

        Without the penalty the latents would grow until the noise no longer regularises them.
        """
        with torch.set_grad_enabled(requires_grad):
            latents = self.learner.latent_codes(indices)
        noise = self.hyperparameters["code_noise"] * torch.randn_like(latents)
        penalty = (latents.square().mean() - 1).square()
        return latents + noise, self.hyperparameters["code_norm_weight"] * penalty

    def advance_schedule(
        self, progress: float, decay_fraction: float, warm_up: bool = True
    ) -> None:
        """Count a step and set the rates: warm-up, then linear decay in the last fraction."""
        self.step_count += 1
        factor = min(self.step_count / WARM_UP_STEPS, 1) if warm_up else 1
        if decay_fraction:
            factor = min(factor, (1 - progress) / decay_fraction + FINAL_RATE_FACTOR)
        optimisers.scale_learning_rates(self.optimisers, factor)

    def state_dict(self) -> dict[str, Any]:
        states = [{"state": optimiser.state_dict()["state"]} for optimiser in self.optimisers]
        return {"steps": self.step_count, "optimisers": states, "own": self.modules.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step_count = state["steps"]
        self.modules.load_state_dict(state["own"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            # The parameter groups are not restored, since they depend on the device.
            optimiser.load_state_dict(optimiser.state_dict() | {"state": saved["state"]})


class WeightAverage:
    """An exponential moving average of a stage's generator, which is exported in its place.

    With an `average_decay` of 0 it does nothing.
    """

    def __init__(self, stage: Stage[Any]) -> None:
        self.stage = stage
        self.decay = stage.hyperparameters["average_decay"]
        learner = stage.learner
        if self.decay:
            learner.exported_backend = copy.deepcopy(learner.backend).requires_grad_(False)
            stage.modules.append(learner.exported_backend)
        self.averaged_tensors = _list_float_tensors(learner.exported_backend)
        self.current_tensors = _list_float_tensors(learner.backend)

    def update_weights(self) -> None:
        if self.decay:
            # Early in the stage the average spans about a tenth of the steps so far.
            weight = max(1 - self.decay, 10 / (self.stage.step_count + 9))
            torch._foreach_lerp_(self.averaged_tensors, self.current_tensors, weight)

    @torch.no_grad()
    def calibrate_batch_norm(self, generate_batch: Callable[[TorchBackend], object]) -> None:
        """Measure the averaged weights' statistics, which differ from the averaged statistics."""
        backend = self.stage.learner.exported_backend
        if self.decay and backend.norms:
            for norm in backend.norms.values():
                norm.reset_running_stats()
                norm.momentum = None
            for _ in range(min(self.stage.step_count, CALIBRATION_BATCH_COUNT)):
                generate_batch(backend)


def _list_float_tensors(module: nn.Module) -> list[Tensor]:
    return [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
