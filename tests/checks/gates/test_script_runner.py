import pytest

from mergeward_checks.gates.script_runner import is_targeted, run_script
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.base.outcome import Annotation, Outcome

pytestmark = pytest.mark.slow


@pytest.fixture
def workdir(machine):
    with machine.workdir() as workdir:
        yield workdir


def run(workdir, script, **options):
    return run_script(workdir, script, **{"env": {}, "timeout": 60, "severity": "error", **options})


@pytest.mark.parametrize(
    ("script", "severity", "outcome"),
    [
        ("test -f README", "error", Outcome.PASSED),
        ("exit 3", "error", Outcome.FAILED),
        ("no-such-program", "error", Outcome.FAILED),
        ("exit 3", "warning", Outcome.WARNING),
    ],
)
def test_exit_0_passes_and_a_warning_never_fails(workdir, script, severity, outcome):
    assert run(workdir, script, severity=severity).outcome == outcome


@pytest.mark.parametrize(
    "script",
    [
        "echo ran",
        "\ufeffif true; then\r\n  echo ran\r\nfi\r\n",
        "#!/usr/bin/env python3\nprint('ran')",
        "\n#!/bin/bash\n[[ -n $BASH ]] && echo ran",
        "#!/usr/bin/env bash -e\r\necho ran; false; echo on",
        "#!/usr/bin/env -S bash -e -u\necho ran; false; echo on",
    ],
)
def test_a_script_runs_in_sh_or_by_its_shebang(workdir, script):
    assert run(workdir, script).output == "ran\n"


def test_a_missing_interpreter_is_named(workdir):
    result = run(workdir, "#!/usr/bin/no-such-shell\ntrue")
    assert result.outcome == Outcome.FAILED
    assert result.output.startswith("/usr/bin/no-such-shell: No such file")


def test_a_script_has_a_clean_tree_a_git_identity_and_its_variables_as_text(workdir):
    script = 'git status --short; git commit -q --allow-empty -m x && echo "$HEAD_BRANCH" >&2'
    assert run(workdir, script, env={"HEAD_BRANCH": "$(exit 1)"}).output == "$(exit 1)\n"


def test_the_token_is_masked_in_the_output_the_annotations_and_the_log(machine):
    with machine.workdir(variables={"GH_TOKEN": "read-token"}) as workdir:
        result = run(workdir, 'echo "::error file=README::$GH_TOKEN"')
    assert (result.output, result.annotations[0].message) == ("::error file=README::***\n", "***")
    assert "read-token" not in machine.log


def test_long_output_keeps_its_end_and_all_its_annotations(workdir):
    result = run(workdir, 'echo "::warning file=$PWD/README,line=1::early"; seq 50000')
    notice, _, rest = result.output.partition("\n")
    assert (notice, len(rest)) == ("[output truncated — showing last 64KB]", 64 * 1024)
    assert rest.endswith("\n50000\n")
    assert result.annotations == (Annotation("README", 1, 1, "warning", "early"),)


def test_binary_output_can_be_stored(workdir):
    assert run(workdir, r"printf 'a\0b\377'").output == "ab\ufffd"


def test_a_time_out_fails_keeps_the_output_and_says_so(workdir):
    result = run(workdir, "printf started; sleep 60", timeout=4)
    assert (result.outcome, result.problem.title) == (Outcome.ERROR, "Timed out")
    assert result.output == "started\nTimed out after 4 s\n"
    assert run(workdir, "sleep 60", timeout=0.1, severity="warning").outcome == Outcome.WARNING


def test_a_target_script_answers_by_its_exit_code(workdir):
    assert is_targeted(workdir, "test -f README", env={})
    assert not is_targeted(workdir, "test -f go.mod", env={})


@pytest.mark.parametrize(
    ("script", "seconds", "title"),
    [
        ("sleep 60", 0.1, "timed out"),
        ("no-such-program", 30, "could not start"),
        ("kill -s KILL $$", 30, "was killed"),
    ],
)
def test_a_target_script_with_no_answer_is_an_error(workdir, monkeypatch, script, seconds, title):
    monkeypatch.setattr("mergeward_checks.gates.script_runner.TARGET_SECONDS", seconds)
    with pytest.raises(CannotEvaluate, match=f"Target script {title}"):
        is_targeted(workdir, script, env={})
