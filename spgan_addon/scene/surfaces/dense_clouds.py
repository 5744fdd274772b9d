"""Dense clouds made from a shape. They no longer follow its recipe."""

import logging

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.common.array_types import FloatArray, IntArray
from ...core.common.errors import SpganError
from ...core.formats.shape_writers import NO_FACES
from ...core.geometry import affine
from ...core.geometry.mesh import Mesh, normalise_vectors
from ...core.reconstruction import dense_sampling
from ...core.reconstruction.binding import sample_surface_normals
from .. import names
from ..accessors import get_mesh, get_view_layer
from ..adapters import mesh_conversion
from ..adapters.compatibility import get_input, has_native_points
from ..adapters.vertices import Vertices
from ..display import materials, point_nodes
from ..shapes.point_shape import PointShape
from .surface_source import SurfaceSource

logger = logging.getLogger(__name__)

# A dense cloud's point radius is inversely proportional to this power of its point count.
RADIUS_EXPONENT = 0.4


def _compute_area_vectors(vertices: FloatArray, triangles: IntArray) -> FloatArray:
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    return np.asarray(np.cross(b - a, c - a) / 2)


def _sample_added_geometry(source: SurfaceSource, count: int) -> tuple[FloatArray, FloatArray]:
    """Return the positions and normals of the added geometry's fraction of `count` points.

    Faces get points in proportion to their area, and each loose vertex is one point.
    """
    triangles = mesh_conversion.read_triangles(source.shape.mesh)
    loose = np.setdiff1d(np.flatnonzero(source.is_added), triangles)[: count // 2]
    positions = source.positions[loose]
    normals = normalise_vectors(sample_surface_normals(source.surface, positions))
    area_vectors = _compute_area_vectors(source.positions, triangles)
    areas = np.linalg.norm(area_vectors, axis=1).astype(float)
    if not areas.sum():
        return positions, normals
    surface = source.surface
    surface_vectors = _compute_area_vectors(surface.vertices, surface.triangulate_faces())
    fraction = areas.sum() / (areas.sum() + np.linalg.norm(surface_vectors, axis=1).sum())
    rng = np.random.RandomState(0)
    faces = rng.choice(len(areas), int(fraction * (count - len(loose))), p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), len(faces))
    samples = np.einsum("pk,pkc->pc", weights, source.positions[triangles[faces]])
    face_normals = normalise_vectors(area_vectors[faces])
    return np.concatenate([positions, samples]), np.concatenate([normals, face_normals])


def create_dense_cloud(shape: PointShape, count: int, native: bool) -> Object:
    """Add a cloud of `count` points that moves and deforms as `shape` does. Needs Object Mode.

    With `native` it is a point cloud object, which holds the deformation of the current frame.
    """
    if native and not has_native_points():
        raise SpganError("a point cloud object needs Blender 4.5 or newer")
    get_view_layer().update()
    source = SurfaceSource(shape)
    if not native:
        source.check_shape_key_size(count)
    added_points, added_normals = _sample_added_geometry(source, count)
    cloud = dense_sampling.sample_exact_count(
        shape.model,
        shape.recipe,
        source.points,
        count - len(added_points),
        source.present_mask,
        source.duplicates,
    )
    generated = affine.transform_points(cloud.points, source.transform)
    points = np.concatenate([generated, added_points]).astype(np.float32)
    normals = np.concatenate(
        [normalise_vectors(sample_surface_normals(source.surface, generated)), added_normals]
    )
    name = f"{names.get_display_name(shape.obj)} points"
    obj = bpy.data.objects.new(name, mesh_conversion.create_mesh(name, Mesh(points, NO_FACES)))
    interpolate = source.build_interpolation(points, np.ones(len(source.positions), bool))
    Vertices(get_mesh(obj)).write_attribute(names.NORMAL, "FLOAT_VECTOR", normals)
    colours = interpolate(source.read_colours())
    mesh_conversion.set_colours(
        get_mesh(obj), names.DISPLAY_COLOUR if native else names.SPHERE_COLOUR, colours
    )
    radius = point_nodes.get_display_input(shape.obj, "Radius", point_nodes.DEFAULT_POINT_RADIUS)
    radius *= (shape.point_count / count) ** RADIUS_EXPONENT
    material = point_nodes.get_display_input(shape.obj, "Material")
    source.transfer_vertex_groups(obj, interpolate)
    if native:
        return _convert_to_point_cloud(source, obj, radius, material)
    source.transfer_shape_keys(obj, interpolate)
    obj = source.replace_with_copy(obj)
    point_nodes.add_point_display(obj, radius, material)
    for part, modifier in point_nodes.find_part_modifiers(shape.obj).items():
        point_nodes.set_part_material(obj, part, get_input(modifier, "Material"))
    return obj


def _convert_to_point_cloud(
    source: SurfaceSource, obj: Object, radius: float, material: Material | None
) -> Object:
    Vertices(get_mesh(obj)).write_attribute(
        "radius", "FLOAT", np.full(len(get_mesh(obj).vertices), radius)
    )
    get_mesh(obj).materials.append(material or materials.get_vertex_colour_material())
    obj = source.replace_with_copy(obj)
    if source.shape.mesh.shape_keys or obj.modifiers:
        logger.warning(
            "a point cloud object takes no shape keys or deform modifiers, so '%s' keeps the "
            "shape of this frame",
            obj.name,
        )
    bpy.ops.object.convert(target="POINTCLOUD")
    return obj
