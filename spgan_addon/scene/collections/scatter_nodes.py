"""The node group that scatters a collection. It has only Blender's own nodes."""

import math

from bpy.types import NodeOutputs, NodeSocket, NodeTree

from ..adapters.node_builder import NodeInput, NodeTreeBuilder

# For N instances on an area A, Poisson disks of this many sqrt(A / N) leave room for more than N.
SPACING_FACTOR = 0.65
CANDIDATES_PER_INSTANCE = 12
# Uniform points make up the count where the Poisson disks leave too few, as on a narrow surface.
FALLBACK_POINTS_PER_INSTANCE = 2
EXTRA_POINT_COUNT = 64
_NORMAL_ATTRIBUTE = "scatter_normal"
_ORDER_ATTRIBUTE = "scatter_order"
_INPUTS = {
    "Surface": ("Object", "The object to place the instances on"),
    "Collection": ("Collection", "The objects to instance. Each is used before any repeats"),
    "Count": ("Int", "Number of instances"),
    "Seed": ("Int", "Selects the positions, rotations and sizes"),
    "Scale": ("Float", "Size of the instances, as a multiple of their own"),
    "Random Scale": ("Float", "How much smaller or larger an instance may be"),
    "Follow Slope": ("Float", "0 keeps the instances upright, and 1 tilts them with the surface"),
    "Margin": ("Float", "Strip along the surface's border that stays empty, while there is room"),
    "Max Slope": ("Float", "Steeper faces get no instances"),
}


def _sample_uniform(
    builder: NodeTreeBuilder, minimum: NodeInput, maximum: NodeInput, seed: NodeSocket, stream: int
) -> NodeSocket:
    """Return a random field. Those of different `stream` numbers are independent."""
    inputs = {"Min": minimum, "Max": maximum, "Seed": builder.add_math("ADD", seed, stream)}
    return builder.add_node("FunctionNodeRandomValue", inputs, data_type="FLOAT")["Value"]


def _store_point_attributes(
    builder: NodeTreeBuilder, distribution: NodeOutputs, seed: NodeSocket, first_order: NodeInput
) -> NodeSocket:
    """Return the points with their normal, and a random sort key from `first_order` on."""
    order = builder.add_math("ADD", first_order, _sample_uniform(builder, 0, 1, seed, 1))
    points = builder.store_attribute(
        distribution["Points"], _NORMAL_ATTRIBUTE, "FLOAT_VECTOR", distribution["Normal"]
    )
    return builder.store_attribute(points, _ORDER_ATTRIBUTE, "FLOAT", order)


def _test_border_distance(
    builder: NodeTreeBuilder, mesh: NodeSocket, margin: NodeSocket
) -> NodeSocket:
    """Return a field that is 1 within `margin` of an open edge of `mesh`, and else 0."""
    is_open = builder.add_math("LESS_THAN", builder.add_node("InputMeshEdgeNeighbors")[0], 2)
    selection_inputs = {"Geometry": mesh, "Selection": is_open}
    border = builder.add_node("SeparateGeometry", selection_inputs, domain="EDGE")[0]
    distance = builder.add_node("Proximity", {0: border}, target_element="EDGES")["Distance"]
    return builder.add_math("LESS_THAN", distance, margin)


