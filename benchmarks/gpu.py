"""Every CUDA check (tests/gpu) and timing. Without a CUDA GPU it says so and exits with 0."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spgan_addon.core import load_model
from spgan_addon.core.models.voxel_model import VoxelModel
from spgan_addon.core.runtime.device import InferenceDevice, WorkerSettings
from trainer.commands.train import create_job
from trainer.data.prepare import build_family_set
from trainer.data.shape_set import ShapeSet
from trainer.families import get_family
from trainer.inference import TorchRunner
from trainer.metrics.chamfer import compute_chamfer_matrix
from trainer.training.cuda_graphs import WARM_UP_CALLS
from trainer.training.device import DeviceContext
from trainer.training.options import Options

from .timing import measure_milliseconds, print_result
from .training import create_reference_step

DEVICE = torch.device("cuda")
CALLS_PER_TIMING = 5
SAMPLE_COUNT = 256


def time_call(function: Callable[[], Any]) -> float:
    """Return milliseconds per call: the median of five groups of calls, after a warm-up."""

    def call_repeatedly(count: int) -> None:
        for _ in range(count):
            function()
        torch.cuda.synchronize()

    call_repeatedly(WARM_UP_CALLS + 2)
    return (
        measure_milliseconds(lambda _: call_repeatedly(CALLS_PER_TIMING), 5, False)
        / CALLS_PER_TIMING
    )


def time_step(shapes: ShapeSet, options: Options, is_fitting: bool, mode: str) -> tuple[float, int]:
    """Return the milliseconds and the batch size of a step in the middle of its stage.

    `mode` is eager, graph, or compiled (which has a graph).
    """
    context = DeviceContext(
        "cuda", compile_kernels=mode == "compiled", capture_steps=mode != "eager"
    )
    job = create_job(shapes, options, context)
    stage = job.create_stage(job.create_learner(job.options), is_fitting)
    hyperparameters = job.options.hyperparameters
    key = "fit_batch_size" if is_fitting and shapes.kind == "points" else "batch_size"
    return time_call(lambda: stage.run_step(0.5)), hyperparameters[key]


def print_step(name: str, milliseconds: float, batch_size: int) -> None:
    print_result(f"Step: {name}", milliseconds)
    print_result(f"    at {batch_size} shapes a step", 1000 * batch_size / milliseconds, "shapes/s")


def build_shape_sets(cloud_count: int, solid_count: int) -> tuple[ShapeSet, ShapeSet]:
    """Return procedural sets of points and of voxels, with so many training shapes."""
    clouds = build_family_set(get_family("table"), cloud_count)
    return clouds, build_family_set(get_family("furniture"), solid_count, "voxels")


def time_training(clouds: ShapeSet, solids: ShapeSet) -> None:
    torch.backends.cudnn.benchmark = True
    real = torch.tensor(clouds.splits["train"].points[:24], dtype=torch.float32, device=DEVICE)
    reference_time = time_call(create_reference_step(real))
    print_step("direct implementation of SP-GAN, float32", reference_time, len(real))
    all_modes = "eager", "graph", "compiled"
    for name, shapes, options, is_fitting, modes in (
        ("points, paper", clouds, Options("paper"), False, all_modes),
        ("points, paper, 512", clouds, Options("paper", points=512), False, all_modes[:2]),
        ("points, fast, fit", clouds, Options("fast"), True, all_modes),
        ("points, fast, adversarial", clouds, Options("fast"), False, all_modes[:2]),
        ("voxels, paper", solids, Options("paper"), False, all_modes[:2]),
        ("voxels, fast, fit", solids, Options("fast"), True, all_modes[:2]),
        ("voxels, fast, adversarial", solids, Options("fast"), False, all_modes[:2]),
    ):
        for mode in modes:
            print_step(f"{name}, {mode}", *time_step(shapes, options, is_fitting, mode))


def time_generation() -> None:
    device = InferenceDevice(report_fallback=sys.exit)
    device.select_worker(WorkerSettings(sys.executable, "cuda"))
    for name in "chair", "modelnet-chair-paper", "furniture-voxels":
        model = load_model(name)
        runner = TorchRunner(model, DEVICE)
        half_runner = TorchRunner(model, DEVICE, half_precision=True)
        worker_runner = load_model(name, device=device).runner
        latents = np.array([model.latent(seed) for seed in range(SAMPLE_COUNT)])
        if isinstance(model, VoxelModel):
            inputs = np.array(
                [model.build_conditioning_vector(latent, None, None) for latent in latents]
            )
        else:
            inputs = latents[:, None]
        batch = inputs[: runner.batch_size]
        for route, shape_milliseconds in {
            "numpy": measure_milliseconds(lambda _: model.runner.run_batch(inputs[:1]), 5),
            "on the GPU": time_call(lambda: runner.run_forward_pass(batch)) / len(batch),
            "on the GPU, float16": time_call(lambda: half_runner.run_forward_pass(batch))
            / len(batch),
            "through the worker": measure_milliseconds(lambda _: worker_runner.run_batch(inputs), 3)
            / SAMPLE_COUNT,
        }.items():
            print_result(f"Generate: {name}, {route}", 1000 / shape_milliseconds, "shapes/s")
    device.select_worker(None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-checks", action="store_true", help="skip tests/gpu")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        print("PyTorch finds no CUDA GPU, so nothing was checked or timed.")
        return 0
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    root = Path(__file__).parents[1]
    # The worker imports the trainer from this checkout, whether or not it is installed.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(root), *sys.path])
    command = [sys.executable, "-m", "pytest", "-q", "tests/gpu"]
    exit_code = 0 if arguments.no_checks else subprocess.call(command, cwd=root)
    clouds, solids = build_shape_sets(48, 40)
    time_training(clouds, solids)
    time_generation()
    points = clouds.splits["train"].points
    pair_time = measure_milliseconds(lambda _: compute_chamfer_matrix(points, points, DEVICE), 3)
    print_result("Chamfer, 2,048 points", 1000 * len(points) ** 2 / pair_time, "pairs/s")
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
