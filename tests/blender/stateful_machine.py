"""The base class of the stateful test's rules: its scene, invariants and expectations."""

import io
import itertools
import tempfile
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path

import bpy
import numpy as np
import stateful_checks as checks
from addon_helpers import activate_objects
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant

MAX_OBJECT_COUNT = 14

indices = st.integers(0, 30)
seeds = st.integers(0, 5)
models = st.sampled_from(["chair", "furniture-voxels"])
palettes = st.sampled_from(["Oak", "Industrial"])


def has_object_capacity():
    return len(bpy.context.scene.objects) < MAX_OBJECT_COUNT


def run_operator(operator_name, /, **values):
    """Run an operator, which may refuse. Returns whether it finished.

    One of the add-on must leave no orphaned data, and must add no object if it refuses.
    """
    group, _, name = operator_name.partition(".")
    operator = getattr(getattr(bpy.ops, group), name)
    if not operator.poll():
        return False
    object_names = bpy.data.objects.keys()
    orphans = checks.list_orphans()
    try:
        is_finished = operator("EXEC_DEFAULT", True, **values) == {"FINISHED"}
    except RuntimeError as error:
        assert "Traceback" not in str(error)
        is_finished = False
    # Detach from Shape discards the shape.
    if group == "spgan" and name != "detach_surface":
        assert checks.list_orphans() <= orphans, checks.list_orphans() - orphans
        assert is_finished or bpy.data.objects.keys() == object_names
    return is_finished


class SceneMachine(RuleBasedStateMachine):
    """A scene with a chair and a filled box. With `is_meshed`, new shapes get their meshes."""

    def __init__(self, is_meshed):
        super().__init__()
        self.is_meshed = is_meshed
        self.user_names = (f"{checks.USER_PREFIX}{number}" for number in itertools.count())
        self.customised_names = set()
        self.exit_stack = ExitStack()
        self.directory = Path(self.exit_stack.enter_context(tempfile.TemporaryDirectory()))
        self.stderr = self.exit_stack.enter_context(redirect_stderr(io.StringIO()))

    def teardown(self):
        self.exit_stack.close()

    @initialize(model=models)
    def create_scene(self, model):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.ed.undo_push()
        run_operator("spgan.close_thumbnails")
        run_operator("spgan.generate", model="chair", seed=1, surface=self.is_meshed)
        run_operator("spgan.add_box", model=model)
        run_operator("spgan.fill_box", model=model, surface=self.is_meshed)

    @invariant()
    def check_scene(self):
        surfaces = checks.list_following_surfaces()
        assert "Traceback" not in self.stderr.getvalue(), self.stderr.getvalue()
        checks.assert_meshes_follow_shapes(surfaces)
        checks.assert_dimensions_hold(surfaces)

    def choose_object(self, index, predicate=bool, *other_indices):
        objects = checks.list_objects(predicate)
        if not objects:
            return None
        activate_objects(*(objects[i % len(objects)] for i in (index, *other_indices)))
        return bpy.context.object

    @contextmanager
    def expect_user_data_kept(self):
        expected = checks.list_user_data(self.customised_names)
        yield
        missing = expected - checks.list_user_data(self.customised_names)
        assert not missing, missing

    @contextmanager
    def expect_choices_kept(self):
        expected = checks.read_choices()
        yield
        missing = expected - checks.read_choices()
        assert not missing, missing

    @contextmanager
    def expect_shapes_unchanged(self, predicate=bool):
        expected = checks.read_shapes(predicate)
        with self.expect_user_data_kept():
            yield
        for name, actual in checks.read_shapes(lambda obj: obj.name in expected).items():
            assert actual.shape == expected[name].shape, name
            assert np.allclose(actual, expected[name], atol=2e-3), name
