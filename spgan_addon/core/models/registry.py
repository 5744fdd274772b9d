"""Finding models by name or path. Listing them loads neither scipy nor any weights."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..common.errors import SpganError
from ..formats.export_formats import LIBRARY_FILE_SUFFIX, MODEL_FILE_SUFFIX

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ..formats.model_file import ModelCard
    from ..runtime.device import InferenceDevice
    from .point_model import PointModel
    from .voxel_model import VoxelModel

    Model = PointModel | VoxelModel

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
# A zip or a wheel holds the weights inside the package, and a checkout beside it.
_PACKAGED_WEIGHTS = _PACKAGE_DIRECTORY / "weights"
WEIGHTS_DIRECTORY = (
    _PACKAGED_WEIGHTS if _PACKAGED_WEIGHTS.is_dir() else _PACKAGE_DIRECTORY.parent / "weights"
)


def find_models(locations: Iterable[Path] = ()) -> dict[str, Path]:
    """Return model paths by name: the bundled ones, then those in `locations`.

    A location is a file or a directory. A file whose name is already in use is listed under its
    path, so that both models stay accessible.
    """
    paths: dict[str, Path] = {}
    for location in (WEIGHTS_DIRECTORY, WEIGHTS_DIRECTORY / "research", *locations):
        candidates = sorted(location.glob("[!.]*")) if location.is_dir() else [location]
        for path in candidates:
            if (
                path.suffix.lower() == MODEL_FILE_SUFFIX
                and not path.name.lower().endswith(LIBRARY_FILE_SUFFIX)
                and path.is_file()
                and path not in paths.values()
            ):
                paths[str(path) if path.stem in paths else path.stem] = path
    return paths


class ModelSummary(NamedTuple):
    """A model's metadata, category names, tag values by key and part names.

    A point model has no categories, and a voxel model no parts.
    """

    card: "ModelCard"
    categories: list[str]
    tags: dict[str, tuple[str, ...]]
    parts: tuple[str, ...]


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpganError(f"{path}: cannot read it ({error.strerror})") from error


def read_model_summary(path: Path) -> ModelSummary:
    """Read the header of the model file at `path`, without its weights."""
    from ..formats.model_file import MODEL_CARD_SCHEMA, MODEL_FORMAT

    with (
        _translate_read_errors(path),
        path.open("rb") as stream,
        MODEL_FORMAT.translate_decoding_errors(str(path)),
    ):
        fields = MODEL_FORMAT.read_fields(stream, str(path))
        card = MODEL_CARD_SCHEMA.decode_record(fields["about"])
        return ModelSummary(
            card,
            list(map(str, fields.get("classes", ()))),
            {key: tuple(map(str, values)) for key, values in fields.get("tags", {}).items()},
            tuple(map(str, fields.get("parts", ()))),
        )


def read_thumbnail(path: Path) -> "NDArray[Any] | None":
    """Read only a model's (128, 128, 4) RGBA thumbnail. Returns None if it is absent or invalid."""
    import safetensors

    from ..formats.model_file import THUMBNAIL_SHAPE

    try:
        with safetensors.safe_open(path, "np") as file:
            image = file.get_tensor("thumbnail")
    except (safetensors.SafetensorError, OSError):
        return None
    return image if image.shape == THUMBNAIL_SHAPE else None


def load_model(
    model: str | os.PathLike[str],
    locations: Iterable[Path] = (),
    device: "InferenceDevice | None" = None,
) -> "Model":
    """Load a point or voxel model. The result is cached until its file changes.

    Args:
        model: A name that `find_models` lists, or the path of a model file.
        locations: Files and directories to search besides the bundled models.
        device: Where the model runs. With None, it runs on numpy.
    """
    path = resolve_model_path(model, locations)
    status = path.stat()
    return _load_cached_model(path.absolute(), status.st_mtime_ns, status.st_size, device)


def load_point_model(
    model: str | os.PathLike[str],
    locations: Iterable[Path] = (),
    device: "InferenceDevice | None" = None,
) -> "PointModel":
    """Like `load_model`, but raise SpganError for a voxel model."""
    from .point_model import PointModel

    loaded_model = load_model(model, locations, device)
    if not isinstance(loaded_model, PointModel):
        raise SpganError(f"{model}: expected a point model, got a voxel model")
    return loaded_model


def resolve_model_path(model: str | os.PathLike[str], locations: Iterable[Path] = ()) -> Path:
    """Return the path of the existing file that `load_model` loads for the same arguments."""
    paths = find_models(locations)
    path = paths.get(str(model), Path(os.path.expanduser(model)))
    if not os.path.isfile(path):
        raise SpganError(f"{model}: no such model or file; the models are {', '.join(paths)}")
    return path


@lru_cache(maxsize=16)
def _load_cached_model(
    path: Path, _modified_ns: int, byte_count: int, device: "InferenceDevice | None"
) -> "Model":
    """Load the file at `path`. The modification time is only part of the cache key."""
    from ..formats.model_file import MAX_MODEL_FILE_BYTES

    if byte_count > MAX_MODEL_FILE_BYTES:
        raise SpganError(
            f"{path}: a model file has at most {MAX_MODEL_FILE_BYTES >> 20} MB, "
            f"got {byte_count / 2**20:.1f} MB"
        )
    with _translate_read_errors(path):
        return decode_model(path.stem, path.read_bytes(), str(path), device)


def decode_model(
    name: str, data: bytes, source: str, device: "InferenceDevice | None" = None
) -> "Model":
    """Decode a model file's `data` as the model `name`. `source` identifies it in errors."""
    from ..formats.model_file import MODEL_FORMAT, check_zero_fill
    from ..formats.point_model_file import PointModelFile
    from ..formats.voxel_model_file import VoxelModelFile
    from .point_model import PointModel
    from .voxel_model import VoxelModel

    fields, arrays = MODEL_FORMAT.unpack_content(data, source)
    with MODEL_FORMAT.translate_decoding_errors(source):
        if "checksum" not in fields:
            check_zero_fill(arrays)
        if fields["kind"] == PointModel.kind:
            return PointModel(name, PointModelFile.decode_entries(fields, arrays), device)
        if fields["kind"] == VoxelModel.kind:
            return VoxelModel(name, VoxelModelFile.decode_entries(fields, arrays), device)
        raise SpganError(f"{source}: unknown kind of model {fields['kind']!r}; upgrade SP-GAN")
