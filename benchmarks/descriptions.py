"""The share of results that match their description on the mesh, and the time to the first one."""

import argparse
import re
import time
from itertools import islice
from pathlib import Path

import numpy as np

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.browsing.thumbnails import render_thumbnail
from spgan_addon.core.description.parser import parse_description
from spgan_addon.core.description.request import AXIS_NAMES
from spgan_addon.core.description.search import Match, ShapeSearch
from spgan_addon.core.description.subjects import list_subjects
from spgan_addon.core.formats.png import encode_png
from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.rasteriser import build_contact_sheet
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.palettes import DEFAULT_PALETTE

from .description_phrases import PHRASES
from .timing import print_result

FIRST_SEED = 20_000
LENGTH_TOLERANCE = 0.01
# A material counts if it covers this fraction of its part, or of the mesh.
MIN_MATERIAL_FRACTION = 0.15
TARGET_MILLISECONDS = 200
THUMBNAIL_SIZE = 144
SHEET_COLUMN_COUNT = 10


def measure_material_fraction(mesh: AssetMesh, part: str, role: str) -> float:
    """Return the fraction of the area of `part`, or of all for "", whose role contains `role`."""
    areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
    if part:
        areas *= np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]] == part
    has_role = np.array([role in name for name in mesh.material_roles])[mesh.face_materials]
    return float(areas[has_role].sum() / areas.sum())


def check_condition(match: Match, condition: str) -> bool:
    """Return whether the mesh of `match` meets one condition of an expectation."""
    mesh = match.mesh
    library = match.search.library
    assert mesh is not None and library is not None
    if condition.startswith("@"):
        part, _, role = condition[1:].rpartition(":")
        return measure_material_fraction(mesh, part, role) >= MIN_MATERIAL_FRACTION
    key, operator, value = re.split("(!=|[=<>])", condition)
    if key not in AXIS_NAMES:
        return (match.tags.get(key, "none") in value.split("|")) == (operator == "=")
    axis = AXIS_NAMES.index(key)
    length = np.ptp(mesh.vertices[:, axis])
    if operator == "=":
        return bool(abs(length / float(value) - 1) <= LENGTH_TOLERANCE)
    is_peer = [record.tags["kind"] == match.tags["kind"] for record in library.records]
    median = np.median(np.ptp(library.bounds[is_peer], axis=1)[:, axis])
    return bool(length > median) == (operator == ">")


def list_failures(match: Match, expectation: str) -> list[str]:
    """Return the parts of `expectation` that `match` does not meet."""
    subject_name, *conditions = expectation.split("; ")
    if match.search.request.subject.name != subject_name:
        return [subject_name]
    return [condition for condition in conditions if not check_condition(match, condition)]


def find_matches(text: str, count: int) -> tuple[list[Match], float, str]:
    """Return up to `count` results, the CPU milliseconds to the first mesh, and any message."""
    start_time = time.process_time()
    description = parse_description(text, list_subjects())
    matches: list[Match] = []
    message = description.error or description.format_warning()
    milliseconds = 0.0
    try:
        for request in description.requests[:1]:
            model = load_model(request.subject.model_name)
            library_path = find_library_path(model.name)
            search = ShapeSearch(
                request, model, load_library(library_path) if library_path else None
            )
            for match in islice(search.iterate_matches(FIRST_SEED), count):
                matches += [match] if match.mesh else []
                milliseconds = milliseconds or 1000 * (time.process_time() - start_time)
    except SpganError as error:
        message = str(error)
    return matches, milliseconds or 1000 * (time.process_time() - start_time), message


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2, help="results per phrase (default: 2)")
    parser.add_argument("--sheet", type=Path, help="write each phrase's first result to this PNG")
    arguments = parser.parse_args()
    match_count = 0
    message_count = 0
    durations = []
    images = []
    for text, expectation in PHRASES.items():
        matches, milliseconds, message = find_matches(text, arguments.count)
        failures = [list_failures(match, expectation) for match in matches]
        match_count += failures.count([])
        message_count += bool(message)
        durations.append(milliseconds)
        if message or any(failures):
            print(f"{text}: {failures.count([])} match; unmet: {failures}; {message}")
        if arguments.sheet:
            images.append(np.zeros((THUMBNAIL_SIZE, THUMBNAIL_SIZE, 4), np.uint8))
            if matches and (mesh := matches[0].mesh):
                palette = matches[0].search.request.palette or DEFAULT_PALETTE
                images[-1] = render_thumbnail(mesh, palette, THUMBNAIL_SIZE)
    result_count = len(PHRASES) * arguments.count
    print_result(f"Matching meshes, of {result_count}", 100 * match_count / result_count, "%")
    print_result(f"Phrases with a message, of {len(PHRASES)}", message_count, "")
    print_result("First mesh, median CPU time", float(np.median(durations)))
    print_result("First mesh, 90th percentile", float(np.percentile(durations, 90)))
    quick_share = 100 * np.mean(np.array(durations) < TARGET_MILLISECONDS)
    print_result(f"First mesh under {TARGET_MILLISECONDS} ms", quick_share, "%")
    if arguments.sheet:
        arguments.sheet.write_bytes(encode_png(build_contact_sheet(images, SHEET_COLUMN_COUNT)))


if __name__ == "__main__":
    main()
