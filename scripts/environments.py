"""Virtual environments under .cache, which uv creates on first use from the dependency groups."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache"
UV_REQUIREMENT = "uv==0.14.1"
TRAINER_PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
LATEST_PYTHON_VERSION = "3.15"
# Blender version -> the only Python version that its bpy wheel supports.
BLENDER_PYTHON_VERSIONS = {"4.2": "3.11", "4.5": "3.11", "5.2": "3.13", "5.3": "3.13"}
DEFAULT_BLENDER_VERSION = "5.3"
DEBIAN_LIBRARIES = (
    *("libgl1", "libice6", "libsm6", "libx11-6", "libxext6", "libxfixes3", "libxi6"),
    *("libxrender1", "libxt6", "libxxf86vm1", "libxkbcommon0", "libgomp1"),
)

# Like pip, trust the system's certificate store, which a proxy may have extended.
os.environ.setdefault("UV_SYSTEM_CERTS", "1")


def run_command(*command: str | Path, **variables: str) -> None:
    """Run `command` in the repository with extra environment `variables`; exit if it fails."""
    if exit_code := subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(exit_code)


def stream_command(
    *command: str | Path, handle_line: Callable[[str], None], **variables: str
) -> int:
    """Run `command`, pass each line of its output to `handle_line`, and return its exit code."""
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            handle_line(line.rstrip())
    return process.returncode


def get_executable(environment_directory: Path, name: str) -> Path:
    """Return the path of the program `name` in a virtual environment."""
    return environment_directory / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


@cache
def install_uv() -> Path:
    """Return the path of the pinned uv, installing it with this Python on first use."""
    directory = CACHE / UV_REQUIREMENT.replace("==", "-")
    uv = get_executable(directory, "uv")
    if not uv.exists():
        print(f"Installing {UV_REQUIREMENT}", flush=True)
        run_command(sys.executable, "-m", "venv", directory)
        pip = get_executable(directory, "python"), "-m", "pip", "--disable-pip-version-check"
        run_command(*pip, "install", "--quiet", "--quiet", UV_REQUIREMENT)
    return uv


def find_python(version: str) -> str | None:
    """Return an installed interpreter of `version`, also from pyenv's inactive versions."""
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    conda_prefix = CACHE / f"python-{version}"
    directories = [
        *pyenv_root.glob(f"versions/{version}.*/bin"),
        conda_prefix / "bin",
        conda_prefix,
    ]
    search_path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, directories)])
    result = subprocess.run(
        [install_uv(), "python", "find", "--system", "--no-project", version],
        env=os.environ | {"PATH": search_path},
        capture_output=True,
        encoding="utf-8",
    )
    return result.stdout.strip() or None


@cache
def install_python(version: str) -> str:
    """Return an interpreter of `version`. A missing one comes from conda-forge or uv."""
    installers: list[list[str | Path]] = [[install_uv(), "python", "install", "--no-bin", version]]
    if shutil.which("micromamba"):
        options = [
            "--quiet",
            "--yes",
            "--channel=conda-forge",
            f"--prefix={CACHE}/python-{version}",
        ]
        installers.insert(0, ["micromamba", "create", *options, f"python={version}"])
    errors = ""
    while not (python := find_python(version)):
        if not installers:
            sys.exit(f"{errors}Could not download Python {version}; install it and add it to PATH")
        installer = installers.pop(0)
        print(f"Downloading Python {version} with {Path(installer[0]).stem}", flush=True)
        errors += subprocess.run(
            installer, capture_output=True, encoding="utf-8", errors="replace"
        ).stderr
    return python


def create_environment(name: str, python_version: str, *install_arguments: str) -> Path:
    """Create or update a virtual environment, and return its interpreter.

    Args:
        name: Name of its directory under .cache/environments, before the Python version.
        python_version: Such as "3.13".
        install_arguments: Arguments of `uv pip install`.
    """
    directory = CACHE / "environments" / f"{name}-python{python_version}"
    python = get_executable(directory, "python")
    uv = install_uv()
    if not python.exists():
        print(f"Setting up {directory.relative_to(ROOT)}", flush=True)
        interpreter = install_python(python_version)
        run_command(uv, "venv", "--quiet", "--clear", "--python", interpreter, directory)
    run_command(uv, "pip", "install", "--quiet", "--python", python, *install_arguments)
    return python


def create_blender_environment(blender_version: str, name: str, *install_arguments: str) -> Path:
    """Like `create_environment`, with the bpy of `blender_version` and its system libraries."""
    python = create_environment(
        f"{name}-bpy{blender_version}",
        BLENDER_PYTHON_VERSIONS[blender_version],
        f"--group=bpy-{blender_version.replace('.', '-')}",
        *install_arguments,
    )
    result = subprocess.run([python, "-c", "import bpy, os; os._exit(0)"], capture_output=True)
    if b"cannot open shared object file" in result.stderr:
        install = ["apt-get", "install", "-qq", "--yes", "--no-install-recommends"]
        install += DEBIAN_LIBRARIES
        if os.geteuid() or not shutil.which("apt-get"):
            sys.exit(f"bpy needs system libraries. On Debian or Ubuntu: sudo {' '.join(install)}")
        print("Installing the system libraries that bpy needs", flush=True)
        run_command("apt-get", "update", "-qq")
        run_command(*install, DEBIAN_FRONTEND="noninteractive")
    return python
