import base64
import json

import DracoPy
import numpy as np
import pytest
import trimesh
from sample_shapes import (
    BOX,
    assert_is_box,
    assert_rejected,
    measure_area,
    measure_size,
    read_single_shape,
)

COMPONENT_TYPES = {"uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
ACCESSOR_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
QUARTER_TURN_ABOUT_Z = [0, 0, 0.5**0.5, 0.5**0.5]
IS_UPPER_VERTEX = BOX.vertices[:, 2:] > 0


class GltfBuilder:
    """A glTF document that starts with one node, which holds the box."""

    def __init__(self):
        self.buffer = b""
        self.root = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.attributes = {"POSITION": self.add_accessor(BOX.vertices)}
        indices = self.add_accessor(BOX.faces.reshape(-1, 1), "uint16")
        self.primitive = {"attributes": self.attributes, "indices": indices}
        self.mesh = {"primitives": [self.primitive]}
        self.node = {"mesh": 0}
        self.root |= {"meshes": [self.mesh], "nodes": [self.node], "scenes": [{"nodes": [0]}]}

    def add_view(self, data, **fields):
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        self.root["bufferViews"].append(view | fields)
        self.buffer += data
        return len(self.root["bufferViews"]) - 1

    def add_accessor(self, values, dtype="float32", **fields):
        values = np.array(values, dtype)
        accessor = {
            "bufferView": self.add_view(values.tobytes()),
            "componentType": COMPONENT_TYPES[dtype],
            "count": len(values),
            "type": ACCESSOR_TYPES[values.shape[1]],
        }
        self.root["accessors"].append(accessor | fields)
        return len(self.root["accessors"]) - 1

    def encode_json(self, uri=None):
        uri = (
            uri or "data:application/octet-stream;base64," + base64.b64encode(self.buffer).decode()
        )
        return json.dumps(self.root | {"buffers": [{"uri": uri}]}).encode()


@pytest.fixture
def gltf():
    return GltfBuilder()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shape.gltf"


def test_a_glb_scene_has_its_node_transforms(tmp_path):
    scene = trimesh.Scene(BOX)
    scene.add_geometry(BOX, transform=trimesh.transformations.translation_matrix((9, 0, 0)))
    content = scene.export(file_type="glb")
    assert measure_size(read_single_shape(tmp_path / "a.glb", content)) == pytest.approx([10, 2, 4])
    assert_rejected(tmp_path / "a.glb", content[:-30], "truncated")


def test_only_visible_nodes_of_the_default_scene_count(gltf, path):
    hidden = {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}}
    gltf.root["nodes"] += [{"mesh": 0, "scale": [9, 9, 9]}, hidden]
    gltf.root |= {"scene": 1, "scenes": [{"nodes": [1]}, {"nodes": [0, 2]}]}
    assert_is_box(read_single_shape(path, gltf.encode_json()))


@pytest.mark.parametrize(("name", "uri"), [("a ü.bin", "a%20%C3%BC.bin"), ("a%20.bin", "a%20.bin")])
def test_buffer_uris_may_be_percent_encoded(name, uri, gltf, path):
    path.with_name(name).write_bytes(gltf.buffer)
    assert_is_box(read_single_shape(path, gltf.encode_json(uri)))


def test_instances_are_transformed_before_their_node(gltf, path):
    attributes = {
        "TRANSLATION": gltf.add_accessor([(0, 0, 0), (10, 0, 0)]),
        "ROTATION": gltf.add_accessor([(0, 0, 0, 1), QUARTER_TURN_ABOUT_Z]),
        "SCALE": gltf.add_accessor([(1, 1, 1), (2, 2, 2)]),
    }
    gltf.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    gltf.node["rotation"] = QUARTER_TURN_ABOUT_Z
    shape = read_single_shape(path, gltf.encode_json())
    assert shape.vertices.min(0) == pytest.approx([-1, -0.5, -4])
    assert shape.vertices.max(0) == pytest.approx([1, 12, 4])
    assert measure_area(shape) == pytest.approx(5 * 28)


