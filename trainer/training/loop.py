"""The training loop: stages against a budget, checkpoints, logs and the final model."""

import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from spgan_addon.core.common.atomic_io import write_file_atomically
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.model_file import ModelFile

from ..previews import write_png
from .device import DeviceContext
from .learner import Learner
from .options import Options
from .run_directory import RunDirectory
from .stage import FIT_STAGE_NAME, Losses, Stage

CHECKPOINT_INTERVAL_SECONDS = 40
LOG_INTERVAL_STEPS = 100
LOG_INTERVAL_SECONDS = 1
# Pruning the prior may add this fraction to a run's duration, up to the maximum.
PRUNING_TIME_FRACTION = 0.05
MAX_PRUNING_SECONDS = 90
MIN_CUDA_PRUNING_SECONDS = 3
PREVIEW_SAMPLE_COUNT = 16

logger = logging.getLogger(__name__)


class TrainingJob(NamedTuple):
    """What a run trains.

    Attributes:
        data_digest: Identifies the training shapes.
        initial_model_hash: Identifies the model that is fine-tuned, if any.
        create_stage: Takes the learner, and whether to create the fit or the adversarial stage.
        add_metadata: Takes a model file and its `training` record, and adds its scale and card.
    """

    options: Options
    data_digest: str
    initial_model_hash: str | None
    create_learner: Callable[[Options], Learner[Any]]
    create_stage: Callable[[Any, bool], Stage[Any]]
    add_metadata: Callable[[ModelFile, dict[str, Any]], ModelFile]


