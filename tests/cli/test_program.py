"""Behaviour common to all commands: help, exit statuses, progress and the cache."""

import io
import json
import os
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import pytest

from jaxgraphgen.cli import cache, console, stats
from tests.cli.file_helpers import read_files

COMMANDS = ["demo", "generate", "complete", "stats", "compare"]


def run_python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    "command_line", ["--help", "--version", *(f"{name} --help" for name in COMMANDS)]
)
def test_help_and_version_import_no_numerical_library(command_line):
    process = run_python("-X", "importtime", "-m", "jaxgraphgen", *command_line.split(), check=True)
    imported = {row.rpartition("|")[2].strip() for row in process.stderr.splitlines()}
    assert "argparse" in imported and not imported & {"jax", "numpy", "pandas"}
    expected = metadata.version("jaxgraphgen") if command_line == "--version" else "examples:"
    assert expected in process.stdout


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("", "COMMAND"),
        ("generate --out o", "Specify an edge list"),
        ("generate edges.csv", "--out"),
        ("generate absent.csv --out o", "absent.csv"),
        ("generate edges.csv --out o --samples 0", "'0' is not an integer"),
        ("generate edges.csv --out o --seed -1", "'-1' is not an integer"),
        ("generate edges.csv --out o --overlap 25", "from 0 to 1"),
        ("generate edges.csv --out o --type years=category", "--attributes"),
        ("generate edges.csv --out o --set pases=3", "passes"),
        ("generate edges.csv --out o --set passes", "NAME=VALUE"),
        ("generate edges.csv --out o --set passes=many", "must be a number"),
        ("generate edges.csv --out o --set monitor=1", "no such training setting"),
        ("generate edges.csv --out o --scenario absent.toml", "absent.toml"),
        ("generate edges.csv --out labels.csv", "is a file"),
        ("generate edges.csv --out .", "would replace the input"),
        ("generate edges.csv --out . --force", "would replace the input"),
        ("generate edges.csv --out o --save-model .", "model's directory"),
        ("generate edges.csv --out o --save-model labels.csv", "is a file"),
        ("generate edges.csv --model m --out o", "EDGES cannot be combined with --model"),
        ("generate --model m --no-header --out o", "--header cannot be combined with --model"),
        ("generate --model m --out o", "not a saved model"),
        ("complete edges.csv --out o", "--attributes"),
        ("complete edges.csv --attributes attributes.csv --out o --method nag", "nang"),
        ("complete edges.csv --attributes attributes.csv --out o --type years=age", "kinds"),
        ("complete edges.csv --attributes attributes.csv --out . --force", "replace the input"),
        ("demo --out .", "not empty"),
    ],
)
def test_invalid_request_names_cause_and_writes_nothing(cli, example_files, command_line, cause):
    initial_files = read_files(".")
    result = cli(command_line, expected_status=2)
    assert cause in result.stderr.splitlines()[-1] and not result.stdout
    assert read_files(".") == initial_files and len(os.listdir()) == len(initial_files)


@pytest.mark.parametrize(
    ("error", "status"),
    [(KeyboardInterrupt(), 130), (MemoryError(), 1), (OSError(28, "full"), 1), (ImportError(), 1)],
)
def test_system_failure_prints_one_line(cli, monkeypatch, error, status):
    def raise_error(_):
        raise error

    monkeypatch.setattr(stats, "run_command", raise_error)
    assert len(cli("stats edges.csv", status).stderr.splitlines()) == 1


def test_closed_pipe_exits_without_error_message(cli, example_files):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "jaxgraphgen", "stats", "edges.csv"]
    process = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert process.returncode == 141 and "Error" not in process.stderr


@pytest.mark.parametrize("stream_name", ["stdout", "stderr"])
def test_command_succeeds_with_closed_stream(cli, example_files, monkeypatch, stream_name):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream_name, None)
        output = cli("stats edges.csv --json")
        getattr(sys, stream_name).close()
    assert "Read" not in output.stdout


@pytest.mark.parametrize(
    ("stream_name", "command_line", "status"),
    [
        ("stdout", "--help", 141),
        ("stdout", "--version", 141),
        ("stderr", "stats edges.csv", 0),
        ("stderr", "stats absent.csv", 2),
        ("stderr", "stats", 2),
    ],
)
def test_broken_pipe_leaves_nothing_to_fail_at_exit(
    cli, example_files, monkeypatch, stream_name, command_line, status
):
    read_end, write_end = os.pipe()
    os.close(read_end)
    # Closing the stream flushes it, as Python does at exit.
    with open(write_end, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, stream_name, stream)
        assert "Error" not in cli(command_line, status).stderr


def test_reader_options_are_passed_to_reader(cli):
    Path("calls.txt").write_bytes("когда|кто|кому\n1|А|Б\n2|Б|В\n".encode("cp1251"))
    options = "--encoding cp1251 --separator | --header --source кто --target 3 --weight none"
    report = json.loads(cli(f"stats calls.txt --json {options}").stdout)
    assert (report["nodes"], report["edges"]) == (3, 2)


def test_stats_escapes_control_characters_in_labels(cli):
    Path("edges.csv").write_text("source,target\na,b\n")
    Path("labels.csv").write_text("node,label\na,x\x1b[2Jy\nb,z\n")
    assert r"x\x1b[2Jy" in cli("stats edges.csv --labels labels.csv").stdout


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_monitor_draws_bar_on_terminal_and_logs_otherwise(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with console.ProgressMonitor() as monitor:
        for done in range(101):
            monitor.progress("training", done, 100)
    text = stream.getvalue()
    if is_terminal:
        assert "Training:   0%|" in text and "\n" not in text
    else:
        assert text == "Training...\n"


COMPILE_SCRIPT = """
from jaxgraphgen.cli import process
process.configure_process()
import jax
assert jax.jit(lambda x: x + 1)(1) == 2
"""


def test_truncated_compilation_cache_entry_is_replaced_silently(tmp_path):
    environment = os.environ | {"JAXGRAPHGEN_CACHE": str(tmp_path), "JAX_COMPILATION_CACHE_DIR": ""}
    run_python("-c", COMPILE_SCRIPT, env=environment, check=True)
    (entry,) = tmp_path.rglob("*lambda*")
    entry.write_bytes(entry.read_bytes()[:100])
    assert "cache" not in run_python("-c", COMPILE_SCRIPT, env=environment, check=True).stderr
    assert entry.stat().st_size > 100


def test_prune_deletes_only_expired_cache_entries(cli):
    expired, recent = (cache.get_checkpoint_directory() / name for name in ("expired", "recent"))
    unrelated = cache.get_cache_directory() / "unrelated"
    for directory in (expired, recent, unrelated):
        directory.mkdir(parents=True)
    for directory in (expired, unrelated):
        os.utime(directory, (0, time.time() - 40 * 24 * 3600))
    cache.prune_expired_entries()
    assert (expired.exists(), recent.exists(), unrelated.exists()) == (False, True, True)
