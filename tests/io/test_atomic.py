import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from jaxgraphgen import InputError
from jaxgraphgen.io import atomic

FILE_NAMES = ("edges.csv", "report.json", "1/edges.csv")


def write_files(directory, text, names=FILE_NAMES):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in files}


def patch_rename(monkeypatch, callback):
    original_replace, call_indices = Path.replace, iter(range(100))
    monkeypatch.setattr(
        Path, "replace", lambda *paths: (callback(next(call_indices)), original_replace(*paths))[1]
    )


def test_stage_output_creates_directory_only_on_exit(tmp_path):
    output_directory = tmp_path / "deep" / "out"
    with atomic.stage_output(output_directory) as staging_directory:
        write_files(staging_directory, "new")
        assert not output_directory.parent.exists()
    assert read_files(output_directory) == dict.fromkeys(FILE_NAMES, "new")
    assert os.listdir(tmp_path) == ["deep"]


def test_stage_output_creates_directory_with_default_permissions(tmp_path):
    (tmp_path / "reference").mkdir()
    with atomic.stage_output(tmp_path / "out"):
        pass
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "reference").stat().st_mode


def test_stage_output_replaces_only_files_with_same_names(tmp_path):
    write_files(tmp_path, "old", (*FILE_NAMES, "unrelated.txt", "1/unrelated.txt"))
    with atomic.stage_output(tmp_path) as staging_directory:
        write_files(staging_directory, "new")
    assert read_files(tmp_path) == {
        **dict.fromkeys(FILE_NAMES, "new"),
        "unrelated.txt": "old",
        "1/unrelated.txt": "old",
    }


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_stage_output_preserves_old_files_on_write_error(tmp_path, error):
    write_files(tmp_path, "old")
    with pytest.raises(type(error)), atomic.stage_output(tmp_path) as staging_directory:
        write_files(staging_directory, "new")
        raise error
    assert read_files(tmp_path) == dict.fromkeys(FILE_NAMES, "old")


@pytest.mark.parametrize("failing_index", range(2 * len(FILE_NAMES)))
def test_stage_output_rolls_back_on_rename_error(tmp_path, monkeypatch, failing_index):
    def inject_failure(call_index):
        if call_index == failing_index:
            raise OSError(errno.ENOSPC, "full")

    write_files(tmp_path, "old")
    patch_rename(monkeypatch, inject_failure)
    with pytest.raises(OSError, match="full"), atomic.stage_output(tmp_path) as staging_directory:
        write_files(staging_directory, "new")
    assert read_files(tmp_path) == dict.fromkeys(FILE_NAMES, "old")


def test_stage_output_never_mixes_runs_and_commits_report_last(tmp_path, monkeypatch):
    states = []
    write_files(tmp_path, "old")
    patch_rename(monkeypatch, lambda _: states.append(read_files(tmp_path)))
    with atomic.stage_output(tmp_path) as staging_directory:
        write_files(staging_directory, "new")
    assert len(states) == 2 * len(FILE_NAMES)
    for state in states:
        visible = [state[name] for name in FILE_NAMES if name in state]
        assert len(set(visible)) <= 1
        assert ("report.json" in state) == (len(visible) == len(FILE_NAMES))


def test_stage_output_defers_sigint_until_commit_ends(tmp_path, monkeypatch, request):
    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, original_handler))
    write_files(tmp_path, "old")
    patch_rename(monkeypatch, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt), atomic.stage_output(tmp_path) as staging_directory:
        write_files(staging_directory, "new")
    assert read_files(tmp_path) == dict.fromkeys(FILE_NAMES, "new")


def test_stage_output_rejects_replacing_symlinked_input(tmp_path):
    write_files(tmp_path / "out", "input")
    (tmp_path / "link.csv").symlink_to(tmp_path / "out" / "edges.csv")
    with (
        pytest.raises(InputError, match="would replace the input"),
        atomic.stage_output(tmp_path / "out", [tmp_path / "link.csv"]) as staging_directory,
    ):
        write_files(staging_directory, "new")
    assert read_files(tmp_path / "out") == dict.fromkeys(FILE_NAMES, "input")


def test_stage_output_removes_only_unlocked_temporary_directories(tmp_path):
    with atomic.create_temporary_directory(tmp_path) as live:
        # In another container, the process id of a dead run can be that of a live one.
        dead = tmp_path / f"{atomic.TEMPORARY_PREFIX}{os.getpid()}-x"
        write_files(dead, "partial")
        (tmp_path / f"{atomic.TEMPORARY_PREFIX}orphaned.lock").touch()
        assert atomic.list_contents(tmp_path) == []
        with atomic.stage_output(tmp_path):
            assert not dead.exists() and live.exists()
    assert os.listdir(tmp_path) == []


def test_stage_output_works_and_removes_nothing_without_file_locks(tmp_path, monkeypatch):
    def raise_no_locks(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", raise_no_locks)
    with atomic.create_temporary_directory(tmp_path) as live:
        with atomic.stage_output(tmp_path / "out") as staging_directory:
            write_files(staging_directory, "new")
        assert live.exists()
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("is_replacement", [False, True])
def test_stage_output_syncs_each_directory_with_its_final_entries(
    tmp_path, monkeypatch, is_replacement
):
    def record_entries(descriptor):
        if os.path.isdir(descriptor):
            synced_entries[os.fstat(descriptor).st_ino] = set(os.listdir(descriptor))

    output_directory, synced_entries = tmp_path / "deep" / "out", {}
    if is_replacement:
        write_files(output_directory, "old", ["edges.csv"])
    monkeypatch.setattr(os, "fsync", record_entries)
    with atomic.stage_output(output_directory) as staging_directory:
        write_files(staging_directory, "new")
    new_parents = [] if is_replacement else [tmp_path, output_directory.parent]
    for directory in (*new_parents, output_directory, output_directory / "1"):
        assert synced_entries[directory.stat().st_ino] >= set(os.listdir(directory))


KILLED_COMMIT_SCRIPT = """
import itertools, os, pathlib, sys
from jaxgraphgen.io import atomic
replace, calls = pathlib.Path.replace, itertools.count()
pathlib.Path.replace = lambda *paths: replace(*paths) if next(calls) < 4 else os._exit(9)
with atomic.stage_output(pathlib.Path(sys.argv[1])) as staging_directory:
    (staging_directory / "1").mkdir()
    for name in sys.argv[2:]:
        (staging_directory / name).write_text("new")
"""


def test_stage_output_completes_commit_of_killed_process(tmp_path):
    write_files(tmp_path, "old")
    killed = subprocess.run([sys.executable, "-c", KILLED_COMMIT_SCRIPT, tmp_path, *FILE_NAMES])
    assert killed.returncode == 9 and not (tmp_path / "report.json").exists()
    with atomic.stage_output(tmp_path):
        pass
    assert read_files(tmp_path) == dict.fromkeys(FILE_NAMES, "new")
