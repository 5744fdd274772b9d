"""The differences between the supported Blender versions. No other module checks the version.

Values whose type depends on the version are typed `Any`.
"""

from typing import Any, cast

import bpy
from bpy.types import AnimData, Key, Material, Mesh, NlaStrip, NodesModifier, NodeTree, Object

from ..accessors import require_value


def _list_input_sockets(modifier: NodesModifier) -> list[bpy.types.NodeTreeInterfaceSocket]:
    items = require_value(require_value(modifier.node_group).interface).items_tree
    return [
        item
        for item in items
        if isinstance(item, bpy.types.NodeTreeInterfaceSocket) and item.in_out == "INPUT"
    ]


def _get_input_identifier(modifier: NodesModifier, name: str) -> str:
    sockets = _list_input_sockets(modifier)
    return next(socket.identifier for socket in sockets if socket.name == name)


def get_input_property(modifier: NodesModifier, name: str) -> tuple[Any, str]:
    """Return the owner and the property name of the input `name`, as `layout.prop` takes them."""
    identifier = _get_input_identifier(modifier, name)
    if bpy.app.version >= (5, 2):
        return getattr(cast(Any, modifier).properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def get_input(modifier: NodesModifier, name: str) -> Any:
    """Return the value of the input `name`."""
    if bpy.app.version >= (5, 2):
        return getattr(*get_input_property(modifier, name))
    return modifier[_get_input_identifier(modifier, name)]


def get_inputs(modifier: NodesModifier) -> list[Any]:
    """Return the value of every input that has one."""
    sockets = _list_input_sockets(modifier)
    return [get_input(modifier, item.name) for item in sockets if hasattr(item, "default_value")]


def set_input(modifier: NodesModifier, name: str, value: object) -> None:
    """Set the input `name`, and tag the modifier's object for re-evaluation."""
    if bpy.app.version >= (5, 2):
        setattr(*get_input_property(modifier, name), value)
    else:
        modifier[_get_input_identifier(modifier, name)] = value
    require_value(modifier.id_data).update_tag()


def get_action_curves(owner: Key | Mesh | Object) -> Any:
    """Return the collection of the F-curves that animate `owner`, or an empty tuple."""
    animation = owner.animation_data
    if not (animation and animation.action):
        return ()
    action: Any = animation.action
    if bpy.app.version < (4, 4):
        return action.fcurves
    if not (animation.action_slot and action.layers and action.layers[0].strips):
        return ()
    channelbag = action.layers[0].strips[0].channelbag(animation.action_slot)
    return channelbag.fcurves if channelbag else ()


def ensure_shader_tree(owner: Material | bpy.types.World) -> NodeTree:
    """Return the node tree of a new material or world."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    return require_value(owner.node_tree)


def get_point_shader_name() -> str:
    """Return the built-in shader for points. Newer GPU back ends ignore point size in others."""
    return "POINT_FLAT_COLOR" if bpy.app.version >= (4, 5) else "FLAT_COLOR"


def copy_action_slot(source: AnimData | NlaStrip, target: AnimData | NlaStrip) -> None:
    """Make `target` use the slot of its action that corresponds to the slot of `source`."""
    if bpy.app.version >= (4, 4) and source.action_slot:
        target.action_slot = require_value(target.action).slots[source.action_slot.identifier]


def has_native_points() -> bool:
    """Return whether this Blender can convert a mesh to a point cloud object."""
    return bool(bpy.app.version >= (4, 5))
