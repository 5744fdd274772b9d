"""The inputs of one shape in a batch: the settings of the job, and the shape's own item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..palettes import MaterialOverride


@dataclass(frozen=True)
class Settings:
    """The options that determine a file's contents. Each has the name of its command-line flag.

    Attributes:
        variety: Scale of the deviation from a typical shape, from 0 to 2.
        real_size: Output in metres and standing on the floor, instead of in generator units.
        points: Point count of a dense cloud with normals.
        surface: Output a finished mesh.
        faces: Maximum face count of that mesh.
        category: A voxel model's category.
        size: Width, depth and height in metres of the box to fill.
        steps: Shape count of each interpolation between two seeds, including both ends.
        part: Name of the part to resample.
        library: Hash of the part library of an assembled mesh. None reconstructs the mesh.
        triangles: Maximum triangle count of the mesh.
        watertight: Merge the mesh into one closed shell. It is None rather than False.
        palette: Name of the palette of the mesh's materials. None is the default palette.
        description: The text that selected the seeds.
        materials: The materials and colours that `description` specifies.
    """

    variety: float = 1.0
    real_size: bool = False
    points: int | None = None
    surface: bool = False
    faces: int | None = None
    category: str | None = None
    size: Sequence[float] | None = None
    steps: int | None = None
    part: str | None = None
    library: str | None = None
    triangles: int | None = None
    watertight: bool | None = None
    palette: str | None = None
    description: str | None = None
    materials: Sequence[MaterialOverride] | None = None


class Item(NamedTuple):
    """A seed, an interpolation step towards another seed, or a variation of a part."""

    seed: int
    target_seed: int | None = None
    step: int | None = None
    variation: int | None = None

    def format_label(self) -> str:
        """Return the part of a file name that identifies this item."""
        if self.target_seed is not None:
            return f"{self.seed:06d}-{self.target_seed:06d}-{self.step:03d}"
        if self.variation is not None:
            return f"{self.seed:06d}-v{self.variation:03d}"
        return f"{self.seed:06d}"


def format_shape_name(model_name: str, settings: Settings, item: Item) -> str:
    """Return the name of a shape's file or object, such as "chair-000003"."""
    category = "-" + re.sub(r"\W", "_", settings.category) if settings.category else ""
    return f"{model_name}{category}-{item.format_label()}"
