"""FBX, USD and .blend files, converted by `blender_server.py` in a Blender subprocess."""

import atexit
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..archives import load_npz
from ..errors import ShapeDataError
from ..limits import MAX_SCENE_ELEMENTS
from .blender_server import REPLY_PREFIX
from .raw_shape import RawShape, validate_scene_size

EXECUTABLE_VARIABLE = "SPGAN_BLENDER"
TIMEOUT_SECONDS = 600
SERVER_SCRIPT = str(Path(__file__).with_name("blender_server.py"))


def find_blender_command() -> tuple[str, ...] | None:
    """Return the command that starts the server, or None if there is no Blender.

    The order of preference is SPGAN_BLENDER, the bpy module, and `blender` on PATH.
    """
    executable = os.environ.get(EXECUTABLE_VARIABLE)
    if not executable and ("bpy" in sys.modules or importlib.util.find_spec("bpy")):
        return sys.executable, "-P", SERVER_SCRIPT
    if executable := executable or shutil.which("blender"):
        options = "--background", "--factory-startup", "--disable-autoexec"
        return executable, *options, "--python", SERVER_SCRIPT
    return None


def read_with_blender(path: Path) -> RawShape:
    """Read the visible objects in `path` as one Z-up shape, with modifiers and instances."""
    command = find_blender_command()
    if command is None:
        raise ShapeDataError(
            f"reading {path.suffix} needs Blender: put `blender` on PATH, or set "
            f"{EXECUTABLE_VARIABLE} to its executable"
        )
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "shape.npz")
        request = {
            "input": str(path.absolute()),
            "output": str(output_path),
            "max_elements": MAX_SCENE_ELEMENTS,
        }
        reply = json.loads(_send_request(command, json.dumps(request)))
        if "error" in reply:
            raise ShapeDataError(f"Blender cannot read it ({reply['error']})")
        validate_scene_size(reply["element_count"])
        arrays = load_npz(output_path)
    return RawShape(arrays["vertices"], arrays["triangles"])


@cache
def _start_server(command: tuple[str, ...]) -> subprocess.Popen[str]:
    """Start the server once per process, because Blender's start-up outlasts most imports."""
    try:
        server = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise ShapeDataError(f"cannot start Blender at {command[0]} ({error.strerror})") from None
    atexit.register(_stop_server, server)
    return server


def _stop_server(server: subprocess.Popen[str]) -> None:
    if server.returncode is None:
        # The server exits at the end of its input, and Blender then deletes its temporary files.
        with suppress(subprocess.TimeoutExpired):
            server.communicate(timeout=5)
        server.kill()
        server.wait()


def _send_request(command: tuple[str, ...], request: str) -> str:
    """Return the server's reply. After a crash or a timeout, the next request restarts it."""
    server = _start_server(command)
    assert server.stdin and server.stdout
    timer = threading.Timer(TIMEOUT_SECONDS, server.kill)
    timer.start()
    last_output = "no output"
    try:
        # If the server has exited, its output gives the cause.
        with suppress(OSError):
            print(request, file=server.stdin, flush=True)
        for line in server.stdout:
            if line.startswith(REPLY_PREFIX):
                return line.removeprefix(REPLY_PREFIX)
            last_output = line.strip() or last_output
        has_timed_out = server.wait() and timer.finished.wait(0.1)
    finally:
        timer.cancel()
    _start_server.cache_clear()
    if has_timed_out:
        raise ShapeDataError(f"Blender did not read it within {TIMEOUT_SECONDS} s")
    raise ShapeDataError(f"Blender exited with code {server.returncode} ({last_output[:200]})")
