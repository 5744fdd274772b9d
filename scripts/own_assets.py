"""Render the pictures of docs/own-assets.md. Needs bpy and Pillow in this Python.

The collection is a set of the chair family's meshes with textures, and without its part names.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from spgan_addon.core.formats.asset_writers import encode_asset_obj
from trainer.families.chairs import build_chair
from trainer.families.primitives import build_asset_mesh

from .environments import ROOT

ASSET_COUNT = 24
SHOWN_COUNT = 8
VIEW_WIDTH = 7.6
RESOLUTION = (1100, 230)
TEXTURE_SIDE = 128
UPHOLSTERY_ROLES = ("fabric", "accent_fabric", "leather", "linen")
# sRGB colours of the two kinds of stripes of each texture.
WOOD_COLOURS = ((0.78, 0.6, 0.38), (0.7, 0.51, 0.3))
FABRIC_COLOURS = (
    ((0.75, 0.22, 0.17), (0.95, 0.9, 0.8)),
    ((0.13, 0.35, 0.5), (0.85, 0.88, 0.85)),
    ((0.9, 0.68, 0.15), (0.25, 0.25, 0.25)),
)


def write_texture(path: Path, colours: tuple[tuple[float, ...], ...], stripe_count: int) -> None:
    """Write an image with `stripe_count` stripes of each of two `colours`."""
    weights = np.sin(np.linspace(0, 2 * np.pi * stripe_count, TEXTURE_SIDE, endpoint=False))
    row = np.where(weights[:, None] > 0, *colours)
    Image.fromarray(np.uint8(255 * row[None].repeat(TEXTURE_SIDE, 0))).save(path)


def write_assets(directory: Path) -> None:
    """Write the collection as OBJ files that share their textures."""
    write_texture(directory / "wood.png", WOOD_COLOURS, 32)
    for index, colours in enumerate(FABRIC_COLOURS):
        write_texture(directory / f"fabric{index}.png", colours, 12)
    materials = [f"newmtl {p.stem}\nmap_Kd {p.name}\n" for p in sorted(directory.glob("*.png"))]
    (directory / "all.mtl").write_text("".join(materials), "utf-8")
    for seed in range(ASSET_COUNT):
        mesh = build_asset_mesh(build_chair(seed))
        roles = tuple(
            f"fabric{seed % len(FABRIC_COLOURS)}" if role in UPHOLSTERY_ROLES else "wood"
            for role in mesh.material_roles
        )
        mesh = replace(mesh, material_roles=roles, part_names=("mesh",) * len(mesh.part_names))
        (directory / f"{seed:02d}.obj").write_bytes(b"mtllib all.mtl\n" + encode_asset_obj(mesh))


def render_selection(name: str, directory: Path) -> None:
    """Render the selected objects in a row as the picture `name`, and delete them."""
    import bpy

    from . import studio

    objects = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
    widths = np.array([obj.dimensions.x for obj in objects])
    widths += (VIEW_WIDTH - widths.sum()) / len(objects)
    for obj, x in zip(objects, widths.cumsum() - widths / 2, strict=True):
        obj.location = x - VIEW_WIDTH / 2, 0, 0
        obj.rotation_euler.z = -0.4
    studio.render_image(directory / "render.png")
    image = Image.open(directory / "render.png").convert("RGB")
    image.save(ROOT / "docs" / "pictures" / f"own-assets-{name}.webp", quality=85)
    bpy.data.batch_remove(objects)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_name:
        # bpy reads this variable when it is imported.
        os.environ["BLENDER_USER_RESOURCES"] = temporary_name
        import bpy

        from . import studio

        directory = Path(temporary_name, "chairs")
        directory.mkdir()
        write_assets(directory)
        studio.install_addon()
        studio.configure_scene((0, 0, 0.6), VIEW_WIDTH, RESOLUTION, (0, -1, 0.3))
        cycles = bpy.context.scene.cycles
        cycles.samples = 6
        cycles.denoising_prefilter = "NONE"
        cycles.denoising_quality = "FAST"
        bpy.ops.spgan.build_library(directory=str(directory))
        objects = []
        for path in sorted(directory.glob("*.obj"))[:SHOWN_COUNT]:
            bpy.ops.wm.obj_import(filepath=str(path))
            objects += bpy.context.selected_objects
        for obj in objects:
            obj.select_set(True)
        render_selection("sources", directory)
        bpy.ops.spgan.generate(model="chair", seed=0, count=SHOWN_COUNT, surface=True)
        render_selection("generated", directory)
        bpy.ops.spgan.recombine(seed=0, count=SHOWN_COUNT)
        render_selection("recombined", directory)
    studio.exit_process()


if __name__ == "__main__":
    main()
