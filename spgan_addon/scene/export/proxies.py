"""Temporary mesh objects that hold the geometry that the viewport displays.

Blender's exporters skip objects that are hidden from renders, and drop or duplicate the components
of a geometry-nodes result. A proxy is visible and evaluates to exactly one mesh, in which a point
is a loose vertex. The proxies are exported as a collection, so the selection is not changed.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from itertools import compress
from typing import Any, NamedTuple, cast

import bmesh
import bpy
import numpy as np
from bpy.types import Collection, Depsgraph, Mesh, NodesModifier, NodeSocket, Object
from mathutils import Matrix

from ...core.common.array_types import BoolArray, FloatArray
from ...core.common.errors import SpganError
from ...core.formats.export_formats import ExportFormat
from ...core.geometry.asset_mesh import TRIANGLE_CORNERS
from ...core.geometry.contacts import find_collapsed_vertices
from ...core.geometry.mesh import normalise_vectors
from .. import names
from ..accessors import get_mesh, get_scene, get_view_layer
from ..adapters import mesh_conversion
from ..adapters.node_builder import NodeInput, NodeTreeBuilder, find_modifiers
from ..display import materials, point_nodes
from . import colours, scene_state
from .sources import UNSUPPORTED_TYPES

RADIUS_ATTRIBUTE = "radius"
SHEAR_TOLERANCE = 1e-5
INTERNAL_ATTRIBUTES = (
    names.SPHERE_INDEX,
    names.REST_POSITION,
    names.REVISION,
    names.NEAREST_POINT,
    names.SPHERE_COLOUR,
    names.PART_COLOUR,
)


class Points(NamedTuple):
    """N vertices in world space.

    Attributes:
        positions: (N, 3), in scene units.
        colours: (N, 4) linear RGBA, or None if the colours are stored per face corner.
        normals: (N, 3) unit vectors, or None.
        radii: (N,), in scene units.
    """

    positions: FloatArray
    colours: FloatArray | None
    normals: FloatArray | None
    radii: FloatArray


def has_shear(matrix: Matrix) -> bool:
    """Return whether a 4x4 `matrix` is not a product of translation, rotation and scale."""
    axes = normalise_vectors(np.array(matrix)[:3, :3].T)
    return bool(np.abs(np.triu(axes @ axes.T, 1)).max() > SHEAR_TOLERANCE)


def _check_source(source: Object) -> None:
    """Raise `SpganError` if a proxy cannot reproduce the geometry of `source`."""
    if source.type in UNSUPPORTED_TYPES:
        raise SpganError(
            f"'{source.name}' has the object type {source.type}; convert it to a mesh, "
            "or deselect it"
        )
    render_types = {system.settings.render_type for system in source.particle_systems}
    if source.instance_type in ("VERTS", "FACES") or render_types & {"OBJECT", "COLLECTION"}:
        raise SpganError(
            f"'{source.name}' instances other objects on its vertices, faces or particles; "
            "use Make Instances Real, or deselect it"
        )


def _remove_collapsed_components(mesh: Mesh) -> None:
    """Delete the connected components of `mesh` that have no area."""
    triangles = mesh_conversion.read_triangles(mesh)
    positions = mesh_conversion.read_positions(mesh)
    is_collapsed = find_collapsed_vertices(positions, triangles[:, TRIANGLE_CORNERS])
    delete_vertices(mesh, is_collapsed & ~mesh_conversion.find_loose_vertices(mesh))


def delete_vertices(mesh: Mesh, mask: BoolArray) -> None:
    """Delete the vertices in the (N,) `mask`, with their faces."""
    if mask.all():
        mesh.clear_geometry()
    elif mask.any():
        editable_mesh = bmesh.new()
        editable_mesh.from_mesh(mesh)
        bmesh.ops.delete(editable_mesh, geom=list(compress(editable_mesh.verts, mask)))
        editable_mesh.to_mesh(mesh)
        editable_mesh.free()


class Proxy:
    """A mesh object that follows the evaluated geometry and the transform of `source`.

    Attributes:
        source: Object that is exported.
        obj: The temporary object.
        has_faces: Whether the mesh has faces. Set by `bake_colours`.
        has_points: Whether the loose vertices are displayed as points. Set by `bake_colours`.
    """

    def __init__(self, source: Object, collection: Collection) -> None:
        _check_source(source)
        self.source = source
        self.has_faces = False
        self.has_points = False
        self.obj = bpy.data.objects.new("Proxy", bpy.data.meshes.new("Proxy"))
        collection.objects.link(self.obj)
        constraint = cast(
            bpy.types.CopyTransformsConstraint, self.obj.constraints.new("COPY_TRANSFORMS")
        )
        constraint.target = source
        constraint.remove_target_shear = True
        self._nodes, _ = NodeTreeBuilder.create_modifier_group("Proxy", {})
        self._geometry = self._build_geometry()
        modifier = cast(NodesModifier, self.obj.modifiers.new("Proxy", "NODES"))
        modifier.node_group = self._nodes.add_output(self._geometry)

    def _build_geometry(self) -> NodeSocket:
        """Add the nodes that merge the components of the source into one mesh."""
        nodes = self._nodes
        source = self.source
        # No format stores shear in a transform, so it is applied to the vertices.
        space = "RELATIVE" if has_shear(source.matrix_world) else "ORIGINAL"
        result = nodes.add_node("ObjectInfo", {"Object": source}, transform_space=space)["Geometry"]
        result = nodes.add_node("RealizeInstances", {"Geometry": result})[0]
        components = nodes.add_node("SeparateComponents", {"Geometry": result})
        result = components["Mesh"]
        # The point cloud that the display modifier creates only repeats the mesh's vertices.
        if not find_modifiers(source, names.POINT_DISPLAY_ROLE):
            inputs: dict[str, NodeInput] = {"Points": components["Point Cloud"]}
            if source.type == "EMPTY":
                sphere_index = nodes.read_attribute(names.SPHERE_INDEX, "INT")
                inputs["Selection"] = nodes.add_math("LESS_THAN", sphere_index, 0.5)
            result = nodes.join_geometry(nodes.add_node("PointsToVertices", inputs)[0], result)
        for index, slot in enumerate(source.material_slots):
            if slot.link == "OBJECT" and not find_modifiers(
                source, names.POINT_DISPLAY_ROLE, names.VOXEL_DISPLAY_ROLE
            ):
                selection = nodes.add_math(
                    "COMPARE", nodes.add_node("InputMaterialIndex")[0], index, 0.5
                )
                inputs = {"Geometry": result, "Selection": selection, "Material": slot.material}
                result = nodes.add_node("SetMaterial", inputs)[0]
        return result

    def bake_colours(self, mesh: Mesh, data_type: str) -> None:
        """Store the displayed colours in `names.SHOWN_COLOUR`.

        Args:
            mesh: Evaluated mesh of this proxy.
            data_type: "FLOAT_COLOR" or "BYTE_COLOR".
        """
        source = self.source
        if names.FIELDS in mesh.attributes:
            raise SpganError(f"'{source.name}' has its voxel modifier disabled; enable it")
        self.has_faces = bool(len(mesh.polygons))
        # Beside faces, the stray vertices of an ordinary mesh do not count as points.
        has_point_data = (
            names.SPHERE_INDEX in mesh.attributes or RADIUS_ATTRIBUTE in mesh.attributes
        )
        if has_point_data or find_modifiers(source, names.POINT_DISPLAY_ROLE) or not self.has_faces:
            self.has_points = bool(mesh_conversion.find_loose_vertices(mesh).any())
        nodes = self._nodes
        colour = colours.build_colour_field(nodes, source, mesh, self.has_points)
        inputs = {"Geometry": self._geometry, "Name": names.DISPLAY_COLOUR, "Value": colour}
        domain = "POINT" if self.has_points else "CORNER"
        result = nodes.add_node("StoreNamedAttribute", inputs, data_type=data_type, domain=domain)[
            0
        ]
        output = next(node for node in nodes.tree.nodes if node.type == "GROUP_OUTPUT")
        nodes.tree.links.new(result, output.inputs[0])

    def copy_evaluated_mesh(self, depsgraph: Depsgraph) -> Mesh:
        """Return a new mesh datablock with the geometry at the current frame."""
        mesh = bpy.data.meshes.new_from_object(
            self.obj.evaluated_get(depsgraph), preserve_all_data_layers=True, depsgraph=depsgraph
        )
        if not len(mesh.vertices):
            frame = get_scene().frame_current
            raise SpganError(f"'{self.source.name}' has no vertices at frame {frame}")
        return mesh

    def set_mesh(self, mesh: Mesh) -> None:
        """Replace the live geometry with `mesh`, and prepare its attributes and materials."""
        self.obj.modifiers.clear()
        # With a recipe, the add-on's handlers would treat the proxy as a shape.
        mesh.pop(names.RECIPE, None)
        self.obj.data = mesh
        for name in INTERNAL_ATTRIBUTES:
            if name in mesh.attributes:
                mesh.attributes.remove(mesh.attributes[name])
        mesh.color_attributes.active_color_name = names.DISPLAY_COLOUR
        mesh.color_attributes.default_color_name = names.DISPLAY_COLOUR
        if self.has_points:
            # Loose vertices take the first material, so part materials become vertex colours.
            material = colours.get_point_material(self.source)
            if material is None or point_nodes.get_part_materials(self.source):
                material = materials.get_vertex_colour_material()
            if not len(mesh.materials):
                mesh.materials.append(None)
            mesh.materials[0] = material

    def remove_baked_colours(self) -> None:
        """Remove the baked colours unless a material shows them, and restore the default ones."""
        mesh = get_mesh(self.obj)
        if any(map(colours.is_vertex_colour_material, mesh.materials)):
            return
        attributes = mesh.color_attributes
        attributes.remove(attributes[names.DISPLAY_COLOUR])
        source_attributes = getattr(get_mesh(self.source), "color_attributes", None)
        if source_attributes and source_attributes.default_color_name in attributes:
            attributes.active_color_name = source_attributes.default_color_name
            attributes.default_color_name = source_attributes.default_color_name

    def read_points(self) -> Points:
        """Return all vertices of the mesh that `set_mesh` received."""
        mesh = get_mesh(self.obj)
        normals = mesh_conversion.read_point_attribute(mesh, names.NORMAL, "FLOAT_VECTOR")
        source_matrix = self.source.matrix_world
        if normals is not None:
            normals = normalise_vectors(normals @ np.array(source_matrix.inverted_safe().to_3x3()))
        radii = mesh_conversion.read_point_attribute(mesh, RADIUS_ATTRIBUTE, "FLOAT")
        if radii is None:
            radius = point_nodes.DEFAULT_POINT_RADIUS
            if find_modifiers(self.source, names.POINT_DISPLAY_ROLE):
                radius = point_nodes.get_display_input(self.source, "Radius")
            radii = np.full(len(mesh.vertices), radius)
        return Points(
            mesh_conversion.apply_matrix(
                mesh_conversion.read_positions(mesh), self.obj.matrix_basis
            ),
            mesh_conversion.read_point_attribute(mesh, names.DISPLAY_COLOUR, "FLOAT_COLOR"),
            normals,
            radii * source_matrix.median_scale,
        )


class ProxyGroup:
    """The proxies of one export, and the temporary collection that holds them."""

    def __init__(self, sources: Sequence[Object], colour_type: str) -> None:
        self.collection = bpy.data.collections.new("SP-GAN Export")
        get_scene().collection.children.link(self.collection)
        get_view_layer().update()
        self._object_names: dict[Object, str] = {}
        self.proxies = [Proxy(source, self.collection) for source in sources]
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for proxy in self.proxies:
            proxy.bake_colours(get_mesh(proxy.obj.evaluated_get(depsgraph)), colour_type)

    @property
    def has_faces(self) -> bool:
        """Whether any proxy has faces."""
        return any(proxy.has_faces for proxy in self.proxies)

    def check_format(self, export_format: ExportFormat) -> None:
        """Raise `SpganError` if a file of `export_format` would lose the points of a proxy."""
        name = next((proxy.source.name for proxy in self.proxies if proxy.has_points), None)
        label = export_format.label
        if name and not export_format.supports_points:
            raise SpganError(
                f"'{name}' has points, and {label} stores only faces; make a surface first"
            )
        if name and self.has_faces and not export_format.supports_mixed_geometry:
            raise SpganError(
                f"'{name}' has points, which {label} readers drop from a file with faces; "
                "export points and faces separately, or choose another format"
            )

    def freeze_proxies(self) -> None:
        """Replace each proxy's live geometry and transform with those of the current frame.

        The components that a morph has collapsed at this frame are left out.
        """
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for proxy in self.proxies:
            matrix = proxy.obj.evaluated_get(depsgraph).matrix_world.copy()
            proxy.set_mesh(proxy.copy_evaluated_mesh(depsgraph))
            proxy.obj.constraints.clear()
            proxy.obj.matrix_basis = matrix
        for proxy in list(self.proxies):
            if names.find_surface_root(proxy.source) and get_mesh(proxy.source).shape_keys:
                _remove_collapsed_components(get_mesh(proxy.obj))
                if not len(get_mesh(proxy.obj).vertices) and len(self.proxies) > 1:
                    self.collection.objects.unlink(proxy.obj)
                    self.proxies.remove(proxy)

    def add_object(self, name: str, mesh: Mesh | None) -> Object:
        """Add an object that is no proxy, and is called `name` in the file. None makes an empty."""
        obj = bpy.data.objects.new("Proxy", mesh)
        self.collection.objects.link(obj)
        self._object_names[obj] = name
        return obj

    def run_exporter(self, exporter: Callable[..., Set[str]], **options: Any) -> None:
        """Call a Blender export operator on the objects. Proxies take their sources' names."""
        with ExitStack() as stack:
            for proxy in self.proxies:
                name = proxy.source.name
                # A linked object may have the name of a local one.
                if proxy.source.library is None:
                    stack.enter_context(scene_state.use_name(proxy.obj, name, bpy.data.objects))
                proxy.obj.name = name
                get_mesh(proxy.obj).name = f"{proxy.obj.name} mesh"
            for obj, name in self._object_names.items():
                stack.enter_context(scene_state.use_name(obj, name, bpy.data.objects))
                if obj.data:
                    stack.enter_context(scene_state.use_name(obj.data, name, bpy.data.meshes))
            get_view_layer().update()
            try:
                result = exporter(collection=self.collection.name, **options)
            except RuntimeError as error:
                raise OSError(str(error).strip().splitlines()[-1]) from error
        if result != {"FINISHED"}:
            raise OSError("Blender's exporter was cancelled")


@contextmanager
def create_proxies(
    sources: Sequence[Object], export_format: ExportFormat, colour_type: str = "FLOAT_COLOR"
) -> Iterator[ProxyGroup]:
    """Yield live proxies of `sources`, and remove them afterwards. Requires Object Mode.

    Args:
        sources: Objects with geometry.
        export_format: Format that the proxies are written in.
        colour_type: Data type of the attribute `names.SHOWN_COLOUR`.

    Raises:
        SpganError: `export_format` is unavailable, or cannot store one of `sources`.
    """
    option = export_format.build_option
    if option and not getattr(bpy.app.build_options, option):
        raise SpganError(f"this build of Blender has no {export_format.label} exporter")
    with scene_state.remove_new_datablocks():
        group = ProxyGroup(sources, colour_type)
        group.check_format(export_format)
        yield group
