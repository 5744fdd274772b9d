"""Render the pictures of docs/papers.md from the three models that its commands train."""

import argparse

import numpy as np

from spgan_addon.core import load_model
from spgan_addon.core.geometry import boxes, rasteriser
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.models.voxel_model import VoxelModel
from trainer.previews import DEFAULT_COLUMN_COUNT, render_sample

from .pictures import TILE_RESOLUTION, save_image

POINT_SEED_COUNT = 24
VOXEL_SEED_COUNT = 4
# Width, depth and height, in metres.
BOX_SIZES = (0.45, 0.45, 1.0), (0.55, 0.55, 0.85), (0.8, 0.7, 0.7), (0.55, 0.85, 0.8)


def render_point_sheet(model: PointModel) -> rasteriser.ImageArray:
    """Render the first seeds, then a row that interpolates the latents of the first two."""
    tiles = [render_sample(model, seed, TILE_RESOLUTION) for seed in range(POINT_SEED_COUNT)]
    for latent in np.linspace(model.latent(0), model.latent(1), DEFAULT_COLUMN_COUNT):
        points = model.generate(latents=latent)
        tiles.append(rasteriser.render_points(points, model.colours, TILE_RESOLUTION))
    return rasteriser.build_contact_sheet(tiles, DEFAULT_COLUMN_COUNT)


def render_box_sheet(model: VoxelModel, baseline: VoxelModel) -> rasteriser.ImageArray:
    """Render a row per box: samples of `model`, the box, and samples of `baseline`."""
    grids = []
    for size in BOX_SIZES:
        seeds = range(VOXEL_SEED_COUNT)
        grids += [model.generate(seed, size=size) for seed in seeds]
        grids.append(np.ones(boxes.compute_cell_counts(np.array(size)), bool))
        grids += [baseline.generate(seed, size=size) for seed in seeds]
    tiles = [rasteriser.render_grid(grid, TILE_RESOLUTION) for grid in grids]
    return rasteriser.build_contact_sheet(tiles, 2 * VOXEL_SEED_COUNT + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("point_model", help="the SP-GAN model")
    parser.add_argument("voxel_model", help="the 3D-BBGAN model")
    parser.add_argument("baseline_model", help="the same, trained with --no-box")
    arguments = parser.parse_args()
    model = load_model(arguments.voxel_model)
    baseline = load_model(arguments.baseline_model)
    if not (isinstance(model, VoxelModel) and isinstance(baseline, VoxelModel)):
        parser.error("voxel_model and baseline_model must be voxel models")
    save_image(render_point_sheet(load_point_model(arguments.point_model)), "sp-gan")
    save_image(render_box_sheet(model, baseline), "3d-bbgan")


if __name__ == "__main__":
    main()
