"""What Blender and the add-on read from the sample scene. The zip records it as `scene.json`."""

import bpy
import numpy as np
from addon_helpers import get_world_points, import_addon_module

FRAMES = (1, 5, 18)


def compute_extents(points):
    """Return the number of the (N, 3) `points`, and their minimum, mean and maximum."""
    return [len(points), points.min(0), points.mean(0, float), points.max(0)] if len(points) else []


def summarise_geometry():
    """Return the evaluated geometry of the scene's meshes at `FRAMES`. This needs no add-on."""
    scene = bpy.context.scene
    summary = {obj.name: [] for obj in scene.objects if obj.type == "MESH"}
    for frame in FRAMES:
        scene.frame_set(frame)
        for name, rows in summary.items():
            rows.append(compute_extents(get_world_points(scene.objects[name])))
    return summary


def summarise_recipe(shape):
    storage = import_addon_module("scene.shapes.storage")
    stored = storage.read_recipe(shape.data)
    recipe = stored.recipe
    model = storage.load_embedded_model(shape.data, stored)
    summary = {
        "model": [recipe.model_name, model.hash],
        "base": [recipe.base.seed, recipe.base.variety, recipe.base.dimensions],
        "locked parts": recipe.locked_parts,
        "layers": [
            [layer.name, layer.seed, layer.influence, layer.muted, layer.is_lock, layer.part_edits]
            for layer in recipe.layers
        ],
        "key seeds": {key: [state.seed for state in keys] for key, keys in stored.tracks.items()},
    }
    if model.kind == "points":
        points = import_addon_module("core.shaping").points_of(model, recipe)
        summary["points"] = compute_extents(np.asarray(points))
    return summary


def summarise_surface(surface):
    record = import_addon_module("scene.surfaces.records").read_record(surface)
    checksums = import_addon_module("scene.surfaces.checksums")
    settings = surface.spgan
    return {
        "shape": surface["spgan_shape"].name,
        "options": [settings.palette, settings.triangles, settings.watertight],
        "material overrides": record.options.material_overrides,
        "library": record.library_name,
        "part objects": record.part_objects,
        "section count": len(record.sections),
        "materials": [slot.name for slot in surface.material_slots],
        "is edited": checksums.is_surface_edited(surface, record),
        "is stale": import_addon_module("scene.surfaces.updating").is_surface_stale(surface),
    }


def summarise_addon_data():
    """Return the recipes, mesh records, fills and scene libraries that the add-on reads."""
    names = import_addon_module("scene.names")
    objects = bpy.data.objects
    return {
        "recipes": {o.name: summarise_recipe(o) for o in objects if names.is_generated_shape(o)},
        "surfaces": {o.name: summarise_surface(o) for o in objects if names.is_surface(o)},
        "fills": {
            box.name: [fill.name, names.get_fitted_proportions(fill)]
            for box, fill in names.find_fills(objects).items()
        },
        "libraries": import_addon_module("scene.surfaces.libraries").get_scene_libraries(),
    }
