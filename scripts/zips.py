"""Building the one zip that a script or a test installs."""

import sys
from pathlib import Path

import build

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def build_zip_for_python(python_version: str, output_directory: Path) -> Path:
    """Build this platform's zip for a Blender with `python_version`, and return its path."""
    (target,) = build.select_targets([build.get_current_platform()], python_version)
    return build.build_zip(target, False, output_directory)
