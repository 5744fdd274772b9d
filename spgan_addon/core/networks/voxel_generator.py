"""The 3D-BBGAN generators, written once for numpy and PyTorch.

The decoder "convolutions" is the paper's. "planes", of the fast preset, is a tri-plane decoder: it
computes features per axis from each slice's position in the box, sums pairs of axes into planes,
and multiplies each plane with the third axis. That suits the flat boards and straight legs of
furniture, at a fraction of the computation.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..geometry.boxes import GRID_RESOLUTION, compute_first_cell_index
from .backend import Backend, Tensor
from .layers import (
    MAX_LATENT_SIZE,
    LinearLayer,
    build_mlp_layers,
    check_choice,
    check_integer_range,
)

# The paper's density above which a voxel is occupied.
OCCUPANCY_THRESHOLD = 0.3
MAX_CLASS_COUNT = 1024
BOX_CORNERS_WIDTH = 6

DEFAULT_CONVOLUTION_WIDTH = 32
MAX_CONVOLUTION_WIDTH = 128
KERNEL_CELL_COUNT = 4**3
INITIAL_GRID_SIDE = 2

STYLE_WIDTH = 256
STYLE_DEPTH = 3
AXIS_WIDTH = 192
AXIS_DEPTH = 3
PLANE_WIDTH = 96
HARMONIC_COUNT = 12
# Besides the harmonics: position, inverse length, a constant, and two decays from each wall.
SLICE_ENCODING_WIDTH = 2 * HARMONIC_COUNT + 7
WALL_DECAY_CELL_COUNTS = (1, 4)
LEAKY_SLOPE = 0.1
# The two axes of each plane, then the axis that it is multiplied with.
PLANES = ("xyz", "xzy", "yzx")


@dataclass(frozen=True)
class VoxelArchitecture:
    """The hyperparameters of a voxel generator. The defaults are the paper's.

    Attributes:
        decoder: "convolutions" or "planes".
        latent_size: The length of a latent.
        classes: The length of the one-hot class input, or 0 if there is none.
        box: Condition on a bounding box. Without it, the paper's generator is 3D-IWGAN's.
        width: The channel count before the last convolution, or None for 3D-IWGAN's 32.
    """

    decoder: str = "convolutions"
    latent_size: int = 200
    classes: int = 0
    box: bool = True
    width: int | None = None

    def __post_init__(self) -> None:
        check_choice("'decoder'", self.decoder, ("convolutions", "planes"))
        check_integer_range("'code_size'", self.latent_size, 1, MAX_LATENT_SIZE)
        check_integer_range("'classes'", self.classes, 0, MAX_CLASS_COUNT)
        if self.width is not None:
            check_integer_range("'width'", self.width, 1, MAX_CONVOLUTION_WIDTH)

    @property
    def convolution_widths(self) -> tuple[int, ...]:
        """The channel count of each grid of the decoder "convolutions", coarsest first."""
        width = self.width or DEFAULT_CONVOLUTION_WIDTH
        return 8 * width, 4 * width, 2 * width, width, 1

    def build_layer_table(self) -> dict[str, LinearLayer]:
        """Return the layers by stored name."""
        input_width = self.latent_size + self.classes + BOX_CORNERS_WIDTH * self.box
        if self.decoder == "convolutions":
            dense_width = INITIAL_GRID_SIDE**3 * self.convolution_widths[0]
            table = {"dense": LinearLayer(input_width, dense_width, norm="dense")}
            for index, (width, next_width) in enumerate(pairwise(self.convolution_widths)):
                norm = f"up.{index}" if next_width > 1 else None
                table[f"up.{index}"] = LinearLayer(KERNEL_CELL_COUNT * width, next_width, norm=norm)
            return table
        table = build_mlp_layers("style", (input_width, *[STYLE_WIDTH] * STYLE_DEPTH))
        for axis in "xyz":
            table[f"{axis}.place"] = LinearLayer(SLICE_ENCODING_WIDTH, AXIS_WIDTH)
            table[f"{axis}.scale"] = LinearLayer(STYLE_WIDTH, AXIS_WIDTH)
            table[f"{axis}.shift"] = LinearLayer(STYLE_WIDTH, AXIS_WIDTH)
            table |= build_mlp_layers(axis, (AXIS_WIDTH,) * (AXIS_DEPTH + 1))
        for plane in PLANES:
            table |= {f"{plane}.{axis}": LinearLayer(AXIS_WIDTH, PLANE_WIDTH) for axis in plane}
        return table


@cache
def _build_slice_encodings() -> FloatArray:
    """Encode each slice's position in a box. Indexed by the box's length in cells, then slice."""
    lengths = np.arange(GRID_RESOLUTION + 1).clip(1)[:, None]
    from_start = np.arange(GRID_RESOLUTION) - compute_first_cell_index(lengths)
    from_end = lengths - 1 - from_start
    is_inside = (from_start >= 0) & (from_end >= 0)
    positions = (2 * from_start + 1) / lengths - 1
    phases = np.pi / 2 * positions[..., None] * np.arange(1, HARMONIC_COUNT + 1)
    wall_decays = [
        np.exp(-distances.clip(0) / decay_cell_count)
        for distances in (from_start, from_end)
        for decay_cell_count in WALL_DECAY_CELL_COUNTS
    ]
    inverse_lengths = 8 / (lengths + 4)
    scalars = np.stack(np.broadcast_arrays(positions, inverse_lengths, 1, *wall_decays), -1)
    encodings = np.concatenate([scalars, np.sin(phases), np.cos(phases)], -1)
    return np.asarray(encodings * is_inside[..., None], np.float32)


def compute_box_corners(architecture: VoxelArchitecture, cell_counts: IntArray) -> FloatArray:
    """Return the (S, 6) corners, from -1 to 1, of boxes of (S, 3) `cell_counts`.

    The result is (S, 0) if `architecture` has no box input.
    """
    first_indices = compute_first_cell_index(cell_counts)
    corner_indices = np.concatenate([first_indices, first_indices + cell_counts], 1)
    corners = (2 * corner_indices / GRID_RESOLUTION - 1).astype(np.float32)
    return corners[:, : BOX_CORNERS_WIDTH * architecture.box]


def build_box_inputs(
    architecture: VoxelArchitecture, cell_counts: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the corners and the (S, 3, 32, 31) slice encodings of boxes of (S, 3) cells."""
    lengths = cell_counts if architecture.box else np.full_like(cell_counts, GRID_RESOLUTION)
    return compute_box_corners(architecture, cell_counts), _build_slice_encodings()[lengths]


