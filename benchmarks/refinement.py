"""How often choosing a kind, locking a part and setting dimensions succeed, on unseen seeds."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from spgan_addon.core import find_models, load_model
from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.resizing import measure_component_sections
from spgan_addon.core.assembly.tags import get_mesh_tags, list_part_kinds
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.edits import new_recipe, resample_part, set_dimensions
from spgan_addon.core.exploring import sliders
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.contacts import count_detached_groups, label_mesh_components
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.recipe import Recipe
from spgan_addon.core.refinement.locks import set_base, set_part_lock
from spgan_addon.core.refinement.part_kinds import set_part_kind
from spgan_addon.core.refinement.slider_labels import EXTENT_WORDS, compute_slider_labels

from .assembly import CONTACT_TOLERANCE, FIRST_SEED

KINDS_PER_SHAPE = 2
CHAIRS_PER_SEED = 5
MAX_RESIZE_FACTOR = 1.4
# A component is a rod or a board if its diameter is below this fraction of the shape's size.
MAX_THIN_DIAMETER = 0.06
THICKNESS_TOLERANCE = 0.05


def is_attached(mesh: AssetMesh) -> bool:
    """Return whether all components of `mesh` touch."""
    tolerance = CONTACT_TOLERANCE * compute_bounds_diagonal(mesh.vertices)
    return not count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], tolerance)


def has_equal_parts(first: AssetMesh, second: AssetMesh, parts: Iterable[str]) -> bool:
    """Return whether two meshes have the same vertices in `parts`, within 0.01 mm."""
    for part in parts:
        own, other = (
            mesh.vertices[np.array(mesh.part_names)[mesh.vertex_parts] == part]
            for mesh in (first, second)
        )
        if own.shape != other.shape or not np.allclose(own, other, atol=1e-5):
            return False
    return True


class Trials:
    """Runs edits on the shapes of one model, and appends each outcome to `outcomes`."""

    def __init__(
        self, model: PointModel, library: PartLibrary, outcomes: dict[str, list[float]]
    ) -> None:
        self.model = model
        self.library = library
        self.outcomes = outcomes

    def build_mesh(self, recipe: Recipe) -> AssetMesh:
        return assemble_point_shape(self.library, self.model, recipe).mesh

    def measure_kind(self, recipe: Recipe, part: str, kind: str, title: str) -> None:
        before = self.build_mesh(recipe)
        start = time.process_time()
        try:
            edited = set_part_kind(self.library, self.model, recipe, part, kind)
        except SpganError:
            self.outcomes[f"{title}: has the kind, attached"].append(False)
            return
        assembly = assemble_point_shape(self.library, self.model, edited)
        self.outcomes[f"{title}: ms"].append(1000 * (time.process_time() - start))
        actual_kind = get_mesh_tags(self.library, assembly)[part]
        has_kind = actual_kind != "none" if kind == "any" else actual_kind == kind
        others = set(before.part_names) - {part}
        self.outcomes[f"{title}: has the kind, attached"].append(
            has_kind and is_attached(assembly.mesh)
        )
        self.outcomes[f"{title}: others unchanged"].append(
            has_equal_parts(before, assembly.mesh, others)
        )

    def measure_lock(self, recipe: Recipe, part: str) -> None:
        before = self.build_mesh(recipe)
        locked = set_part_lock(self.library, self.model, recipe, part, True)
        base = new_recipe(self.model, recipe.base.seed + FIRST_SEED).base
        start = time.process_time()
        mesh = self.build_mesh(set_base(self.library, self.model, locked, base))
        self.outcomes["Lock: ms"].append(1000 * (time.process_time() - start))
        self.outcomes["Lock: part unchanged"].append(has_equal_parts(before, mesh, [part]))
        self.outcomes["Lock: attached"].append(is_attached(mesh))

    def measure_dimension(self, recipe: Recipe, axis: int, factor: float) -> None:
        before = self.build_mesh(recipe)
        length = factor * float(np.ptp(before.vertices[:, axis]))
        start = time.process_time()
        mesh = self.build_mesh(
            set_dimensions(recipe, [length if i == axis else None for i in range(3)])
        )
        self.outcomes["Dimension: ms"].append(1000 * (time.process_time() - start))
        error = abs(np.ptp(mesh.vertices[:, axis]) / length - 1)
        self.outcomes["Dimension: within 0.1%"].append(error < 0.001)
        self.outcomes["Dimension: attached"].append(is_attached(mesh))
        if len(mesh.vertices) == len(before.vertices):
            topology = (
                mesh.triangulate_faces()[0],
                label_mesh_components(len(mesh.vertices), mesh.faces),
            )
            old, new = (
                measure_component_sections(item.vertices, *topology)[1] for item in (before, mesh)
            )
            is_thin = (old > 0) & (
                old < MAX_THIN_DIAMETER * compute_bounds_diagonal(before.vertices)
            )
            changes = np.abs(new[is_thin] / old[is_thin] - 1)
            self.outcomes["Dimension: rods and boards within 5%"].extend(
                changes < THICKNESS_TOLERANCE
            )

    def measure_labels(self, recipe: Recipe) -> None:
        """Test each label that starts with an extent of the whole shape on the generated points."""
        basis = sliders(self.model)
        for label, direction in zip(
            compute_slider_labels(self.model), basis.directions, strict=True
        ):
            word = label.lower().split(",")[0]
            for axis in (axis for axis, words in enumerate(EXTENT_WORDS) if word in words):
                low, high = (
                    np.ptp(self.model.generate_grounded_points(recipe.base.latent + step)[:, axis])
                    for step in (-direction, direction)
                )
                self.outcomes["Slider: does what its label says"].append(
                    EXTENT_WORDS[axis][int(high > low)] == word
                )

    def measure_shape(self, seed: int) -> None:
        random = np.random.RandomState(seed + len(self.model.name))
        recipe = new_recipe(self.model, seed)
        assembly = assemble_point_shape(self.library, self.model, recipe)
        tags = get_mesh_tags(self.library, assembly)
        kinds = list_part_kinds(self.library)
        options = [(part, kind) for part in kinds for kind in kinds[part] if kind != tags.get(part)]
        for index in random.permutation(len(options))[:KINDS_PER_SHAPE]:
            part, kind = options[index]
            self.measure_kind(recipe, part, kind, "Kind")
        self.measure_lock(recipe, random.choice(assembly.mesh.part_names))
        self.measure_dimension(
            recipe, random.randint(3), MAX_RESIZE_FACTOR ** random.choice([-1, 1])
        )
        self.measure_labels(recipe)

    def measure_arms(self, seed: int) -> None:
        recipe = new_recipe(self.model, seed)
        if "arms" in self.build_mesh(recipe).part_names:
            self.measure_kind(recipe, "arms", "none", "Remove arms")
            return
        self.measure_kind(recipe, "arms", "any", "Add arms")
        mesh = self.build_mesh(resample_part(self.model, recipe, "arms", seed))
        self.outcomes["Resample absent arms: has arms"].append("arms" in mesh.part_names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="default: all point models with a library")
    parser.add_argument("--count", type=int, default=3, help="seeds per model")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    outcomes: dict[str, list[float]] = defaultdict(list)
    first_seed = arguments.first_seed
    for name in arguments.models or find_models():
        path = find_library_path(name)
        if path is None or not isinstance(model := load_model(name), PointModel):
            continue
        trials = Trials(model, load_library(path), outcomes)
        for seed in range(first_seed, first_seed + arguments.count):
            trials.measure_shape(seed)
        if name == "chair":
            for seed in range(first_seed, first_seed + CHAIRS_PER_SEED * arguments.count):
                trials.measure_arms(seed)
    print("| Measure | Result | Trials |\n|---|---|---|")
    for title, values in sorted(outcomes.items()):
        result = f"{np.median(values):.0f}" if title.endswith(": ms") else f"{np.mean(values):.0%}"
        print(f"| {title} | {result} | {len(values)} |")


if __name__ == "__main__":
    main()
