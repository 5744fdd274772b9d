"""The SP-GAN add-on. `core` also works without Blender, so nothing is imported until it is used."""

import re
import sys
from pathlib import Path
from typing import Any


def _check_python_version() -> None:
    """Raise if the bundled scipy is for another Python. Blender 4.2.0 does not check this."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    for wheel in Path(__file__).parent.glob("wheels/scipy-*.whl"):
        wheel_version = re.sub(r"cp(\d)", r"\1.", wheel.name.split("-")[2])
        if wheel_version != version:
            raise RuntimeError(
                f"This SP-GAN zip is for Python {wheel_version}, but this Blender has Python "
                f"{version}. Install the zip whose name ends in python{version}.zip"
            )


def register() -> None:
    _check_python_version()

    from . import ui

    ui.register()


def unregister() -> None:
    from . import ui

    ui.unregister()


def glTF2ExportUserExtension() -> Any:
    """Blender's glTF exporter calls whatever has this name in an enabled add-on."""
    from .scene.export.gltf_extension import GltfExtension

    return GltfExtension()
