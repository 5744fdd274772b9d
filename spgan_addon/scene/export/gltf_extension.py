"""Hooks that make Blender's own glTF exporter write what the add-on's objects display."""

from typing import Any

from .. import names
from ..adapters.node_builder import find_modifiers
from ..display import point_nodes
from . import colours

POINTS_MODE = 0
FLOAT_COMPONENT_TYPE = 5126
RGB_FLOAT_SIZE = 12


def _has_valid_target(channel: Any) -> bool:
    if channel.target.path != "weights":
        return True
    mesh = channel.target.node.mesh
    return mesh is not None and any(primitive.targets for primitive in mesh.primitives)


def _fix_colour_types(primitive: Any) -> None:
    """Declare the RGB colours of points as VEC3. Blender 4.2 declares them as VEC4."""
    for name, accessor in primitive.attributes.items():
        if (
            name.startswith("COLOR_")
            and accessor.component_type == FLOAT_COMPONENT_TYPE
            and accessor.buffer_view.byte_length == RGB_FLOAT_SIZE * accessor.count
        ):
            accessor.type = "VEC3"


class GltfExtension:
    """A user extension of the glTF exporter, which creates one instance per export.

    By default the exporter ignores modifiers and drops loose vertices. These hooks override both
    settings for the add-on's objects only.
    """

    def __init__(self) -> None:
        self._user_settings: dict[str, bool] = {}

    def gather_node_mesh_hook(self, _: Any, obj: Any, settings: dict[str, Any]) -> None:
        """Choose the settings for `obj`, whose mesh the exporter reads next."""
        if not self._user_settings:
            self._user_settings = {
                name: settings[name] for name in ("gltf_apply", "gltf_loose_points")
            }
        settings.update(self._user_settings)
        if obj is None:
            return
        has_point_display = bool(find_modifiers(obj, names.POINT_DISPLAY_ROLE))
        if find_modifiers(obj, names.VOXEL_DISPLAY_ROLE) or (
            has_point_display and point_nodes.get_display_input(obj, "Surface")
        ):
            settings["gltf_apply"] = True
        elif has_point_display or names.is_point_shape(obj):
            settings["gltf_loose_points"] = True

    def gather_mesh_hook(
        self,
        gltf_mesh: Any,
        mesh: Any,
        _obj: Any,
        _groups: Any,
        _modifiers: Any,
        materials: Any,
        _: Any,
    ) -> None:
        """Correct the vertex colours of the primitives that the exporter made from `mesh`."""
        constant_names = {m.name for m in materials if colours.get_constant_colour(m)}
        for primitive in gltf_mesh.primitives:
            material_name = primitive.material.name if primitive.material else None
            # A viewer multiplies the base colour by COLOR_0, which would tint a part material.
            if names.DISPLAY_COLOUR in mesh.attributes and material_name in constant_names:
                attributes = primitive.attributes.items()
                primitive.attributes = {k: v for k, v in attributes if not k.startswith("COLOR_")}
            if primitive.mode == POINTS_MODE:
                _fix_colour_types(primitive)

    def gather_gltf_hook(self, _index: int, _scenes: Any, animations: list[Any], _: Any) -> None:
        """Remove the weight channels of meshes that lost their morph targets to a modifier."""
        for animation in animations:
            animation.channels = list(filter(_has_valid_target, animation.channels))
        animations[:] = [animation for animation in animations if animation.channels]
