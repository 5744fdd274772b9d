"""A shape's recipe on its mesh, and the model files that are embedded in the .blend."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import ID, Mesh, Object

from ...core.common.errors import SpganError
from ...core.models.registry import decode_model
from ...core.shaping.recipe_file import StoredShape
from ..accessors import get_mesh
from ..names import EMBEDDED_MODEL, RECIPE
from .state import MAX_CACHED_MODELS, get_state

if TYPE_CHECKING:
    from ...core.models.shape_model import ShapeModel


def _get_member(owner: ID, group: str, name: str, expected_type: type) -> Any:
    value = owner[group].get(name) if hasattr(owner.get(group), "get") else None
    if not isinstance(value, expected_type):
        raise SpganError(f"'{owner.name}': its SP-GAN data is damaged ({name} is missing)")
    return value


def check_editable(obj: Object) -> None:
    """Raise SpganError if the mesh of `obj` belongs to another file."""
    if get_mesh(obj).library or get_mesh(obj).override_library:
        raise SpganError(f"'{obj.name}' is linked from another file; make it local first")


def get_recipe_digest(mesh: Mesh) -> str:
    """Return the SHA-256 digest of the recipe on `mesh`."""
    return str(_get_member(mesh, RECIPE, "digest", str))


def compute_revision_number(mesh: Mesh) -> int:
    """Return the recipe's digest as a positive int32. Vertices that the user added have 0."""
    return (
        int.from_bytes(hashlib.sha256(get_recipe_digest(mesh).encode()).digest()[:4], "big") >> 1
        | 1
    )


def read_recipe(mesh: Mesh) -> StoredShape:
    """Return the recipe and the keyed states that `mesh` stores."""
    recipes = get_state().recipes
    digest = get_recipe_digest(mesh)
    if digest not in recipes:
        data = _get_member(mesh, RECIPE, "data", bytes)
        recipes[digest] = StoredShape.from_bytes(data, f"'{mesh.name}'")
    return recipes[digest]


def write_recipe(mesh: Mesh, stored: StoredShape, model: "ShapeModel") -> None:
    """Store `stored` on `mesh`. A mesh that refers to no embedded model yet gets `model`."""
    state = get_state()
    data = stored.to_bytes()
    digest = hashlib.sha256(data).hexdigest()
    state.recipes[digest] = stored
    datablock = mesh.get(RECIPE, {}).get("model")
    if not _has_model_hash(datablock, model.hash):
        datablock = embed_model(model)
    mesh[RECIPE] = {"digest": digest, "data": data, "model": datablock}
    state.on_recipe_written(mesh, len(stored.recipe.layers))


def _has_model_hash(datablock: ID | None, model_hash: str) -> bool:
    return datablock is not None and datablock.get(EMBEDDED_MODEL, {}).get("hash") == model_hash


def _find_model_datablocks(model_hash: str) -> Iterator[Mesh]:
    return (
        mesh for mesh in bpy.data.meshes if _has_model_hash(mesh, model_hash) and not mesh.library
    )


def _get_embedded_digest(datablock: ID) -> str:
    digests = get_state().model_digests
    if datablock.session_uid not in digests:
        data = _get_member(datablock, EMBEDDED_MODEL, "data", bytes)
        digests[datablock.session_uid] = hashlib.sha256(data).hexdigest()
    return digests[datablock.session_uid]


@lru_cache(maxsize=MAX_CACHED_MODELS)
def _compute_model_digest(model: "ShapeModel") -> str:
    return hashlib.sha256(model.file.to_bytes()).hexdigest()


def embed_model(model: "ShapeModel") -> Mesh:
    """Return the empty mesh that holds the file of `model`. Appending a shape brings it along.

    Files are identified by all their bytes, because models that differ only in their parts or
    architecture have the same `hash`.
    """
    digest = _compute_model_digest(model)
    get_state().models[digest] = model
    for datablock in _find_model_datablocks(model.hash):
        if _get_embedded_digest(datablock) == digest:
            return datablock
    datablock = bpy.data.meshes.new(f".SP-GAN model {model.name}")
    datablock[EMBEDDED_MODEL] = {"hash": model.hash, "data": model.file.to_bytes()}
    return datablock


def load_embedded_model(mesh: Mesh, stored: StoredShape) -> Any:
    """Return the embedded model that generated `stored`, whatever is installed now."""
    name = stored.recipe.model_name
    expected_hash = stored.recipe.model_hash
    datablock = mesh[RECIPE].get("model")
    if not _has_model_hash(datablock, expected_hash):
        datablock = next(_find_model_datablocks(expected_hash), None)
    if datablock is None:
        raise SpganError(f"'{mesh.name}': its model '{name}' was deleted from this file")
    models = get_state().models
    digest = _get_embedded_digest(datablock)
    if digest not in models:
        source = f"the model packed with '{mesh.name}'"
        data = _get_member(datablock, EMBEDDED_MODEL, "data", bytes)
        model = decode_model(name, data, source, get_state().device)
        if model.hash != expected_hash:
            raise SpganError(f"{source} is damaged")
        models[digest] = model
    return models[digest]
