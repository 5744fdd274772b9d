from spgan_addon.core import load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.tags import get_mesh_tags
from spgan_addon.core.edits.base_edits import new_recipe


def test_meshes_have_the_predicted_kind_where_kinds_differ_mostly_in_size():
    model = load_model("cabinet")
    library = load_library(find_library_path("cabinet"))
    recipes = [new_recipe(model, seed) for seed in range(10)]
    expected = model.predict_tags([recipe.base.latent for recipe in recipes])["kind"]
    actual = [
        get_mesh_tags(library, assemble_point_shape(library, model, recipe))["kind"]
        for recipe in recipes
    ]
    assert (expected == actual).sum() >= 9
