"""Building node trees, and finding existing ones by their role."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, cast

import bpy
from bpy.types import ID, NodeOutputs, NodesModifier, NodeSocket, NodeTree, Object

from .. import names
from ..accessors import require_value

NODES_PER_COLUMN = 4
NODE_SPACING = 220

Datablock = TypeVar("Datablock", bound=ID)
# An output socket to link, or a constant to assign.
NodeInput: TypeAlias = NodeSocket | ID | float | str | tuple[float, ...] | None


def get_or_create_datablock(
    datablocks: Iterable[Datablock], role: str, build: Callable[[], Datablock]
) -> Datablock:
    """Return the local datablock with `role`, whatever its name, or create it with `build`."""
    for datablock in datablocks:
        if datablock.get(names.ROLE) == role and not datablock.library:
            return datablock
    datablock = build()
    datablock[names.ROLE] = role
    return datablock


def add_modifier(obj: Object, name: str, role: str, build: Callable[[], NodeTree]) -> NodesModifier:
    """Add a modifier that uses the shared node group of `role`, which `build` creates."""
    modifier = cast(NodesModifier, obj.modifiers.new(name, "NODES"))
    modifier.node_group = get_or_create_datablock(bpy.data.node_groups, role, build)
    # Its output would hide the vertex selection.
    modifier.show_in_editmode = False
    return modifier


def find_modifiers(obj: Object, *roles: str) -> list[NodesModifier]:
    """Return the modifiers of `obj` whose node group has any version of one of `roles`."""
    expected_roles = {_strip_version(role) for role in roles}
    return [
        modifier
        for modifier in obj.modifiers
        if isinstance(modifier, NodesModifier)
        and modifier.node_group
        and _strip_version(str(modifier.node_group.get(names.ROLE))) in expected_roles
    ]


def _strip_version(role: str) -> str:
    return role.rpartition(" ")[0]


class NodeTreeBuilder:
    """Adds nodes to `tree` from left to right. Methods return the new node's output."""

    def __init__(self, tree: NodeTree) -> None:
        self.tree = tree

    @classmethod
    def create_modifier_group(
        cls, name: str, inputs: dict[str, tuple[str, str]]
    ) -> tuple["NodeTreeBuilder", NodeOutputs]:
        """Create a geometry node group with a geometry input and output.

        Args:
            name: Name of the node group.
            inputs: The socket type, without "NodeSocket", and the tooltip of each other input.

        Returns:
            The builder, and the sockets of the Group Input node.
        """
        tree = cast(bpy.types.GeometryNodeTree, bpy.data.node_groups.new(name, "GeometryNodeTree"))
        tree.is_modifier = True
        interface = require_value(tree.interface)
        # The stubs list no socket types, because Blender builds that enum at run time.
        socket_type: Any = "NodeSocketGeometry"
        interface.new_socket("Geometry", in_out="OUTPUT", socket_type=socket_type)
        for socket_name, (data_type, tooltip) in {"Geometry": ("Geometry", ""), **inputs}.items():
            socket_type = f"NodeSocket{data_type}"
            interface.new_socket(socket_name, description=tooltip, socket_type=socket_type)
        builder = cls(tree)
        return builder, builder.add_node("NodeGroupInput")

    def configure_input(self, name: str, **properties: float | str) -> None:
        """Set `properties` on the interface socket `name`."""
        for property_name, value in properties.items():
            setattr(require_value(self.tree.interface).items_tree[name], property_name, value)

    def add_node(
        self, node_type: str, inputs: dict[Any, Any] | None = None, **properties: str
    ) -> NodeOutputs:
        """Add a node, and return all its outputs.

        Args:
            node_type: The node's `bl_idname`. The prefix "GeometryNode" may be omitted.
            inputs: By socket name or index, a `NodeInput` or a list of sockets.
            properties: Properties of the node, which are set before its inputs.
        """
        node = self.tree.nodes.new(node_type if "Node" in node_type else f"GeometryNode{node_type}")
        column, row = divmod(len(self.tree.nodes), NODES_PER_COLUMN)
        node.location = (NODE_SPACING * column, -NODE_SPACING * row)
        for name, setting in properties.items():
            setattr(node, name, setting)
        for key, values in (inputs or {}).items():
            # The type of `default_value` depends on the socket's subclass.
            socket: Any = node.inputs[key]
            for value in values if isinstance(values, list) else [values]:
                if isinstance(value, NodeSocket):
                    self.tree.links.new(value, socket)
                else:
                    socket.default_value = value
        return node.outputs

    def add_math(self, operation: str, *operands: NodeInput) -> NodeSocket:
        """Add a Math node."""
        return self.add_node("ShaderNodeMath", dict(enumerate(operands)), operation=operation)[0]

    def add_vector_math(self, operation: str, *operands: NodeInput) -> NodeSocket:
        """Add a Vector Math node, and return its scalar or vector output as `operation` needs."""
        inputs = dict(enumerate(operands))
        outputs = self.add_node("ShaderNodeVectorMath", inputs, operation=operation)
        return outputs[1 if operation in ("DOT_PRODUCT", "LENGTH", "DISTANCE") else 0]

    def separate_xyz(self, vector: NodeSocket) -> NodeOutputs:
        """Return the three components of `vector`."""
        return self.add_node("ShaderNodeSeparateXYZ", {0: vector})

    def combine_xyz(self, *components: NodeInput) -> NodeSocket:
        """Return the vector of three `components`."""
        return self.add_node("ShaderNodeCombineXYZ", dict(enumerate(components)))[0]

    def read_position(self) -> NodeSocket:
        """Return the position field."""
        return self.add_node("InputPosition")[0]

    def normalise_position(self, geometry: NodeSocket) -> NodeSocket:
        """Return the position field, scaled to run from 0 to 1 over the bounds of `geometry`."""
        bounds = self.add_node("BoundBox", {"Geometry": geometry})
        offset = self.add_vector_math("SUBTRACT", self.read_position(), bounds["Min"])
        extent = self.add_vector_math("SUBTRACT", bounds["Max"], bounds["Min"])
        return self.add_vector_math("DIVIDE", offset, extent)

    def set_position(self, geometry: NodeSocket, position: NodeSocket) -> NodeSocket:
        """Return `geometry` with its points moved to the field `position`."""
        return self.add_node("SetPosition", {"Geometry": geometry, "Position": position})[0]

    def read_attribute(self, name: NodeSocket | str, data_type: str) -> NodeSocket:
        """Return the field of the attribute `name`."""
        outputs = self.add_node("InputNamedAttribute", {"Name": name}, data_type=data_type)
        return outputs["Attribute"]

    def store_attribute(
        self, geometry: NodeSocket, name: str, data_type: str, value: NodeInput
    ) -> NodeSocket:
        """Return `geometry` with `value` stored as the point attribute `name`."""
        inputs = {"Geometry": geometry, "Name": name, "Value": value}
        return self.add_node("StoreNamedAttribute", inputs, data_type=data_type)[0]

    def sample_index(
        self, geometry: NodeSocket, value: NodeSocket, index: NodeSocket, data_type: str = "FLOAT"
    ) -> NodeSocket:
        """Return the field `value` at the point `index` of `geometry`."""
        inputs = {"Geometry": geometry, "Value": value, "Index": index}
        return self.add_node("SampleIndex", inputs, data_type=data_type)[0]

    def add_switch(
        self, input_type: str, condition: NodeSocket, if_false: NodeInput, if_true: NodeInput
    ) -> NodeSocket:
        """Add a Switch node."""
        inputs = {"Switch": condition, "False": if_false, "True": if_true}
        return self.add_node("Switch", inputs, input_type=input_type)[0]

    def join_geometry(self, *geometries: NodeSocket) -> NodeSocket:
        """Return `geometries` as one geometry."""
        return self.add_node("JoinGeometry", {"Geometry": list(geometries)})[0]

    def set_material(self, geometry: NodeSocket, material: NodeSocket) -> NodeSocket:
        """Return `geometry` with `material`."""
        return self.add_node("SetMaterial", {"Geometry": geometry, "Material": material})[0]

    def smooth_mesh(self, mesh: NodeSocket, iterations: int, weight: float = 1.0) -> NodeSocket:
        """Return `mesh` with blurred positions and smooth shading."""
        inputs = {"Value": self.read_position(), "Iterations": iterations, "Weight": weight}
        position = self.add_node("BlurAttribute", inputs, data_type="FLOAT_VECTOR")[0]
        return self.add_node("SetShadeSmooth", {0: self.set_position(mesh, position)})[0]

    def add_output(self, geometry: NodeSocket) -> NodeTree:
        """Link `geometry` to a new Group Output node, and return the tree."""
        self.add_node("NodeGroupOutput", {"Geometry": geometry})
        return self.tree
