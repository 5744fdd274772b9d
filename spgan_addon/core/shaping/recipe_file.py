"""The serialised form of a recipe and its keyframed states, as stored in a .blend file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.container import NamedArrays, StoredFormat, check_array_shape
from ..common.schema import Field, Schema, decode_finite_float
from ..models.point_model import PointModel
from ..recipe import (
    MAX_LAYERS,
    BaseShape,
    Dimensions,
    PartEdit,
    PartLayer,
    PartPin,
    PartSource,
    Recipe,
    SourceChoice,
)
from .timeline import BASE_TRACK_ID, Tracks, TrackState, get_states_by_track

RECIPE_FORMAT = StoredFormat("recipe", 1)
MAX_KEYFRAME_COUNT = 1000


def _decode_floats(array: NDArray[Any]) -> NDArray[np.float32]:
    return array.astype(np.float32)


def _decode_optional_floats(array: NDArray[Any] | None) -> NDArray[np.float32] | None:
    return None if array is None else _decode_floats(array)


def _decode_optional_indices(array: NDArray[Any] | None) -> NDArray[np.int16] | None:
    return None if array is None else array.astype(np.int16)


def _decode_dimensions(rows: list[list[float]]) -> Dimensions:
    values = np.array(rows, float)
    check_array_shape("dimensions", values, (2, 3))
    lengths, weights = values
    if not (np.isfinite(values) & (weights >= 0) & (weights <= 1) & (lengths >= 0)).all():
        raise ValueError(f"expected non-negative lengths and weights from 0 to 1, got {rows}")
    return Dimensions(tuple(lengths.tolist()), tuple(weights.tolist()))


def _decode_pin(
    library_hash: str,
    source: int,
    frames: list[float],
    roles: list[int],
    bounds: Sequence[float] = (),
    offsets: NDArray[Any] | None = None,
) -> PartPin:
    if len(bounds) not in (0, 6):
        raise ValueError(f"expected 0 or 6 bounds in a pin, got {len(bounds)}")
    return PartPin(
        str(library_hash),
        int(source),
        tuple(map(decode_finite_float, frames)),
        tuple(map(int, roles)),
        tuple(map(decode_finite_float, bounds)),
        None if offsets is None else np.asarray(offsets, "<f4").tobytes(),
    )


def _decode_part_edits(rows: list[Any]) -> tuple[PartEdit, ...]:
    return tuple(
        PartEdit(
            str(part), str(kind), None if pin is None else _decode_pin(*pin), bool(flag), str(role)
        )
        for part, kind, pin, flag, role in rows
    )


BASE_SCHEMA = Schema(
    BaseShape,
    Field("code", "latent", _decode_floats),
    Field("seed", "seed", int),
    Field("variety", "variety", decode_finite_float),
    Field("dimensions", "dimensions", _decode_dimensions, omit_none=True),
)
LAYER_SCHEMA = Schema(
    PartLayer,
    Field("id", "id", int),
    Field("name", "name", str),
    Field("weights", "weights", _decode_floats),
    Field("code", "latent", _decode_floats),
    Field("origin", "origin", _decode_floats),
    Field("seam", "seam", _decode_optional_floats),
    Field("residual", "residual", _decode_optional_floats),
    Field("sources", "sources", _decode_optional_indices),
    Field("seed", "seed", int),
    Field("strength", "strength", decode_finite_float),
    Field("influence", "influence", decode_finite_float),
    Field("muted", "muted", bool),
    Field("adaptive", "adaptive", bool),
    Field("bends", "is_offset", bool),
    Field("part_edits", "part_edits", _decode_part_edits, omit_none=True),
    Field("lock", "is_lock", bool, omit_none=True),
)


def _decode_part_sources(entries: dict[str, Any]) -> dict[str, tuple[PartSource, ...]]:
    return {
        key: tuple(PartSource(int(part), int(source), bool(flag)) for part, source, flag in rows)
        for key, rows in entries.items()
    }


SOURCE_CHOICE_SCHEMA = Schema(
    SourceChoice,
    Field("library", "library_hash", str),
    Field("sources", "sources", _decode_part_sources),
    Field("parts", "placed_parts", lambda parts: tuple(map(int, parts)), omit_none=True),
)


def _encode_state(state: TrackState) -> dict[str, Any]:
    if isinstance(state, BaseShape):
        return BASE_SCHEMA.encode_record(state)
    return LAYER_SCHEMA.encode_record(state)


def _check_layers(recipe: Recipe) -> None:
    layer_count = len(recipe.layers)
    if layer_count > MAX_LAYERS:
        raise ValueError(f"expected at most {MAX_LAYERS} layers, got {layer_count}")
    if len(get_states_by_track(recipe)) <= layer_count:
        layer_ids = [layer.id for layer in recipe.layers]
        raise ValueError(f"layer ids must be unique and not {BASE_TRACK_ID}, got {layer_ids}")


def _check_tracks(tracks: Tracks) -> None:
    if tracks and BASE_TRACK_ID not in tracks:
        raise ValueError(f"the base track {BASE_TRACK_ID} is missing")
    for track_id, states in tracks.items():
        if not 0 < len(states) <= MAX_KEYFRAME_COUNT:
            raise ValueError(
                f"track {track_id} must have 1 to {MAX_KEYFRAME_COUNT} keys, got {len(states)}"
            )


@dataclass(frozen=True, eq=False)
class StoredShape:
    """A shape's recipe and its keyframed states. `tracks` is empty if it is not animated."""

    recipe: Recipe
    tracks: Tracks = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        """Serialise the recipe and tracks."""
        arrays: NamedArrays = {}
        array_names: dict[tuple[Any, bytes], str] = {}

        def encode_value(value: Any) -> Any:
            """Replace an array by a reference. Equal arrays, as in most keys, are stored once."""
            if isinstance(value, tuple):
                return list(map(encode_value, value))
            if isinstance(value, bytes):
                value = np.frombuffer(value, "<f4")
            if not isinstance(value, np.ndarray):
                return value.item() if isinstance(value, np.generic) else value
            name = array_names.setdefault((value.shape, value.tobytes()), str(len(array_names)))
            arrays[name] = value
            return {"array": name}

        def encode_entry(state: TrackState) -> dict[str, Any]:
            return {key: encode_value(value) for key, value in _encode_state(state).items()}

        fields: dict[str, Any] = {
            "model_name": self.recipe.model_name,
            "model_hash": self.recipe.model_hash,
            "base": encode_entry(self.recipe.base),
            "layers": [encode_entry(layer) for layer in self.recipe.layers],
            "tracks": {
                key: [encode_entry(state) for state in states]
                for key, states in self.tracks.items()
            },
        }
        if self.recipe.source_choice is not None:
            fields["source_choice"] = SOURCE_CHOICE_SCHEMA.encode_record(self.recipe.source_choice)
        if self.recipe.locked_parts:
            fields["locked_parts"] = self.recipe.locked_parts
        return RECIPE_FORMAT.pack_content(fields, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> "StoredShape":
        """Decode and validate `data`. `source` identifies it in error messages."""
        fields, arrays = RECIPE_FORMAT.unpack_content(data, source)

        def decode_value(value: Any) -> Any:
            """A JSON object in `value` is a reference to an array."""
            if isinstance(value, list):
                return list(map(decode_value, value))
            return arrays[value["array"]] if isinstance(value, dict) else value

        def decode_state(schema: Schema[Any], entry: dict[str, Any]) -> Any:
            return schema.decode_record({key: decode_value(value) for key, value in entry.items()})

        with RECIPE_FORMAT.translate_decoding_errors(source):
            base = decode_state(BASE_SCHEMA, fields["base"])
            layers = tuple(decode_state(LAYER_SCHEMA, entry) for entry in fields["layers"])
            choice = fields.get("source_choice")
            recipe = Recipe(
                str(fields["model_name"]),
                str(fields["model_hash"]),
                base,
                layers,
                None if choice is None else SOURCE_CHOICE_SCHEMA.decode_record(choice),
                tuple(map(str, fields.get("locked_parts", ()))),
            )
            tracks = {}
            for key, entries in fields["tracks"].items():
                schema = BASE_SCHEMA if int(key) == BASE_TRACK_ID else LAYER_SCHEMA
                tracks[int(key)] = tuple(decode_state(schema, entry) for entry in entries)
            _check_layers(recipe)
            _check_tracks(tracks)
            return cls(recipe, tracks)

    def check_model_compatibility(self, model: PointModel, source: str) -> None:
        """Raise SpganError unless every array has the shape that `model` requires."""
        latent_shape = (model.file.architecture.latent_size,)
        point_count = len(model.sphere)
        expected_shapes = {
            "weights": (point_count,),
            "sources": (point_count,),
            "residual": (point_count, 3),
            "seam": (point_count, 3),
        }
        keyed_states = [state for states in self.tracks.values() for state in states]
        with RECIPE_FORMAT.translate_decoding_errors(source):
            for state in (*get_states_by_track(self.recipe).values(), *keyed_states):
                for name, value in _encode_state(state).items():
                    if isinstance(value, np.ndarray):
                        check_array_shape(name, value, expected_shapes.get(name, latent_shape))
                if isinstance(state, PartLayer) and not state.weights.max() > 0:
                    raise ValueError(f"layer '{state.name}' has no point with a positive weight")
