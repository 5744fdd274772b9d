"""The JSON of a GLB file, and the report of the Khronos validator."""

import json
import shutil
import struct
import subprocess

import pytest

VALIDATOR_SCRIPT = """
const validator = require("gltf-validator");
validator.validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then((report) => console.log(JSON.stringify(report.issues.messages)));
"""


def read_gltf_json(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def validate_gltf(path):
    """Return the validator's errors and warnings. Skip the test unless Node.js can load it."""
    if not shutil.which("node"):
        pytest.skip("Node.js is not installed")
    result = subprocess.run(
        ["node", "-e", VALIDATOR_SCRIPT, path], capture_output=True, encoding="utf-8"
    )
    if "Cannot find module 'gltf-validator'" in result.stderr:
        pytest.skip("the npm package gltf-validator is not on NODE_PATH")
    return [message for message in json.loads(result.stdout) if message["severity"] <= 1]
