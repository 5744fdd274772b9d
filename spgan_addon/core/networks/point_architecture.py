"""The hyperparameters of an SP-GAN generator, and the layers that they define."""

from dataclasses import dataclass

from .layers import (
    MAX_LATENT_SIZE,
    LinearLayer,
    build_mlp_layers,
    check_choice,
    check_integer_range,
)

BLOCK_TYPES = ("attention", "edgeconv", "mlp")
STYLE_WIDTH = 128
BLOCK_WIDTHS = (64, 128)
GLOBAL_WIDTHS = (128, 512)
REFINER_FREQUENCY_COUNT = 30
MAX_FREQUENCY_COUNT = 256
MAX_NEIGHBOUR_COUNT = 64
MAX_MLP_DEPTH = 16
MAX_MLP_WIDTH = 2048


@dataclass(frozen=True)
class PointArchitecture:
    """The hyperparameters of a point generator. The defaults are the paper's.

    Attributes:
        latent_size: The length of a latent.
        mapping: The widths of the MLP that a latent passes through first.
        frequencies: The number of Fourier features of a sphere point.
        block: The type of the two feature blocks. All but "mlp" use a k-NN graph.
        neighbours: The k of that graph.
        feature_neighbours: Build the second block's graph in feature space, not on the sphere.
        adain: Inject the latent by adaptive instance norm, instead of by concatenation.
        pooling: The reduction over the points that gives the global feature: "max" or "mean".
        batch_norm: Train the graph blocks and the global MLP with batch norm.
        tail: The widths of the MLP that outputs positions.
        refiner: The widths of an optional MLP that corrects those positions.
        mirror: Generate half of the sphere's points, and reflect them in x.
    """

    latent_size: int = 128
    mapping: tuple[int, ...] = ()
    frequencies: int = 0
    block: str = "attention"
    neighbours: int = 20
    feature_neighbours: bool = True
    adain: bool = True
    pooling: str = "max"
    batch_norm: bool = True
    tail: tuple[int, ...] = (256, 64)
    refiner: tuple[int, ...] = ()
    mirror: bool = False

    def __post_init__(self) -> None:
        check_integer_range("'code_size'", self.latent_size, 1, MAX_LATENT_SIZE)
        check_integer_range("'frequencies'", self.frequencies, 0, MAX_FREQUENCY_COUNT)
        check_integer_range("'neighbours'", self.neighbours, 1, MAX_NEIGHBOUR_COUNT)
        _check_mlp_widths("mapping", self.mapping, min_depth=0)
        _check_mlp_widths("tail", self.tail, min_depth=1)
        _check_mlp_widths("refiner", self.refiner, min_depth=0)
        check_choice("'block'", self.block, BLOCK_TYPES)
        check_choice("'pooling'", self.pooling, ("max", "mean"))

    def build_layer_table(self) -> dict[str, LinearLayer]:
        """Return the layers by stored name. A concatenated input has one layer per component."""
        encoding_width = 3 + 2 * self.frequencies
        latent_width = (self.latent_size, *self.mapping)[-1]
        block1_width, block2_width = BLOCK_WIDTHS
        table = build_mlp_layers("mapping", (self.latent_size, *self.mapping))
        if self.frequencies:
            table["fourier"] = LinearLayer(3, self.frequencies, bias=False)
        if self.adain:
            table["head.sphere"] = LinearLayer(encoding_width, STYLE_WIDTH)
            table["head.code"] = LinearLayer(latent_width, STYLE_WIDTH, bias=False)
            table["head.out"] = LinearLayer(STYLE_WIDTH, STYLE_WIDTH)
            for number, width in enumerate(BLOCK_WIDTHS, 1):
                table[f"adain{number}.scale"] = LinearLayer(STYLE_WIDTH, width)
                table[f"adain{number}.shift"] = LinearLayer(STYLE_WIDTH, width)
        input_width = encoding_width if self.adain else encoding_width + latent_width
        table |= self._build_block_layers("block1", input_width, block1_width)
        table |= self._build_block_layers("block2", block1_width, block2_width)
        table |= build_mlp_layers("global", (block2_width, *GLOBAL_WIDTHS), self.batch_norm)
        table["tail.global"] = LinearLayer(GLOBAL_WIDTHS[-1], self.tail[0])
        table["tail.local"] = LinearLayer(block2_width, self.tail[0], bias=False)
        if self.mapping:
            table["tail.code"] = LinearLayer(latent_width, self.tail[0], bias=False)
        table |= build_mlp_layers("tail", self.tail)
        table["out"] = LinearLayer(self.tail[-1], 3)
        if self.refiner:
            table |= self._build_refiner_layers(latent_width)
        return table

    def _build_refiner_layers(self, latent_width: int) -> dict[str, LinearLayer]:
        return {
            "refiner.fourier": LinearLayer(3, REFINER_FREQUENCY_COUNT, bias=False),
            "refiner.place": LinearLayer(
                3 + 2 * REFINER_FREQUENCY_COUNT, self.refiner[0], bias=False
            ),
            "refiner.local": LinearLayer(self.tail[-1], self.refiner[0], bias=False),
            "refiner.code": LinearLayer(latent_width, self.refiner[0]),
            **build_mlp_layers("refiner", self.refiner),
            "refiner.out": LinearLayer(self.refiner[-1], 3),
        }

    def _build_block_layers(
        self, name: str, input_width: int, width: int
    ) -> dict[str, LinearLayer]:
        if self.block == "mlp":
            return build_mlp_layers(name, (input_width, width, width))

        def get_norm_name(suffix: str) -> str | None:
            return f"{name}.{suffix}" if self.batch_norm else None

        table = {
            f"{name}.centre": LinearLayer(input_width, width, norm=get_norm_name("edge")),
            f"{name}.offset": LinearLayer(
                input_width, width, bias=False, norm=get_norm_name("edge")
            ),
        }
        if self.block == "attention":
            table[f"{name}.key"] = LinearLayer(input_width, width // 2, norm=get_norm_name("key"))
            table[f"{name}.score"] = LinearLayer(width // 2, width, norm=get_norm_name("score"))
            table[f"{name}.merge"] = LinearLayer(self.neighbours * width, width)
        return table


def _check_mlp_widths(name: str, widths: tuple[int, ...], min_depth: int) -> None:
    check_integer_range(f"the length of '{name}'", len(widths), min_depth, MAX_MLP_DEPTH)
    for width in widths:
        check_integer_range(f"each width of '{name}'", width, 1, MAX_MLP_WIDTH)
