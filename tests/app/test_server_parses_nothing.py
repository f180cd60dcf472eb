"""The process that holds the key calls no parser, whichever way a repository's content arrives."""

import os
import re
import signal

from tests.support import mutation, samples
from tests.support.findings import WORD_LINTER
from tests.support.uploads import CHANGE, UPLOADING, Workflow, lcov

# Started with the server. From SIGUSR1 on, it notes each function that any of its threads calls.
RECORDER = """
import os, signal, sys, threading

seen, log = set(), []

def record(frame, event, argument):
    code = frame.f_code
    if log and event == "call" and code not in seen:
        seen.add(code)
        if code.co_flags & 1 and frame.f_back and frame.f_back.f_code.co_flags & 1:  # not an import
            os.write(log[0], f"{frame.f_globals.get('__name__')}:{code.co_qualname}\\n".encode())

def start(*_):
    log.append(os.open(os.environ["CALLS"], os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    sys.setprofile(record)

threading.setprofile(record)
signal.signal(signal.SIGUSR1, start)
"""
PARSERS = re.compile(
    r"mergeward_core\.(project|diff|weakening|coverage|findings|results|render\.(tokens|source)|explorer\.snapshot)\b"
    r"|mergeward_(core|checks|checks\.gates)\.mutation\b"
    r"|mergeward_core\.policy\.load:.*policy"
    r"|mergeward_checks\.(suites|linters|provision|git\.(objects|diffing|submodules))\b"
    r"|mergeward_checks\.gates\.(reports|script_runner)\b"
    r"|(zipfile|tomllib|configparser|xml|tree_sitter|msgspec)\b"
)
# The types of results, constructors and clean-up parse nothing.
DATA = re.compile(r"mergeward_core\.(\w+\.result|results\.(plan|cases)):|\S+\.(__\w+__|close|_stop)$")
HUGE = "seq -f 'SF:%.0f.py\nDA:1,1\nend_of_record' 3000000 >lcov.info; exit"
CHECK = "name: Notes\ntargets: {regex: acme/.*}\nscript: echo '::error file=a,line=1::b'\n"


def test_the_server_calls_no_parser(world, tmp_path, monkeypatch):
    calls = tmp_path / "calls"
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(RECORDER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"))
    monkeypatch.setenv("CALLS", str(calls))
    world.write("checks/notes.yaml", CHECK)
    world.start()
    os.kill(world.server.pid, signal.SIGUSR1)
    world.until(calls.exists)

    files = {".mergeward.yml": samples.SHELL_POLICY + WORD_LINTER, "pyproject.toml": "", ".gitmodules": ""}
    pull = world.repository(samples.SHELL | files).open_pull(samples.SHELL_UNTESTED | {"setup.cfg": "[a]\n"})
    assert world.finished(pull).conclusion == "failure"
    assert world.finished(pull, "mergeward / notes").annotations
    world.comment(pull)
    explorer = f"/repositories/acme/shop/files?commit={pull.sha}&path={samples.SHELL_SOURCE}"
    assert 'class="keyword"' in world.api("GET", explorer).text
    uploading = world.repository(UPLOADING).open_pull(CHANGE)
    Workflow(world, uploading).send_both(lcov(6, 7))
    assert world.finished(uploading, "mergeward / coverage").conclusion == "success"
    weak = mutation.cart(mutation.SHIPS) | mutation.checks("ships", "ships_free(60)")
    assert world.finished(world.repository(mutation.SHOP).open_pull(weak), "mergeward / mutation").annotations

    called = calls.read_text().split()
    assert "mergeward_checks.isolation.isolator:Isolator.run" in called
    assert [name for name in called if PARSERS.match(name) and not DATA.match(name)] == []


def test_past_a_limit_one_gate_is_red_and_names_the_file(world):
    world.write("checks/notes.yaml", CHECK)
    world.start(parser_memory_mb=300)
    pull = world.repository(samples.SHELL).open_pull(samples.shell_before(HUGE))
    check = world.finished(pull, "mergeward / coverage")
    assert check.conclusion == "failure"
    assert "lcov.info" in check.summary
    assert world.finished(pull, "mergeward / notes").conclusion == "success"
