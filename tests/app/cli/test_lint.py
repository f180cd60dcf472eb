import json
import os
import shlex
import subprocess

import pytest

from mergeward_app.cli.main import main
from tests.support.findings import result, run, sarif
from tests.support.repos import Repo
from tests.support.tools import MERGEWARD


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    repo = Repo(tmp_path / "repo", {"a.py": "one\ntwo\n"})
    repo.change({"a.py": "one\ntwo\nthree  # noqa\n"})
    monkeypatch.chdir(repo.root)
    return repo


def report(repo, name, *results):
    path = repo.root.parent / name
    path.write_bytes(sarif(run(*results)).content)
    return str(path)


def test_reports_of_both_sides_are_compared(repo, capsys, tmp_path):
    head = report(repo, "head.sarif", result(line=1, text="Caused"), result(line=2))
    base = report(repo, "base.sarif", result(line=2), result(line=2, text="Gone"))
    out = tmp_path / "new/out.json"
    assert (
        main(["lint", "--sarif", head, "--base-sarif", base, "--fail-on", "any", "--json-out", str(out)]) == 1
    )
    printed = capsys.readouterr().out
    assert printed.startswith("Quality FAILED: 1 new finding, 1 blocking, 1 fixed, 1 existing\n")
    assert "a.py:1: warning, blocks: Caused [tool R1]" in printed
    assert "a.py:3: suppression: noqa" in printed
    document = json.loads(out.read_text())
    assert (document["result"], document["old"], document["fixed"][0]["message"]) == ("fail", 1, "Gone")
    assert [(each["line"], each["blocking"]) for each in document["introduced"]] == [(1, True)]
    assert document["weakenings"][0]["what"] == "noqa"


def test_by_default_it_only_reports_and_says_how_it_judged(repo, capsys):
    assert main(["lint", "--sarif", report(repo, "head.sarif", result(line=1), result(line=3))]) == 0
    printed = capsys.readouterr().out
    assert "1 new finding" in printed
    assert "changed lines" in printed
    assert "fail_on is none" in printed


def test_a_linters_words_cannot_steer_the_terminal_or_a_workflow(repo, capsys):
    repo.commit({"::error::a.py": "x\n"})
    main(
        [
            "lint",
            "--sarif",
            report(repo, "head.sarif", result("::error::a.py", text="\x1b]0;a\x07\n::stop::")),
        ]
    )
    printed = capsys.readouterr().out
    assert "1 new finding" in printed
    assert all(line.isprintable() and not line.strip().startswith("::") for line in printed.split("\n"))


def test_the_bases_policy_runs_on_uncommitted_work_unless_a_head_is_named(repo, capsys):
    clean, dirty = (shlex.quote(sarif(each).content.decode()) for each in (run(), run(result("new.py"))))
    linter = {"name": "own", "command": f"test -e new.py && echo {dirty} || echo {clean}"}
    repo.git("checkout", "-q", "main")
    repo.commit({".mergeward.yml": json.dumps({"quality": {"fail_on": "warning", "linters": [linter]}})})
    repo.write({"new.py": "x\n", ".mergeward.yml": "quality: {enabled: false}\n"})
    assert main(["lint", "--quiet"]) == 1
    assert capsys.readouterr().err == ""
    assert main(["lint", "--head", "HEAD", "--repo", str(repo.root)]) == 0
    assert "Running own on the head" in capsys.readouterr().err


def test_a_terminal_that_cannot_show_a_finding_changes_no_verdict(repo):
    argv = [MERGEWARD, "lint", "--fail-on", "any", "--sarif", report(repo, "a", result(line=3, text="é"))]
    done = subprocess.run(argv, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")


def test_with_no_linter_it_says_so(repo, capsys):
    assert main(["lint"]) == 0
    assert "no linter ran" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [["--sarif", "absent"], ["--sarif", "a.py"], ["--base", "nowhere"]])
def test_bad_input_exits_2_and_replaces_an_earlier_pass(repo, tmp_path, capsys, arguments):
    out = tmp_path / "out.json"
    out.write_text('{"result": "pass"}')
    assert main(["lint", *arguments, "--json-out", str(out)]) == 2
    assert json.loads(out.read_text())["result"] == "error"
    assert arguments[1] in "".join(capsys.readouterr())
