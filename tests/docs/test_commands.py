"""The command reference lists exactly the flags of each command of `spgan`."""

import re
from pathlib import Path

import pytest

from trainer import cli

REFERENCE_PATH = Path(__file__).parents[2] / "docs" / "commands.md"
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def read_sections():
    """Return the reference's introduction, and its sections by heading."""
    introduction, *sections = REFERENCE_PATH.read_text("utf-8").split("\n## ")
    return introduction, dict(section.split("\n", 1) for section in sections)


def read_usage_flags(command_name, capsys):
    assert cli.main([command_name, "--help"]) == 0
    usage = capsys.readouterr().out.split("\n\n")[0]
    return set(FLAG.findall(usage))


@pytest.mark.parametrize("command_name", ["models", "generate", *cli.COMMANDS])
def test_a_section_lists_exactly_the_flags_of_its_command(command_name, capsys):
    introduction, sections = read_sections()
    documented_flags = set(FLAG.findall(sections[command_name]))
    actual_flags = read_usage_flags(command_name, capsys)
    assert documented_flags <= actual_flags
    assert actual_flags <= documented_flags | set(FLAG.findall(introduction))
