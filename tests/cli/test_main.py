"""What every command has in common."""

import pytest

from psybuild.cli.main import COMMANDS
from support import psybuild


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.fresh
def test_help_and_bad_usage(command):
    assert psybuild(command, "--help").stdout.startswith(f"usage: psybuild {command}")
    assert "error" in psybuild(command, "--no-such-option", status=2).stderr


def test_a_misspelt_command():
    assert "did you mean 'report'" in psybuild("reprot", status=2).stderr
