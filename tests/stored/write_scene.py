"""Write the sample scene and the library of its assets. `write_zip` runs this in bpy."""

from pathlib import Path

import bpy
import numpy as np
from addon_helpers import (
    activate_objects,
    add_filled_box,
    generate_shape,
    get_evaluated_points,
    key_seeds,
    run_operator,
    select_back,
    select_legs,
    select_named_part,
)
from asset_helpers import add_chair_collection
from support.stored_releases import encode_summary

from scripts import studio

from .scene_summaries import summarise_addon_data, summarise_geometry

# A scene stores absolute paths. This one is the working directory on every Linux machine.
DIRECTORY = Path("/proc/self/cwd")
POINT_MODEL = str(DIRECTORY / "points.safetensors")
VOXEL_MODEL = str(DIRECTORY / "voxels.safetensors")
USER_LIBRARY = str(DIRECTORY / "studio.library.safetensors")
# Eight keys fill the first object of a meshed morph.
LONG_MORPH_KEY_COUNT = 10


def add_shape(name, seed, **values):
    bpy.context.scene.frame_set(1)
    obj = generate_shape(seed, model=POINT_MODEL, **values)
    obj.name = name
    return obj


def add_point_shapes():
    keyed = add_shape("Keyed", 1)
    select_legs(keyed)
    run_operator("resample_part", seed=2)
    key_seeds(keyed, {1: 1, 10: 2})

    edited = add_shape("Edited", 3)
    run_operator("use_model_parts")
    run_operator("add_part_material", part="legs", material=bpy.data.materials.new("Brass").name)
    select_back(edited)
    run_operator("take_part", source=keyed.name)
    select_legs(edited)
    run_operator("pin")
    max(edited.data.vertices, key=lambda vertex: vertex.co.z).co.z += 0.05
    run_operator("follow_edits")
    edited.data.vertices[0].co.x += 0.1
    select_back(edited)
    run_operator("variations", count=2)

    layered = add_shape("Layered", 4)
    select_legs(layered)
    run_operator("resample_part", seed=3)
    key_seeds(layered, {1: 4, 10: 5})
    layered.data.spgan.layers[0].influence = 0.5
    run_operator("key_layer")
    bpy.context.scene.frame_set(5)
    layered.spgan.seed = 6
    run_operator("add_sphere")


def add_family_meshes():
    """Add meshes from the model's own library, and a reconstructed one."""
    refined = add_shape("Refined", 1, surface=True, description="red seat")
    run_operator("set_part_kind", part="back", kind="splat")
    run_operator("lock_part", part="legs")
    run_operator("set_dimensions", height=1.1)
    run_operator("set_palette", palette="Walnut")
    refined.spgan.seed = 2

    add_shape("Reconstructed", 2)
    run_operator("make_surface", method="RECONSTRUCT", faces=200, embed=True)


def add_asset_meshes():
    """Build a library of textured chairs, and add meshes from it and a match of one chair."""
    collection = add_chair_collection(DIRECTORY)
    bpy.ops.file.pack_all()
    for image in bpy.data.images:
        Path(image.filepath).unlink()
    # Only a material without a texture fades in a morph.
    for index, root in enumerate(obj for obj in collection.objects if obj.children):
        for obj in root.children if index % 2 else ():
            tree = obj.data.materials[0].node_tree
            for link in list(tree.nodes["Principled BSDF"].inputs["Base Color"].links):
                tree.links.remove(link)
            tree.nodes["Principled BSDF"].inputs["Base Color"].default_value[0] = index / 4

    activate_objects(*collection.objects["Chair 0"].children)
    match = run_operator("match_object", model=POINT_MODEL, surface=True)
    match.name = "Match"
    select_named_part(match, "legs")
    run_operator("resample_part", seed=1)

    run_operator(
        "build_library", collection=collection.name, model=POINT_MODEL, filepath=USER_LIBRARY
    )
    add_shape("Parts", 3, surface=True).spgan.separate_parts = True
    morph = add_shape("Morph", 0, surface=True)
    key_seeds(morph, {1 + 2 * seed + seed % 2: seed for seed in range(LONG_MORPH_KEY_COUNT)})

    run_operator("mesh.primitive_plane_add", size=4)
    run_operator("scatter", model=POINT_MODEL, count=3, mesh_count=1)


def add_fills():
    bpy.context.scene.frame_set(1)
    box, voxels = add_filled_box(VOXEL_MODEL, category="table")
    box.name = "Keyed box"
    voxels.name = "Voxels"
    key_seeds(voxels, {1: 1, 10: 2})

    bpy.context.scene.frame_set(1)
    box, fill = add_filled_box(VOXEL_MODEL, category="chair")
    activate_objects(fill)
    run_operator("make_surface", library=USER_LIBRARY, embed=True).name = "Fill"
    box.name = "red chair"
    activate_objects(box)
    run_operator("fill_box", model=VOXEL_MODEL, surface=True)
    add_filled_box(POINT_MODEL)[1].name = "Point fill"


def clear_directories():
    """Remove the paths of this machine that Blender's start-up file holds."""
    bpy.context.scene.render.filepath = "//"
    areas = (area for screen in bpy.data.screens for area in screen.areas)
    for space in (space for area in areas for space in area.spaces):
        if space.type == "FILE_BROWSER" and space.params:
            space.params.directory = b"//"


def main():
    studio.install_addon()
    bpy.ops.ed.undo_push()
    for add_objects in add_point_shapes, add_family_meshes, add_asset_meshes, add_fills:
        add_objects()
    clear_directories()
    bpy.context.scene.frame_set(5)
    evaluated = {name: get_evaluated_points(bpy.data.objects[name]) for name in ("Keyed", "Voxels")}
    np.savez("frame-5.npz", Keyed=evaluated["Keyed"], Voxels=evaluated["Voxels"].mean(0))
    bpy.ops.wm.save_as_mainfile(filepath=str(DIRECTORY / "scene.blend"), compress=False)
    summary = {"add-on": summarise_addon_data(), "geometry": summarise_geometry()}
    Path("scene.json").write_text(encode_summary(summary), "utf-8")
    studio.exit_process()


if __name__ == "__main__":
    main()
