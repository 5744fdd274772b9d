"""The directory beside a model in training: options, checkpoint, sample sheets and logs."""

import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import torch

from spgan_addon.core.common.atomic_io import write_file_atomically, write_via_temporary_path
from spgan_addon.core.common.container import NamedArrays, StoredFormat
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.runtime.trainer_process import PROGRESS_FILE, SAMPLES_FILE

from .device import DeviceContext

OPTIONS_VERSION = 2
# Version 1 stored no hyperparameters. These are its values where the paper presets now differ.
VERSION_1_HYPERPARAMETERS = {
    "average_decay": 0.0,
    "moment_weight": 0.0,
    "neighbour_count": 20,
}


def _add_hyperparameters(state: dict[str, Any], _: NamedArrays) -> None:
    is_paper = state["settings"].get("preset") == "paper"
    hyperparameters = VERSION_1_HYPERPARAMETERS if is_paper else {}
    state["settings"] |= {"overrides": {}, "hyperparameters": hyperparameters}


CHECKPOINT_FORMAT = StoredFormat("checkpoint", 2, {1: _add_hyperparameters})


class RunDirectory:
    """The files of the run that writes `model_path`. docs/formats.md describes them."""

    def __init__(self, model_path: Path) -> None:
        self.path = model_path.with_suffix(".run")
        self.checkpoint_path = self.path / "checkpoint.pt"
        self.last_good_model_path = self.path / "last-good.safetensors"
        self.fitted_model_path = self.path / "after-fit.safetensors"
        self.samples_path = self.path / SAMPLES_FILE
        self.tensorboard_path = self.path / "tensorboard"

    @contextmanager
    def lock_exclusively(self, context: DeviceContext) -> Iterator[None]:
        """Exclude other trainers from this directory. The main process holds the lock."""
        lock = filelock.FileLock(self.path / "lock", blocking=False)

        def acquire_lock() -> None:
            try:
                lock.acquire()
            except filelock.Timeout:
                raise SpganError(
                    f"{self.path}: another trainer is using it; stop it, or choose another --out"
                ) from None
            except OSError as error:
                raise SpganError(f"{self.path}: cannot write it ({error.strerror})") from None

        context.run_on_main_process(acquire_lock)
        try:
            yield
        finally:
            lock.release()

    def load_matching_checkpoint(
        self, settings: dict[str, Any], overwrite: bool
    ) -> dict[str, Any] | None:
        """Return the checkpoint of an unfinished run with these `settings`, or None.

        Its "hyperparameters" may differ, so that a run resumes after a preset's defaults change.
        An unreadable checkpoint, or one with other settings, is an error unless `overwrite`.
        """
        if not self.checkpoint_path.exists():
            return None
        try:
            state = self._read_checkpoint()
            changed_keys = [
                "--set" if key == "overrides" else key
                for key in settings
                if key != "hyperparameters" and settings[key] != state["settings"].get(key)
            ]
            if changed_keys:
                raise SpganError(
                    f"{self.path}: holds an unfinished run with other {', '.join(changed_keys)}"
                )
        except SpganError as error:
            if overwrite:
                return None
            raise SpganError(f"{error}; choose another --out, or pass --overwrite") from None
        return state

    def _read_checkpoint(self) -> dict[str, Any]:
        state = read_torch_file(self.checkpoint_path)
        if not isinstance(state.get("settings"), dict):
            raise SpganError(f"{self.checkpoint_path}: is not a training checkpoint")
        CHECKPOINT_FORMAT.migrate_content(state, {}, str(self.checkpoint_path))
        return state

    def save_options(self, settings: dict[str, Any]) -> None:
        settings = {"version": OPTIONS_VERSION} | settings
        write_file_atomically(self.path / "options.json", json.dumps(settings, indent=2).encode())

    def save_progress(self, progress: float) -> None:
        content = json.dumps({"progress": progress}).encode()
        write_file_atomically(self.path / PROGRESS_FILE, content)

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        with (
            write_via_temporary_path(self.checkpoint_path) as temporary_path,
            temporary_path.open("wb") as stream,
        ):
            torch.save({"version": CHECKPOINT_FORMAT.version, **state}, stream)


def read_torch_file(path: Path) -> dict[str, Any]:
    """Load a dictionary of tensors and plain values. No code in the file can run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise SpganError(f"{path}: is not a weights-only PyTorch file; not loaded") from None
    except OSError as error:
        raise SpganError(f"{path}: cannot read it ({error.strerror})") from None
    except Exception as error:  # torch raises many types on damaged input.
        raise SpganError(f"{path}: is damaged or truncated ({type(error).__name__})") from None
    if not isinstance(content, dict):
        raise SpganError(f"{path}: expected a dictionary, got a {type(content).__name__}")
    return content
