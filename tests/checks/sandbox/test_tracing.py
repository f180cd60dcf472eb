"""The tracer, in the real sandbox."""

import pytest

from mergeward_checks.sandbox.runner import Tracing
from mergeward_checks.workspace.protocol import Command
from mergeward_core.policy.network import Network
from mergeward_core.results.reuse.trace import LOST, Use, read_trace
from tests.support.machine import Machine, python, sh

pytestmark = pytest.mark.slow
FILES = {"docs/a.md": "a", "docs/b.md": "b", "data/c.txt": "c", "tools/run": "#!tools/shell\ntrue\n"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("tracing"), FILES, network=Network(allow=()))


def traced(machine, script, finders=()):
    with machine.workdir() as workdir:
        done = sh(
            workdir, script, tracing=Tracing(f"{workdir.scratch.path}/trace", workdir.checkout.path, finders)
        )
        if not workdir.scratch.glob("trace"):
            return done, LOST
        with workdir.scratch.open("trace") as stream:
            return done, read_trace(stream.read())


def uses(trace, path):
    return "".join(use for use in Use if f"/job/repo/{path}" in trace.paths[use])


def in_python(code):
    return python(f"import os, threading\n{code}")


@pytest.mark.parametrize(
    ("script", "path", "expected"),
    [
        ("sh -c 'sh -c \"cat docs/a.md\"'", "docs/a.md", "R"),
        ("cd docs && cat ../data/./c.txt", "data/c.txt", "R"),
        ("cat docs/../data/c.txt", "docs", "N"),
        ("cat /proc/self/cwd/docs/a.md", "docs/a.md", "R"),
        ("test -s docs/a.md", "docs/a.md", "S"),
        ("test -r docs/a.md", "docs/a.md", "N"),
        ("! test -e docs/draft.md", "docs/draft.md", "S"),
        ("echo docs/*", "docs", "NL"),
        ("echo new >docs/a.md", "docs/a.md", "NW"),
        ("echo more >>docs/a.md", "docs/a.md", "RW"),
        ("ln -s /job/repo/docs /tmp/d && cat /tmp/d/a.md", "docs/a.md", "R"),
        (
            "for f in a b; do ln -s /job/repo/docs/$f.md /tmp/l; cat /tmp/l; unlink /tmp/l; done",
            "docs/b.md",
            "R",
        ),
        (
            "cat /tmp/d/a.md; ln -s /job/repo/docs /tmp/e; mv /tmp/e /tmp/d; cat /tmp/d/a.md",
            "docs/a.md",
            "R",
        ),
        ("ln -s /bin/sh tools/shell; chmod +x tools/run; tools/run", "tools/shell", "NW"),
        ("cp /bin/sh tools/shell; chmod +x tools/run; tools/run", "tools/shell", "RNW"),
        (
            "(setsid sh -c 'sleep 0.1; cat docs/a.md; : >end' &); until test -e end; do sleep 0.05; done",
            "docs/a.md",
            "R",
        ),
        (in_python("os.rename('docs', 'manual')"), "docs", "TX"),
        (": >brief; unlink brief", "brief", "NX"),
        (in_python("os.link('docs/a.md', 'twin')"), "docs/a.md", "RW"),
        (in_python("os.open('a.md', 0, dir_fd=os.open('docs', 0))"), "docs/a.md", "R"),
        (in_python("os.fchdir(os.open('docs', 0)); os.stat('b.md')"), "docs/b.md", "S"),
        (in_python("threading.Thread(target=open, args=['docs/a.md']).start()"), "docs/a.md", "R"),
        (in_python("open('./' * 1000 + 'docs/a.md')"), "docs/a.md", "R"),
        (in_python("os.path.exists(b'docs/\\xff\\n')"), "docs/\udcff\n", "S"),
    ],
)
def test_each_way_to_use_a_path_is_seen(shop, script, path, expected):
    done, trace = traced(shop, script)
    assert done.ok, done.output
    assert (uses(trace, path), trace.lost, done.used_network) == (expected, "", False)


def test_discovery_sees_only_names_until_it_ends_or_opens_a_file(shop):
    begin, end = (f"os.access('/mergeward/discovery-{word}', 0)" for word in ("begins", "ends"))
    steps = [begin, "os.stat('docs/a.md')", "os.stat('docs/b.md')", end, "os.stat('docs/b.md')"]
    _, trace = traced(
        shop, in_python("; ".join([*steps, begin, "open('tools/run')", "os.stat('data/c.txt')"]))
    )
    assert [uses(trace, path) for path in ("docs/a.md", "docs/b.md", "data/c.txt")] == ["N", "SN", "S"]


def test_a_named_program_only_discovers_and_its_parent_does_not(shop):
    _, trace = traced(shop, "stat docs/a.md; test -s docs/b.md", finders=["stat"])
    assert [uses(trace, path) for path in ("docs/a.md", "docs/b.md")] == ["N", "S"]


@pytest.mark.parametrize(
    "script", ["exit 3", "kill -TERM $$", "kill -TERM $PPID; kill -TERM 0", "no-such-program"]
)
def test_a_command_ends_as_it_would_untraced(shop, script):
    done, trace = traced(shop, script)
    assert (done.code, trace.lost) == (shop.run(script).code, "")


def test_a_command_inherits_nothing_of_the_tracer(shop):
    # The shell reads its own signals, since it blocks them all while it starts a program.
    signals = 'while read line; do case $line in Sig[BI]*) echo "$line"; esac; done </proc/$$/status'
    script = f"{signals}; ls /proc/$$/fd; env | sort; umask"
    assert traced(shop, script)[0].output == shop.run(script).output


def test_a_tracer_that_was_killed_leaves_a_lost_trace(shop):
    assert traced(shop, "kill -KILL $PPID; sleep 1")[1] == LOST


def test_a_process_whose_memory_is_closed_loses_the_trace_and_runs_on(shop):
    done, trace = traced(shop, in_python("import ctypes; ctypes.CDLL(None).prctl(4, 0); open('docs/a.md')"))
    assert (done.ok, trace.lost) == (True, "a process could not be read")


def test_signals_that_take_calls_back_mark_the_command_as_disturbed(shop):
    code = """import signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
for _ in range(200_000):
    if not os.path.exists('docs/a.md'):
        print('interrupted')
        break
signal.setitimer(signal.ITIMER_REAL, 0)
os.stat('docs')"""
    done, trace = traced(shop, in_python(code))
    assert (done.output, trace.disturbed) == ("interrupted\n", True)


def test_even_a_refused_look_up_is_use_of_the_network_and_the_sandboxs_own_loopback_is_not(shop):
    own = "from socket import *; own = create_server(('localhost', 0)); create_connection(own.getsockname())"
    with shop.workdir() as workdir:
        assert sh(workdir, python("import socket; socket.gethostbyname('shop.invalid')")).used_network
        done = workdir.run(Command(["python3", "-c", own]))
        assert (done.ok, done.used_network) == (True, False)
