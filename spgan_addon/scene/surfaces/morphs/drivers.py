"""The drivers of a morph. Their expressions are simple, so Blender needs no Python for them."""

from collections.abc import Mapping

from bpy.types import FCurve, Key, Mesh

from ... import names
from ...accessors import require_value

PROGRESS_PATH = f'["{names.MORPH_PROGRESS}"]'
# By name: the datablock and the data path that a variable reads.
Variables = Mapping[str, tuple[Key | Mesh, str]]


def format_ramp(start: float, end: float) -> str:
    """Return an expression of the progress `t` that goes from 0 at `start` to 1 at `end`."""
    return f"max(0,min(1,(t-{start:.9g})/{end - start:.9g}))"


def configure_driver(curve: FCurve, expression: str | None, variables: Variables) -> None:
    """Make the new driver `curve` evaluate `expression` or, with None, add up its `variables`."""
    curve.keyframe_points.clear()
    driver = require_value(curve.driver)
    for name, (datablock, path) in variables.items():
        variable = driver.variables.new()
        variable.name = name
        variable.targets[0].id_type = datablock.id_type
        variable.targets[0].id = datablock
        variable.targets[0].data_path = path
    driver.type = "SUM" if expression is None else "SCRIPTED"
    driver.expression = expression or ""
