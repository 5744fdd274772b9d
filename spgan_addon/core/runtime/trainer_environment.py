"""The virtual environment that Set Up Trainer creates: where it is, and what it downloads.

Registration imports this module, so it needs only the standard library.
"""

import json
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..common.errors import SpganError

ADDON_DIRECTORY = Path(__file__).resolve().parents[2]
# build.py puts the trainer's package in the zip, with the requirements of pyproject.toml.
TRAINER_DIRECTORY = ADDON_DIRECTORY / "trainer"
REQUIREMENTS_PATH = TRAINER_DIRECTORY / "requirements.txt"
TORCH_INDEX_URL = "https://download.pytorch.org/whl"
# The installed files, and the downloads until the end, relative to the downloads alone.
DISK_SPACE_FACTOR = 4


class TorchBuild(NamedTuple):
    """A build of PyTorch.

    Attributes:
        label: What it runs on.
        download_gigabytes: The approximate size of all downloads, with the other requirements.
        index_url: The index that has it, or "" for the one that pip is configured with.
    """

    label: str
    download_gigabytes: float
    index_url: str = ""


_LINUX_CUDA_BUILD = TorchBuild("NVIDIA GPUs and CPUs", 3.2)


def has_nvidia_gpu() -> bool:
    """Return whether NVIDIA's driver is installed, which comes with `nvidia-smi`."""
    return shutil.which("nvidia-smi") is not None


def select_torch_builds(use_cuda: bool, system: str = "") -> list[TorchBuild]:
    """Return the builds to try in order, on `system` as `sys.platform` names it, or on this one."""
    system = system or sys.platform
    if system == "darwin":
        if platform.machine() == "x86_64":
            raise SpganError("PyTorch has no build for Intel Macs; train on another computer")
        return [TorchBuild("Apple silicon", 0.2)]
    if system == "win32":
        cuda_build = TorchBuild("NVIDIA GPUs", 2.2, f"{TORCH_INDEX_URL}/cu132")
        return [cuda_build if use_cuda else TorchBuild("CPUs", 0.3)]
    # A network that allows only a mirror of PyPI has no other build for Linux.
    cpu_build = TorchBuild("CPUs", 0.4, f"{TORCH_INDEX_URL}/cpu")
    return [_LINUX_CUDA_BUILD] if use_cuda else [cpu_build, _LINUX_CUDA_BUILD]


def format_download_size(builds: list[TorchBuild]) -> str:
    """Return the sentences that state what the result of `select_torch_builds` downloads."""
    first, *fallbacks = builds
    text = f"Downloads about {first.download_gigabytes:g} GB: PyTorch for {first.label}."
    for build in fallbacks:
        text += f" If that build is unavailable, about {build.download_gigabytes:g} GB."
    return text


@dataclass(frozen=True)
class TrainerEnvironment:
    """The files of Set Up Trainer in `directory`, all of which belong to the add-on."""

    directory: Path

    @property
    def venv_directory(self) -> Path:
        """The root of the virtual environment."""
        return self.directory / "environment"

    @property
    def python_path(self) -> Path:
        """The environment's interpreter."""
        relative_path = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
        return self.venv_directory / relative_path

    @property
    def marker_path(self) -> Path:
        """The file that a set-up writes last, with `marker_text`."""
        return self.directory / "complete.txt"

    @property
    def marker_text(self) -> str:
        """All that the environment depends on: a line for Blender, then the requirements."""
        locations = json.dumps([sys.executable, sys.version_info[:2], str(ADDON_DIRECTORY)])
        return f"{locations}\n{REQUIREMENTS_PATH.read_text('utf-8')}"

    def _read_marker(self) -> str:
        try:
            return self.marker_path.read_text("utf-8")
        except OSError:
            return ""

    @property
    def is_complete(self) -> bool:
        """Whether a set-up has finished, for this Blender and this add-on's requirements."""
        return self.marker_path.exists() and self._read_marker() == self.marker_text

    @property
    def can_upgrade(self) -> bool:
        """Whether a set-up has finished for this Blender, but with other requirements."""
        has_same_blender = self._read_marker().startswith(self.marker_text.partition("\n")[0])
        return has_same_blender and not self.is_complete