def compute_logits(
    architecture: VoxelArchitecture,
    backend: Backend,
    latents: Tensor,
    corners: Tensor,
    slice_encodings: Tensor,
) -> Tensor:
    """Return the (S, 32, 32, 32) logits, indexed x, y, z.

    Args:
        architecture: The generator's hyperparameters.
        backend: Holds the generator's weights.
        latents: (S, latent_size + classes) latents, each followed by its class weights.
        corners: The first result of `build_box_inputs`.
        slice_encodings: Its second result, which only the decoder "planes" uses.
    """
    inputs = backend.concatenate_channels(latents, corners)
    if architecture.decoder == "convolutions":
        return _decode_convolutions(backend, inputs, architecture.convolution_widths)
    return _decode_planes(backend, inputs, slice_encodings)


def _decode_convolutions(backend: Backend, inputs: Tensor, widths: tuple[int, ...]) -> Tensor:
    x = backend.apply_batch_norm("dense", backend.apply_linear("dense", inputs))
    x = x.reshape(-1, *[INITIAL_GRID_SIDE] * 3, widths[0])
    for index in range(len(widths) - 1):
        name = f"up.{index}"
        x = backend.apply_batch_norm(
            name, backend.upsample_grid(name, backend.apply_leaky_relu(x, 0.0))
        )
    return x[..., 0]


def _decode_planes(backend: Backend, inputs: Tensor, slice_encodings: Tensor) -> Tensor:
    x = inputs
    for index in range(STYLE_DEPTH):
        x = backend.apply_leaky_relu(backend.apply_linear(f"style.{index}", x), LEAKY_SLOPE)
    style = x[:, None]
    axis_features = {}
    for axis_index, axis in enumerate("xyz"):
        x = backend.apply_linear(f"{axis}.place", slice_encodings[:, axis_index])
        x = x * backend.apply_linear(f"{axis}.scale", style)
        x = backend.apply_leaky_relu(x + backend.apply_linear(f"{axis}.shift", style), LEAKY_SLOPE)
        for index in range(AXIS_DEPTH):
            x = x + backend.apply_leaky_relu(
                backend.apply_linear(f"{axis}.{index}", x), LEAKY_SLOPE
            )
        axis_features[axis] = x

    def compute_plane_volume(plane: str) -> Tensor:
        rows, columns, depths = (
            backend.apply_linear(f"{plane}.{axis}", axis_features[axis]) for axis in plane
        )
        features = backend.apply_leaky_relu(rows[:, :, None] + columns[:, None], 0.0)
        volume = backend.multiply_batched_matrices(
            features.reshape(-1, GRID_RESOLUTION**2, PLANE_WIDTH), depths
        )
        return volume.reshape(-1, GRID_RESOLUTION, GRID_RESOLUTION, GRID_RESOLUTION)

    xyz, xzy, yzx = map(compute_plane_volume, PLANES)
    return xyz + xzy.swapaxes(2, 3) + yzx.swapaxes(2, 3).swapaxes(1, 2)


def compute_density(architecture: VoxelArchitecture, backend: Backend, logits: Tensor) -> Tensor:
    """Apply the output activation: the paper's tanh, for targets of 0 and 1, or else a sigmoid."""
    if architecture.decoder == "convolutions":
        return backend.apply_tanh(logits)
    return 0.5 + 0.5 * backend.apply_tanh(0.5 * logits)
