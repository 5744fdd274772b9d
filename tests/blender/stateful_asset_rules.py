"""Rules that describe, collect and scatter shapes, and that use the user's own assets."""

import bpy
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_checks import has_faces, is_following, is_point_shape, list_objects
from stateful_machine import SceneMachine, has_object_capacity, indices, run_operator, seeds

descriptions = st.sampled_from(
    ["red chair, 90 cm tall", "rock", "walnut table 120 cm wide", "bathtub", "xyzzy"]
)


class DescriptionRules(SceneMachine):
    @rule(description=descriptions, seed=seeds)
    def generate_described_shape(self, description, seed):
        if has_object_capacity():
            with self.expect_shapes_unchanged():
                run_operator("spgan.set_description", text=description)
                run_operator(
                    "spgan.generate", description=description, seed=seed, surface=self.is_meshed
                )

    @rule(description=descriptions, seed=seeds)
    def pick_described_thumbnail(self, description, seed):
        if has_object_capacity():
            with self.expect_shapes_unchanged():
                run_operator("spgan.browse_description", description=description, count=1)
                run_operator("spgan.pick_thumbnail", index=0)

    @rule(index=indices, name=st.sampled_from(["red sofa", "chair with arms", "oak table"]))
    def fill_named_box(self, index, name):
        if box := self.choose_object(index, lambda obj: obj.type == "EMPTY" and obj.children):
            box.name = name
            with self.expect_user_data_kept(), self.expect_choices_kept():
                run_operator("spgan.fill_box", surface=self.is_meshed)

    @rule(description=descriptions, seed=seeds)
    def make_collection(self, description, seed):
        if has_object_capacity():
            with self.expect_shapes_unchanged():
                run_operator("spgan.make_collection", description=description, seed=seed, count=2)

    @rule(index=indices, collection_index=st.none() | indices)
    def add_scatter_object(self, index, collection_index):
        if not has_object_capacity():
            return
        names = bpy.data.collections.keys()
        values = {"description": "rock", "mesh_count": 1}
        if collection_index is not None and names:
            values = {"collection": names[collection_index % len(names)]}
        self.choose_object(index, lambda obj: obj.type == "MESH")
        with self.expect_shapes_unchanged():
            is_scattered = run_operator("spgan.scatter", count=3, **values)
        if is_scattered:
            instances = bpy.context.evaluated_depsgraph_get().object_instances
            parents = [item.parent.original for item in instances if item.parent]
            assert parents.count(bpy.context.object) >= 3


class OwnAssetRules(SceneMachine):
    """`library_path` is a library of textured chairs, which the scene does not contain."""

    library_path = None

    @rule(is_own=st.sampled_from([True, True, False]))
    def use_library(self, is_own):
        with self.expect_shapes_unchanged():
            run_operator("spgan.use_library", library=str(self.library_path) * is_own)

    @rule(index=indices)
    def set_mesh_library(self, index):
        if has_object_capacity() and self.choose_object(index, is_point_shape):
            with self.expect_user_data_kept():
                run_operator("spgan.make_surface", library=str(self.library_path), embed=False)

    @rule(seed=seeds)
    def add_recombined_mesh(self, seed):
        if has_object_capacity():
            with self.expect_shapes_unchanged():
                run_operator("spgan.recombine", library=str(self.library_path), seed=seed)

    @rule(index=indices)
    def match_object(self, index):
        if has_object_capacity() and self.choose_object(index, has_faces):
            with self.expect_shapes_unchanged():
                run_operator("spgan.match_object", surface=True)

    @rule(index=indices, is_aligned=st.booleans())
    def build_library_from_scene(self, index, is_aligned):
        objects = list_objects(lambda obj: has_faces(obj) or is_following(obj))
        collection = bpy.data.collections.new(next(self.user_names))
        bpy.context.scene.collection.children.link(collection)
        for obj in objects[index % max(len(objects), 1) :][:3]:
            collection.objects.link(obj)
        settings = bpy.context.scene.spgan_training
        settings.source = "COLLECTION"
        settings.collection = collection
        path = self.directory / f"{collection.name}.library.safetensors"
        with self.expect_shapes_unchanged():
            if is_aligned and run_operator("spgan.align_shapes"):
                run_operator("spgan.rotate_training_shape", name=settings.shapes[0].name)
            is_built = run_operator("spgan.build_library", model="chair", filepath=str(path))
        assert path.exists() == is_built
