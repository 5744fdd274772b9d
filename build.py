"""Build the extension's zips, one per platform and Blender Python. Needs only Python with pip."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
WHEEL_CACHE = ROOT / ".cache" / "wheels"
MAX_BYTES = 130_000_000

# Blender's name for a platform -> the wheel tags that it can load.
PLATFORM_TAGS = {
    "linux-x64": ("manylinux2014_x86_64", "manylinux_2_28_x86_64"),
    "windows-x64": ("win_amd64",),
    "windows-arm64": ("win_arm64",),
    "macos-arm64": ("macosx_12_0_arm64",),
    "macos-x64": ("macosx_10_14_x86_64",),
}
# Python version -> the builds from blender.org that embed it. Linux distributions differ.
OFFICIAL_BLENDERS = {"3.11": "Blender 4.2 to 5.0", "3.13": "Blender 5.1 and later"}
# The same for every target. tqdm needs colorama on Windows only for nested bars, which are unused.
COMMON_REQUIREMENTS = (
    "manifold3d==4.0.0",
    "safetensors==0.8.0",
    "threadpoolctl==3.8.0",
    "tqdm==4.70.2",
)


class Target(NamedTuple):
    """One zip. Blender 4.2.0 ignores a wheel's Python tag, so a zip serves only one Python."""

    platform: str
    python_version: str
    scipy_version: str
    blender_version_min: str | None = None


# numpy is never bundled: it would replace Blender's for every other extension.
TARGETS = (
    # scipy 1.15 is the last release that accepts Blender 4.2's numpy 1.24.
    Target("linux-x64", "3.11", "1.15.3"),
    Target("windows-x64", "3.11", "1.15.3"),
    Target("macos-arm64", "3.11", "1.15.3"),
    Target("macos-x64", "3.11", "1.15.3"),
    # scipy 1.15 has no wheel for this platform, and 1.17 needs Blender 4.5's numpy 1.26.4.
    Target("windows-arm64", "3.11", "1.17.1", blender_version_min="4.5.0"),
    # Blender 5 has no build for macos-x64.
    Target("linux-x64", "3.13", "1.18.1"),
    Target("windows-x64", "3.13", "1.18.1"),
    Target("windows-arm64", "3.13", "1.18.1"),
    Target("macos-arm64", "3.13", "1.18.1"),
)


def get_current_platform() -> str:
    """Return Blender's name for this machine's platform, such as `linux-x64`."""
    system = {"Darwin": "macos"}.get(platform.system(), platform.system().lower())
    machine = platform.machine().lower()
    return f"{system}-{'arm64' if machine in ('arm64', 'aarch64') else 'x64'}"


def select_targets(platforms: list[str], python_version: str | None) -> list[Target]:
    """Return the targets of `platforms` ("all" matches each) and `python_version` (None: each)."""
    return [
        target
        for target in TARGETS
        if {target.platform, "all"} & set(platforms)
        and python_version in (None, target.python_version)
    ]


def download_wheels(target: Target) -> list[Path]:
    """Return the paths of the wheels for `target`, downloading them on first use."""
    requirements = [f"scipy=={target.scipy_version}", *COMMON_REQUIREMENTS]
    directory = WHEEL_CACHE / "_".join([target.platform, target.python_version, *requirements])
    if not (directory / "complete").exists():
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--quiet", "--no-deps"]
        command += ["--disable-pip-version-check", "--only-binary=:all:", f"--dest={directory}"]
        command += [f"--platform={tag}" for tag in PLATFORM_TAGS[target.platform]]
        command += [f"--python-version={target.python_version}", *requirements]
        if subprocess.run(command).returncode:
            sys.exit(f"build.py: pip could not download {requirements} for {target.platform}")
        (directory / "complete").touch()
    return sorted(directory.glob("*.whl"))


def list_source_files(include_research: bool) -> dict[str, Path]:
    """Map each archive name to its source, for all but the manifest and the wheels."""
    package = ROOT / "spgan_addon"
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    files |= {path.relative_to(ROOT).as_posix(): path for path in (ROOT / "trainer").rglob("*.py")}
    for directory in ("weights", "weights/research")[: 1 + include_research]:
        for path in (ROOT / directory).glob("*.safetensors"):
            files[f"{directory}/{path.name}"] = path
    return files | {"LICENSE": ROOT / "LICENSE"}


def format_trainer_requirements() -> str:
    """Return the requirements file that Set Up Trainer installs."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return "\n".join([*project["dependencies"], *project["optional-dependencies"]["train"], ""])


def format_toml(table: dict[str, object]) -> str:
    """Serialise strings, lists of strings and one level of tables, which must come last."""
    lines = [
        f"\n[{key}]\n{format_toml(value)}"
        if isinstance(value, dict)
        else f"{key} = {json.dumps(value)}\n"
        for key, value in table.items()
    ]
    return "".join(lines)


def build_zip(target: Target, include_research: bool, output_directory: Path) -> Path:
    """Write the zip for `target` atomically, and return its path."""
    wheels = {f"wheels/{wheel.name}": wheel for wheel in download_wheels(target)}
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))
    manifest = {"wheels": [f"./{name}" for name in wheels]} | manifest
    manifest["platforms"] = [target.platform]
    if target.blender_version_min:
        manifest["blender_version_min"] = target.blender_version_min
    prefix = f"spgan-{manifest['version']}{'-research' * include_research}"
    path = output_directory / f"{prefix}-{target.platform}-python{target.python_version}.zip"
    partial_path = path.with_suffix(f".{os.getpid()}.partial")
    output_directory.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(
            partial_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            archive.writestr("blender_manifest.toml", format_toml(manifest))
            archive.writestr("trainer/requirements.txt", format_trainer_requirements())
            for name, source in sorted(list_source_files(include_research).items()):
                archive.write(source, name)
            for name, source in wheels.items():
                archive.write(source, name, zipfile.ZIP_STORED)
        if partial_path.stat().st_size > MAX_BYTES:
            sys.exit(f"build.py: {path.name} would be over {MAX_BYTES // 10**6} MB")
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--platform",
        nargs="+",
        action="extend",
        choices=[*PLATFORM_TAGS, "all"],
        help="(default: this one)",
    )
    parser.add_argument(
        "--python", choices=OFFICIAL_BLENDERS, help="the Python inside Blender (default: each)"
    )
    parser.add_argument(
        "--research", action="store_true", help="add the models that are for research only"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="DIR")
    arguments = parser.parse_args()
    platforms = arguments.platform or [get_current_platform()]
    targets = select_targets(platforms, arguments.python)
    if not targets:
        parser.error(f"there is no zip for {', '.join(platforms)}; change --platform or --python")
    for target in targets:
        # stdout has only the paths, for scripts.
        print(f"For {OFFICIAL_BLENDERS[target.python_version]}:", file=sys.stderr, flush=True)
        print(build_zip(target, arguments.research, arguments.out), flush=True)


if __name__ == "__main__":
    main()
