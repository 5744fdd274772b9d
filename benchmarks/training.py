"""A step of the paper's adversarial training per shape, beside a direct implementation."""

from collections.abc import Callable

import torch

from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from tests.support import reference_networks
from trainer.data.prepare import build_family_set
from trainer.families import get_family
from trainer.points.learner import PointLearner
from trainer.points.stages import PointPaperStage
from trainer.training.device import DeviceContext
from trainer.training.options import Options

from .timing import measure_milliseconds, print_result

REFERENCE_BATCH_SIZE = 4


def create_reference_step(real: torch.Tensor) -> Callable[[], None]:
    """Return a training step on the batch `real`, (shapes, 2048, 3), on its device."""
    generator = reference_networks.Generator().to(real.device)
    discriminator = reference_networks.Discriminator().to(real.device)
    sphere = torch.tensor(build_fibonacci_lattice(2048), device=real.device)
    optimisers = [
        torch.optim.Adam(network.parameters(), 1e-4) for network in (discriminator, generator)
    ]

    def generate_clouds() -> torch.Tensor:
        return generator(
            sphere, torch.randn(len(real), 1, 128, device=real.device).expand(-1, 2048, -1)
        )

    def run_optimiser_step(optimiser: torch.optim.Adam, loss: torch.Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    def run_step() -> None:
        with torch.no_grad():
            fake = generate_clouds()
        loss = reference_networks.compute_least_squares_loss(discriminator(fake), 0, 0.1)
        run_optimiser_step(
            optimisers[0],
            loss + reference_networks.compute_least_squares_loss(discriminator(real), 1, 0.1),
        )
        run_optimiser_step(
            optimisers[1],
            reference_networks.compute_least_squares_loss(discriminator(generate_clouds()), 1, 0.2),
        )

    return run_step


def main() -> None:
    clouds = build_family_set(get_family("table"), 24).splits["train"].points
    reference_step = create_reference_step(torch.tensor(clouds[:REFERENCE_BATCH_SIZE]).float())
    baseline = measure_milliseconds(lambda _: reference_step(), 3) / REFERENCE_BATCH_SIZE
    stage = PointPaperStage(
        PointLearner(clouds, Options("paper").resolve_for_points(False), DeviceContext("cpu", True))
    )
    trainer_time = measure_milliseconds(lambda _: stage.run_step(0.5), 5) / len(clouds)
    print_result("--preset paper, per training shape", trainer_time, baseline=trainer_time)
    print_result("Direct PyTorch implementation", baseline, baseline=trainer_time)


if __name__ == "__main__":
    main()
