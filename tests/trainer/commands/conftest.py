import numpy as np
import pytest
from support.training_helpers import DISC_AXES, ROD_AXES

from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from trainer.data.shape_set import Clouds, ShapeSet, Solids


@pytest.fixture(autouse=True)
def shorten_runs(monkeypatch):
    monkeypatch.setattr("trainer.training.loop.PREVIEW_SAMPLE_COUNT", 1)
    monkeypatch.setattr("trainer.metrics.chamfer.GRID_NODES", 9)
    monkeypatch.setattr("trainer.training.loop.MAX_PRUNING_SECONDS", 0.1)
    monkeypatch.setattr("trainer.training.stage.WARM_UP_STEPS", 20)
    monkeypatch.setattr("trainer.training.stage.CALIBRATION_BATCH_COUNT", 4)


@pytest.fixture(scope="module")
def set_directory(tmp_path_factory):
    """Points: rods along Z, and discs across it at 3 times the size. Voxels: solid boxes."""
    directory = tmp_path_factory.mktemp("set_directory")
    random = np.random.default_rng(0)
    names = np.array([f"{'ab'[index % 2]}/{index}" for index in range(12)])
    axes = np.array([ROD_AXES, DISC_AXES] * 6) * random.uniform(0.97, 1, (12, 3))
    points = (build_fibonacci_lattice(2048) * axes[:, None]).astype(np.float16)
    solids = np.full((12, 64, 64), 2**64 - 1, np.uint64)
    tags = {name: {"form": "rod" if name[0] == "a" else "disc"} for name in names}
    for kind, shapes in {
        "points": Clouds(points, np.array([1.0, 3.0] * 6), names),
        "voxels": Solids(solids, random.uniform(0.4, 1, (12, 3)), names),
    }.items():
        splits = {
            split: type(shapes)(*(column[rows] for column in shapes))
            for split, rows in (("train", slice(8)), ("test", slice(8, None)))
        }
        if kind == "voxels":
            tags |= {name: {"form": "disc", "hub": "none"} for name in names[1::2]}
        ShapeSet(kind, splits, terms="CC0", has_real_sizes=True, tags=tags).write_file(
            directory / f"{kind}.npz"
        )
        ShapeSet(kind, {"train": splits["train"]}).write_file(directory / f"{kind}-unsplit.npz")
    return directory
