"""Installing the trainer's requirements in its own environment, in a background thread."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from ..common.atomic_io import write_file_atomically
from ..common.errors import SpganError
from ..common.file_lock import lock_file
from .trainer_command import extract_last_log_line
from .trainer_environment import (
    ADDON_DIRECTORY,
    DISK_SPACE_FACTOR,
    REQUIREMENTS_PATH,
    TRAINER_DIRECTORY,
    TorchBuild,
    TrainerEnvironment,
)

SITE_DIRECTORY_SCRIPT = "import sysconfig; print(sysconfig.get_path('purelib'))"
DEVICE_SCRIPT = (
    "import torch, trainer.cli; "
    "print(torch.cuda.get_device_name() if torch.cuda.is_available() "
    "else 'the Apple GPU' if torch.backends.mps.is_available() else 'the CPU')"
)


class TrainerSetup:
    """A running set-up of `environment`, with the first of `builds` that can be installed.

    It begins with an empty environment, since an interrupted pip may leave half a package, unless
    only the requirements have changed. Finished downloads are kept until a set-up succeeds.

    Attributes:
        stage: What it is doing.
        error: Why it has failed or stopped, or "".
        device: What the installed trainer runs on, or "" until it has succeeded.
    """

    def __init__(self, environment: TrainerEnvironment, builds: list[TorchBuild]) -> None:
        self.stage = "Starting"
        self.error = ""
        self.device = ""
        self._environment = environment
        self._builds = builds
        self._log_path = environment.directory / "log.txt"
        self._cache_directory = environment.directory / "downloads"
        self._temporary_directory = environment.directory / "temporary"
        self._process: subprocess.Popen[bytes] | None = None
        self._is_cancelled = False
        # Makes starting a subprocess and cancelling mutually exclusive.
        self._process_lock = threading.Lock()
        self._thread = threading.Thread(target=self._run_setup, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """Whether the set-up has not ended yet."""
        return self._thread.is_alive()

    def wait_until_finished(self) -> None:
        """Block until the set-up has ended."""
        self._thread.join()

    def cancel(self) -> None:
        """Stop the set-up. The environment stays incomplete."""
        with self._process_lock:
            self._is_cancelled = True
            if self._process:
                self._process.kill()

    def read_last_log_line(self) -> str:
        """Return pip's latest output, which names the file that it downloads and its size."""
        try:
            return extract_last_log_line(self._log_path.read_bytes()).strip()
        except OSError:
            return ""

    def format_result_message(self) -> str:
        """Return the message for the user about a set-up that has ended."""
        return self.error or f"The trainer is ready, and runs on {self.device}."

    def _run_python(self, python: str | Path, *arguments: str) -> str:
        """Run `python` with `arguments`. Return its last line of output, or raise SpganError."""
        # The system's temporary directory may be in memory, and too small.
        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temporary_directory))
        with self._process_lock, self._log_path.open("ab") as log:
            if not self._is_cancelled:
                self._process = subprocess.Popen(
                    [python, "-I", "-u", "-X", "utf8", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=os.environ | variables,
                )
        exit_code = self._process.wait() if self._process else 1
        if exit_code or self._is_cancelled:
            raise SpganError(self.read_last_log_line() or f"exit code {exit_code}")
        return self.read_last_log_line()

    def _install_packages(self, *arguments: str) -> None:
        options = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check"]
        options += ["--no-compile", "--progress-bar=off", f"--cache-dir={self._cache_directory}"]
        self._run_python(
            self._environment.python_path, "-m", "pip", "install", *options, *arguments
        )

    def _check_disk_space(self, build: TorchBuild) -> None:
        free_gigabytes = shutil.disk_usage(self._environment.directory).free / 1e9
        needed_gigabytes = DISK_SPACE_FACTOR * build.download_gigabytes
        if free_gigabytes < needed_gigabytes:
            raise SpganError(
                f"it needs {needed_gigabytes:.1f} GB of free disk space, got {free_gigabytes:.1f}"
            )

    def _install_torch(self, is_upgrade: bool) -> None:
        requirements = REQUIREMENTS_PATH.read_text("utf-8").split()
        (requirement,) = (line for line in requirements if line.startswith("torch"))
        for build in self._builds:
            self.stage = f"Installing PyTorch, about {build.download_gigabytes:g} GB"
            if not is_upgrade:
                self._check_disk_space(build)
            index_options = [f"--index-url={build.index_url}"] if build.index_url else []
            try:
                return self._install_packages(*index_options, requirement)
            except SpganError:
                if build is self._builds[-1]:
                    raise

    def _link_packages(self) -> None:
        """Make the add-on's own files importable, so that an upgrade also upgrades the trainer."""
        site_directory = self._run_python(
            self._environment.python_path, "-c", SITE_DIRECTORY_SCRIPT
        )
        for name, directory in ("spgan_addon", ADDON_DIRECTORY), ("trainer", TRAINER_DIRECTORY):
            source = f"__path__ = [{str(directory)!a}]\n"
            write_file_atomically(Path(site_directory, name, "__init__.py"), source.encode())

    def _create_environment(self) -> None:
        environment = self._environment
        self._log_path.write_bytes(b"")
        self._temporary_directory.mkdir(exist_ok=True)
        is_upgrade = environment.can_upgrade
        if not is_upgrade:
            self._check_disk_space(self._builds[0])
        environment.marker_path.unlink(missing_ok=True)
        if not is_upgrade:
            self.stage = "Creating the environment"
            self._run_python(
                sys.executable, "-m", "venv", "--clear", str(environment.venv_directory)
            )
        self._install_torch(is_upgrade)
        self.stage = "Installing the other packages"
        self._install_packages(f"--requirement={REQUIREMENTS_PATH}")
        self.stage = "Testing the trainer"
        self._link_packages()
        self.device = self._run_python(environment.python_path, "-c", DEVICE_SCRIPT)
        write_file_atomically(environment.marker_path, environment.marker_text.encode())
        shutil.rmtree(self._cache_directory, ignore_errors=True)

    def _run_setup(self) -> None:
        try:
            with lock_file(self._environment.directory / "lock"):
                try:
                    self._create_environment()
                finally:
                    shutil.rmtree(self._temporary_directory, ignore_errors=True)
        except (SpganError, OSError) as error:
            self.error = f"The set-up failed: {error}. See {self._log_path}"
            if self._is_cancelled:
                self.error = "Cancelled. Another set-up reuses the finished downloads."
