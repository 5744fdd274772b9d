"""The modelling toolkit of the procedural families. Lengths are metres and angles are radians."""

from .curves import (
    build_arc,
    build_ellipse,
    build_rectangle,
    choose_side_count,
    embed_points,
    interpolate_spline,
    mirror_outline,
    round_corners,
    simplify_path,
)
from .defects import find_shape_defects
from .finishing import build_asset_mesh
from .grids import build_box, build_cushion, build_sheet, build_sphere
from .lofts import build_extrusion, build_lathe, build_loft
from .sampler import ParameterSampler
from .solid import (
    END_CAP,
    START_CAP,
    FamilyShape,
    Parts,
    Solid,
    assign_material,
    merge_solids,
    split_by_label,
)
from .sweeps import build_rod, build_sweep
from .transforms import (
    deform_solids,
    mirror_solids,
    place_on_floor,
    repeat_linearly,
    repeat_radially,
    rotate_points,
    rotate_solids,
    scale_solids,
    translate_solids,
)

__all__ = [
    "END_CAP",
    "START_CAP",
    "FamilyShape",
    "ParameterSampler",
    "Parts",
    "Solid",
    "assign_material",
    "build_arc",
    "build_asset_mesh",
    "build_box",
    "build_cushion",
    "build_ellipse",
    "build_extrusion",
    "build_lathe",
    "build_loft",
    "build_rectangle",
    "build_rod",
    "build_sheet",
    "build_sphere",
    "build_sweep",
    "choose_side_count",
    "deform_solids",
    "embed_points",
    "find_shape_defects",
    "interpolate_spline",
    "merge_solids",
    "mirror_outline",
    "mirror_solids",
    "place_on_floor",
    "repeat_linearly",
    "repeat_radially",
    "rotate_points",
    "rotate_solids",
    "round_corners",
    "scale_solids",
    "simplify_path",
    "split_by_label",
    "translate_solids",
]
