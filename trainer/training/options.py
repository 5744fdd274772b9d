"""The presets, and the resolved options that are saved with a run."""

from dataclasses import dataclass, field, replace
from typing import Any

from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.formats.voxel_model_file import VoxelModelFile
from spgan_addon.core.networks.point_architecture import PointArchitecture

from .presets import Hyperparameters, resolve_hyperparameters

POINT_ARCHITECTURES = {
    "paper": PointArchitecture(),
    "fast": PointArchitecture(
        latent_size=38,
        mapping=(256, 256, 256),
        frequencies=32,
        block="mlp",
        neighbours=6,
        feature_neighbours=False,
        pooling="mean",
        batch_norm=False,
        refiner=(128, 128, 64),
    ),
}
# The fraction of a run that is spent fitting, before the adversarial stage.
POINT_FIT_FRACTIONS = {"paper": 0.0, "fast": 0.8}
VOXEL_FIT_FRACTIONS = {"paper": 0.0, "fast": 0.65}


@dataclass(frozen=True)
class Options:
    """The options that determine what a run learns. A run resumes only with the same options.

    `resolve_for_points` and `resolve_for_voxels` fill in the preset's defaults.
    """

    preset: str = "fast"
    minutes: float = 20.0
    steps: int | None = None
    fit_fraction: float | None = None
    seed: int = 0
    mirror: bool | None = None
    block: str | None = None
    adain: bool = True
    point_scores: bool = True
    cube: bool = False
    init: str | None = None
    box: bool = True
    points: int | None = None
    overrides: dict[str, float] = field(default_factory=dict)
    hyperparameters: Hyperparameters = field(default_factory=dict)

    def serialise_fields(self) -> dict[str, Any]:
        """Return the options by their keys in checkpoints, options.json and model cards."""
        return {
            "preset": self.preset,
            "minutes": self.minutes,
            "steps": self.steps,
            "fit_share": self.fit_fraction,
            "seed": self.seed,
            "mirror": self.mirror,
            "block": self.block,
            "adain": self.adain,
            "point_scores": self.point_scores,
            "cube": self.cube,
            "init": self.init,
            "box": self.box,
            "points": self.points,
            "overrides": self.overrides,
            "hyperparameters": self.hyperparameters,
        }

    def resolve_for_points(
        self,
        is_symmetric: bool,
        initial_file: PointModelFile | None = None,
        device_type: str = "cpu",
    ) -> "Options":
        """Fill in the defaults, given the symmetry of the set and the model to fine-tune."""
        if initial_file:
            if self.points not in (None, len(initial_file.sphere)):
                raise SpganError(
                    f"--points: the model of --init has {len(initial_file.sphere)} points, "
                    f"got {self.points}"
                )
            initial = initial_file.architecture
            self = replace(self, mirror=initial.mirror, block=initial.block, adain=initial.adain)
        return replace(
            self,
            fit_fraction=POINT_FIT_FRACTIONS[self.preset]
            if self.fit_fraction is None
            else self.fit_fraction,
            mirror=(is_symmetric and self.preset == "fast") if self.mirror is None else self.mirror,
            block=self.block or POINT_ARCHITECTURES[self.preset].block,
            hyperparameters=resolve_hyperparameters(
                "points", self.preset, self.overrides, device_type
            ),
        )

    def resolve_for_voxels(
        self, initial_file: VoxelModelFile | None = None, device_type: str = "cpu"
    ) -> "Options":
        """Fill in the defaults. A model to fine-tune determines the preset."""
        if self.points:
            raise SpganError("--points applies to point models, and this set holds voxels")
        if initial_file:
            preset = "fast" if initial_file.architecture.decoder == "planes" else "paper"
            self = replace(self, preset=preset, box=initial_file.architecture.box)
        if self.preset == "paper" and self.fit_fraction:
            raise SpganError("the paper's voxel generator has no fit stage; omit --fit-share")
        fraction = (
            VOXEL_FIT_FRACTIONS[self.preset] if self.fit_fraction is None else self.fit_fraction
        )
        hyperparameters = resolve_hyperparameters(
            "voxels", self.preset, self.overrides, device_type
        )
        return replace(self, fit_fraction=fraction, hyperparameters=hyperparameters)

    def build_architecture(self) -> PointArchitecture:
        """Return the architecture of a new point generator."""
        preset = POINT_ARCHITECTURES[self.preset]
        block = self.block or preset.block
        neighbours = self.hyperparameters.get("neighbour_count", preset.neighbours)
        return replace(
            preset, block=block, neighbours=neighbours, adain=self.adain, mirror=bool(self.mirror)
        )
