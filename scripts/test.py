"""Set up the environments, then run the linters and the tests, and measure coverage."""

import argparse
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import build

from .environments import (
    BLENDER_PYTHON_VERSIONS,
    CACHE,
    DEFAULT_BLENDER_VERSION,
    LATEST_PYTHON_VERSION,
    ROOT,
    TRAINER_PYTHON_VERSION,
    create_blender_environment,
    create_environment,
    get_executable,
    run_command,
    stream_command,
)

LINT_COMMANDS = ("ruff check", "ruff format --check", "lint-imports", "mypy")
PARALLEL_SUITE_COUNT = 2
GLTF_VALIDATOR = "gltf-validator@2.0.0-dev.3.10"
NODE_PREFIX = CACHE / GLTF_VALIDATOR
COVERAGE_REPORT = CACHE / "coverage"
TEST_RESULT_LINE = re.compile(
    r"(\S+::.+) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b.*(\[ *\d+%\])$"
)


class Suite(NamedTuple):
    """One pytest process. Without `arguments` it runs the `testpaths` of pyproject.toml."""

    name: str
    python: Path
    arguments: tuple[str, ...] = ()


class SuiteResult(NamedTuple):
    exit_code: int
    report_lines: list[str]


def run_suite(suite: Suite, trainer_python: Path, coverage_directory: str) -> SuiteResult:
    """Print each test's result as it arrives, and return the rest of pytest's output."""
    report_lines = []

    def handle_line(line: str) -> None:
        if match := TEST_RESULT_LINE.match(line):
            print(f"{suite.name} {match[3]} {match[2]} {match[1]}\n", end="", flush=True)
        else:
            report_lines.append(line)

    exit_code = stream_command(
        suite.python,
        *("-X", "warn_default_encoding", "-m", "pytest", *suite.arguments),
        *("--verbose", "--no-header", "-rfEs", "--durations=3", "--cov", "--cov-report="),
        handle_line=handle_line,
        COVERAGE_FILE=str(Path(coverage_directory, f".coverage.{suite.name}")),
        NODE_PATH=str(NODE_PREFIX / "node_modules"),
        SPGAN_TRAINER_PYTHON=str(trainer_python),
        # Without cached bytecode, each subprocess would compile PyTorch again.
        PYTHONDONTWRITEBYTECODE="",
        PYTHONPYCACHEPREFIX=str(CACHE / "bytecode"),
        OMP_NUM_THREADS="1",  # The suites run in parallel.
    )
    return SuiteResult(exit_code, report_lines)


def run_linters(python: Path) -> list[str]:
    """Run the linters of `python`'s environment, and return the commands that failed."""
    failed_commands = []
    for command in LINT_COMMANDS:
        print(f"Running {command}", flush=True)
        name, *options = command.split()
        output_lines: list[str] = []
        executable = get_executable(python.parents[1], name)
        if stream_command(executable, *options, handle_line=output_lines.append):
            print(*output_lines, sep="\n", flush=True)
            failed_commands.append(command)
    return failed_commands


def report_coverage(python: Path, coverage_directory: str) -> None:
    """Combine the suites' measurements, print the total, and write the HTML report."""
    coverage = python, "-m", "coverage"
    run_command(*coverage, "combine", "--quiet", *Path(coverage_directory).iterdir())
    run_command(*coverage, "html", "--quiet", f"--directory={COVERAGE_REPORT}")
    index = (COVERAGE_REPORT / "index.html").relative_to(ROOT)
    print(f"\nStatement coverage in percent (by file: {index}): ", end="", flush=True)
    run_command(*coverage, "report", "--format=total")


def install_gltf_validator() -> None:
    """Install the Khronos validator if there is npm. Without it, the tests that use it skip."""
    npm = shutil.which("npm")
    if npm and not (NODE_PREFIX / "node_modules" / "gltf-validator").exists():
        options = "--loglevel=error", "--no-audit", "--no-fund", "--no-save"
        run_command(npm, "install", *options, f"--prefix={NODE_PREFIX}", GLTF_VALIDATOR)


def create_suites(trainer_python: Path, blender_versions: list[str]) -> list[Suite]:
    """Create the remaining environments, and return the suites, longest first."""
    suites = [Suite("trainer", trainer_python)]
    for version in blender_versions:
        python = create_blender_environment(version, "test", "--group=blender-test")
        suites.append(Suite(f"bpy-{version}", python, ("tests/blender",)))
    # The built wheel without extras, so without PyTorch.
    install_arguments = "--group=core-test", "--reinstall-package=spgan", "."
    python = create_environment("package", LATEST_PYTHON_VERSION, *install_arguments)
    paths = "tests/core", "tests/docs", "tests/package"
    return [*suites, Suite(f"python-{LATEST_PYTHON_VERSION}", python, paths)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--blender",
        nargs="+",
        choices=BLENDER_PYTHON_VERSIONS,
        default=[DEFAULT_BLENDER_VERSION],
        help=f"bpy versions in which to test the zip (default: {DEFAULT_BLENDER_VERSION})",
    )
    blender_versions = parser.parse_args().blender
    python = create_environment("dev", TRAINER_PYTHON_VERSION, "--group=dev", "--editable=.[train]")
    suites = create_suites(python, blender_versions)
    install_gltf_validator()
    # Fill the wheel cache first, so that parallel suites only read it.
    for target in build.select_targets([build.get_current_platform()], None):
        build.download_wheels(target)
    with tempfile.TemporaryDirectory() as directory:
        with ThreadPoolExecutor(PARALLEL_SUITE_COUNT) as pool:
            linting = pool.submit(run_linters, python)
            results = list(pool.map(lambda suite: run_suite(suite, python, directory), suites))
        failures = linting.result()
        for suite, result in zip(suites, results, strict=True):
            print(f"\nReport of {suite.name}", *filter(None, result.report_lines[:-1]), sep="\n")
            if result.exit_code:
                failures.append(suite.name)
        if not any(result.exit_code for result in results):
            report_coverage(python, directory)
    print(f"\nFailed: {', '.join(failures)}" if failures else "\nAll checks passed")
    for suite, result in zip(suites, results, strict=True):
        print(f"{suite.name}:", *result.report_lines[-1:], sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
