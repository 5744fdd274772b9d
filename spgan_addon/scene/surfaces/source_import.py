"""Reading mesh files with Blender's importers, in a scene that is removed with all its data."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Scene

from ...core.assembly.source_files import Y_UP_SUFFIXES, MeshReader
from ...core.common.errors import SpganError
from ...core.geometry.asset_mesh import AssetMesh
from ...core.geometry.axes import compute_upright_rotation
from ..display.source_materials import MaterialReader
from .source_objects import create_temporary_scene, read_scene_mesh

# For each suffix: the operator, and its arguments.
_USD_IMPORTER = "wm.usd_import", {"set_frame_range": False}
IMPORTERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".fbx": ("import_scene.fbx", {"use_anim": False}),
    ".obj": ("wm.obj_import", {"import_vertex_groups": True}),
    ".ply": ("wm.ply_import", {}),
    ".stl": ("wm.stl_import", {}),
    **dict.fromkeys((".glb", ".gltf"), ("import_scene.gltf", {})),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _USD_IMPORTER),
}


def _list_datablocks() -> Iterator[ID]:
    for item in bpy.data.bl_rna.properties:
        if item.type == "COLLECTION":
            yield from getattr(bpy.data, item.identifier)


@contextmanager
def _remove_imported_data() -> Iterator[Callable[[], list[ID]]]:
    """Yield a function that lists the datablocks added in the block, and remove them after it."""
    existing_ids = {datablock.session_uid for datablock in _list_datablocks()}

    def list_new_datablocks() -> list[ID]:
        return [item for item in _list_datablocks() if item.session_uid not in existing_ids]

    try:
        yield list_new_datablocks
    finally:
        # Shape keys go with their meshes.
        bpy.data.batch_remove([item for item in list_new_datablocks() if item.id_type != "KEY"])


def _remove_python_drivers(datablocks: list[ID]) -> None:
    """Evaluating the file's data would run these, if the user allows scripts in their own files."""
    for owner in (*datablocks, *(getattr(item, "node_tree", None) for item in datablocks)):
        if animation := getattr(owner, "animation_data", None):
            for curve in list(animation.drivers):
                if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                    animation.drivers.remove(curve)


def _append_scene(path: Path) -> Scene:
    if bpy.data.filepath and path.samefile(bpy.data.filepath):
        raise SpganError("it is the open file")
    libraries: Any = bpy.data.libraries
    with libraries.load(str(path)) as (available, loaded):
        loaded.scenes = available.scenes[:1]
        loaded.objects = [] if available.scenes else available.objects
    if loaded.scenes:
        return loaded.scenes[0]
    scene = bpy.data.scenes.new("")
    for obj in loaded.objects:
        scene.collection.objects.link(obj)
    return scene


@contextmanager
def _suppress_info_messages() -> Iterator[None]:
    """The glTF importer ignores its `loglevel` argument, and logs several lines for each file."""
    previous_level = logging.root.manager.disable
    logging.disable(max(previous_level, logging.INFO))
    try:
        yield
    finally:
        logging.disable(previous_level)


@_suppress_info_messages()
def _run_importer(path: Path, scene: Scene) -> None:
    operator_name, arguments = IMPORTERS[path.suffix.lower()]
    module_name, _, function_name = operator_name.partition(".")
    operator = getattr(getattr(bpy.ops, module_name), function_name)
    try:
        properties = operator.get_rna_type().properties
    except (AttributeError, KeyError):
        raise SpganError(f"this Blender has no importer for {path.suffix}") from None
    arguments = {key: value for key, value in arguments.items() if key in properties}
    view_layer = scene.view_layers[0]
    with bpy.context.temp_override(
        scene=scene,
        view_layer=view_layer,
        collection=scene.collection,
        layer_collection=view_layer.layer_collection,
    ):
        operator(filepath=str(path), **arguments)


def _import_mesh(reader: MaterialReader, path: Path) -> AssetMesh:
    with _remove_imported_data() as list_new_datablocks, create_temporary_scene() as scene:
        try:
            if path.suffix.lower() == ".blend":
                scene = _append_scene(path)
                _remove_python_drivers(list_new_datablocks())
            else:
                _run_importer(path, scene)
        except (OSError, RuntimeError) as error:
            lines = [line for line in str(error).splitlines() if not line.startswith("Location")]
            cause = lines[-1].removeprefix("Error: ") if lines else type(error).__name__
            raise SpganError(f"Blender cannot read it ({cause})") from None
        mesh = read_scene_mesh(scene, reader)
    matrix = np.eye(4)
    matrix[:3, :3] = compute_upright_rotation(
        "Y" if path.suffix.lower() in Y_UP_SUFFIXES else "Z"
    ).T
    return mesh.apply_transform(matrix)


def create_mesh_readers() -> dict[str, MeshReader]:
    """Return the `readers` of `read_directory_sources`. They need Object Mode."""
    return dict.fromkeys((".blend", *IMPORTERS), partial(_import_mesh, MaterialReader()))
