"""Labels for the sliders of any point model, from what each one measurably changes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.cache import memoise_by_content
from ..exploring import generate_subsampled_shapes, sample_latent_space, sliders
from ..models.point_model import PointModel

PROBE_COUNT = 12
PROBE_POINT_COUNT = 96
# The distance of each probe from its sample, in standard deviations.
PROBE_STEP = 1.0
MIN_REGION_POINT_COUNT = 12
# The mean changes that count as an effect of size 1: of a log extent, of a mean position in the
# shape's box, and of a probability.
UNIT_EXTENT_CHANGE = 0.2
UNIT_PART_EXTENT_CHANGE = 0.35
UNIT_PROFILE_CHANGE = 0.12
UNIT_PROBABILITY_CHANGE = 0.35
MIN_EFFECT_SIZE = 0.1
# A second effect is named if it has this fraction of the size of the first.
MIN_SECOND_EFFECT_RATIO = 0.35
MAX_LABEL_LENGTH = 30
# For each axis, the words for a decrease and for an increase.
EXTENT_WORDS = (("narrower", "wider"), ("shallower", "deeper"), ("lower", "taller"))
PROFILE_WORDS = (
    ("bottom-heavy", "top-heavy"),
    ("front-heavy", "back-heavy"),
    ("leaning forward", "leaning back"),
    ("tapered upwards", "flared upwards"),
)
SIZE_WORDS = ("smaller", "larger")
UNNAMED_TAG_KEYS = ("kind", "style")


class Effect(NamedTuple):
    """What raising a slider does, as `text`, and the `size` of that effect."""

    size: float
    text: str


def _summarise_changes(changes: FloatArray) -> FloatArray:
    """Return the mean of (P, ...) `changes`, reduced if the probes disagree in sign."""
    return np.asarray(changes.mean(0) * np.abs(changes.mean(0)) / (np.abs(changes).mean(0) + 1e-9))


def _measure_extent_changes(shapes: FloatArray, mask: BoolArray) -> FloatArray:
    """Return the (P, 3) changes in log extent of the masked points of (2, P, M, 3) `shapes`."""
    extents = np.log(np.ptp(shapes[:, :, mask], axis=2).clip(1e-6))
    return np.asarray(extents[1] - extents[0])


def _list_extent_effects(changes: FloatArray, unit: float, suffix: str = "") -> Iterator[Effect]:
    means = _summarise_changes(changes)
    if abs(means.mean()) > 2 * np.ptp(means):
        yield Effect(abs(means).max() / unit, SIZE_WORDS[int(means[0] > 0)] + suffix)
        return
    for words, mean in zip(EXTENT_WORDS, means, strict=True):
        yield Effect(abs(mean) / unit, words[int(mean > 0)] + suffix)


def _list_profile_effects(shapes: FloatArray) -> Iterator[Effect]:
    """Yield the changes in how the upper half of (2, P, M, 3) `shapes` relates to the lower."""
    lower = shapes.min(2, keepdims=True)
    positions = (shapes - lower) / np.ptp(shapes, axis=2, keepdims=True).clip(1e-6) - 0.5
    x, y, z = np.moveaxis(positions, -1, 0)
    levels = np.sign(z - np.median(z, axis=2, keepdims=True))
    measures = np.stack([z, y, 2 * levels * y, 2 * levels * np.abs(x)], -1).mean(2)
    means = _summarise_changes(measures[1] - measures[0])
    for words, mean in zip(PROFILE_WORDS, means, strict=True):
        yield Effect(abs(mean) / UNIT_PROFILE_CHANGE, words[int(mean > 0)])


def _list_tag_effects(model: PointModel, latents: FloatArray, keys: list[str]) -> Iterator[Effect]:
    """Yield for each of `keys` the value that loses most, and the one that gains most."""
    before, after = map(model.predict_tag_probabilities, latents)
    for key in keys:
        changes = (after[key] - before[key]).mean(0)
        values = model.tag_vocabulary[key]
        prefix = "" if key in UNNAMED_TAG_KEYS else f"{key}: "
        text = (
            f"{prefix}{values[changes.argmin()] or 'none'} to {values[changes.argmax()] or 'none'}"
        )
        yield Effect(min(changes.max(), -changes.min()) / UNIT_PROBABILITY_CHANGE, text)


def _list_effects(
    model: PointModel, direction: FloatArray, weights: FloatArray | None
) -> list[Effect]:
    """Return the effects of `direction` on the shape or on a region, the largest first."""
    steps = np.array([-PROBE_STEP, PROBE_STEP], np.float32)[:, None, None] * direction
    latents = (sample_latent_space(model).latents + steps).astype(np.float32)
    probe_count = PROBE_COUNT if model.supports_arbitrary_sphere_points else 2
    probes = latents[:, :probe_count].reshape(2 * probe_count, -1)
    shapes, indices = generate_subsampled_shapes(model, probes, PROBE_POINT_COUNT)
    if weights is None:
        shapes = shapes * model.predict_scales(probes)[:, None, None]
    shapes = shapes.reshape(2, probe_count, -1, 3)
    region = np.ones(len(model.sphere), bool) if weights is None else weights > 0.5
    effects: list[Effect] = []
    keys = list(model.tag_vocabulary)
    if region[indices].sum() >= MIN_REGION_POINT_COUNT:
        changes = _measure_extent_changes(shapes, region[indices])
        effects += _list_extent_effects(changes, UNIT_EXTENT_CHANGE)
        effects += _list_profile_effects(shapes[:, :, region[indices]])
    if weights is None:
        for name, mask in model.file.parts.items():
            if mask[indices].sum() >= MIN_REGION_POINT_COUNT:
                part_changes = _measure_extent_changes(shapes, mask[indices])
                # Only what a part changes beyond the whole shape is its own effect.
                own_changes = part_changes - changes.clip(*np.sort([0 * changes, part_changes], 0))
                effects += _list_extent_effects(own_changes, UNIT_PART_EXTENT_CHANGE, f" {name}")
    else:
        parts = model.file.parts
        keys = [key for key in keys if key in parts and region[parts[key]].mean() > 0.5]
    effects += _list_tag_effects(model, latents, keys)
    return sorted((effect for effect in effects if effect.size >= MIN_EFFECT_SIZE), reverse=True)


def _compose_label(effects: list[Effect], used_labels: list[str]) -> str | None:
    """Return the first label for `effects` that is not in `used_labels`."""
    labels = []
    for index, first in enumerate(effects):
        pairs = [(second, f"{first.text}, {second.text}") for second in effects[index + 1 :]]
        pairs = [
            (second, text)
            for second, text in pairs
            if len(text) <= MAX_LABEL_LENGTH and second.text.split()[0] != first.text.split()[0]
        ]
        labels += [
            text for second, text in pairs if second.size >= MIN_SECOND_EFFECT_RATIO * first.size
        ]
        labels += [first.text, *(text for _, text in pairs)]
    return next((label for label in map(str.capitalize, labels) if label not in used_labels), None)


@memoise_by_content(64)
def compute_slider_labels(model: PointModel, weights: FloatArray | None = None) -> tuple[str, ...]:
    """Return for each of `sliders(model, weights)` a distinct label of what raising it does.

    A label names the largest changes in extents and tags, such as "Taller, narrower". A slider
    without a measurable one is "Detail" and its number.
    """
    labels: list[str] = []
    for number, direction in enumerate(sliders(model, weights).directions, 1):
        effects = _list_effects(model, direction, weights)
        labels.append(_compose_label(effects, labels) or f"Detail {number}")
    return tuple(labels)