def _sample_surface_points(builder: NodeTreeBuilder, inputs: NodeOutputs) -> NodeSocket:
    """Return exactly Count points on the faces of the surface that are not too steep."""
    surface = builder.add_node(
        "ObjectInfo", {"Object": inputs["Surface"]}, transform_space="RELATIVE"
    )
    mesh = builder.add_node("RealizeInstances", {0: surface["Geometry"]})[0]
    slope = builder.add_math(
        "ARCCOSINE", builder.separate_xyz(builder.add_node("InputNormal")[0])[2]
    )
    is_allowed = builder.add_math("COMPARE", slope, 0, inputs["Max Slope"])
    face_area = builder.add_node("InputMeshFaceArea")[0]
    statistic_inputs = {"Geometry": mesh, "Selection": is_allowed, "Attribute": face_area}
    area = builder.add_node("AttributeStatistic", statistic_inputs, domain="FACE")["Sum"]
    count = inputs["Count"]

    def compute_density(points_per_instance: int) -> NodeSocket:
        total = builder.add_math("MULTIPLY_ADD", count, points_per_instance, EXTRA_POINT_COUNT)
        return builder.add_math("DIVIDE", total, area)

    cell_side = builder.add_math("SQRT", builder.add_math("DIVIDE", area, count))
    common_inputs = {"Mesh": mesh, "Selection": is_allowed, "Seed": inputs["Seed"]}
    poisson_inputs = {
        "Distance Min": builder.add_math("MULTIPLY", cell_side, SPACING_FACTOR),
        "Density Max": compute_density(CANDIDATES_PER_INSTANCE),
    }
    spaced = builder.add_node(
        "DistributePointsOnFaces", common_inputs | poisson_inputs, distribute_method="POISSON"
    )
    fallback_inputs = {
        "Density": compute_density(FALLBACK_POINTS_PER_INSTANCE),
        "Seed": builder.add_math("ADD", inputs["Seed"], 1),
    }
    fallback = builder.add_node("DistributePointsOnFaces", common_inputs | fallback_inputs)
    is_near_border = _test_border_distance(builder, mesh, inputs["Margin"])
    points = builder.join_geometry(
        _store_point_attributes(builder, spaced, inputs["Seed"], is_near_border),
        _store_point_attributes(builder, fallback, inputs["Seed"], 2),
    )
    order = builder.read_attribute(_ORDER_ATTRIBUTE, "FLOAT")
    points = builder.add_node("SortElements", {"Geometry": points, "Sort Weight": order})[0]
    is_kept = builder.add_math("LESS_THAN", builder.add_node("InputIndex")[0], count)
    return builder.add_node("SeparateGeometry", {"Geometry": points, "Selection": is_kept})[0]


def build_scatter_group() -> NodeTree:
    """Create the node group. Its modifier belongs on an object of its own, not on the surface."""
    builder, inputs = NodeTreeBuilder.create_modifier_group("Scatter Collection", _INPUTS)
    builder.configure_input("Count", default_value=20, min_value=0)
    builder.configure_input("Scale", default_value=1, min_value=0)
    for name in "Random Scale", "Follow Slope":
        builder.configure_input(name, subtype="FACTOR", min_value=0, max_value=1)
    builder.configure_input("Margin", subtype="DISTANCE", min_value=0)
    builder.configure_input("Max Slope", subtype="ANGLE", min_value=0, max_value=math.pi)
    points = _sample_surface_points(builder, inputs)
    heading = _sample_uniform(builder, 0, math.tau, inputs["Seed"], 2)
    rotation_inputs = {
        "Rotation": builder.combine_xyz(0, 0, heading),
        "Factor": inputs["Follow Slope"],
        "Vector": builder.read_attribute(_NORMAL_ATTRIBUTE, "FLOAT_VECTOR"),
    }
    rotation = builder.add_node("FunctionNodeAlignRotationToVector", rotation_inputs, axis="Z")[0]
    deviation = _sample_uniform(builder, -1, 1, inputs["Seed"], 3)
    factor = builder.add_math("MULTIPLY_ADD", deviation, inputs["Random Scale"], 1)
    collection_inputs = {
        "Collection": inputs["Collection"],
        "Separate Children": True,
        "Reset Children": True,
    }
    instance_inputs = {
        "Points": points,
        "Instance": builder.add_node("CollectionInfo", collection_inputs)[0],
        "Pick Instance": True,
        "Instance Index": builder.add_node("InputIndex")[0],
        "Rotation": rotation,
        "Scale": builder.add_math("MULTIPLY", factor, inputs["Scale"]),
    }
    return builder.add_output(builder.add_node("InstanceOnPoints", instance_inputs)[0])
