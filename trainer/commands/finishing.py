"""What `train` does around its run: stopping on a file's appearance, and adding a part library."""

import _thread
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.common.atomic_io import write_file_atomically
from spgan_addon.core.formats.export_formats import LIBRARY_FILE_SUFFIX
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_model

from ..evaluation import part_labels

CANCEL_POLL_SECONDS = 0.2
LABELLED_SHAPE_COUNT = 30

logger = logging.getLogger(__name__)


def get_library_path(model_path: Path) -> Path:
    """Return the path at which the part library of `model_path` is found."""
    return model_path.with_name(model_path.stem + LIBRARY_FILE_SUFFIX)


@contextmanager
def poll_cancel_file(path: Path) -> Iterator[None]:
    """Interrupt the block as Ctrl-C does, once `path` exists. Windows has no signal for this."""
    is_finished = threading.Event()

    def poll_file() -> None:
        while not is_finished.wait(CANCEL_POLL_SECONDS):
            if path.exists():
                # A process that was started in the background ignores SIGINT.
                return _thread.interrupt_main(signal.SIGTERM)

    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    thread = threading.Thread(target=poll_file, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        thread.join()
        signal.signal(signal.SIGTERM, previous_handler)


def add_part_names(model: PointModel, library: PartLibrary) -> PointModel:
    """Return `model` with the parts of `library`, as its assembled meshes have them."""
    shapes = [
        part_labels.label_assembled_shape(model, library, seed)
        for seed in range(LABELLED_SHAPE_COUNT)
    ]
    parts = part_labels.assign_parts_by_vote(shapes, library.part_names)
    examples = part_labels.build_part_examples(model, shapes, list(parts))
    return PointModel(model.name, replace(model.file, parts=parts, part_examples=examples))


def publish_model(snapshot_path: Path, model_path: Path, library_path: Path | None) -> None:
    """Write the model in `snapshot_path` to `model_path`, with any library and its part names."""
    model = load_model(snapshot_path)
    # The model is usable before its parts are named, which a process may not live to see.
    write_file_atomically(model_path, model.file.to_bytes())
    if library_path is None:
        return
    data = library_path.read_bytes()
    write_file_atomically(get_library_path(model_path), data)
    library = PartLibrary.from_bytes(data, str(library_path))
    if isinstance(model, PointModel) and len(library.part_names) > 1:
        model = add_part_names(model, library)
        write_file_atomically(model_path, model.file.to_bytes())
        logger.info(f"Named the parts {', '.join(model.file.parts)}")
