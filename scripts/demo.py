"""Download bpy, build and install the zip, and write a .blend and a render of a room."""

import sys
import tempfile
from itertools import count

from .environments import DEFAULT_BLENDER_VERSION, ROOT, create_blender_environment, stream_command

# Marks the subprocess's progress lines, to separate them from Blender's log.
PROGRESS_PREFIX = "spgan demo: "


def main() -> None:
    python = create_blender_environment(DEFAULT_BLENDER_VERSION, "test", "--group=test")
    candidates = (ROOT / "demo" / str(number) for number in count(1))
    output_directory = next(path for path in candidates if not path.exists())
    log_lines = []

    def handle_line(line: str) -> None:
        if PROGRESS_PREFIX in line:
            print(line.partition(PROGRESS_PREFIX)[2], flush=True)
        else:
            log_lines.append(line)

    with tempfile.TemporaryDirectory() as profile:
        command = python, "-m", "scripts.demo_scene", output_directory
        exit_code = stream_command(
            *command, handle_line=handle_line, BLENDER_USER_RESOURCES=profile
        )
    if exit_code:
        sys.exit("\n".join([*log_lines, f"The demo failed with exit code {exit_code}"]))
    print(f"Wrote {output_directory / 'room.png'} and {output_directory / 'room.blend'}")


if __name__ == "__main__":
    main()
