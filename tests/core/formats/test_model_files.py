import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from spgan_addon.core import SpganError, find_models, load_model
from spgan_addon.core.formats.model_file import MODEL_FORMAT, ModelCard
from spgan_addon.core.models.registry import decode_model

CHAIR_BYTES = find_models()["chair"].read_bytes()


def read_content(data):
    """Return a file's JSON header and writable arrays, without the project's reader."""
    header_size = int.from_bytes(data[:8], "little")
    fields = json.loads(json.loads(data[8 : 8 + header_size])["__metadata__"]["spgan"])
    return fields, {name: array.copy() for name, array in safetensors.numpy.load(data).items()}


def modify_chair_file(change):
    """Return the chair's file after `change(fields, arrays)`, with a matching checksum."""
    fields, arrays = read_content(CHAIR_BYTES)
    change(fields, arrays)
    return MODEL_FORMAT.pack_content(fields, arrays)


def remove_checksum(data):
    """Return a model file as release 0.1.0 wrote it."""
    fields, arrays = read_content(data)
    fields.pop("checksum", None)
    return safetensors.numpy.save(arrays, {"spgan": json.dumps(fields)})


def fill_with_zeros(data, start_fraction, end_fraction):
    header_end = 8 + int.from_bytes(data[:8], "little")
    content = np.frombuffer(data, np.uint8).copy()
    body = content[header_end:]
    body[int(start_fraction * len(body)) : int(end_fraction * len(body))] = 0
    return content.tobytes()


DAMAGED_FILES = {
    "the file is truncated; copy": CHAIR_BYTES[:100],
    "the file is truncated or damaged": CHAIR_BYTES[:-10],
    "'generator.out.bias' holds values that are not finite": modify_chair_file(
        lambda _, arrays: arrays["generator.out.bias"].fill(np.nan)
    ),
    "has model format 3, and this release reads up to 2": modify_chair_file(
        lambda fields, _: fields.update(version=3)
    ),
    "invalid version '1'": modify_chair_file(lambda fields, _: fields.update(version="1")),
    "unknown kind of model 'splats'": modify_chair_file(
        lambda fields, _: fields.update(kind="splats")
    ),
    "'sphere' is missing": modify_chair_file(lambda _, arrays: arrays.pop("sphere")),
    "'prior.neighbours' should hold indices": modify_chair_file(
        lambda _, arrays: arrays["prior.neighbours"].fill(30_000)
    ),
    "'tail' must be an integer from 1 to 2048, got 1000000000": modify_chair_file(
        lambda fields, _: fields["architecture"].update(tail=[10**9])
    ),
    "unknown key 'depth'": modify_chair_file(
        lambda fields, _: fields["architecture"].update(depth=1)
    ),
    "'about' has an entry of the wrong type": modify_chair_file(
        lambda fields, _: fields["about"].update(terms=1)
    ),
}


@pytest.mark.parametrize("message", DAMAGED_FILES)
def test_damaged_file_is_named_with_its_cause(message, tmp_path):
    path = tmp_path / "bad.safetensors"
    path.write_bytes(DAMAGED_FILES[message])
    with pytest.raises(SpganError, match=f"bad.safetensors: .*{message}"):
        load_model(path)


@pytest.mark.parametrize(
    "data",
    [b"", b"ply\nformat ascii", safetensors.numpy.save({"w": np.ones(3)})],
    ids=["empty", "ply", "safetensors"],
)
def test_foreign_file_is_refused(data):
    with pytest.raises(SpganError, match="other: not an SP-GAN model file"):
        decode_model("other", data, "other")


@pytest.mark.parametrize("name", ["chair", "furniture-voxels"])
@pytest.mark.parametrize("span", [(0, 1), (0.5, 0.5001), (0.99, 1)])
def test_checksum_refuses_zero_filled_arrays(name, span):
    data = fill_with_zeros(load_model(name).file.to_bytes(), *span)
    with pytest.raises(SpganError, match="do not match their checksum"):
        decode_model(name, data, name)


@pytest.mark.parametrize("name", ["chair", "furniture-voxels"])
@pytest.mark.parametrize("span", [(0, 1), (0.4, 0.45), (0.9, 1)])
def test_zero_filled_file_without_checksum_is_refused(name, span):
    data = fill_with_zeros(remove_checksum(find_models()[name].read_bytes()), *span)
    with pytest.raises(SpganError, match="is filled with zeros"):
        decode_model(name, data, name)


@pytest.mark.parametrize("name", find_models())
def test_checksum_does_not_change_hash(name):
    model = decode_model(name, remove_checksum(find_models()[name].read_bytes()), name)
    assert decode_model(name, model.file.to_bytes(), name).hash == model.hash


@pytest.mark.parametrize("name", ["chair", "furniture-voxels"])
def test_corrupted_header_raises_only_spgan_error(name):
    original = find_models()[name].read_bytes()
    random = np.random.default_rng(0)
    refused_count = 0
    for _ in range(120):
        data = bytearray(original)
        data[random.integers(1200)] = random.choice(list(b'0159-"{[.eX'))
        try:
            decode_model(name, bytes(data), name).generate(0)
        except SpganError:
            refused_count += 1
    assert refused_count > 60


def test_hash_depends_on_weights_and_not_on_card():
    file = load_model("chair").file
    data = replace(file, card=ModelCard("other")).to_bytes()
    assert decode_model("chair", data, "chair").hash == file.hash
    assert replace(file, weights=file.weights | {"out.bias": np.ones(3)}).hash != file.hash


def test_user_model_does_not_shadow_bundled_model(tmp_path):
    (tmp_path / "chair.safetensors").write_bytes(CHAIR_BYTES)
    paths = find_models([tmp_path])
    assert paths["chair"] == find_models()["chair"]
    assert tmp_path / "chair.safetensors" in paths.values()
