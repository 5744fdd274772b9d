"""Libraries of a user's meshes, read without Blender."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.assembly.building import SourceMesh
from spgan_addon.core.assembly.cleaning import clean_source_mesh
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.part_names import NO_PART, match_part_names
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.recombining import build_variation
from spgan_addon.core.assembly.registration import Warp
from spgan_addon.core.assembly.selection import Candidate, SelectionCosts
from spgan_addon.core.assembly.source_files import find_asset_files, read_directory_sources
from spgan_addon.core.assembly.target import Target
from spgan_addon.core.assembly.user_library import build_user_library, load_references
from spgan_addon.core.batch.host import Host
from spgan_addon.core.cli.main import main
from spgan_addon.core.common.steps import run_to_completion
from spgan_addon.core.edits.base_edits import new_recipe
from spgan_addon.core.edits.part_edits import resample_part
from spgan_addon.core.formats.asset_writers import encode_asset_obj
from spgan_addon.core.formats.png import encode_png
from spgan_addon.core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from spgan_addon.core.geometry.contacts import count_detached_groups, label_mesh_components
from spgan_addon.core.geometry.decimation import reduce_triangles
from spgan_addon.core.geometry.mesh import normalise_vectors
from spgan_addon.core.geometry.polygons import list_polygons
from spgan_addon.core.geometry.shading import compute_area_vectors, compute_corner_normals
from trainer.families.primitives import build_asset_mesh
from trainer.families.tables import build_table

TABLE_COUNT = 6


def convert_trimesh(shape, name=""):
    """Return `shape` without normals or UVs, as a reader does."""
    faces = np.asarray(shape.faces, np.int32)[:, [0, 1, 2, 2]]
    return AssetMesh(
        np.asarray(shape.vertices, np.float32),
        faces,
        np.zeros((len(faces), 4, 2), np.float32),
        np.zeros((len(faces), 4, 3), np.float32),
        np.zeros(len(faces), np.int32),
        ("paint",),
        np.zeros(len(shape.vertices), np.int32),
        (name,),
    )


def create_box(extents, centre, name=""):
    return convert_trimesh(trimesh.creation.box(extents).apply_translation(centre), name)


def build_library(meshes, references=None):
    sources = [SourceMesh(clean_source_mesh(mesh, "mesh"), "mesh") for mesh in meshes]
    data = run_to_completion(build_user_library(sources, None, references))
    return PartLibrary.from_bytes(data, "own")


def count_detached(mesh):
    tolerance = 0.002 * np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    return count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], tolerance)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A directory of OBJ files without part names, which share two textures."""
    directory = tmp_path_factory.mktemp("tables")
    for index in range(2):
        pixels = np.random.default_rng(index).integers(0, 256, (8, 8, 3), np.uint8)
        (directory / f"wood {index}.png").write_bytes(encode_png(pixels))
    for seed in range(TABLE_COUNT):
        mesh = build_asset_mesh(build_table(seed))
        mesh = replace(
            mesh, part_names=("x",) * 2, material_roles=("m",) * len(mesh.material_roles)
        )
        (directory / f"{seed}.mtl").write_text(f"newmtl m\nmap_Kd wood {seed % 2}.png\n", "utf-8")
        text = f"mtllib {seed}.mtl\n".encode() + encode_asset_obj(mesh)
        (directory / f"{seed}.obj").write_bytes(text.replace(b"\n", b"\r\n"))
    return directory


@pytest.fixture(scope="module")
def table_data(tables):
    sources = run_to_completion(read_directory_sources(tables))
    references = load_references(load_model("table"))
    return run_to_completion(build_user_library(sources, None, references))


@pytest.fixture(scope="module")
def table_library(table_data):
    return PartLibrary.from_bytes(table_data, "tables")


def test_sources_keep_quads_and_uvs_and_get_the_models_parts(table_library):
    correct_areas = []
    for seed in range(TABLE_COUNT):
        expected = build_asset_mesh(build_table(seed))
        source = table_library.get_source(seed)
        assert len(source.mesh.vertices) == len(expected.vertices)
        assert source.mesh.is_quad.sum() == expected.is_quad.sum()
        assert_allclose(np.sort(source.mesh.uvs.ravel()), np.sort(expected.uvs.ravel()), atol=1e-5)
        areas = []
        for mesh in source.mesh, expected:
            is_top = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]] == "top"
            face_areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
            areas.append(np.average(is_top, weights=face_areas))
        correct_areas.append(1 - np.ptp(areas))
    assert np.median(correct_areas) > 0.9


