"""Writing the directory of shapes that the trainer reads."""

import shutil
from collections.abc import Container
from pathlib import Path

import bpy
from bpy.types import Collection

from ...core.assembly.source_files import find_asset_files
from ...core.common.array_types import FloatArray
from ...core.common.atomic_io import write_file_atomically
from ...core.formats import shape_writers
from ...core.geometry import affine
from ...core.geometry.asset_mesh import AssetMesh
from ...core.geometry.mesh import Mesh
from ..adapters import mesh_conversion
from ..shapes.creation import get_units_per_metre
from ..surfaces.source_objects import find_assets

MIN_SHAPE_COUNT = 2
# Point clouds, voxel grids and tables of tags or splits, which only the trainer reads.
TRAINER_ONLY_SUFFIXES = (
    *(".h5", ".hdf5", ".npy", ".npz", ".pcd", ".xyz", ".pts", ".binvox"),
    *(".csv", ".txt", ".lst"),
)


def format_object_file_name(index: int, name: str) -> str:
    """Return a unique and portable file name for the shape `name` of a collection."""
    return f"{index + 1:05d} {bpy.path.clean_name(name)}.ply"


def export_aligned_mesh(mesh: AssetMesh, matrix: FloatArray, path: Path) -> None:
    """Write the triangles of `mesh`, transformed by the (4, 4) `matrix`, as a PLY file."""
    triangles = Mesh(affine.transform_points(mesh.vertices, matrix), mesh.triangulate_faces()[0])
    write_file_atomically(path, shape_writers.encode_ply(triangles))


def export_remaining_objects(
    collection: Collection, read_names: Container[str], output_directory: Path
) -> int:
    """Write the assets that are not in `read_names`, such as point clouds. Return their number."""
    shape_count = 0
    for name, objects in find_assets(collection).items():
        if name.removesuffix("/") in read_names:
            continue
        mesh = mesh_conversion.read_world_geometry(objects)
        if len(mesh.vertices):
            mesh = mesh._replace(vertices=mesh.vertices / get_units_per_metre())
            path = output_directory / f"other {format_object_file_name(shape_count, name)}"
            write_file_atomically(path, shape_writers.encode_ply(mesh))
            shape_count += 1
    return shape_count


def copy_remaining_files(
    directory: Path, read_names: Container[str], output_directory: Path
) -> None:
    """Copy the files of `directory` that the trainer may read, unless they are in `read_names`."""
    read_paths = set()
    paths = [path for path in directory.rglob("*") if path.suffix.lower() in TRAINER_ONLY_SUFFIXES]
    for alternatives in find_asset_files(directory):
        if any(path.relative_to(directory).as_posix() in read_names for path in alternatives):
            read_paths |= {path.with_suffix("") for path in alternatives}
        else:
            paths += alternatives
    for path in filter(Path.is_file, paths):
        # Another format of a mesh would replace no shape, but might be read in its place.
        if path.with_suffix("") not in read_paths:
            destination = output_directory / path.relative_to(directory)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, destination)
