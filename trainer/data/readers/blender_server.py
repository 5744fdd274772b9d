"""The script that runs inside Blender for `blender.py`. It imports nothing from this project.

Each line of standard input is a JSON request with the keys `input`, `output` and `max_elements`.
Each reply is a line of REPLY_PREFIX and JSON, with the key `element_count` or `error`.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

REPLY_PREFIX = "spgan-reply:"


def load_scene(path: str) -> Any:
    """Replace the current scene by the file `path`, and return its evaluated dependency graph."""
    import bpy

    suffix = Path(path).suffix.lower()
    # Embedded scripts and Python drivers must never run.
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    if suffix == ".blend":
        status = bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)
    else:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        if suffix == ".fbx":
            status = bpy.ops.import_scene.fbx(filepath=path, use_anim=False, use_image_search=False)
        elif bpy.app.build_options.usd:
            status = bpy.ops.wm.usd_import(filepath=path, import_materials=False)
        else:
            raise RuntimeError(f"this build of Blender {bpy.app.version_string} has no USD support")
    if "FINISHED" not in status:
        raise RuntimeError("the import was cancelled")
    return bpy.context.evaluated_depsgraph_get()


def read_attribute(collection: Any, name: str, dtype: type) -> Any:
    """Return the three-component attribute `name` of each item of `collection`, as (N, 3)."""
    values: Any = np.empty((len(collection), 3), dtype)
    collection.foreach_get(name, values.ravel())
    return values


def iter_geometry(depsgraph: Any) -> Iterator[tuple[Any, Any]]:
    """Yield world-space (V, 3) vertices and (F, 3) triangles for each visible object."""
    for instance in depsgraph.object_instances:
        obj = instance.object
        owner = instance.parent if instance.is_instance else obj
        # Curves, text and metaballs appear a second time, as instances of type MESH.
        if obj.type not in ("MESH", "POINTCLOUD") or owner.hide_render or not instance.show_self:
            continue
        if "position" not in obj.data.attributes:
            continue
        vertices = read_attribute(obj.data.attributes["position"].data, "vector", np.float32)
        triangles = np.empty((0, 3), np.int32)
        if obj.type == "MESH":
            triangles = read_attribute(obj.data.loop_triangles, "vertices", np.int32)
        matrix = np.array(instance.matrix_world)
        yield np.einsum("vc,rc->vr", vertices, matrix[:3, :3]) + matrix[:3, 3], triangles


def handle_request(request: dict[str, Any]) -> dict[str, Any]:
    """Write the arrays `vertices` and `triangles` of one file, unless it exceeds the limit."""
    try:
        depsgraph = load_scene(request["input"])
    except RuntimeError as error:
        return {"error": str(error).strip().splitlines()[-1].removeprefix("Error: ")}
    all_vertices = [np.empty((0, 3))]
    all_triangles = [np.empty((0, 3), np.int64)]
    vertex_count = 0
    element_count = 0
    for vertices, triangles in iter_geometry(depsgraph):
        all_vertices.append(vertices)
        all_triangles.append(triangles + vertex_count)
        vertex_count += len(vertices)
        element_count += len(vertices) + len(triangles)
        if element_count > request["max_elements"]:
            return {"element_count": element_count}
    np.savez(
        request["output"],
        vertices=np.concatenate(all_vertices),
        triangles=np.concatenate(all_triangles),
    )
    return {"element_count": element_count}


if __name__ == "__main__":
    for request_line in sys.stdin:
        print(f"\n{REPLY_PREFIX}{json.dumps(handle_request(json.loads(request_line)))}", flush=True)
