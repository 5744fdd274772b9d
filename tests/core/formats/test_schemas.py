"""The stored keys and file names of release 0.1.0. A failure here means a format has changed."""

import hashlib
import json
import re
from dataclasses import dataclass

import numpy as np
import pytest
from support.stored_releases import read_member

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.common.container import StoredFormat
from spgan_addon.core.common.schema import Field, Schema
from spgan_addon.core.formats import model_file
from spgan_addon.core.models.registry import decode_model
from spgan_addon.core.recipe import BaseShape, PartLayer, Recipe
from spgan_addon.core.shaping import recipe_file
from spgan_addon.core.shaping.recipe_file import StoredShape
from trainer.cli import main

MODEL_KEYS = {"format", "version", "checksum", "kind", "architecture", "about"}
PRIOR_KEYS = {"prior.means", "prior.neighbours", "prior.spread", "prior.deviation"}
MANIFEST_KEYS = {"version", "file", "model", "model_hash", "options"}


def read_model_keys(name):
    """Return the header of a rewritten model, and its array names without weights or indices."""
    file = decode_model(name, read_member("0.1.0", f"{name}.safetensors"), name).file
    fields, arrays = model_file.MODEL_FORMAT.unpack_content(file.to_bytes(), name)
    names = {re.sub(r"\d+", "N", name) for name in arrays if not name.startswith("generator.")}
    return fields, names


def build_stored_shape():
    """Every field differs from its default."""
    latent = np.arange(4, dtype=np.float32)
    points = np.arange(6, dtype=np.float32).reshape(2, 3)
    base = BaseShape(latent, seed=7, variety=1.5)
    layer = PartLayer(
        id=3,
        name="legs",
        weights=np.ones(2, np.float32),
        latent=latent + 1,
        origin=latent,
        seam=points,
        residual=points + 1,
        sources=np.array([1, 0], np.int16),
        seed=5,
        strength=0.5,
        influence=0.25,
        muted=True,
        adaptive=True,
        is_offset=True,
    )
    return StoredShape(Recipe("chair", "0123", base, (layer,)), {0: (base,), 3: (layer,)})


def generate_manifest_entry(output_directory, options):
    assert main(["generate", f"--out={output_directory}", *options.split()]) == 0
    return json.loads((output_directory / "manifest.jsonl").read_bytes().splitlines()[0])


def test_point_model_keys():
    fields, array_names = read_model_keys("points")
    assert fields.keys() == MODEL_KEYS | {"metres_per_unit", "parts"}
    assert fields["about"].keys() == {"data", "terms", "training", "scores"}
    assert fields["architecture"].keys() == {
        *("code_size", "mapping", "frequencies", "block", "neighbours", "feature_neighbours"),
        *("adain", "pooling", "batch_norm", "tail", "refiner", "mirror"),
    }
    assert array_names == PRIOR_KEYS | {"sphere", "part.N", "part_examples"}


def test_thumbnail_key():
    assert "thumbnail" in load_model("chair").file.serialise_metadata()[1]


def test_voxel_model_keys():
    fields, array_names = read_model_keys("voxels")
    assert fields.keys() == MODEL_KEYS | {"classes"}
    assert fields["architecture"].keys() == {"decoder", "code_size", "classes", "box"}
    class_names = {f"class.N.{key}" for key in {*PRIOR_KEYS, "size", "known"}}
    assert array_names == class_names


@pytest.mark.parametrize(
    ("name", "expected"), [("points", "d9ed460efb1b2025"), ("voxels", "905496fccc4b5459")]
)
def test_released_models_keep_their_hashes(name, expected):
    assert decode_model(name, read_member("0.1.0", f"{name}.safetensors"), name).hash == expected


def test_recipe_keys():
    fields, _ = recipe_file.RECIPE_FORMAT.unpack_content(build_stored_shape().to_bytes(), "recipe")
    assert fields.keys() == {
        *("format", "version", "model_name", "model_hash", "base", "layers", "tracks")
    }
    assert fields["base"].keys() == {"code", "seed", "variety"}
    assert fields["layers"][0].keys() == {
        *("id", "name", "weights", "code", "origin", "seam", "residual", "sources", "seed"),
        *("strength", "influence", "muted", "adaptive", "bends"),
    }
    assert fields["tracks"] == {"0": [fields["base"]], "3": fields["layers"]}


def test_recipe_has_released_bytes_and_round_trips():
    data = build_stored_shape().to_bytes()
    assert hashlib.sha256(data).hexdigest().startswith("338493561b98ed08")
    assert StoredShape.from_bytes(data, "recipe").to_bytes() == data


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("variety", float("nan"), "'variety': expected a finite number, got nan"),
        ("code", {"array": "absent"}, "'absent' is missing"),
        ("colour", 1, "unknown key 'colour'"),
    ],
)
def test_damaged_recipe_names_its_key(key, value, message):
    fields, arrays = recipe_file.RECIPE_FORMAT.unpack_content(
        build_stored_shape().to_bytes(), "recipe"
    )
    fields["base"][key] = value
    with pytest.raises(SpganError, match=f"Chair: damaged recipe: {message}"):
        StoredShape.from_bytes(recipe_file.RECIPE_FORMAT.pack_content(fields, arrays), "Chair")


def test_manifest_keys(tmp_path):
    entry = generate_manifest_entry(tmp_path, "--seeds 1,2 --steps 2")
    assert entry.keys() == MANIFEST_KEYS | {"seed", "towards", "step"}
    assert entry["options"].keys() == {
        *("variety", "real_size", "points", "surface", "faces", "category", "size", "steps", "part")
    }


@pytest.mark.parametrize(
    ("options", "file_name", "first_shape"),
    [
        ("--seeds 0-2", "chair-000000-to-000002-9de3a040.png", {"seed": 0}),
        (
            "--seeds 1,2 --steps 2",
            "chair-000001-000002-000-to-000001-000002-001-917530e3.png",
            {"seed": 1, "towards": 2, "step": 0},
        ),
        (
            "--part legs --variations 2",
            "chair-000000-v000-to-000000-v001-79a973b7.png",
            {"seed": 0, "variation": 0},
        ),
    ],
)
def test_contact_sheet_has_released_name(options, file_name, first_shape, tmp_path):
    entry = generate_manifest_entry(tmp_path, f"{options} --format png")
    assert (tmp_path / file_name).is_file()
    assert entry.keys() == MANIFEST_KEYS | {"shapes"}
    assert entry["shapes"][0] == first_shape


def test_migrations_run_in_order_from_stored_version():
    def rename_radius(fields, _arrays):
        fields["size"] = fields.pop("radius")

    def scale_points(fields, arrays):
        arrays["points"] = arrays["points"] * fields["size"]

    data = StoredFormat("ball", 1).pack_content({"radius": 2}, {"points": np.ones(1)})
    fields, arrays = StoredFormat("ball", 3, {1: rename_radius, 2: scale_points}).unpack_content(
        data, ""
    )
    assert fields == {"format": "ball", "version": 3, "size": 2}
    assert arrays["points"] == [2]


def test_schema_separates_keys_from_attributes():
    @dataclass
    class Sample:
        row_count: int
        label: str | None = None

    fields = Field("rows", "row_count"), Field("label", "label", omit_none=True)
    assert Schema(Sample, *fields).encode_record(Sample(3)) == {"rows": 3}
    assert Schema(Sample, *fields).decode_record({"rows": 3}) == Sample(3)
    with pytest.raises(TypeError, match=r"differ in \['label'\]"):
        Schema(Sample, fields[0])
