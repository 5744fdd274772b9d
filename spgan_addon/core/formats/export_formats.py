"""The output formats. Registration imports this module, so it must not import numpy."""

from pathlib import Path
from typing import NamedTuple

from ..common.errors import SpganError

MODEL_FILE_SUFFIX = ".safetensors"
LIBRARY_FILE_SUFFIX = ".library.safetensors"


class ExportFormat(NamedTuple):
    """A file format and its capabilities.

    Attributes:
        identifier: Value of the operators' `format` property. Scripts depend on it.
        suffix: File name suffix, with its dot.
        label: Name in menus and messages.
        description: Tooltip.
        supports_points: Whether the format stores vertices that belong to no face.
        supports_faces: Whether the format stores faces.
        supports_mixed_geometry: Whether readers keep loose vertices in a file that has faces.
        has_file_per_frame: Whether an animation is a sequence of numbered files.
        build_option: Member of `bpy.app.build_options` that the exporter needs, if any.
        needs_blender: Whether a batch writes the format through Blender.
        is_metric: Whether a batch always writes the format in metres.
        supports_game_options: Whether it stores several named objects with materials.
        shapes_per_file: Maximum count of shapes in one file of a batch.
    """

    identifier: str
    suffix: str
    label: str
    description: str
    supports_points: bool = True
    supports_faces: bool = True
    supports_mixed_geometry: bool = True
    has_file_per_frame: bool = False
    build_option: str | None = None
    needs_blender: bool = False
    is_metric: bool = False
    supports_game_options: bool = False
    shapes_per_file: int = 1


PLY = ExportFormat("PLY", ".ply", "PLY", "Points and faces, with colours")
OBJ = ExportFormat("OBJ", ".obj", "OBJ", "Points or faces, Y up", supports_mixed_geometry=False)
STL = ExportFormat("STL", ".stl", "STL", "Faces only", supports_points=False)
GLTF = ExportFormat(
    "GLTF",
    ".glb",
    "glTF",
    "One .glb file, with materials",
    is_metric=True,
    supports_game_options=True,
)
FBX = GLTF._replace(
    identifier="FBX",
    suffix=".fbx",
    label="FBX",
    description="Faces, with materials",
    supports_points=False,
    needs_blender=True,
)
USD = FBX._replace(
    identifier="USD",
    suffix=".usd",
    label="USD",
    description="Points and faces, with materials",
    supports_points=True,
    build_option="usd",
)
NPY = ExportFormat("NPY", ".npy", "NumPy", "An array of the vertex positions", supports_faces=False)
BINVOX = ExportFormat(
    "BINVOX", ".binvox", "binvox", "A voxel grid", supports_points=False, supports_faces=False
)
PNG = ExportFormat("PNG", ".png", "PNG", "A contact sheet", shapes_per_file=100)
VOX = BINVOX._replace(
    identifier="VOX", suffix=".vox", label="MagicaVoxel", description="The voxels of voxel shapes"
)
BLEND = ExportFormat(
    "BLEND",
    ".blend",
    "Asset Library",
    "Blender assets with previews, tags and catalogues",
    needs_blender=True,
    is_metric=True,
    shapes_per_file=100,
)
ALEMBIC = ExportFormat("ALEMBIC", ".abc", "Alembic", "One .abc file", build_option="alembic")
GLTF_ANIMATION = GLTF._replace(description="One .glb file with morph targets")
FBX_ANIMATION = FBX._replace(description="One .fbx file with blend shapes")
USD_ANIMATION = USD._replace(description="One .usd file with blend shapes and moving points")
PLY_SEQUENCE = PLY._replace(
    label="PLY Sequence", description="One numbered .ply file per frame", has_file_per_frame=True
)

# By identifier, in menu order. The first entry is the default.
STILL_FORMATS = {
    entry.identifier: entry for entry in (PLY, OBJ, STL, GLTF, FBX, USD, NPY, VOX, BLEND)
}
ANIMATION_FORMATS = {
    entry.identifier: entry
    for entry in (GLTF_ANIMATION, FBX_ANIMATION, USD_ANIMATION, ALEMBIC, PLY_SEQUENCE)
}
# By the value of `generate --format`.
BATCH_FORMATS = {
    entry.suffix.removeprefix("."): entry
    for entry in (PLY, NPY, OBJ, STL, GLTF, FBX, USD, BINVOX, VOX, PNG, BLEND)
}


def get_still_format(suffix: str) -> ExportFormat:
    """Return the still format whose file names end in `suffix`."""
    return next(entry for entry in STILL_FORMATS.values() if entry.suffix == suffix)


def apply_suffix(path: Path, suffix: str) -> Path:
    """Return `path` with `suffix`, which replaces only the suffix of another output format."""
    formats = (*STILL_FORMATS.values(), *ANIMATION_FORMATS.values())
    if path.suffix.lower() in (MODEL_FILE_SUFFIX, *(entry.suffix for entry in formats)):
        return path.with_suffix(suffix)
    return path.with_name(path.name + suffix)


def check_output_paths(paths: list[Path], overwrite: bool) -> None:
    """Raise `SpganError` if one of `paths` is a directory, or exists while `overwrite` is False."""
    for path in paths:
        if path.is_dir():
            raise SpganError(f"{path}: is a directory; choose another file name")
        if path.exists() and not overwrite:
            raise SpganError(f"{path}: already exists; choose another name or Replace Files")
