"""Descriptions in Generate, and the names of boxes as descriptions."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    get_coordinates,
    get_recipe,
    get_vertices,
    get_world_bounds,
    import_addon_module,
    run_operator,
)


def get_shape(obj):
    return import_addon_module("scene.names").resolve_shape(obj)


def get_fill(box):
    return import_addon_module("scene.names").find_fills([box])[box]


def get_source_tags(shape, key):
    """Return the values of the tag `key` among the sources of the mesh of `shape`."""
    recipe = import_addon_module("scene.shapes.storage").read_recipe(shape.data).recipe
    lookup = import_addon_module("core.assembly.lookup")
    library = lookup.load_library(lookup.find_library_path(recipe.model_name))
    entries = [entry for entries in recipe.source_choice.sources.values() for entry in entries]
    return {library.records[entry.source].tags[key] for entry in entries}


def measure_size(obj):
    bpy.context.view_layer.update()
    return np.ptp(get_world_bounds(obj), axis=0)


def add_blockout(name, size, x=0):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(x, 0, size[2] / 2), scale=size)
    bpy.context.object.name = name
    return bpy.context.object


def test_a_description_selects_a_seed_and_keeps_its_meaning():
    run_operator("generate", description="Armchairs", seed=40)
    described = bpy.context.object
    recipe = get_recipe(described)
    assert recipe.model_name == "chair"
    assert recipe.base.seed >= 40
    run_operator("generate", model="chair", seed=recipe.base.seed)
    np.testing.assert_allclose(
        get_coordinates(get_vertices(bpy.context.object)),
        get_coordinates(get_vertices(described)),
        atol=1e-4,
    )


def test_lengths_and_materials_are_met_in_scene_units_and_survive_a_new_seed():
    bpy.context.scene.unit_settings.scale_length = 0.01
    run_operator("generate", description="a red leather bar stool 75 cm high")
    stool = bpy.context.object
    assert "bar stool" in get_source_tags(get_shape(stool), "kind")
    assert measure_size(stool)[2] == pytest.approx(75, rel=0.01)
    assert any("Red Leather" in material.name for material in stool.data.materials)
    run_operator("random_seed", target="SHAPE")
    run_operator("make_surface")
    assert measure_size(stool)[2] == pytest.approx(75, rel=0.01)
    assert any("Red Leather" in material.name for material in stool.data.materials)


def test_the_scene_shows_the_mesh_that_the_search_confirmed():
    descriptions = import_addon_module("ui.operators.descriptions")
    for text in "classic dresser", "bar stool with wheels, 80 cm high":
        search = descriptions.create_search(descriptions.read_description(text).requests[0])
        expected = next(search.iterate_matches(0)).mesh.vertices
        surface = run_operator("generate", description=text, surface=True)
        np.testing.assert_allclose(get_coordinates(get_vertices(surface)), expected, atol=1e-3)


def test_six_equal_chairs_stand_around_their_table_and_face_it():
    bpy.context.scene.cursor.location = (3, 1, 0)
    run_operator("generate", description="a dining table with six matching chairs", surface=True)
    table = bpy.context.object
    chairs = [obj for obj in bpy.context.selected_objects if obj != table]
    assert len(chairs) == 6
    assert len({get_recipe(get_shape(chair)).base.seed for chair in chairs}) == 1
    assert measure_size(table)[:2].sum() > 2.4
    for chair in chairs:
        front = chair.matrix_world.to_3x3().col[1] * -1
        assert front.dot((table.location - chair.location).normalized()) > 0.7
        gaps = [(chair.location - other.location).length for other in chairs if other != chair]
        assert min(gaps) > chair.dimensions.x


def test_a_voxel_category_fills_a_box_of_the_described_size():
    run_operator("generate", description="two gas stoves, 60 cm wide", surface=True)
    boxes = bpy.context.selected_objects
    assert len(boxes) == 2
    for box in boxes:
        assert 2 * box.scale.x == pytest.approx(0.6)
        assert box.location.z == pytest.approx(box.scale.z)
        assert get_source_tags(get_fill(box), "kind") == {"gas"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"description": "tabel"}, "'tabel' is not a known word .try table"),
        ({"description": "sofa", "model": "chair"}, "makes no sofa"),
        ({"description": "9999 chairs"}, "at most 2500"),
    ],
)
def test_an_invalid_description_adds_nothing(values, message):
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.spgan.generate(**values)
    assert not bpy.data.objects


def test_an_unknown_word_is_reported(capfd):
    run_operator("generate", description="wodden table")
    assert "'wodden' is not a known word (try wooden" in capfd.readouterr().out


def test_the_name_of_a_box_describes_its_fill():
    stool = add_blockout("BarStool", (0.42, 0.42, 0.76))
    lamp = add_blockout("desk_lamp_02", (0.2, 0.45, 0.5), 2)
    rock = add_blockout("Rock.001", (1.5, 1.2, 1.0), 4)
    activate_objects(stool, lamp, rock)
    run_operator("fill_box", surface=True)
    assert "bar stool" in get_source_tags(get_fill(stool), "kind")
    assert "desk" in get_source_tags(get_fill(lamp), "kind")
    assert get_recipe(get_fill(rock)).model_name == "rock"


def test_a_style_gives_all_fills_one_wood_and_equal_boxes_one_shape():
    chairs = [add_blockout("Chair", (0.45, 0.5, 0.88), x) for x in range(2)]
    boxes = [*chairs, add_blockout("Dresser", (1.1, 0.45, 0.8), 3)]
    boxes.append(add_blockout("Bed", (1.6, 2.1, 1.0), 6))
    fridge = add_blockout("Fridge", (0.6, 0.6, 1.8), 9)
    activate_objects(fridge, *boxes)
    with pytest.raises(RuntimeError, match=r"no style 'baroque'; the styles are: .*classic"):
        bpy.ops.spgan.fill_box(style="baroque")
    run_operator("fill_box", surface=True, style="Classic")
    assert all("classic" in get_source_tags(get_fill(box), "style") for box in boxes)
    assert get_fill(chairs[0]).spgan.seed == get_fill(chairs[1]).spgan.seed
    assert get_fill(fridge)
    read_roles = import_addon_module("scene.surfaces.material_slots").read_role_materials
    surfaces = [child for box in boxes for child in box.children if "spgan_shape" in child]
    roles = {role for surface in surfaces for role in read_roles(surface)}
    assert len(roles & {"wood", "dark_wood"}) <= 1


def test_a_renamed_box_takes_its_new_name_and_any_other_keeps_its_class():
    run_operator("add_box", category="chair")
    box = bpy.context.object
    run_operator("fill_box", category="toilet")
    run_operator("fill_box", seed=1)
    assert box["spgan_class"] == "toilet"
    box.name = "Couch"
    run_operator("fill_box", seed=2)
    assert box["spgan_class"] == "sofa"


def test_a_refilled_box_takes_the_colour_of_its_new_name_and_keeps_a_chosen_palette():
    box = add_blockout("red sofa", (2, 0.9, 0.8))

    def list_refilled_materials(name):
        box.name = name
        run_operator("fill_box", surface=True)
        surface = next(child for child in box.children if "spgan_shape" in child)
        return " ".join(material.name for material in surface.data.materials)

    assert "Red" in list_refilled_materials("red sofa")
    run_operator("set_palette", palette="Nordic")
    materials = list_refilled_materials("blue sofa")
    assert "Nordic Blue" in materials and "Red" not in materials
    assert "Blue" not in list_refilled_materials("sofa")
