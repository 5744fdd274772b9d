"""The immutable description of a shape: a base latent and an ordered list of part layers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from .common.array_types import FloatArray, IntArray

NO_SEED = -1
MAX_LAYERS = 256
# The kind of a part that a shape lacks.
ABSENT_KIND = "none"
# Stands for the best-fitting kind that is not `ABSENT_KIND`.
ANY_KIND = "any"


class Dimensions(NamedTuple):
    """The exact width, depth and height of a shape.

    Attributes:
        lengths: Metres along X, Y and Z.
        weights: For each axis, 1 if it has its length and 0 if it is free. Other values occur
            only between keys.
    """

    lengths: tuple[float, ...]
    weights: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class BaseShape:
    """The (latent_size,) latent of the unedited shape, and the seed and variety it came from.

    `dimensions` are those of the shape with its layers. They are here so that keys include them.
    """

    latent: FloatArray
    seed: int = NO_SEED
    variety: float = 1.0
    dimensions: Dimensions | None = None


class PartPin(NamedTuple):
    """The exact geometry and materials of an assembled part.

    Attributes:
        library_hash: Identifies the part's library.
        source: The index of its source there.
        frames: The flattened (C, 4, 3) frames of its components, in metres.
        roles: For each material role of the library, the one that the part uses instead.
        bounds: The flattened (2, 3) bounds of its shape in metres, with zeros along the axes that
            have no exact dimension. Empty if no axis has one.
        offsets: The little-endian float32 (V, 3) offsets of its vertices in the source's space,
            which apply before `frames`. None if all are zero.
    """

    library_hash: str
    source: int
    frames: tuple[float, ...]
    roles: tuple[int, ...]
    bounds: tuple[float, ...] = ()
    offsets: bytes | None = None


class PartEdit(NamedTuple):
    """Gives the assembled `part` the `pin` or, without a usable one, the `kind`.

    An edit that is not `is_required` only records the part that pinned parts were attached to.
    A `role` replaces the main material role of a part that is chosen by its kind.
    """

    part: str
    kind: str
    pin: PartPin | None = None
    is_required: bool = True
    role: str = ""


@dataclass(frozen=True, eq=False)
class PartLayer:
    """Replaces a region of the shape below it with the points of another latent.

    Attributes:
        id: Positive and unique in the recipe. It identifies the layer's track.
        name: The label in the layer list.
        weights: (N,) region weights from 0 to 1.
        latent: The latent at influence 1.
        origin: The latent at influence 0.
        seam: (N, 3) points on which the seam is solved. None uses the points of `latent`.
        residual: (N, 3) offsets from grafting or a donor's edits, scaled by the influence.
        sources: (N,) donor index of each point, if the layer is grafted.
        seed: The seed of a resampled layer, or `NO_SEED`.
        strength: How far `latent` lies from `origin` (0) towards the seed's donor (1).
        influence: The blend factor, from 0 to 1.
        muted: The layer has no effect.
        adaptive: Latents are mixed per point, as in the paper, and no seam is solved.
        is_offset: The layer only adds its residual.
        part_edits: What the layer does to an assembled mesh. Such a layer is an offset, whose
            residual makes the points follow that mesh.
        is_lock: True if the layer restores locked parts. A new seed replaces such a layer.
    """

    id: int
    name: str
    weights: FloatArray
    latent: FloatArray
    origin: FloatArray
    seam: FloatArray | None = None
    residual: FloatArray | None = None
    sources: IntArray | None = None
    seed: int = NO_SEED
    strength: float = 1.0
    influence: float = 1.0
    muted: bool = False
    adaptive: bool = False
    is_offset: bool = False
    part_edits: tuple[PartEdit, ...] | None = None
    is_lock: bool | None = None

    @property
    def effective_influence(self) -> float:
        """The influence, or 0 if the layer is muted."""
        return 0.0 if self.muted else self.influence


class PartSource(NamedTuple):
    """A library's `part` and the `source` that supplies it, fitted alone if `is_partial`."""

    part: int
    source: int
    is_partial: bool


@dataclass(frozen=True)
class SourceChoice:
    """The sources of an assembled mesh, in the library with the hash `library_hash`.

    `sources` has an entry for the base and for each layer. Its key is a digest of that state, so
    an edit leaves the entries that it outdates unused. `placed_parts` are those of the finished
    mesh, so that its tags are known without assembling it.
    """

    library_hash: str
    sources: Mapping[str, tuple[PartSource, ...]]
    placed_parts: tuple[int, ...] | None = None

    def get_part_sources(self, parts: Iterable[int]) -> dict[int, int]:
        """Return the source of each of `parts`, by the last entry that supplies it.

        A part that is too small to have a sample has no entry, and comes with the first source.
        """
        entries = [entry for entries in self.sources.values() for entry in entries]
        sources = {entry.part: entry.source for entry in entries}
        return {part: sources.get(part, entries[0].source) for part in sorted(parts) if entries}


@dataclass(frozen=True, eq=False)
class Recipe:
    """A shape of the model with the hash `model_hash`.

    `layers` go from bottom to top. `locked_parts` are the names of those that a new seed keeps.
    """

    model_name: str
    model_hash: str
    base: BaseShape
    layers: tuple[PartLayer, ...] = ()
    source_choice: SourceChoice | None = None
    locked_parts: tuple[str, ...] = ()

    def replace_layer(self, index: int, layer: PartLayer | None) -> "Recipe":
        """Return a copy with the layer at `index` replaced, or removed if `layer` is None."""
        layers = list(self.layers)
        if layer is None:
            del layers[index]
        else:
            layers[index] = layer
        return replace(self, layers=tuple(layers))

    def move_layer(self, index: int, new_index: int) -> "Recipe":
        """Return a copy with the layer at `index` moved to `new_index`."""
        layers = list(self.layers)
        layers.insert(new_index, layers.pop(index))
        return replace(self, layers=tuple(layers))

    def replace_dimensions(self, dimensions: Dimensions | None) -> "Recipe":
        """Return a copy with `dimensions`."""
        return replace(self, base=replace(self.base, dimensions=dimensions))

    def truncate_layers(self, index: int) -> "Recipe":
        """Return a copy with only the layers below `index`."""
        return replace(self, layers=self.layers[:index])


def interpolate_linearly(
    start: FloatArray, end: FloatArray, fraction: float | FloatArray
) -> FloatArray:
    """Interpolate linearly in the dtype of `start`. The result is exact at 0 and at 1."""
    return ((1 - fraction) * start + fraction * end).astype(start.dtype)
