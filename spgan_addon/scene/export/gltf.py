"""Export of proxies as binary glTF."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..accessors import require_value
from .proxies import ProxyGroup

ROOT_PACKAGE = __name__.rpartition(".scene.")[0]


@contextmanager
def _enable_extension() -> Iterator[None]:
    """Activate `GltfExtension` also in the `spgan` command, which enables no add-on.

    The exporter looks for extensions in the modules that `preferences.addons` lists.
    """
    addons = require_value(bpy.context.preferences).addons
    if ROOT_PACKAGE in addons:
        yield
        return
    addons.new().module = ROOT_PACKAGE
    try:
        yield
    finally:
        addons.remove(addons[ROOT_PACKAGE])


def write_glb(group: ProxyGroup, path: Path, **options: Any) -> None:
    """Write proxies that have no modifiers to `path`. `options` go to Blender's glTF exporter."""
    for proxy in group.proxies:
        proxy.remove_baked_colours()
    with _enable_extension():
        group.run_exporter(
            bpy.ops.export_scene.gltf,
            filepath=str(path),
            export_format="GLB",
            use_active_scene=True,
            use_mesh_vertices=any(proxy.has_points for proxy in group.proxies),
            export_current_frame=True,
            export_morph_normal=False,
            **options,
        )
