"""A batch job of variations that are recombined from a library, without a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..assembly.library import PartLibrary
from ..assembly.recombining import build_variation, get_library_stem
from ..common.array_types import FloatArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import Mesh
from ..networks.prior import check_variety
from .job_settings import Item, Settings
from .surface_output import apply_surface_settings, compute_palette_colours


class LibraryOrigin(NamedTuple):
    """The `name` and the `hash` that stand for a model's in file names and in the manifest."""

    name: str
    hash: str


@dataclass(frozen=True)
class RecombinedOutput:
    """One variation, with the members of `ShapeOutput` that the writers of surfaces read."""

    model: LibraryOrigin
    settings: Settings
    item: Item
    library: PartLibrary
    is_point_cloud = False
    normals = None

    @cached_property
    def asset_mesh(self) -> AssetMesh:
        """The finished mesh, in metres."""
        variation = build_variation(self.library, self.item.seed, self.settings.variety)
        return apply_surface_settings(variation.mesh, self.settings)

    @property
    def mesh(self) -> Mesh:
        """The geometry of `asset_mesh`."""
        return Mesh(self.asset_mesh.vertices, self.asset_mesh.faces)

    @property
    def colours(self) -> FloatArray:
        """The (V, 4) base colours of `asset_mesh`."""
        return compute_palette_colours(self.asset_mesh, self.settings)


class RecombinationJob:
    """The variations of `seeds`, with the members of `Job` that `BatchWriter` reads."""

    def __init__(self, library: PartLibrary, seeds: Sequence[int], settings: Settings) -> None:
        check_variety(settings.variety)
        self.model = LibraryOrigin(get_library_stem(Path(library.name)), library.hash)
        self.settings = settings
        self._library = library
        self._seeds = seeds

    def iterate_items(self) -> Iterator[Item]:
        """Iterate over the items, in output order."""
        return map(Item, self._seeds)

    def create_output(self, item: Item) -> RecombinedOutput:
        """Return the variation of `item`, which is built on first access."""
        return RecombinedOutput(self.model, self.settings, item, self._library)

    def generate_outputs(self, items: Iterable[Item]) -> Iterator[RecombinedOutput]:
        """Iterate over the variations of `items`."""
        return map(self.create_output, items)
