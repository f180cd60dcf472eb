"""A large repository's next job starts from a checkout that was made beforehand."""

import pytest

from mergeward_checks.workspace import spare
from tests.support.machine import Machine, eventually, sh
from tests.support.tools import needs

pytestmark = [needs("bwrap"), pytest.mark.slow]

FILES = {"kept.txt": "kept\n", "edited": "1\n", "gone/file": "", "turns": "", "run": ""}
DESCRIBE = (
    r"find . -path ./.git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort; "
    "git status --short --ignored; git diff-files; git ls-files --stage; git rev-parse HEAD; git tag"
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(spare, "_LARGE_INDEX", 0)
    return Machine(tmp_path, FILES)


def spares(machine):
    return list(machine.data.glob("caches/*/*/spare/*-*"))


def spare_file(machine):
    """Held open, so that no other file can get its inode."""
    eventually(lambda: spares(machine), 120)
    return (spares(machine)[0] / "kept.txt").open()


def is_in(workdir, file):
    return (workdir.checkout.root / "kept.txt").samefile(f"/proc/self/fd/{file.fileno()}")


def test_it_equals_a_new_checkout_whatever_the_last_job_did(machine):
    machine.says("echo spoilt > kept.txt; touch stray .git/hooks/post-checkout; git tag mine")
    (machine.repo.root / "run").chmod(0o755)
    (machine.repo.root / "link").symlink_to("kept.txt")
    machine.repo.commit({"edited": "2\n", "gone/file": None, "turns": None})
    machine.repo.commit({"turns/into a folder": ""})
    machine.repo.git("tag", "v2")
    with spare_file(machine) as file, machine.workdir() as workdir:
        assert is_in(workdir, file)
        assert sh(workdir, DESCRIBE).output.strip() == machine.says(DESCRIBE, repository_id=2)


def test_other_attributes_apply_to_files_that_did_not_change(machine):
    machine.says("true")
    spare_file(machine).close()
    machine.repo.commit({".gitattributes": "*.txt text eol=crlf\n"})
    assert machine.says("wc -c < kept.txt") == "6"


@pytest.mark.parametrize("name", ["kept.txt", ".git/index"])
def test_a_damaged_one_is_repaired_or_replaced(machine, name):
    machine.says("true")
    spare_file(machine).close()
    (spares(machine)[0] / name).write_text("x")
    assert machine.says("cat kept.txt; git status --short") == "kept"


def test_a_pull_requests_spare_serves_no_other_cache(machine):
    machine.says("true", scope="pr-1")
    with spare_file(machine) as file, machine.workdir() as branch, machine.workdir("pr-2") as other:
        assert not is_in(branch, file)
        assert not is_in(other, file)


def test_no_file_is_older_than_what_a_job_that_has_ended_built(machine):
    with machine.workdir() as longer:
        machine.says("true")
        spare_file(machine).close()
        assert sh(longer, f"touch {longer.cache}/built").ok
    with machine.workdir() as workdir:
        assert sh(workdir, f"test ! kept.txt -ot {workdir.cache}/built").ok


def test_a_small_repository_gets_none(machine, monkeypatch):
    monkeypatch.undo()
    machine.says("true")
    assert not list(machine.data.glob("caches/*/*/spare"))
