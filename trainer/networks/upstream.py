"""Conversion of the SP-GAN authors' generator checkpoints to this project's layers."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.networks.point_architecture import GLOBAL_WIDTHS, PointArchitecture

from .torch_operations import fold_batch_norm

UPSTREAM_LATENT_SIGMA = 0.2


def convert_upstream_generator(
    state: Mapping[str, Tensor], rotation: FloatArray
) -> tuple[PointArchitecture, dict[str, FloatArray]]:
    """Return the architecture and the float32 weights of the authors' generator.

    Args:
        state: The generator's state dictionary.
        rotation: (3, 3) signed permutation that makes the output upright. It commutes with the
            final tanh, so it is folded into the last layer.
    """
    source = {key.removeprefix("module."): value.detach().double() for key, value in state.items()}
    weights: dict[str, FloatArray] = {}

    def read_layer(name: str, norm_name: str | None = None) -> tuple[FloatArray, FloatArray]:
        weight = source[f"{name}.weight"].movedim(1, -1).flatten(1)
        bias = source[f"{name}.bias"]
        if norm_name:
            weight, bias = fold_batch_norm(weight, bias, source, f"{norm_name}.")
        return weight.numpy(), bias.numpy()

    def store_layer(name: str, weight: FloatArray, bias: FloatArray | None = None) -> None:
        weights[f"{name}.weight"] = weight.astype(np.float32)
        if bias is not None:
            weights[f"{name}.bias"] = bias.astype(np.float32)

    def store_split_layer(
        first_name: str, second_name: str, first_width: int, weight: FloatArray, bias: FloatArray
    ) -> None:
        """Store a layer on concatenated inputs as one layer for each input."""
        store_layer(first_name, weight[:, :first_width], bias)
        store_layer(second_name, weight[:, first_width:])

    store_split_layer("head.sphere", "head.code", 3, *read_layer("head.0"))
    store_layer("head.out", *read_layer("head.2"))
    for number in 1, 2:
        block = f"block{number}"
        edge_conv = f"EdgeConv{number}"
        weight, bias = read_layer(f"{edge_conv}.conv_x.0", f"{edge_conv}.conv_x.1")
        store_split_layer(f"{block}.centre", f"{block}.offset", weight.shape[1] // 2, weight, bias)
        store_layer(f"{block}.key", *read_layer(f"{edge_conv}.conv_w.0", f"{edge_conv}.conv_w.1"))
        store_layer(f"{block}.score", *read_layer(f"{edge_conv}.conv_w.3", f"{edge_conv}.conv_w.4"))
        store_layer(f"{block}.merge", *read_layer(f"{edge_conv}.conv_out"))
        weight, bias = read_layer(f"adain{number}.style")
        scale_weight, shift_weight = np.split(weight, 2)
        scale_bias, shift_bias = np.split(bias, 2)
        store_layer(f"adain{number}.scale", scale_weight, scale_bias)
        store_layer(f"adain{number}.shift", shift_weight, shift_bias)
    store_layer("global.0", *read_layer("global_conv.0", "global_conv.1"))
    store_layer("global.1", *read_layer("global_conv.3", "global_conv.4"))
    store_split_layer("tail.global", "tail.local", GLOBAL_WIDTHS[-1], *read_layer("tail.0"))
    store_layer("tail.0", *read_layer("tail.2"))
    weight, bias = read_layer("tail.4")
    store_layer("out", rotation @ weight, rotation @ bias)
    code_size = weights["head.code.weight"].shape[1]
    neighbour_count = source["EdgeConv1.conv_out.weight"].shape[-1]
    return PointArchitecture(latent_size=code_size, neighbours=neighbour_count), weights
