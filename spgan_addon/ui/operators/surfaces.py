"""Operators that derive surface meshes and dense clouds from shapes."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Object

from ...core.common.errors import SpganError
from ...scene import names
from ...scene.surfaces.records import SurfaceOptions
from ..base.context import list_context_objects
from ..base.operator import (
    EachShapeOperator,
    OperatorMixin,
)
from ..base.progress import Steps
from ..settings.paths import create_path_property, resolve_path
from ..settings.property_factories import (
    create_face_count_property,
    create_palette_property,
    create_point_count_property,
    create_separate_parts_property,
    create_triangle_count_property,
    create_watertight_property,
)

if TYPE_CHECKING:
    from ...scene.shapes.base import GeneratedShape
    from ...scene.shapes.point_shape import PointShape


class _DerivedObjectMixin(OperatorMixin):
    """Mixin for the operators that add one object per shape, and select the new objects."""

    hide_shape: BoolProperty(
        name="Hide Shape",
        description="Hide the editable shape, which overlaps the new object",
        options={"SKIP_SAVE"},
    )

    def create_object(self, shape: Any) -> Object:
        """Add and return the object that is derived from `shape`."""
        raise NotImplementedError

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.actions import object_actions

        displayed_object = names.find_displayed_object(shape.obj)
        obj = self.create_object(shape)
        self.created_objects.append(obj)
        if self.hide_shape:
            object_actions.hide_local_object(
                shape.obj if names.is_surface(obj) else displayed_object
            )

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection

        selection.enter_object_mode()
        self.created_objects: list[Object] = []
        yield from super().run_steps(context)
        selection.select_only(self.created_objects)


class MakeSurface(_DerivedObjectMixin, EachShapeOperator):
    """Make the finished mesh of the shape, with UVs, materials and parts. It follows the shape"""

    bl_idname = "spgan.make_surface"
    bl_label = "Make Surface"
    accepts_voxels = True

    # With SKIP_SAVE, an option that is not passed keeps the value that an existing surface has.
    method: EnumProperty(
        name="Method",
        items=[
            ("AUTO", "Automatic", "Assemble if the model has a part library, else reconstruct"),
            ("ASSEMBLE", "Assemble", "Fit the parts of a part library to the shape"),
            ("RECONSTRUCT", "Reconstruct", "Build a closed surface around the points or voxels"),
        ],
        options={"SKIP_SAVE"},
    )
    library: create_path_property(
        name="Library",
        description="A part library file. Leave it empty for the model's own",
        options={"SKIP_SAVE"},
    )
    palette: create_palette_property(options={"SKIP_SAVE"})
    faces: create_face_count_property(options={"SKIP_SAVE"})
    triangles: create_triangle_count_property(options={"SKIP_SAVE"})
    watertight: create_watertight_property(options={"SKIP_SAVE"})
    separate_parts: create_separate_parts_property(options={"SKIP_SAVE"})
    embed: BoolProperty(
        name="Embed Shape",
        description="Store the shape inside the mesh object, and remove it from the scene",
        options={"SKIP_SAVE"},
    )

    def create_object(self, shape: "GeneratedShape") -> Object:
        from ...scene.actions import surface_actions

        values = {
            field.name: getattr(self, field.name)
            for field in fields(SurfaceOptions)
            if hasattr(self, field.name) and self.properties.is_property_set(field.name)
        }
        if self.library:
            values["library"] = str(resolve_path(self.library))
        selected_objects = list_context_objects(bpy.context)
        return surface_actions.make_surface(shape.obj, selected_objects, values, self.embed)


class _MeshedShapeOperator(EachShapeOperator):
    """Base class of the operators on the selected shapes that have a surface."""

    accepts_voxels = True

    def find_targets(self, context: Context) -> list[Object]:
        meshed_shapes = names.group_surfaces_by_shape()
        targets = [obj for obj in super().find_targets(context) if obj in meshed_shapes]
        if not targets:
            raise SpganError("no selected shape has a mesh; use Make Surface first")
        return targets

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection

        selection.enter_object_mode()
        self.objects_to_select: list[Object] = []
        yield from super().run_steps(context)
        selection.select_only(self.objects_to_select)


class ShowShape(_MeshedShapeOperator):
    """Show or hide the points or voxels that the mesh is made from"""

    bl_idname = "spgan.show_shape"
    bl_label = "Show Points"

    show: BoolProperty(name="Show", description="Show them, or hide them", default=True)

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.actions import surface_actions

        self.objects_to_select.append(surface_actions.set_shape_visibility(shape.obj, self.show))


class DetachSurface(_MeshedShapeOperator):
    """Make the mesh a plain object. An embedded shape, with its seed and layers, is discarded"""

    bl_idname = "spgan.detach_surface"
    bl_label = "Detach from Shape"

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.actions import surface_actions

        selected_objects = list_context_objects(bpy.context)
        self.objects_to_select += surface_actions.detach_surfaces(shape.obj, selected_objects)


class MakePoints(_DerivedObjectMixin, EachShapeOperator):
    """Add a cloud of the shape with any number of points, and their normals"""

    bl_idname = "spgan.make_points"
    bl_label = "Make Points"

    count: create_point_count_property()
    native: BoolProperty(
        name="Point Cloud Object",
        description="Create a point cloud object instead of a mesh. Requires Blender 4.5",
    )

    def create_object(self, shape: "PointShape") -> Object:
        from ...scene.surfaces.dense_clouds import create_dense_cloud

        return create_dense_cloud(shape, self.count, self.native)


CLASSES = (MakeSurface, ShowShape, DetachSurface, MakePoints)
