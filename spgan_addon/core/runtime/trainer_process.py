"""A training run in a subprocess, monitored through the files in its run directory."""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path

from .trainer_command import extract_last_log_line, start_trainer, wait_or_kill

PROGRESS_FILE = "progress.json"
SAMPLES_FILE = "samples.png"
CANCEL_FILE = "cancel"
CHECKPOINT_TIMEOUT_SECONDS = 20


def _find_unused_model_path(model_path: Path) -> Path:
    """Return a path beside `model_path` at which there is neither a model nor a library."""
    stems = (f"{model_path.stem}-unfinished-{number}" for number in itertools.count(1))
    file_names = [path.name for path in model_path.parent.iterdir()]
    stem = next(s for s in stems if not any(name.startswith(f"{s}.") for name in file_names))
    return model_path.with_stem(stem)


class TrainingProcess:
    """A `spgan train` subprocess.

    Attributes:
        model_path: The model file that the trainer writes.
        unfinished_model_path: The model file that it writes instead if it is cancelled.
        samples_path: The image of generated shapes that the trainer updates during the run.
    """

    def __init__(
        self,
        python_executable: str,
        source: Path,
        model_path: Path,
        options: list[str],
        environment_variables: Mapping[str, str] | None = None,
    ) -> None:
        """Start `spgan train`.

        Args:
            python_executable: An interpreter that has the trainer.
            source: The training data.
            model_path: The model file to write.
            options: More command-line arguments.
            environment_variables: Added to this process's environment for the trainer.
        """
        self.model_path = model_path
        self._is_cancelled = False
        self._run_directory = model_path.with_suffix(".run")
        self._run_directory.mkdir(parents=True, exist_ok=True)
        self._log_path = self._run_directory / "log.txt"
        self.samples_path = self._run_directory / SAMPLES_FILE
        self._cancel_path = self._run_directory / CANCEL_FILE
        for path in self._cancel_path, self._run_directory / PROGRESS_FILE:
            path.unlink(missing_ok=True)
        self.unfinished_model_path = _find_unused_model_path(model_path)
        arguments = ["train", str(source.absolute()), f"--out={model_path}", *options]
        arguments += [f"--unfinished-out={self.unfinished_model_path}"]
        arguments += [f"--cancel-file={self._cancel_path}"]
        with self._log_path.open("wb") as log:
            self.process = start_trainer(
                python_executable, arguments, log, environment_variables=environment_variables
            )

    @property
    def is_running(self) -> bool:
        """Whether the subprocess has not exited yet."""
        return self.process.poll() is None

    def read_progress(self) -> float:
        """Return the completed fraction of the run, from 0 to 1."""
        progress_path = self._run_directory / PROGRESS_FILE
        try:
            return float(json.loads(progress_path.read_bytes())["progress"])
        except OSError:
            return 0.0

    def format_stage(self, progress: float) -> str:
        """Return what a running trainer is doing at the result of `read_progress`."""
        if self._is_cancelled:
            return "Saving the latest state"
        if progress >= 1:
            return "Finishing the model"
        return f"Training: {progress:.0%}" if progress else "Reading the shapes"

    def find_written_model(self) -> Path | None:
        """Return the finished or unfinished model of a run that has exited, if there is one."""
        return next(filter(Path.exists, (self.model_path, self.unfinished_model_path)), None)

    def format_result_message(self) -> str:
        """Return the message for the user about a run that has exited."""
        if self.process.returncode == 0:
            return f"'{self.model_path.stem}' is ready, and in the list of models."
        if self._is_cancelled:
            path = self.find_written_model()
            kept = f" '{path.stem}' has the latest state." if path else ""
            return f"Cancelled.{kept} Train again with the same settings to resume."
        cause = extract_last_log_line(self._log_path.read_bytes())
        if "unrecognized arguments" in cause:
            cause = "the trainer is older than the add-on; install it again, or use Set Up Trainer"
        return f"Training failed: {cause or f'exit code {self.process.returncode}'}"

    def cancel(self) -> None:
        """Ask the trainer to write a checkpoint and `unfinished_model_path`, and to exit."""
        self._is_cancelled = True
        self._cancel_path.touch()

    def cancel_and_wait(self) -> None:
        """Cancel the run and wait for it. Kill it after `CHECKPOINT_TIMEOUT_SECONDS`."""
        self.cancel()
        wait_or_kill(self.process, CHECKPOINT_TIMEOUT_SECONDS)
