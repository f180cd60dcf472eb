"""A new failure never hides behind an old or a quarantined one in `coverage.command`."""

import json
import sys

import pytest

from mergeward_core.base.outcome import Outcome
from mergeward_core.results.result import Label
from tests.checks.gates.test_whose_fault import Judged
from tests.support.repos import Repo
from tests.support.tools import needs

pytestmark = pytest.mark.slow

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
FIRST, SECOND = (f"{PYTEST} tests/test_{name}.py --junitxml=junit-{name}.xml" for name in "ab")
FILES = {
    "tests/test_a.py": "def test_old():\n    assert False\n\n\ndef test_fine():\n    pass\n",
    "tests/test_b.py": "import os\n\n\ndef test_later():\n    assert not os.path.exists('bug')\n",
}
BUG, HARMLESS = {"bug": ""}, {"notes.txt": ""}
QUARANTINE = "  quarantine: [{test: test_old, reason: Slow, until: 2999-01-01}]\n"
IN_PYTHON = (
    f"import subprocess\n\nfor each in {[FIRST, SECOND]}:\n    subprocess.run(each.split(), check=True)\n"
)


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def judged(command, files, change, policy=""):
        text = f"coverage: {{enabled: false, command: {json.dumps(command)}}}\ntests:\n  enabled: true\n"
        repo = Repo(tmp_path / "shop", FILES | files | {".mergeward.yml": text + policy})
        repo.change(change)
        return Judged(repo)

    return judged


@pytest.mark.parametrize(
    ("command", "script"),
    [
        (f"{FIRST} && {SECOND}; true && true", ""),
        (f"set -e\n{FIRST}\n{SECOND}", ""),
        ("cd ci && sh -e ./run.sh", f"cd ..\nfirst() {{\n  {FIRST}\n}}\nfirst\nexec {SECOND}\n"),
        ("sh ci/run.sh", f'{FIRST}\ncode=$?\n[ $code = 0 ] || exit "$code"\n{SECOND}\n'),
    ],
    ids=["an earlier &&", "set -e", "a script", "a saved code"],
)
def test_what_a_failure_would_skip_still_runs(judge, command, script):
    judged = judge(command, {"ci/run.sh": script}, BUG)
    assert judged.verdict == (Outcome.FAILED, [Label.BROKEN, Label.ALREADY_FAILING]), judged.log


@pytest.mark.parametrize(("change", "outcome"), [(BUG, Outcome.FAILED), (HARMLESS, Outcome.PASSED)])
def test_a_quarantined_failure_skips_nothing_either(judge, change, outcome):
    judged = judge(f"{FIRST} && {SECOND}", {}, change, QUARANTINE)
    assert (judged.tests.outcome, judged.tests.passed + judged.tests.failed) == (outcome, 3), judged.log


def test_a_second_old_failure_that_the_first_one_hid_is_old_too(judge):
    judged = judge(f"{FIRST} && {SECOND}", BUG, HARMLESS)
    assert judged.verdict == (Outcome.UNPROVEN, [Label.ALREADY_FAILING] * 2), judged.log


@pytest.mark.parametrize("joined", ["&&", ";", "| cat;"])
def test_a_later_part_that_fails_without_results_is_red(judge, joined):
    judged = judge(f"{FIRST} {joined} {SECOND} && cat missing", {}, HARMLESS)
    assert [each.title for each in judged.tests.problems] == ["Tests failed"], judged.log


@pytest.mark.parametrize("name", ["junit-a.xml", "out.xml"], ids=["overwritten", "not read"])
def test_a_part_goes_on_unblamed_only_if_its_failures_are_read(judge, name):
    judged = judge(f"{FIRST} && {SECOND.replace('junit-b.xml', name)}", {}, BUG)
    assert name in judged.tests.problems[0].detail, judged.log


@pytest.mark.parametrize(
    "command",
    [f"[ -f .env ] && . ./.env; {FIRST}", f"{FIRST}; ls absent && exit 3; true"],
    ids=["test", "ls"],
)
def test_a_guard_that_is_false_is_no_stop_and_a_runner_may_leave_files_out(judge, command):
    judged = judge(command, {}, HARMLESS)
    assert judged.verdict == (Outcome.UNPROVEN, [Label.ALREADY_FAILING]), judged.log


@pytest.mark.parametrize(
    ("command", "files", "problems"),
    [
        (f"{sys.executable} all.py", {"all.py": IN_PYTHON}, ["The tests stopped early"]),
        (f"{sys.executable} all.py", {"all.py": IN_PYTHON.replace("True", "False")}, []),
        pytest.param(
            "make test",
            {"Makefile": f"test:\n\t{FIRST}\n\tmypy .\n"},
            ["The tests stopped early"],
            marks=needs("make"),
        ),
        pytest.param("make test", {"Makefile": f"test:\n\t{FIRST}\n"}, [], marks=needs("make")),
    ],
    ids=["a program that stops", "one that goes on", "make with more to do", "make with one runner"],
)
def test_a_launcher_that_cannot_be_made_to_go_on_must_account_for_its_tests(judge, command, files, problems):
    judged = judge(command, files, HARMLESS)
    assert [each.title for each in judged.tests.problems] == problems, judged.log
