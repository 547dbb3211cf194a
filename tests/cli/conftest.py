import shlex
from typing import NamedTuple

import pytest

from jaxgraphgen import write_example
from jaxgraphgen.cli import main


class CapturedOutput(NamedTuple):
    stdout: str
    stderr: str


@pytest.fixture
def cli(tmp_path_factory, tmp_path, monkeypatch, capsys):
    """A function that runs a command in this process, in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXGRAPHGEN_CACHE", str(tmp_path_factory.mktemp("cache")))

    def run_command(command_line, expected_status=0):
        try:
            status = main(shlex.split(command_line))
        except SystemExit as system_exit:
            status = system_exit.code
        output = CapturedOutput(*capsys.readouterr())
        assert status == expected_status, output.stderr
        return output

    return run_command


@pytest.fixture
def example_files(tmp_path):
    """The example data set, in the directory in which commands run."""
    return write_example(tmp_path)
