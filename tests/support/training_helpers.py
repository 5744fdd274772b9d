"""Small training sets and command-line shortcuts for the trainer's tests."""

import numpy as np
import torch

from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from trainer.cli import main
from trainer.commands.train import create_job
from trainer.data.shape_set import Clouds, ShapeSet, Solids
from trainer.training.device import DeviceContext

ROD_AXES = (0.2, 0.2, 0.95)
DISC_AXES = (0.95, 0.95, 0.1)


def run_spgan(*arguments):
    return main([str(argument) for argument in arguments])


def run_training(set_path, output_path, options):
    return run_spgan("train", set_path, *options.split(), "--device=cpu", "--out", output_path)


def create_shape_set(kind):
    random = np.random.default_rng(0)
    names = np.array(["a/0", "a/1", "b/2", "b/3"])
    if kind == "points":
        points = build_fibonacci_lattice(2048) * random.uniform(0.3, 0.5, (4, 1, 3))
        return ShapeSet(kind, {"train": Clouds(points.astype(np.float16), np.ones(4), names)})
    solids = np.zeros((4, 64, 64), np.uint64)
    solids[:, :20] = solids[:, :, 50:] = 2**64 - 1
    solids |= np.uint64(255)
    return ShapeSet(kind, {"train": Solids(solids, random.uniform(0.4, 1, (4, 3)), names)})


def create_stage(kind, options, is_fitting=False, device="cpu"):
    context = DeviceContext("cpu")
    context.device = torch.device(device)
    job = create_job(create_shape_set(kind), options, context)
    return job.create_stage(job.create_learner(job.options), is_fitting)
