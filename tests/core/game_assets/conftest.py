import numpy as np
import pytest
import trimesh

from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.geometry.mesh import Mesh
from spgan_addon.core.geometry.triangle_meshes import build_flat_mesh


def build_helicoid():
    """Return a ramp of three turns. All its faces point up, so their projections overlap."""
    angles = np.linspace(0, 6 * np.pi, 60).repeat(2)
    radii = np.tile([1.0, 2.0], 60)
    vertices = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), angles / 20])
    return Mesh(vertices, 2 * np.arange(59)[:, None] + (0, 1, 3, 2))


def build_triangle_soup():
    corners = np.random.default_rng(0).normal(size=(300, 1, 3)) + np.eye(3) / 10
    return Mesh(corners.reshape(-1, 3), np.arange(900).reshape(-1, 3))


def build_torus():
    torus = trimesh.creation.torus(1, 0.1, 24, 8)
    return Mesh(np.array(torus.vertices), np.array(torus.faces))


def build_plane():
    vertices = np.array([[0, 0, 0], [1, 0, 1], [1, 1, 1], [0, 1, 0]], float)
    return Mesh(vertices, np.array([[0, 1, 2, 3]]))


MESH_BUILDERS = {
    "helicoid": build_helicoid,
    "soup": build_triangle_soup,
    "torus": build_torus,
    "plane": build_plane,
}


@pytest.fixture(scope="module", params=["chair", *MESH_BUILDERS])
def mesh(request, chair):
    """An assembled chair, or a difficult mesh without UVs."""
    if request.param in MESH_BUILDERS:
        return build_flat_mesh(MESH_BUILDERS[request.param](), "wood")
    library = load_library(find_library_path("chair"))
    return assemble_point_shape(library, chair, new_recipe(chair, 3)).mesh
