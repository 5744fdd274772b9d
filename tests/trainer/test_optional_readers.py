"""The GPU checks need none of the libraries that read shape files."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import runpy, sys

for name in "trimesh", "DracoPy", "mapbox_earcut", "msgspec", "pypcd4":
    sys.modules[name] = None
sys.path.append("tests")

runpy.run_path("tests/gpu/test_cuda.py")
import trainer.commands.evaluate, trainer.commands.worker
from benchmarks import gpu
from trainer.data import prepare

prepare.FAMILY_TEST_SHAPES = prepare.TEST_SHAPES_PER_CLASS = 0
for shapes in gpu.build_shape_sets(2, 20):
    shapes.write_file(path := gpu.Path(sys.argv[1]))
    job = gpu.create_job(prepare.load_set(path), gpu.Options(), gpu.DeviceContext("cpu"))
    print(type(job.create_stage(job.create_learner(job.options), True)).__name__)
"""


def test_the_gpu_benchmark_builds_its_stages_without_the_readers(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, tmp_path / "set.npz"],
        cwd=Path(__file__).parents[2],
        encoding="utf-8",
        timeout=300,
    )
    assert output.split() == ["PointFitStage", "VoxelFitStage"]
