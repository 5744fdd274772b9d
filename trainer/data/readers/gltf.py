"""The default scene of a glTF file, with morph weights, skins and instances applied.

trimesh ignores those three, so the scene is evaluated here.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import DracoPy
import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray

from ..errors import ShapeDataError, translate_parser_errors
from .gltf_document import Document, Instancing, Node, Primitive, Root, get_item
from .polygons import triangulate_fans, triangulate_strip
from .raw_shape import NO_TRIANGLES, RawShape, merge_shapes, validate_indices, validate_scene_size

POINTS_MODE = 0
TRIANGLES_MODE = 4
STRIP_MODE = 5
FAN_MODE = 6


def read_gltf(path: Path) -> RawShape:
    """Read the visible meshes of a .gltf or .glb file as one shape. Animation is ignored."""
    document = Document(path)
    root = document.root
    children = {child for node in root.nodes for child in node.children}
    root_indices = [index for index in range(len(root.nodes)) if index not in children]
    world_matrices = dict(_walk_nodes(root, root_indices))
    if root.scenes:
        root_indices = list(get_item(root.scenes, root.scene, "scene").nodes)
    shapes = []
    element_count = 0
    for index, matrix in _walk_nodes(root, root_indices, visible_only=True):
        node = root.nodes[index]
        for shape, matrices in _evaluate_node(document, node, matrix, world_matrices):
            element_count += len(matrices) * (len(shape.vertices) + len(shape.triangles))
            validate_scene_size(element_count)
            shapes.append(_instantiate_shape(shape, matrices))
    return merge_shapes(shapes)


def _compose_matrices(translations: Any, rotations: Any, scales: Any) -> FloatArray:
    """Return (..., 4, 4) matrices from translations, (x, y, z, w) quaternions and scales."""
    quaternions = np.asarray(rotations, float)
    quaternions = quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True).clip(1e-30)
    # cross @ v is the cross product of the quaternion's vector part and v.
    cross = np.cross(np.eye(3), quaternions[..., None, :3])
    linear = np.eye(3) + 2 * (quaternions[..., 3, None, None] * cross + cross @ cross)
    matrices = np.zeros((*quaternions.shape[:-1], 4, 4))
    matrices[..., :3, :3] = linear * np.asarray(scales)[..., None, :]
    matrices[..., :3, 3] = translations
    matrices[..., 3, 3] = 1
    return matrices


def _walk_nodes(
    root: Root, root_indices: Sequence[int], visible_only: bool = False
) -> Iterator[tuple[int, FloatArray]]:
    """Yield the index and (4, 4) world matrix of each node in the trees at `root_indices`."""
    if not root.nodes:
        return
    transforms = ((node.translation, node.rotation, node.scale) for node in root.nodes)
    local_matrices = _compose_matrices(*zip(*transforms, strict=True))
    stack: list[tuple[int, FloatArray]] = [(index, np.eye(4)) for index in reversed(root_indices)]
    visited = set()
    while stack:
        index, parent_matrix = stack.pop()
        node = get_item(root.nodes, index, "node")
        if index in visited:
            raise ShapeDataError(f"node {index} has more than one parent")
        visited.add(index)
        if visible_only and not node.extensions.visibility.visible:
            continue
        local = np.reshape(node.matrix, (4, 4)).T if node.matrix else local_matrices[index]
        matrix = parent_matrix @ local
        yield index, matrix
        stack += [(child, matrix) for child in reversed(node.children)]


def _evaluate_node(
    document: Document, node: Node, matrix: FloatArray, world_matrices: dict[int, FloatArray]
) -> Iterator[tuple[RawShape, FloatArray]]:
    """Yield each deformed primitive of `node`, with the (N, 4, 4) matrices of its instances."""
    if node.mesh is None:
        return
    mesh = get_item(document.root.meshes, node.mesh, "mesh")
    matrices = matrix[None]
    if node.extensions.instancing:
        matrices = matrix @ _read_instance_matrices(document, node.extensions.instancing)
    for primitive in mesh.primitives:
        is_line = primitive.mode not in (POINTS_MODE, TRIANGLES_MODE, STRIP_MODE, FAN_MODE)
        if is_line or "POSITION" not in primitive.attributes:
            continue
        reader = PrimitiveReader(document, primitive)
        vertices = reader.read_morphed_positions(node.weights or mesh.weights)
        triangles = reader.read_triangles()
        if node.skin is not None and "JOINTS_0" in primitive.attributes:
            joint_matrices = _read_joint_matrices(document, node.skin, world_matrices)
            # The joints alone position a skinned mesh; its node's transform does not apply.
            yield RawShape(reader.apply_skin(vertices, joint_matrices), triangles), np.eye(4)[None]
        else:
            yield RawShape(vertices, triangles), matrices


def _read_instance_matrices(document: Document, instancing: Instancing) -> FloatArray:
    defaults = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
    arrays = {
        name: document.read_accessor(index, f"VEC{len(defaults[name])}")
        for name, index in instancing.attributes.items()
        if name in defaults
    }
    counts = {len(array) for array in arrays.values()} or {1}
    if len(counts) > 1:
        raise ShapeDataError(f"instance attributes must have one count, got {sorted(counts)}")
    count = counts.pop()
    return _compose_matrices(
        *(arrays.get(name, np.tile(default, (count, 1))) for name, default in defaults.items())
    )


def _read_joint_matrices(
    document: Document, skin_index: int, world_matrices: dict[int, FloatArray]
) -> FloatArray:
    """Return (joints, 4, 4) matrices from the bind pose to world space."""
    skin = get_item(document.root.skins, skin_index, "skin")
    if not skin.joints or not set(skin.joints) <= world_matrices.keys():
        raise ShapeDataError(f"skin {skin_index} has a joint that is not in the node hierarchy")
    matrices = np.array([world_matrices[joint] for joint in skin.joints])
    if skin.inverse_bind_matrices is None:
        return matrices
    inverses = document.read_accessor(skin.inverse_bind_matrices, "MAT4")
    if len(inverses) < len(matrices):
        raise ShapeDataError(f"skin {skin_index} has fewer inverseBindMatrices than joints")
    return np.asarray(matrices @ inverses[: len(matrices)].reshape(-1, 4, 4).swapaxes(1, 2))


def _instantiate_shape(shape: RawShape, matrices: FloatArray) -> RawShape:
    vertices = shape.vertices @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
    offsets = len(shape.vertices) * np.arange(len(matrices))[:, None, None]
    return RawShape(vertices.reshape(-1, 3), (shape.triangles + offsets).reshape(-1, 3))


class PrimitiveReader:
    """Reads the attributes of one primitive, which may be compressed with Draco."""

    def __init__(self, document: Document, primitive: Primitive) -> None:
        self._document = document
        self._primitive = primitive
        self._decoded_attributes: dict[str, Any] = {}
        self._decoded_triangles: IntArray | None = None
        if draco := primitive.extensions.draco:
            data = bytes(document.read_view(draco.buffer_view))
            with translate_parser_errors("Draco"):
                decoded = DracoPy.decode(data)
                self._decoded_triangles = getattr(decoded, "faces", NO_TRIANGLES)
                for name, unique_id in draco.attributes.items():
                    attribute = decoded.get_attribute_by_unique_id(unique_id)
                    self._decoded_attributes[name] = attribute["data"]
        self._positions = document.read_accessor(
            primitive.attributes["POSITION"], "VEC3", self._decoded_attributes.get("POSITION")
        )

    def read_morphed_positions(self, weights: Sequence[float]) -> FloatArray:
        """Return (V, 3) positions, with each morph target added at its weight in `weights`."""
        positions = self._positions
        for weight, target in zip(weights, self._primitive.targets, strict=False):
            if weight and "POSITION" in target:
                positions = positions + weight * self._read_attribute(target["POSITION"], "VEC3")
        return np.asarray(positions)

    def read_triangles(self) -> IntArray:
        """Return (F, 3) vertex indices; none for a primitive of points."""
        primitive = self._primitive
        if primitive.mode == POINTS_MODE:
            return NO_TRIANGLES
        if self._decoded_triangles is not None:
            return self._decoded_triangles.astype(np.int64)
        indices = np.arange(len(self._positions))
        if primitive.indices is not None:
            indices = self._document.read_accessor(primitive.indices, "SCALAR")[:, 0].astype(int)
            validate_indices(indices, len(self._positions))
        if primitive.mode == TRIANGLES_MODE:
            return indices[: len(indices) // 3 * 3].reshape(-1, 3)
        return (
            triangulate_fans(indices) if primitive.mode == FAN_MODE else triangulate_strip(indices)
        )

    def apply_skin(self, vertices: FloatArray, joint_matrices: FloatArray) -> FloatArray:
        """Deform (V, 3) `vertices` by linear blend skinning with (J, 4, 4) `joint_matrices`."""
        attributes = self._primitive.attributes
        blended = np.zeros((len(vertices), 4, 4))
        for joints_name in (name for name in attributes if name.startswith("JOINTS_")):
            weights_name = joints_name.replace("JOINTS", "WEIGHTS")
            if weights_name not in attributes:
                raise ShapeDataError(f"a primitive has {joints_name} without {weights_name}")
            joints, weights = (
                self._read_attribute(attributes[name], "VEC4", self._decoded_attributes.get(name))
                for name in (joints_name, weights_name)
            )
            joints = np.where(weights > 0, joints, 0).astype(int)
            if ((joints < 0) | (joints >= len(joint_matrices))).any():
                raise ShapeDataError(
                    f"{joints_name} exceeds the skin's {len(joint_matrices)} joints"
                )
            for influence in range(4):
                blended += weights[:, influence, None, None] * joint_matrices[joints[:, influence]]
        # The last entry is the sum of the weights. Blender binds unweighted vertices to a joint.
        blended[blended[:, 3, 3] == 0] = joint_matrices[0]
        skinned = np.einsum("vrc,vc->vr", blended[:, :3, :3], vertices) + blended[:, :3, 3]
        return np.asarray(skinned / blended[:, 3, 3:])

    def _read_attribute(self, accessor_index: int, expected_type: str, decoded: Any = None) -> Any:
        values = self._document.read_accessor(accessor_index, expected_type, decoded)
        if len(values) != len(self._positions):
            raise ShapeDataError(
                f"accessor {accessor_index} has {len(values)} values for "
                f"{len(self._positions)} vertices"
            )
        return values