def test_joints_position_a_skinned_mesh_and_its_node_does_not(gltf, path):
    gltf.attributes["JOINTS_0"] = gltf.add_accessor([(0, 1, 0, 0)] * 8, "uint8")
    weights = np.where(IS_UPPER_VERTEX, (204, 51, 0, 0), (255, 0, 0, 0))
    gltf.attributes["WEIGHTS_0"] = gltf.add_accessor(weights, "uint8", normalized=True)
    inverse_binds = [np.eye(4), trimesh.transformations.translation_matrix((0, 0, -1))]
    accessor = gltf.add_accessor([matrix.T.ravel() for matrix in inverse_binds])
    gltf.root["skins"] = [{"joints": [1, 2], "inverseBindMatrices": accessor}]
    gltf.root["nodes"] += [{"children": [2], "scale": [2, 2, 2]}, {"translation": [0, 0, 6]}]
    gltf.node |= {"skin": 0, "scale": [0.01] * 3}
    assert measure_size(read_single_shape(path, gltf.encode_json())) == pytest.approx([2, 4, 10])


@pytest.mark.parametrize(("node_fields", "expected_height"), [({}, 5), ({"weights": [1]}, 6)])
def test_default_morph_weights_apply_to_sparse_targets(node_fields, expected_height, gltf, path):
    sparse = {
        "count": 4,
        "indices": {
            "bufferView": gltf.add_view(bytes(np.flatnonzero(IS_UPPER_VERTEX).tolist())),
            "componentType": 5121,
        },
        "values": {"bufferView": gltf.add_view(np.float32([(0, 0, 2)] * 4).tobytes())},
    }
    gltf.primitive["targets"] = [{"POSITION": gltf.add_accessor(np.zeros((8, 3)), sparse=sparse)}]
    del gltf.root["accessors"][-1]["bufferView"]
    gltf.mesh["weights"] = [0.5]
    gltf.node |= node_fields
    shape = read_single_shape(path, gltf.encode_json())
    assert measure_size(shape) == pytest.approx([1, 2, expected_height])


def test_positions_may_be_quantised_and_interleaved(gltf, path):
    padded = np.pad(BOX.vertices * 32767 / 2, ((0, 0), (0, 1))).astype("<i2")
    view = gltf.add_view(padded.tobytes(), byteStride=8)
    gltf.root["accessors"][0] |= {"bufferView": view, "componentType": 5122, "normalized": True}
    gltf.node["scale"] = [2, 2, 2]
    assert_is_box(read_single_shape(path, gltf.encode_json()))


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans(mode, order, gltf, path):
    trapezium = np.array([(0, 0, 0), (4, 0, 0), (3, 1, 0), (1, 1, 0)])
    gltf.mesh["primitives"] = [
        {"mode": mode, "attributes": {"POSITION": gltf.add_accessor(trapezium[order])}}
    ]
    assert measure_area(read_single_shape(path, gltf.encode_json())) == pytest.approx(3)


def test_draco_is_decompressed(gltf, path):
    view = gltf.add_view(DracoPy.encode(BOX.vertices, BOX.faces))
    draco = {"bufferView": view, "attributes": {"POSITION": 0}}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf.root["accessors"]:
        del accessor["bufferView"]
    assert_is_box(read_single_shape(path, gltf.encode_json()))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "meshopt compression"),
        ({"nodes": [{"mesh": 3}]}, "mesh 3"),
        ({"nodes": [{"children": [0]}]}, "more than one parent"),
        ({"nodes": [{"mesh": "box"}]}, r"nodes\[0\].mesh"),
        ({"scenes": [{}]}, "no visible mesh"),
    ],
)
def test_invalid_documents_are_rejected_with_their_cause(fields, message, gltf, path):
    gltf.root |= fields
    assert_rejected(path, gltf.encode_json(), message)


@pytest.mark.parametrize(("uri", "message"), [("b.bin", "missing"), ("../b.bin", "outside")])
def test_a_buffer_must_be_in_the_files_directory(uri, message, gltf, tmp_path):
    (tmp_path / "b.bin").write_bytes(gltf.buffer)
    assert_rejected(tmp_path / "scene" / "a.gltf", gltf.encode_json(uri), message)


def test_instancing_is_subject_to_the_size_limit(gltf, path, monkeypatch):
    monkeypatch.setattr("trainer.data.readers.raw_shape.MAX_SCENE_ELEMENTS", 100)
    attributes = {"SCALE": gltf.add_accessor(np.ones((6, 3)))}
    gltf.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    assert_rejected(path, gltf.encode_json(), "limit of 100")