def test_shared_textures_are_stored_once(tables, table_data, table_library):
    assert len(table_library.materials) == 2
    assert table_data.count((tables / "wood 0.png").read_bytes()) == 1


def test_assembly_and_part_edits_keep_source_uvs(table_library):
    model = load_model("table")
    sources = [table_library.get_source(index).mesh for index in range(TABLE_COUNT)]
    source_uvs = np.concatenate([mesh.uvs.ravel() for mesh in sources])
    recipe = new_recipe(model, 1)
    for state in recipe, resample_part(model, recipe, "legs", 2):
        mesh = assemble_point_shape(table_library, model, state).mesh
        assert np.isin(mesh.uvs, source_uvs).all()
        assert set(mesh.source_materials) == set(mesh.material_roles)


@pytest.mark.parametrize(("required_parts", "expected_parts"), [((), {0}), ((1,), {0, 1})])
def test_a_required_part_is_kept_although_the_target_lacks_it(required_parts, expected_parts):
    generator = np.random.default_rng(0)
    stem = generator.uniform((-0.02, -0.02, 0), (0.02, 0.02, 0.6), (256, 3))
    shade = generator.uniform((-0.2, -0.2, 0.7), (0.2, 0.2, 0.9), (256, 3))
    samples = np.vstack([stem, shade]).astype(np.float32)
    warp = Warp.from_bounds(np.array([samples.min(0), samples.max(0)]), Target.from_points(samples))
    points = warp.transform_points(samples[:256])
    costs = SelectionCosts(points, None, None, len(samples), required_parts=required_parts)
    costs.add_candidate(Candidate(0, False, warp, samples, np.arange(2).repeat(256)))
    # Only a candidate without the shade offers its absence.
    costs.add_candidate(Candidate(1, False, warp, samples[256:], np.zeros(256, int)))
    assert set(costs.select_parts()) == expected_parts


def test_recombination_is_repeatable_attached_and_combines_sources(table_library):
    variations = [build_variation(table_library, seed) for seed in range(8)]
    assert_array_equal(build_variation(table_library, 3).mesh.vertices, variations[3].mesh.vertices)
    assert sum(variation.source_count > 1 for variation in variations) >= 2
    assert not any(count_detached(variation.mesh) for variation in variations)


def test_recombine_flag_writes_only_the_textures_in_use(tables, table_data, tmp_path, capsys):
    def raise_without_blender():
        raise SpganError("no Blender")

    path = tmp_path / "tables.library.safetensors"
    path.write_bytes(table_data)
    host = Host("spgan", raise_without_blender, "")
    argv = ["generate", "--recombine", f"--library={path}", "--format=glb", f"--out={tmp_path}"]
    assert main([*argv, "--count=4"], host) == 0
    library = PartLibrary.from_bytes(table_data, "tables")
    for seed in range(4):
        data = (tmp_path / f"tables-{seed:06d}.glb").read_bytes()
        document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
        assert len(document["images"]) == len(build_variation(library, seed).mesh.material_roles)
    assert main([*argv, "--model=table"], host) == 1
    assert "--model cannot be combined with --recombine" in capsys.readouterr().err


def test_organic_source_deforms_smoothly_and_not_affinely():
    meshes = []
    for bulge in -0.5, 0.5:
        sphere = trimesh.creation.icosphere(3)
        x, y, z = sphere.vertices.T
        sphere.vertices = np.c_[x * (0.5 + bulge * y * 0.6), y, z * 0.7 * (1 + bulge * y * y)]
        meshes.append(convert_trimesh(sphere))
    library = build_library(meshes)
    mesh = build_variation(library, 0).mesh
    assert_array_equal(mesh.faces, library.get_source(0).mesh.faces)
    for index in range(2):
        rows = np.c_[library.get_source(index).mesh.vertices, np.ones(len(mesh.vertices))]
        residuals = rows @ np.linalg.lstsq(rows, mesh.vertices, rcond=None)[0] - mesh.vertices
        assert np.abs(residuals).max() > 0.02
    cosines = (mesh.normals * compute_corner_normals(mesh.vertices, mesh.faces)).sum(2)
    assert np.percentile(cosines, 2) > 0.98