class TrainingRun:
    """A run of `job` that writes `output_path`. It resumes from a matching checkpoint.

    With `overwrite`, a checkpoint that does not match is replaced.
    """

    def __init__(
        self, job: TrainingJob, output_path: Path, context: DeviceContext, overwrite: bool = False
    ) -> None:
        self.start_time = time.monotonic()
        self.job = job
        self.output_path = output_path
        self.context = context
        self.directory = RunDirectory(output_path)
        self.summary_writer: SummaryWriter | None = None
        options = job.options
        identity = {"data": job.data_digest, "init": job.initial_model_hash}
        settings = options.serialise_fields() | identity
        checkpoint = context.run_on_main_process(
            lambda: self.directory.load_matching_checkpoint(settings, overwrite)
        )
        if checkpoint:
            stored = checkpoint["settings"]["hyperparameters"]
            values = {key: stored.get(key, value) for key, value in options.hyperparameters.items()}
            options = replace(options, hyperparameters=values)
        self.options = options
        self.settings = options.serialise_fields() | identity

        torch.manual_seed(options.seed)
        self.learner = job.create_learner(options)
        self.step_count = 0
        self.resumed_seconds = 0.0
        self.progress = 0.0
        if checkpoint:
            self.learner.load_state_dict(checkpoint["learner"])
            self.step_count = checkpoint["step"]
            self.resumed_seconds = checkpoint["seconds"]
            self.progress = checkpoint["progress"]
            self._log_message(f"Resuming from {self.progress:.0%}")
        for module in self.learner.backend, self.learner.latent_codes:
            context.broadcast_parameters(module)
        self.budget_seconds = 60 * options.minutes
        # Compilation time that does not count against the budget.
        self.excluded_seconds = max(0, self.resumed_seconds - self.budget_seconds * self.progress)
        torch.manual_seed(hash((options.seed, self.step_count, context.rank)))
        self.stage = self._create_current_stage()
        if checkpoint and checkpoint["stage_name"] == self.stage.name:
            self.stage.load_state_dict(checkpoint["stage"])

    @property
    def elapsed_seconds(self) -> float:
        return self.resumed_seconds + time.monotonic() - self.start_time

    def train_model(self) -> None:
        """Train until the budget is spent, and write the model.

        Raises:
            KeyboardInterrupt: After SIGINT or SIGTERM, once a checkpoint is written.
            SpganError: If training diverges.
        """
        is_main_process = self.context.is_main_process
        if is_main_process:
            stored_fields = self.learner.export_file().serialise_hashed_entries()[0]
            generator = stored_fields["architecture"]
            self.directory.save_options(self.settings | {"generator": generator})
            self.summary_writer = SummaryWriter(
                self.directory.tensorboard_path, purge_step=self.step_count
            )
        progress_bar = tqdm(
            total=1,
            initial=self.progress,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            mininterval=0.5 if sys.stderr.isatty() else 30,
            smoothing=0,
            disable=not is_main_process,
        )
        try:
            with progress_bar, _defer_interrupt() as interrupted:
                self._run_steps(progress_bar, interrupted)
            if is_main_process:
                self._write_final_model()
        finally:
            if self.summary_writer:
                self.summary_writer.close()
        self._log_message(f"Wrote {self.output_path}; samples are in {self.directory.samples_path}")

    def _run_steps(self, progress_bar: "tqdm[Any]", interrupted: threading.Event) -> None:
        fit_fraction = self.options.fit_fraction or 0.0
        checkpoint_time = -math.inf
        log_time = -math.inf
        previous_stage = None
        while self.progress < 1:
            is_fitting = self.stage.name == FIT_STAGE_NAME
            start = 0 if is_fitting else fit_fraction
            end = fit_fraction if is_fitting else 1
            losses = self.stage.run_step((self.progress - start) / (end - start))
            self.step_count += 1
            if self.stage is not previous_stage:
                # A stage's first step compiles, which may consume at most half of the stage.
                stage_midpoint = self.budget_seconds * (self.progress + end) / 2
                excess_seconds = self.elapsed_seconds - stage_midpoint
                self.excluded_seconds = max(self.excluded_seconds, excess_seconds)
                previous_stage = self.stage
            progress, should_stop, is_checkpoint_due, is_log_due = self.context.all_reduce_max(
                self._measure_progress(),
                interrupted.is_set(),
                self.elapsed_seconds - checkpoint_time > CHECKPOINT_INTERVAL_SECONDS,
                self.step_count % LOG_INTERVAL_STEPS == 1
                or self.elapsed_seconds - log_time > LOG_INTERVAL_SECONDS,
            )
            self.progress = min(progress, end)
            # Reading the losses waits for the device. A non-finite weight stays non-finite, so
            # divergence is still detected before anything is written.
            if is_log_due or is_checkpoint_due or should_stop or self.progress == end:
                self._log_losses(losses, progress_bar)
                log_time = self.elapsed_seconds
            if is_fitting and self.progress == end:
                self.learner.fit_prior()
                if end < 1:
                    self._write_snapshot(self.directory.fitted_model_path, PREVIEW_SAMPLE_COUNT)
                    self.stage = self._create_current_stage()
            if is_checkpoint_due or should_stop:
                self._write_checkpoint()
                checkpoint_time = self.elapsed_seconds
            if should_stop:
                self._log_message(
                    f"Stopped at {self.progress:.0%}. The same command resumes the run."
                )
                raise KeyboardInterrupt

    def _measure_progress(self) -> float:
        """Return the fraction of the budget, in steps or in time, that has been spent."""
        if self.options.steps:
            return self.step_count / self.options.steps
        return (self.elapsed_seconds - self.excluded_seconds) / self.budget_seconds

    def _log_losses(self, losses: Losses, progress_bar: "tqdm[Any]") -> None:
        """Read the losses from the device and report them. Raises if any process diverged."""
        values = {name: loss.item() for name, loss in losses.items()}
        if self.context.all_reduce_max(not all(map(math.isfinite, values.values())))[0]:
            raise self._create_divergence_error()
        if self.summary_writer:
            self.directory.save_progress(self.progress)
            for name, value in values.items():
                self.summary_writer.add_scalar(f"loss/{name}", value, self.step_count)
        progress_bar.set_description_str(self.stage.name, refresh=False)
        progress_bar.set_postfix(values, refresh=False)
        progress_bar.update(self.progress - progress_bar.n)

    def _create_current_stage(self) -> Stage[Any]:
        fit_fraction = self.options.fit_fraction or 0
        is_fitting = self.progress < fit_fraction or fit_fraction == 1
        return self.job.create_stage(self.learner, is_fitting)

    def _write_checkpoint(self) -> None:
        if self.stage.name == FIT_STAGE_NAME:
            self.learner.fit_prior()
        self._write_snapshot(self.directory.last_good_model_path, PREVIEW_SAMPLE_COUNT)
        if self.context.is_main_process:
            self.directory.save_checkpoint(self.collect_state())

    def collect_state(self) -> dict[str, Any]:
        """Return a checkpoint's content. The tests' checkpoint_keys.json lists every key."""
        return {
            "settings": self.settings,
            "step": self.step_count,
            "seconds": self.elapsed_seconds,
            "progress": self.progress,
            "learner": self.learner.state_dict(),
            "stage_name": self.stage.name,
            "stage": self.stage.state_dict(),
        }

    def _write_final_model(self) -> None:
        self.stage.finalise_weights()
        if self.options.fit_fraction:
            timeout_seconds = min(PRUNING_TIME_FRACTION * self.elapsed_seconds, MAX_PRUNING_SECONDS)
            if self.context.device.type == "cuda":
                timeout_seconds = max(timeout_seconds, MIN_CUDA_PRUNING_SECONDS)
            self.learner.fit_latent_networks(self.step_count)
            self.learner.prune_prior(timeout_seconds)
        self._write_snapshot(self.output_path, 2 * PREVIEW_SAMPLE_COUNT)
        self.directory.checkpoint_path.unlink(missing_ok=True)
        self.directory.last_good_model_path.unlink(missing_ok=True)

    def _write_snapshot(self, path: Path, sample_count: int) -> None:
        """Write the sample sheet, and the current model to `path`, if its shapes are finite."""
        if not self.context.is_main_process:
            return
        try:
            file = self.learner.export_file()
            sheet = self.learner.render_samples(sample_count)
        except SpganError:
            raise self._create_divergence_error() from None
        write_png(sheet, self.directory.samples_path)
        if self.summary_writer:
            self.summary_writer.add_image("samples", sheet, self.step_count, dataformats="HWC")
        minutes = round(self.elapsed_seconds / 60, 1)
        record = replace(self.options, minutes=minutes, steps=self.step_count).serialise_fields()
        record["init"] = self.settings["init"]
        record["hardware"] = self.context.get_description()
        write_file_atomically(path, self.job.add_metadata(file, record).to_bytes())

    def _create_divergence_error(self) -> SpganError:
        path = self.directory.last_good_model_path
        outcome = f"the last good model is {path}" if path.exists() else "no model was written"
        return SpganError(f"training diverged at step {self.step_count}; {outcome}")

    def _log_message(self, message: str) -> None:
        if self.context.is_main_process:
            logger.info(message)


@contextmanager
def _defer_interrupt() -> Iterator[threading.Event]:
    """Yield an event that SIGINT or SIGTERM sets. A second signal raises KeyboardInterrupt."""
    interrupted = threading.Event()

    def handle_signal(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous_handlers = {
        number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield interrupted
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
