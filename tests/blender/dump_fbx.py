"""Print an FBX file as JSON, as ufbx reads it. Arguments: the file, and times in seconds.

The bindings of version 0.0.5 lose a reference each time they return a cached object. So this
process holds spare references, and exits without releasing any.
"""

import json
import os
import sys

import ufbx

AXIS_NAMES = "+X", "-X", "+Y", "-Y", "+Z", "-Z"
SPARE_REFERENCE_COUNT = 10_000


def list_components(vector):
    return [vector.x, vector.y, vector.z]


def describe_blend_shapes(scene, mesh, seconds):
    """Return the offsets of each blend shape, and its weight at each of `seconds`."""
    channels = [channel for deformer in mesh.blend_deformers for channel in deformer.channels]
    return [
        {
            "indices": list(channel.target_shape.offset_vertices),
            "offsets": list(map(list_components, channel.target_shape.position_offsets)),
            "weights": [ufbx.evaluate_blend_weight(scene.anim, channel, time) for time in seconds],
        }
        for channel in channels
    ]


def describe_node(scene, node, seconds):
    matrix = node.geometry_to_world
    mesh = node.mesh
    return {
        "parent": node.parent.name,
        "is_lod_group": node.attrib_type == ufbx.ElementType.LOD_GROUP,
        "is_visible": node.visible,
        "matrix": list(map(list_components, (matrix.c0, matrix.c1, matrix.c2, matrix.c3))),
        "positions": list(map(list_components, mesh.vertices)) if mesh else [],
        "triangle_count": mesh.num_triangles if mesh else 0,
        "uv_sets": [uv_set.name for uv_set in mesh.uv_sets] if mesh else [],
        "materials": [material.name for material in node.materials],
        "blend_shapes": describe_blend_shapes(scene, mesh, seconds) if mesh else [],
    }


def main():
    scene = ufbx.load_file(sys.argv[1])
    _references = [scene.anim, *scene.elements] * SPARE_REFERENCE_COUNT
    seconds = list(map(float, sys.argv[2:]))
    axes = scene.settings.axes
    nodes = [node for node in scene.nodes if not node.is_root]
    document = {
        "metres_per_unit": scene.settings.unit_meters,
        "axes": [AXIS_NAMES[axis] for axis in (axes.right, axes.up, axes.front)],
        "embedded_images": [video.name for video in scene.videos if video.content],
        "nodes": {node.name: describe_node(scene, node, seconds) for node in nodes},
    }
    print(json.dumps(document), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
