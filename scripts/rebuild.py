"""Rebuild an open model: train it, build its library, name parts and score it."""

import argparse
from pathlib import Path
from typing import NamedTuple

from .environments import (
    ROOT,
    TRAINER_PYTHON_VERSION,
    create_blender_environment,
    create_environment,
    run_command,
)

ANIMAL_CREDIT = "Quaternius's Ultimate Animated Animal Pack (CC0), in varied poses and proportions"
OUTPUT_DIRECTORY = ROOT / "dist" / "models"


class ModelConfiguration(NamedTuple):
    """How a model is made.

    Attributes:
        shape_count: The size of its training set.
        step_count: Its training steps. None trains for `DEFAULT_MINUTES`.
        source_count: The size of its part library, limited by that of the zip. 0 is no library.
        training_flags: Further flags for `spgan train`.
    """

    shape_count: int
    step_count: int | None
    source_count: int
    training_flags: tuple[str, ...]


DEFAULT_MINUTES = 25
SHORT_RUN = "--fit-share=0.92", "--set=flow_step_count=300"
MEDIUM_RUN = "--fit-share=0.92", "--set=flow_step_count=400"
LONG_RUN = "--fit-share=0.95", "--set=flow_step_count=800"
ANIMAL_FLAGS = (
    "--no-mirror",
    "--height=1.3",
    f"--data={ANIMAL_CREDIT}",
    "--terms=CC0: free for any use, commercial use too",
)
MODEL_CONFIGURATIONS = {
    "chair": ModelConfiguration(2000, 2500, 290, LONG_RUN),
    "table": ModelConfiguration(900, 1000, 400, MEDIUM_RUN),
    "sofa": ModelConfiguration(600, 3000, 310, (*LONG_RUN, "--no-mirror")),
    "bed": ModelConfiguration(1000, 2000, 280, LONG_RUN),
    "cabinet": ModelConfiguration(1000, 2000, 400, (*LONG_RUN, "--mirror")),
    "desk": ModelConfiguration(1000, 2000, 400, (*LONG_RUN, "--no-mirror")),
    "lamp": ModelConfiguration(1000, 1500, 390, ()),
    "vessel": ModelConfiguration(1000, 1600, 400, LONG_RUN),
    "guitar": ModelConfiguration(600, 650, 330, (*SHORT_RUN, "--no-mirror")),
    "sword": ModelConfiguration(500, 500, 400, (*SHORT_RUN, "--no-mirror")),
    "airplane": ModelConfiguration(600, 750, 360, SHORT_RUN),
    "car": ModelConfiguration(1000, 2000, 300, LONG_RUN),
    "tree": ModelConfiguration(1000, 1600, 230, (*LONG_RUN, "--no-mirror")),
    "rock": ModelConfiguration(500, 500, 250, (*SHORT_RUN, "--no-mirror")),
    "human": ModelConfiguration(3000, None, 0, ("--no-mirror",)),
    "animal": ModelConfiguration(3000, None, 0, ANIMAL_FLAGS),
    "furniture-voxels": ModelConfiguration(1330, 1700, 1330, ("--fit-share=0.95",)),
}
VOXEL_SOURCE_SAMPLE_COUNT = 384


def create_trainer_environment(model_name: str) -> Path:
    """Return an interpreter with the trainer and the packages that make `model_name`'s data."""
    if model_name == "animal":
        return create_blender_environment("4.5", "rebuild", "--editable=.[train]")
    extras = "train,humans" if model_name == "human" else "train"
    return create_environment("rebuild", TRAINER_PYTHON_VERSION, f"--editable=.[{extras}]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODEL_CONFIGURATIONS)
    parser.add_argument(
        "source_directory", type=Path, nargs="?", help="for animal: the pack's glTF files"
    )
    parser.add_argument("--minutes", help="training time (default: the bundled model's steps)")
    arguments = parser.parse_args()
    shape_count, step_count, source_count, training_flags = MODEL_CONFIGURATIONS[arguments.model]
    family = arguments.model.removesuffix("-voxels")
    kind = "points" if family == arguments.model else "voxels"
    source_paths = [arguments.source_directory.absolute()] if arguments.source_directory else []
    source_arguments = [*source_paths, f"--family={family}"]
    set_path = OUTPUT_DIRECTORY / f"{arguments.model}.npz"
    model_path = OUTPUT_DIRECTORY / f"{arguments.model}.safetensors"

    spgan = create_trainer_environment(arguments.model), "-m", "trainer"
    if not set_path.exists():
        set_flags = f"--count={shape_count}", f"--kind={kind}", f"--out={set_path}"
        run_command(*spgan, "prepare", *source_arguments, *set_flags)
    budget = f"--minutes={arguments.minutes or DEFAULT_MINUTES}"
    if step_count and not arguments.minutes:
        budget = f"--steps={step_count}"
    run_command(*spgan, "train", set_path, *training_flags, budget, f"--out={model_path}")
    library_path = model_path.with_suffix(".library.safetensors")
    if source_count and not library_path.exists():
        library_flags = [f"--count={source_count}", f"--out={library_path}"]
        library_flags += [f"--samples={VOXEL_SOURCE_SAMPLE_COUNT}"] if kind == "voxels" else []
        run_command(*spgan, "build-library", *source_arguments, *library_flags)
    if kind == "points":
        labelling_flags = [f"--library={library_path}"] if source_count else []
        run_command(*spgan, "name-parts", model_path, *source_arguments, *labelling_flags)
    run_command(spgan[0], "-m", "scripts.thumbnails", model_path)
    run_command(*spgan, "evaluate", model_path, "--reference", set_path, "--record", "--no-real")
    print(f"To bundle it, move {model_path} and its library into {ROOT / 'weights'}")


if __name__ == "__main__":
    main()
