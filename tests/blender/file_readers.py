"""Readers of exported files: trimesh, Pixar's USD library and ufbx."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

trimesh = pytest.importorskip("trimesh")
Usd = pytest.importorskip("pxr.Usd", reason="usd-core is not installed")
UsdGeom = pytest.importorskip("pxr.UsdGeom")
UsdShade = pytest.importorskip("pxr.UsdShade")
UsdSkel = pytest.importorskip("pxr.UsdSkel")
UsdValidation = pytest.importorskip("pxr.UsdValidation")


class FileContents(NamedTuple):
    """World positions with Z up, their linear RGB colours if all have one, and a triangle count."""

    positions: np.ndarray
    colours: np.ndarray | None
    triangle_count: int


def decode_srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def normalise_colours(colours):
    """Return the RGB components of integer or float `colours`, from 0 to 1."""
    return colours[:, :3] / (np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1)


def read_usd(path):
    stage = Usd.Stage.Open(str(path))
    positions = []
    colours = []
    triangle_count = 0
    for prim in stage.Traverse():
        if not prim.IsA(UsdGeom.PointBased):
            continue
        geometry = UsdGeom.PointBased(prim)
        points = np.array(geometry.GetPointsAttr().Get())
        if prim.IsA(UsdGeom.Mesh):
            corner_counts = np.array(UsdGeom.Mesh(prim).GetFaceVertexCountsAttr().Get())
            assert len(corner_counts), "points must be a Points prim, not a Mesh without faces"
            triangle_count += int((corner_counts - 2).sum())
            if geometry.GetDisplayColorPrimvar().GetInterpolation() == "faceVarying":
                points = points[np.array(UsdGeom.Mesh(prim).GetFaceVertexIndicesAttr().Get())]
        matrix = np.array(geometry.ComputeLocalToWorldTransform(Usd.TimeCode.Default())).T
        positions.append(trimesh.transform_points(points, matrix))
        colours.append(np.array(geometry.GetDisplayColorPrimvar().ComputeFlattened())[:, :3])
    metres_per_unit = UsdGeom.GetStageMetersPerUnit(stage)
    assert UsdGeom.GetStageUpAxis(stage) == "Z"
    return FileContents(np.vstack(positions) * metres_per_unit, np.vstack(colours), triangle_count)


def get_visible_colours(geometry, suffix):
    """Return the colour of each vertex. In glTF it is the base colour times the vertex colour."""
    visual = geometry.visual
    material = getattr(visual, "material", None)
    if suffix == ".glb" and material is not None:
        factor = material.baseColorFactor
        colours = visual.vertex_attributes.get("color", np.ones((len(geometry.vertices), 3)))
        return normalise_colours(colours) * (1 if factor is None else factor[:3] / 255)
    # trimesh stores the colours of a mesh with UVs as an attribute.
    colours = getattr(geometry, "vertex_attributes", {}).get("color")
    if colours is None and visual.kind == "vertex":
        colours = visual.vertex_colors
    if colours is None or not len(colours):
        return None
    return (
        normalise_colours(colours) if suffix == ".glb" else decode_srgb(normalise_colours(colours))
    )


def read_fbx(path, seconds=()):
    """Return what `dump_fbx.py` prints, with the blend shapes evaluated at each of `seconds`."""
    pytest.importorskip("ufbx")
    command = [sys.executable, Path(__file__).with_name("dump_fbx.py"), path, *map(str, seconds)]
    return json.loads(subprocess.check_output(command))


def get_fbx_positions(document, node):
    """Return the world positions of a node of `read_fbx`, in metres and Z up."""
    positions = np.reshape(node["positions"], (-1, 3))
    matrix = np.array(node["matrix"])
    positions = (positions @ matrix[:3] + matrix[3]) * document["metres_per_unit"]
    return positions[:, [0, 2, 1]] * (1, -1, 1) if document["axes"][1] == "+Y" else positions


def read_file(path):
    """Read a still file of any format."""
    if path.suffix == ".usd":
        return read_usd(path)
    if path.suffix == ".fbx":
        document = read_fbx(path)
        nodes = document["nodes"].values()
        positions = np.vstack([get_fbx_positions(document, node) for node in nodes])
        return FileContents(positions, None, sum(node["triangle_count"] for node in nodes))
    if path.suffix == ".npy":
        return FileContents(np.load(path)[:, :3], None, 0)
    options = {"fix_texture": False} if path.suffix == ".ply" else {}
    scene = trimesh.load_scene(path, process=False, **options)
    positions = []
    colours = []
    triangle_count = 0
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        geometry = scene.geometry[name]
        positions.append(trimesh.transform_points(geometry.vertices, matrix))
        colours.append(get_visible_colours(geometry, path.suffix))
        triangle_count += len(getattr(geometry, "faces", ()))
    positions = np.vstack(positions)
    if path.suffix in (".glb", ".obj"):
        positions = positions[:, [0, 2, 1]] * (1, -1, 1)
    has_colours = all(array is not None for array in colours)
    return FileContents(positions, np.vstack(colours) if has_colours else None, triangle_count)


def validate_usd(path):
    """Return the errors and warnings of all of OpenUSD's validators."""
    context = UsdValidation.ValidationContext(
        UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    )
    return [error.GetMessage() for error in context.Validate(Usd.Stage.Open(str(path)))]
