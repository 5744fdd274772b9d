"""Replace the thumbnail in model files with a render of the mesh of seed 0.

A model's hash does not cover its thumbnail, so its seeds and its scores stay valid.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.recipe_assembly import assemble_recipe
from spgan_addon.core.browsing.thumbnails import render_thumbnail
from spgan_addon.core.common.atomic_io import write_file_atomically
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import find_models, load_model
from spgan_addon.core.models.voxel_model import VoxelModel
from spgan_addon.core.recipe import BaseShape, Recipe
from spgan_addon.core.reconstruction.asset_meshes import (
    reconstruct_asset_mesh,
    reconstruct_voxel_mesh,
)
from spgan_addon.core.shaping.evaluation import points_of


def build_first_mesh(model: PointModel | VoxelModel, path: Path) -> AssetMesh:
    """Return the mesh of seed 0 of the model at `path`, in its default class if it has classes."""
    if isinstance(model, PointModel):
        recipe = new_recipe(model, 0)
    else:
        vector = model.build_conditioning_vector(model.latent(0), None, None)
        recipe = Recipe(model.name, model.hash, BaseShape(vector, 0))
    if library_path := find_library_path(model.name, [path.parent]):
        return assemble_recipe(load_library(library_path), model, recipe).mesh
    if isinstance(model, PointModel):
        return reconstruct_asset_mesh(model, recipe, points_of(model, recipe))
    return reconstruct_voxel_mesh(model.generate(0), model.get_default_size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="default: the bundled models")
    for path in parser.parse_args().paths or find_models().values():
        model = load_model(path)
        thumbnail = render_thumbnail(build_first_mesh(model, path))
        write_file_atomically(path, replace(model.file, thumbnail=thumbnail).to_bytes())
        print(path)


if __name__ == "__main__":
    main()
