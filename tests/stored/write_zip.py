"""Write this release's zip of sample files. README.md has the command."""

import argparse
import csv
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import tomllib
import zipfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from support.stored_releases import STORED_DIRECTORY, encode_summary

from spgan_addon.core import load_model
from spgan_addon.core.formats.asset_writers import encode_asset_obj
from trainer import cli
from trainer.families import PROCEDURAL_FAMILIES
from trainer.families.primitives import build_asset_mesh
from trainer.training.loop import TrainingRun

from .file_summaries import SUMMARISERS, summarise_file

ROOT = STORED_DIRECTORY.parents[1]
MIN_HIDDEN_WIDTH = 48
ACTIVE_UNIT_COUNT = 16
TAG_KEYS = ("kind", "legs")
# The models learn from `../training`, which is not stored.
SETUP_COMMANDS = (
    "prepare ../small --category chair --real-sizes --data chairs --terms CC0 --out points.npz",
    "prepare ../small --kind voxels --data furniture --terms CC0 --out voxels.npz",
    "train-classifier ../small --minutes 0.01 --out classifier.safetensors",
    "build-library --family chair --count 6 --samples 256 --out points.library.safetensors",
    "train ../training --category chair --real-sizes --points 256 --steps 300 --terms CC0 "
    "--fit-share 1 --set fit_batch_size=4 --set fit_learning_rate=0.01 --set flow_step_count=20 "
    "--library points.library.safetensors --out points.safetensors",
    "train ../training --kind voxels --steps 150 --fit-share 1 --set batch_size=4 "
    "--set fit_learning_rate=0.02 --out voxels.safetensors",
)
# By command, the step after which it is interrupted: in the fit stage, then the adversarial one.
RUN_COMMANDS = {
    "train points.npz --init points.safetensors --steps 4 --out mine.safetensors": 1,
    "train points.npz --points 256 --steps 4 --fit-share 0.5 --out critic.safetensors": 3,
    "train voxels.npz --steps 4 --fit-share 0.5 --set batch_size=2 --out grids.safetensors": 3,
}
BATCH_COMMANDS = (
    "generate --model points.safetensors --seeds 0-1 --format npy --out batch",
    "generate --model points.safetensors --seeds 0-1 --steps 2 --format npy --out steps",
    "generate --model points.safetensors --part legs --variations 2 --format png --out sheet",
    "generate --model voxels.safetensors --category table --size 1 1 1 --format vox --out boxes",
    "generate --model points.safetensors --description 'red seat' --palette Walnut --watertight "
    "--triangles 100 --engine unity --format glb --lods 2 --collision --lightmap --atlas 256 "
    "--out props",
    "generate --recombine --library studio.library.safetensors --format glb --out recombined",
)
# Previews, backups, lock files, and the snapshots of a run, which are ordinary models.
OMITTED_PATTERNS = ("*.preview.png", "*.blend1", "*.run/*.png", "*.run/*.safetensors", "*/*lock")


def write_shapes(directory, counts_by_split):
    """Write OBJ files of procedural chairs and tables, and their `tags.csv`."""
    rows = [("file", *TAG_KEYS)]
    splits = [split for split, count in counts_by_split.items() for _ in range(count)]
    for category in "chair", "table":
        for seed, split in enumerate(splits):
            shape = PROCEDURAL_FAMILIES[category][category](seed)
            name = f"{category}/{split}/{seed}.obj"
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(encode_asset_obj(build_asset_mesh(shape)))
            rows.append((name, *(shape.tags.get(key, "") for key in TAG_KEYS)))
    with (directory / "tags.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


def run_spgan(command, expected_exit_code=0):
    print(f"spgan {command}", flush=True)
    assert cli.main(shlex.split(command)) == expected_exit_code


def patch_initialisation():
    """Return a patch that zeroes all but `ACTIVE_UNIT_COUNT` units of each hidden layer.

    Those units get no gradient, so weights and optimiser states compress to a few kilobytes.
    """
    reset_parameters = torch.nn.Linear.reset_parameters

    @torch.no_grad()
    def reset_active_parameters(layer):
        reset_parameters(layer)
        if layer.in_features >= MIN_HIDDEN_WIDTH:
            layer.weight[:, ACTIVE_UNIT_COUNT:] = 0
            layer.weight *= (layer.in_features / ACTIVE_UNIT_COUNT) ** 0.5
        if layer.out_features >= MIN_HIDDEN_WIDTH:
            for parameter in layer.parameters():
                parameter[ACTIVE_UNIT_COUNT:] = 0

    return mock.patch.object(torch.nn.Linear, "reset_parameters", reset_active_parameters)


def write_interrupted_run(command, step_count):
    """Run the training `command`, and send it SIGINT in step `step_count`."""
    measure_progress = TrainingRun._measure_progress

    def interrupt_at_step(run):
        if run.step_count == step_count:
            signal.raise_signal(signal.SIGINT)
        return measure_progress(run)

    with mock.patch.object(TrainingRun, "_measure_progress", interrupt_at_step):
        run_spgan(command, 128 + signal.SIGINT)


def write_samples(bpy_python):
    """Write every sample to the working directory, and their inputs to its parent."""
    write_shapes(Path("../small"), {"train": 2, "val": 1, "test": 1})
    write_shapes(Path("../training"), {"train": 12})
    with patch_initialisation():
        for command in SETUP_COMMANDS:
            run_spgan(command)
        for directory in list(Path().glob("*.run")):
            shutil.rmtree(directory)
        for command, step_count in RUN_COMMANDS.items():
            write_interrupted_run(command, step_count)
    search_path = os.pathsep.join(str(ROOT / name) for name in ("", "tests", "tests/blender"))
    variables = {"PYTHONPATH": search_path, "BLENDER_USER_RESOURCES": os.path.abspath("../profile")}
    subprocess.run([bpy_python, "-m", "stored.write_scene"], env=os.environ | variables, check=True)
    for command in BATCH_COMMANDS:
        run_spgan(command)
    voxel_model = load_model("voxels.safetensors")
    np.save("grid.npy", np.packbits(voxel_model.generate(1, voxel_model.categories[-1])))
    records = {
        "files.json": {name: summarise_file(name) for name in SUMMARISERS},
        "commands.json": {"runs": RUN_COMMANDS, "batches": BATCH_COMMANDS},
    }
    for name, record in records.items():
        Path(name).write_text(encode_summary(record), "utf-8")


def write_archive(zip_path):
    """Compress the working directory. Fail if a file holds a path of this machine."""
    private_texts = Path.cwd().parent.name, str(ROOT), str(Path.home())
    paths = [
        path
        for path in sorted(Path().rglob("*"))
        if path.is_file()
        and "tensorboard" not in path.parts
        and not any(map(path.match, OMITTED_PATTERNS))
    ]
    for path in paths:
        data = path.read_bytes()
        assert not [text for text in private_texts if text.encode() in data], path
    with zipfile.ZipFile(zip_path, "x", zipfile.ZIP_LZMA) as archive:
        for path in paths:
            archive.write(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bpy_python", type=os.path.abspath, help="a Python with the oldest bpy")
    bpy_python = parser.parse_args().bpy_python
    version = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))["version"]
    zip_path = STORED_DIRECTORY / f"{version}.zip"
    if zip_path.exists():
        parser.error(f"{zip_path} exists, and a released zip must not change")
    with tempfile.TemporaryDirectory() as directory:
        sample_directory = Path(directory, "samples")
        sample_directory.mkdir()
        with chdir(sample_directory):
            write_samples(bpy_python)
            write_archive(zip_path)


if __name__ == "__main__":
    main()
