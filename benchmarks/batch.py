"""Batch jobs from start-up to exit, with the peak memory of their largest process."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from .timing import print_result

PROGRAM: tuple[str, ...] = sys.executable, "-m", "trainer"
# The options of each job, and its shape count in a full run.
JOBS = (
    ("--format ply", 1000),
    ("--format ply", 10_000),
    ("--surface --format glb", 1000),
    ("--engine godot --collision --lightmap --atlas", 200),
    ("--model furniture-voxels --format binvox", 1000),
)
BLENDER_JOBS = (("--format ply", 1000), ("--engine unreal --lods 3 --collision", 200))


def time_job(program: tuple[str, ...], options: str, shape_count: int) -> tuple[float, int]:
    """Return the seconds that `program generate` takes, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        command = [*program, "generate", f"--out={directory}", f"--count={shape_count}"]
        command += options.split()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        return time.perf_counter() - start_time, usage.ru_maxrss >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blender", nargs="?", help="an executable that has the add-on")
    parser.add_argument(
        "--scale", type=float, default=0.1, help="of the shape counts; 1 is the full run"
    )
    parser.add_argument("--baseline", action="store_true", help="add the ratio to --jobs 1")
    arguments = parser.parse_args()
    jobs = [("spgan", PROGRAM, *job) for job in JOBS]
    if arguments.blender:
        program: tuple[str, ...] = arguments.blender, "-b", "--command", "spgan"
        jobs += [("blender", program, *job) for job in BLENDER_JOBS]
    for name, program, options, full_count in jobs:
        count = max(1, round(full_count * arguments.scale))
        baseline = None
        if arguments.baseline:
            baseline, _ = time_job(program, f"{options} --jobs 1", count)
        seconds, megabytes = time_job(program, options, count)
        print_result(f"{name} {count:,} x {options} ({megabytes} MB)", seconds, "s", baseline)


if __name__ == "__main__":
    main()
