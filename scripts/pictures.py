"""Render the manual's contact sheets and its morph. Needs the trainer and bpy in this Python."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from spgan_addon.core import edits, find_models, load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.batch.job_settings import Item, Settings
from spgan_addon.core.batch.jobs import Job
from spgan_addon.core.edits.part_edits import resolve_part_weights
from spgan_addon.core.geometry import rasteriser
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.shaping.evaluation import points_of
from trainer.previews import render_sample_sheet

from .environments import ROOT

OUTPUT_DIRECTORY = ROOT / "docs" / "pictures"
TILE_RESOLUTION = 150
SHEET_SEED_COUNT = 32
SHEET_WIDTH = 1600
PART_COLOUR = (0.8, 0.3, 0.05)
UNSELECTED_COLOUR = (0.3, 0.35, 0.45)
# By model: the position along X, and the size of the largest key, in the picture.
MORPH_LAYOUT = {"chair": (-1.45, 1.45), "table": (-0.15, 1.45), "car": (1.35, 1.75)}
MORPH_KEY_COUNT = 4
FRAMES_PER_KEY = 12
FRAME_MILLISECONDS = 100


def save_image(image: rasteriser.ImageArray, name: str) -> None:
    Image.fromarray(image).save(OUTPUT_DIRECTORY / f"{name}.webp", quality=80)


def build_sheet_meshes(name: str) -> list[AssetMesh]:
    """Return the finished meshes of a model's first seeds. A voxel model's classes take turns."""
    model = load_model(name)
    library_path = find_library_path(name)
    library = load_library(library_path) if library_path else None
    categories: list[str | None] = [*model.categories] or [None]
    meshes = []
    for seed in range(max(SHEET_SEED_COUNT, 2 * len(categories))):
        settings = Settings(
            real_size=True, surface=True, category=categories[seed % len(categories)]
        )
        mesh = Job(model, [seed], settings, 1, library).create_output(Item(seed)).asset_mesh
        assert mesh is not None
        meshes.append(mesh)
    return meshes


def render_gallery() -> None:
    """Write a sheet of each model's first seeds: meshes, or a research model's own output."""
    from .asset_sheet import render_asset_sheet

    for name, path in find_models().items():
        if path.parent.name == "research":
            seeds = range(40 if "voxels" in name else SHEET_SEED_COUNT)
            save_image(render_sample_sheet(load_model(name), seeds, TILE_RESOLUTION), name)
            continue
        with tempfile.TemporaryDirectory() as directory:
            image_path = Path(directory, "sheet.png")
            render_asset_sheet(build_sheet_meshes(name), image_path, 8, SHEET_WIDTH)
            save_image(np.array(Image.open(image_path).convert("RGB")), name)


def render_part_edits() -> None:
    """Write a sheet in which each row has a chair, then seven variations of one part."""
    chair = load_point_model("chair")
    tiles = []
    for base_seed, part in (2, "legs"), (6, "back"), (7, "legs"):
        original = edits.new_recipe(chair, base_seed)
        variations = [edits.resample_part(chair, original, part, seed) for seed in range(7)]
        part_mask = resolve_part_weights(chair, original, part) > 0
        colours = np.where(part_mask[:, None], PART_COLOUR, UNSELECTED_COLOUR)
        for recipe in original, *variations:
            points = points_of(chair, recipe)
            tiles.append(rasteriser.render_points(points, colours, TILE_RESOLUTION))
    save_image(rasteriser.build_contact_sheet(tiles), "part-edits")


def add_looping_morph(model: str, x: float, size: float) -> None:
    """Add a mesh at `x` that morphs through the first seeds of `model`, scaled to `size`."""
    import bpy

    bpy.context.scene.frame_set(1)
    bpy.ops.spgan.generate(model=model, seed=0, surface=True)
    obj = bpy.context.object
    sizes = []
    for seed in range(MORPH_KEY_COUNT):
        bpy.context.scene.frame_set(1 + FRAMES_PER_KEY * seed)
        obj.spgan.seed = seed
        bpy.ops.spgan.key_shape()
        bpy.context.view_layer.update()
        sizes.append(obj.dimensions.length)
    bpy.ops.spgan.loop(frames=FRAMES_PER_KEY)
    obj.location = x, 0, 0
    obj.rotation_euler.z = -0.6
    obj.scale *= size / max(sizes)


def render_morph() -> None:
    """Write a looping animation of meshed morphs with Cycles, then exit the process."""
    with tempfile.TemporaryDirectory() as frame_directory:
        import bpy

        from . import studio

        studio.install_addon()
        for model, (x, size) in MORPH_LAYOUT.items():
            add_looping_morph(model, x, size)
        studio.configure_scene((0.05, 0, 0.47), 4.3, (640, 232), camera_direction=(0, -1, 0.36))
        scene = bpy.context.scene
        scene.render.use_persistent_data = True
        scene.cycles.samples = 6
        scene.cycles.max_bounces = 2
        scene.cycles.denoising_prefilter = "NONE"
        scene.cycles.denoising_quality = "FAST"
        images = []
        for frame in range(1, 1 + FRAMES_PER_KEY * MORPH_KEY_COUNT):
            scene.frame_set(frame)
            path = Path(frame_directory, f"{frame}.png")
            studio.render_image(path)
            images.append(Image.open(path).convert("RGB"))
    images[0].save(
        OUTPUT_DIRECTORY / "morph.webp",
        save_all=True,
        append_images=images[1:],
        duration=FRAME_MILLISECONDS,
        quality=76,
        method=4,
        # Only key frames: differences between denoised frames are twice as large.
        kmax=1,
    )
    studio.exit_process()


# `render_morph` exits the process, so it is last.
RENDERERS = {
    "gallery": render_gallery,
    "part_edits": render_part_edits,
    "morph": render_morph,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    # On Python 3.11, `choices` would refuse an empty list.
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RENDERERS)} (default: all)")
    names = parser.parse_args().names or RENDERERS
    if unknown_names := set(names) - set(RENDERERS):
        parser.error(f"expected any of {list(RENDERERS)}, got {sorted(unknown_names)}")
    with tempfile.TemporaryDirectory() as profile:
        # bpy reads this variable when it is imported.
        os.environ["BLENDER_USER_RESOURCES"] = profile
        for name, render in RENDERERS.items():
            if name in names:
                render()


if __name__ == "__main__":
    main()
