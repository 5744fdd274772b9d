"""Which objects the update handler looks at, and which shape keys a new key writes."""

from contextlib import contextmanager

import bpy
import numpy as np
from addon_helpers import (
    generate_shape,
    get_evaluated_points,
    import_addon_module,
    key_seeds,
    run_operator,
)


@contextmanager
def record_changed_objects():
    """Yield the set of the objects that the updates in the block list as changed."""
    list_object_updates = import_addon_module("scene.actions.object_updates").list_object_updates
    objects = set()

    def record_update(scene, depsgraph):
        objects.update(list_object_updates(scene, depsgraph).changed)

    bpy.app.handlers.depsgraph_update_post.insert(0, record_update)
    try:
        yield objects
        bpy.context.view_layer.update()
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(record_update)


def test_unrelated_edits_do_not_list_a_mesh():
    surface = generate_shape(surface=True)
    with record_changed_objects() as objects:
        empty = run_operator("object.empty_add")
        surface.material_slots[0].material.roughness = 0.123
    assert objects == {empty}
    with record_changed_objects() as objects:
        surface.location.x = 2
    assert surface in objects


def test_display_size_of_a_box_counts_while_an_object_is_added():
    box = generate_shape(model="furniture-voxels", category="table", surface=True)
    with record_changed_objects() as objects:
        box.empty_display_size *= 2
        bpy.context.collection.objects.link(bpy.data.objects.new("Other", None))
    assert import_addon_module("scene.names").find_fill(box) in objects


def test_new_key_restores_changed_drivers_and_shape_keys():
    obj = generate_shape()
    key_seeds(obj, {1: 1, 11: 2})
    bpy.context.scene.frame_set(1)
    expected = get_evaluated_points(obj)
    keys = obj.data.shape_keys
    for curve in keys.animation_data.drivers:
        curve.mute = True
    keys.key_blocks["SP-GAN 0000"].points[0].co.x += 1
    key_seeds(obj, {21: 3})
    bpy.context.scene.frame_set(1)
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-5)
