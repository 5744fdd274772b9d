"""Assembling the mesh of a recipe of either kind of model, without hand edits."""

from ..common.array_types import FloatArray
from ..geometry import boxes
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from ..recipe import Recipe
from .library import PartLibrary
from .point_assembly import assemble_point_shape
from .result import Assembly
from .voxel_assembly import assemble_voxel_shape


def assemble_recipe(
    library: PartLibrary,
    model: PointModel | VoxelModel,
    recipe: Recipe,
    box_size: FloatArray | None = None,
) -> Assembly:
    """Assemble the mesh of `recipe`.

    `box_size` is the (3,) box of a voxel shape in metres, or None for that of its class.
    """
    if isinstance(model, PointModel):
        return assemble_point_shape(library, model, recipe)
    vector = recipe.base.latent
    category = model.decode_category(vector)
    cells = boxes.compute_centred_slices(model.compute_cell_counts(vector))
    return assemble_voxel_shape(
        library,
        category,
        model.generate_density(vector)[cells] > model.threshold,
        model.get_default_size(category) if box_size is None else box_size,
        is_rotated=bool(model.decode_condition(vector).is_rotated),
        seed=recipe.base.seed,
    )