def test_posts_that_are_legs_tie_the_back_and_small_gaps_close():
    pieces = [create_box((0.44, 0.44, 0.04), (0, 0, 0.45))]
    pieces += [create_box((0.04, 0.04, 0.425), (x, -0.2, 0.2125)) for x in (-0.19, 0.19)]
    pieces += [create_box((0.04, 0.04, 0.95), (x, 0.2, 0.475)) for x in (-0.19, 0.19)]
    pieces.append(create_box((0.4, 0.02, 0.25), (0, 0.2, 0.8)))
    chair = merge_asset_meshes(pieces)
    assert count_detached(chair) == 2
    library = build_library([chair], load_references(load_model("chair")))
    legs, back, seat = map(library.part_names.index, ("legs", "back", "seat"))
    assert back in library.find_tied_parts(0, legs)
    assert seat not in library.find_tied_parts(0, legs)
    assert count_detached(library.get_source(0).mesh) == 0


def test_thousands_of_components_move_with_the_largest():
    centres = np.random.default_rng(0).normal((0, 0, 2), 0.3, (2500, 3))
    leaf = create_box((0.05, 0.05, 0.01), (0, 0, 0))
    leaves = [replace(leaf, vertices=leaf.vertices + centre) for centre in centres]
    tree = merge_asset_meshes([create_box((0.2, 0.2, 2), (0, 0, 1)), *leaves])
    library = build_library([tree])
    assert len(library.get_source(0).axes) == 1
    assert len(build_variation(library, 0).mesh.faces) == len(tree.faces)


def test_split_seams_are_welded_and_touching_objects_stay_apart():
    boxes = []
    for index in range(2):
        box = trimesh.creation.box((1, 1, 1)).apply_translation((0, 0, index))
        box.unmerge_vertices()
        mesh = convert_trimesh(box, f"box {index}")
        normals = normalise_vectors(compute_area_vectors(mesh.vertices, mesh.faces))
        boxes.append(replace(mesh, normals=normals[:, None].repeat(4, 1).astype(np.float32)))
    mesh = clean_source_mesh(merge_asset_meshes(boxes), "boxes")
    assert_array_equal(np.bincount(label_mesh_components(16, mesh.faces)), [8, 8])
    assert_array_equal(mesh.normals[:12], boxes[0].normals)


def test_concave_ngon_and_vertex_colours_are_kept(tmp_path):
    outline = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
    lines = [f"v {x} {y} 0 1 0 0" for x, y in outline] + [
        "v 0 0 1 1 0 0",
        "f 3 4 5 6 1 2",
        "f 2 1 7",
    ]
    (tmp_path / "ell.obj").write_text("\n".join(lines), "utf-8")
    mesh = run_to_completion(read_directory_sources(tmp_path))[0].mesh
    assert sorted(list_polygons(mesh).corner_counts) == [3, 6]
    assert np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1).sum() == 4
    assert_allclose(mesh.corner_layers["Color"][0, 0], (1, 0, 0, 1), atol=1e-6)


def test_reduction_carries_further_layers():
    mesh = clean_source_mesh(convert_trimesh(trimesh.creation.icosphere(3)), "sphere")
    reduced = reduce_triangles(
        replace(mesh, corner_layers={"xy": mesh.vertices[mesh.faces, :2]}), 300
    )
    assert_allclose(reduced.corner_layers["xy"], reduced.vertices[reduced.faces, :2], atol=0.03)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.glb", b"glTF\2\0\0\0", "invalid or truncated"),
        ("a.obj", b"v 0 0 0\n", "no faces"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "zero area"),
        ("a.obj", b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.off", b"OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 9\n", "invalid|does not exist"),
        ("a.fbx", b"?", "needs Blender"),
    ],
)
def test_unusable_file_is_named_with_its_cause(name, content, cause, tmp_path, caplog):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SpganError, match="no usable meshes"):
        run_to_completion(read_directory_sources(tmp_path))
    assert caplog.messages[-1].startswith(f"skipped {name}: ")
    assert any(text in caplog.messages[-1] for text in cause.split("|"))


def test_one_asset_in_several_formats_is_read_once(tmp_path):
    for name in "FBX/a.fbx", "OBJ format/a.obj", "OBJ format/b.OBJ", ".git/c.obj", "a.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assets = [[path.name for path in paths] for paths in find_asset_files(tmp_path)]
    assert assets == [["a.fbx", "a.obj"], ["b.OBJ"]]


def test_names_give_parts():
    names = ["Chair_BackLeg.L", "chair back", "SM_Chair_Seat01", "Chair Cube.003"]
    parts = match_part_names(names, np.ones(4), ("seat", "legs", "back", "chair"))
    assert parts.tolist() == [1, 2, 0, NO_PART]


def test_damaged_user_source_is_refused(table_library):
    damaged = replace(table_library, offsets=table_library.offsets // 2)
    with pytest.raises(SpganError, match="tables: damaged library"):
        PartLibrary.from_bytes(damaged.to_bytes(), "tables").get_source(0)
