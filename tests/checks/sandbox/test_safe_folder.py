import os
import tracemalloc

import pytest

from mergeward_checks.sandbox import safe_folder
from mergeward_checks.sandbox.safe_folder import LARGEST_FILE, SafeFolder
from mergeward_core.base.errors import CannotEvaluate


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/key").write_text("secret")
    yield tmp_path / "outside"
    assert {file.name: file.read_text() for file in (tmp_path / "outside").iterdir()} == {"key": "secret"}


@pytest.fixture
def folder(tmp_path, outside):
    root = tmp_path / "job"
    root.mkdir()
    (root / "file-link").symlink_to(outside / "key")
    (root / "folder-link").symlink_to(outside)
    os.mkfifo(root / "pipe")
    return SafeFolder(root, "/job/repo")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("file-link", "is a link"),
        ("folder-link/key", "is a link or lies behind one"),
        ("pipe", "is not a regular file"),
        ("../outside/key", "is not a path inside"),
        ("/job/repo/../key", "is not a path inside"),
        ("/job/other", "is not a path inside"),
        ("a\0b", "is not a path inside"),
    ],
)
def test_only_its_own_regular_files_open(folder, name, reason):
    with pytest.raises(CannotEvaluate, match=reason):
        folder.open(name)


def test_a_file_opens_by_either_of_its_names_and_a_missing_one_is_not_found(folder):
    folder.write("out/report", b"lines")
    for name in ("out/report", "./out//report", "/job/repo/out/report"):
        with folder.open(name) as file:
            assert file.read() == b"lines"
    for name in ("none", "none/report", "out/report/below"):
        with pytest.raises(FileNotFoundError):
            folder.open(name)


def test_a_huge_file_is_refused_unread(folder):
    with folder.create("sparse") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(CannotEvaluate, match="larger than 2 GB"):
        folder.open("sparse")


def test_a_write_replaces_a_link_and_never_goes_through_it(folder):
    for name in ("file-link", "folder-link/key", "pipe"):
        folder.write(name, b"ours")
        assert (folder.root / name).read_bytes() == b"ours"


def test_a_removal_takes_the_link_and_not_its_target(folder):
    for name in ("folder-link/key", "folder-link", "file-link", "none/at/all"):
        folder.remove(name)
    assert os.listdir(folder.root) == ["pipe"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("**", ["[id]/lcov.info", "a/.b/lcov.info", "a/other.xml", "lcov.info"]),
        ("**/lcov.info", ["[id]/lcov.info", "a/.b/lcov.info", "lcov.info"]),
        ("a/**/**/*.info", ["a/.b/lcov.info"]),
        ("*/*.xml", ["a/other.xml"]),
        ("[id]/*", ["[id]/lcov.info"]),
        ("folder-link/*", []),
    ],
)
def test_a_glob_finds_regular_files_only(folder, pattern, found):
    for name in ("lcov.info", "a/.b/lcov.info", "a/other.xml", "[id]/lcov.info"):
        folder.write(name, b"")
    assert folder.glob(pattern) == found


def test_a_search_holds_only_a_batch_of_its_matches(tmp_path):
    for number in range(5000):
        (tmp_path / f"{number:0200}").touch()
    sizes = []
    tracemalloc.start()
    SafeFolder(tmp_path, "/job").find("**/*", lambda batch: sizes.append(len(batch)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(sizes) == 5000
    assert peak < 5000 * 200


def test_a_search_past_its_processor_time_is_refused(folder, monkeypatch):
    monkeypatch.setattr(safe_folder, "_SEARCH_SECONDS", -1)
    with pytest.raises(CannotEvaluate, match=r"lcov\.info' took over"):
        folder.glob("**/lcov.info")
