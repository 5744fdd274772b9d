"""Installs the built zip in a fresh profile of the executable that SPGAN_BLENDER names."""

import os
import re
import subprocess

import pytest

from scripts.zips import build_zip_for_python

TIMEOUT_SECONDS = 600


@pytest.fixture(scope="session")
def run_blender(tmp_path_factory):
    """Return a function that runs Blender with the add-on enabled, and returns the process.

    Its `launcher` argument is a command prefix, such as ("xvfb-run", "-a").
    """
    executable = os.environ.get("SPGAN_BLENDER")
    if not executable:
        pytest.skip("SPGAN_BLENDER does not name a Blender executable")
    profile = tmp_path_factory.mktemp("profile")

    def run_blender(*arguments, launcher=()):
        return subprocess.run(
            [*launcher, executable, *arguments],
            env=os.environ | {"BLENDER_USER_RESOURCES": str(profile)},
            cwd=profile,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )

    # A Linux distribution's Blender may have another Python than the official build.
    output = run_blender("-b", "--python-expr", "import sys; print('Python', sys.version)").stdout
    zip_path = build_zip_for_python(re.search(r"^Python (3\.\d+)", output, re.M)[1], profile)
    for arguments in ["validate"], ["install-file", "--repo", "user_default", "--enable"]:
        process = run_blender("-b", "--command", "extension", *arguments, zip_path)
        assert process.returncode == 0, process.stdout + process.stderr
    return run_blender
