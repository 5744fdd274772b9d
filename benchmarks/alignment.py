"""How often alignment recovers known headings, changes aligned shapes, and finds foreign ones.

Each argument is a prepared set or a directory, whose files are taken to face one way.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from spgan_addon.core.alignment import align_shapes, rotate_about_z
from spgan_addon.core.alignment.candidates import QUARTER_TURN, wrap_angle
from spgan_addon.core.common.array_types import FloatArray
from trainer.data.alignment import SAMPLE_COUNT, AlignmentOptions
from trainer.data.prepare import load_aligned_set

MAX_SHAPE_COUNT = 100
TOLERANCE = np.radians(15)


def load_clouds(path: Path) -> FloatArray:
    """Return (S, N, 3) clouds of the first training shapes in `path`, as their files have them."""
    shapes = load_aligned_set(path, None, None, "points", None, AlignmentOptions(False)).shapes
    return shapes.splits["train"].points[:MAX_SHAPE_COUNT, :SAMPLE_COUNT].astype(np.float32)


def format_row(name: str, clouds: FloatArray, foreign_clouds: list[FloatArray]) -> str:
    """Return the table's row for `clouds`."""
    angles = np.random.RandomState(0).uniform(0, 2 * np.pi, len(clouds))
    start_time = time.process_time()
    alignments = align_shapes(list(map(rotate_about_z, clouds, angles)))
    milliseconds = 1000 * (time.process_time() - start_time) / len(clouds)
    headings = angles + [alignment.heading for alignment in alignments]
    # The common front is arbitrary, since no file has it any more.
    errors = max(
        (np.abs(wrap_angle(headings + count * QUARTER_TURN)) for count in range(4)),
        key=lambda errors: (errors < TOLERANCE).sum(),
    )
    rotated_count = sum(alignment.heading != 0 for alignment in align_shapes(list(clouds)))
    is_outlier = [item.is_outlier for item in align_shapes([*clouds, *foreign_clouds])]
    cells = [
        name,
        len(clouds),
        f"{np.mean(errors < TOLERANCE):.0%}",
        f"{np.mean(np.abs(wrap_angle(errors, np.pi)) < TOLERANCE):.0%}",
        f"{np.degrees(np.median(errors)):.1f}",
        rotated_count,
        f"{sum(is_outlier[len(clouds) :])} of {len(foreign_clouds)}",
        sum(is_outlier[: len(clouds)]),
        f"{milliseconds:.1f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    clouds_by_path = {path: load_clouds(path) for path in parser.parse_args().sets}
    print(
        "| Set | Shapes | Within 15° | Or reversed | Median error, ° | Rotated as given "
        f"| Foreign flagged | Own flagged | ms a shape |\n{'|---' * 9}|"
    )
    for path, clouds in clouds_by_path.items():
        foreign_clouds = [other[0] for key, other in clouds_by_path.items() if key != path]
        print(format_row(path.stem, clouds, foreign_clouds), flush=True)


if __name__ == "__main__":
    main()
