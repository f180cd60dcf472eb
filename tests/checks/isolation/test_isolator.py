import os
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path

import pytest

from mergeward_checks.gates import evaluate_together
from mergeward_checks.gates.explorer import read_excerpts, read_marks, read_source, take_snapshot
from mergeward_checks.gates.mutation import mutate
from mergeward_checks.gates.reports.suites import evaluate_part
from mergeward_checks.gates.run_plan import plan_run, preview
from mergeward_checks.gates.script import run_check
from mergeward_checks.git import Repository
from mergeward_checks.isolation import landlock
from mergeward_checks.isolation.channel import MAX_JSON, MB, ProtocolError
from mergeward_checks.isolation.codec_builder import codec_for, method_of
from mergeward_checks.isolation.errors import RemoteError
from mergeward_checks.isolation.isolator import Isolator, ParserLimits, ParserStopped
from mergeward_checks.process import Cancel, Cancelled
from mergeward_core.base.errors import CannotEvaluate, ConfigError, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.policy.operator import parse_config
from tests.checks.isolation import tasks
from tests.checks.isolation.tasks import Pair, Sample
from tests.support.machine import Machine, eventually
from tests.support.repos import Repo

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module", params=["sandboxed", "unsandboxed"])
def isolator(request, data):
    options = {"limits": ParserLimits(1, 400 * MB), "secret_paths": [data], "preloaded": [tasks.echo]}
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(Isolator(data / "mirrors", sandboxed=request.param == "sandboxed", **options)) as isolator,
    ):
        patch.setenv("MERGEWARD_API_TOKEN", "hunter2")
        isolator.start()
        yield isolator


sandboxed = pytest.mark.parametrize("isolator", ["sandboxed"], indirect=True)


@pytest.fixture
def run(isolator):
    return lambda *args: isolator.run(Cancel(), *args)


class Store:
    size = 3
    secret = 7

    def __init__(self, get=None):
        self.events = []
        self.get = get or (lambda key, *, default="": key + default)

    def open(self, name):
        return open(__file__, "rb")

    @contextmanager
    def session(self):
        self.events.append("entered")
        yield "session"
        self.events.append("left")

    def each(self, visit):
        return [visit(1), visit(2)]


def raising(error):
    def get(key):
        raise error

    return Store(get)


@pytest.mark.parametrize(
    "task",
    [
        evaluate_together,
        evaluate_part,
        mutate,
        plan_run,
        preview,
        run_check,
        take_snapshot,
        read_source,
        read_marks,
        read_excerpts,
    ],
)
def test_every_type_that_a_gate_uses_can_cross(task):
    assert method_of(task).parameters


def test_a_type_that_cannot_cross_is_named():
    with pytest.raises(TypeError, match="Cancel"):
        codec_for(list[Cancel])


def test_data_comes_back_equal(run):
    pairs = {("a", 1): (Pair("x", b"\0\xff"), Pair("y", None), Pair("z", b"second"))}
    children = (Sample(number=2), Problem("title", failed_tests=("a",)))
    sample = Sample(
        "caf\udce9\0é",
        1.5,
        Decimal("72.5"),
        Outcome.ERROR,
        "high",
        pairs,
        names=frozenset("ab"),
        children=children,
    )
    assert run(tasks.echo, sample) == sample


def test_a_policy_layer_still_knows_which_keys_it_set(run):
    text = b"""
defaults: {coverage: {threshold: 55}, quality: {linters: [{name: a, command: b}]}}
repositories: [{match: acme/*, policy: {coverage: {min_lines: 3}}}]
"""
    config = parse_config("config.yaml", text)
    assert run(tasks.policy_of, config) == config.policy_for("acme/shop")


def test_the_child_uses_the_servers_objects_through_their_protocol(run):
    store = Store()
    assert run(tasks.use, store) == (3, "bc", Path(__file__).read_bytes(), "session", [3, 6])
    assert store.events == ["entered", "left"]


def test_calls_from_several_threads_run_side_by_side(run):
    together = threading.Barrier(4, timeout=60)
    store = Store(lambda key: key * (together.wait() >= 0))
    assert run(tasks.get_in_threads, store, list("abcd")) == list("abcd")


def test_a_member_that_the_protocol_does_not_declare_is_refused(run):
    with pytest.raises(ProtocolError):
        run(tasks.call_undeclared, Store())


def test_a_result_of_the_wrong_type_is_refused(run):
    with pytest.raises(ProtocolError):
        run(tasks.wrong_type)


def test_a_result_past_the_limit_is_not_read(run):
    with pytest.raises(ParserStopped, match="too large"):
        run(tasks.text_of, MAX_JSON)


def test_the_childs_errors_keep_their_meaning(run):
    with pytest.raises(CannotEvaluate, match="No: Why"):
        run(tasks.fail, "problem")
    with pytest.raises(ConfigError, match="Bad"):
        run(tasks.fail, "config")
    with pytest.raises(RemoteError, match=r"(?s)tasks\.py.*KeyError"):
        run(tasks.fail, "bug")


def test_the_child_can_catch_the_servers_errors(run):
    assert run(tasks.get_or_explain, raising(CannotEvaluate(Problem("Gone")))) == "Gone"
    assert run(tasks.get_or_explain, raising(FileNotFoundError(2, "No such file", "a.xml"))) == "no a.xml"


def test_an_error_of_the_server_passes_through_the_child_as_itself(run):
    error = TimeoutError("the database")
    with pytest.raises(TimeoutError) as caught:
        run(tasks.get_or_explain, raising(error))
    assert caught.value is error


def test_what_a_crashed_child_had_entered_is_left(run):
    store = Store()
    with pytest.raises(ParserStopped, match="crashed"):
        run(tasks.die_in_session, store)
    assert store.events == ["entered", "left"]


@pytest.mark.parametrize(("how", "title"), [("time", "took too long"), ("memory", "too much memory")])
def test_past_a_limit_the_file_is_named_and_the_next_task_runs(run, data, request, how, title):
    repo = Repo(data / "mirrors" / request.node.name, {"setup.cfg": "[a]\n"})
    with Repository(repo.root) as git, pytest.raises(ParserStopped, match=rf"{title}.*setup\.cfg"):
        run(tasks.choke_on, git, "setup.cfg", how)
    assert run(tasks.text_of, 1) == "x"


def test_the_child_has_none_of_the_servers_variables_or_files(run):
    assert "hunter2" not in str(run(tasks.environment))
    with open(__file__) as file:
        os.set_inheritable(file.fileno(), True)
        assert run(tasks.open_files) == []


@sandboxed
def test_the_child_sees_no_secret_and_no_network(run, data, tmp_path):
    secrets = [data / "credentials.json", tmp_path / "key.pem"]
    for file in secrets:
        file.write_text("secret")
    code = Path(tasks.__file__)
    assert run(tasks.readable, [*secrets, Path(f"/proc/{os.getpid()}/environ"), code]) == [code]
    assert not run(tasks.can_write, data / "mirrors" / "planted")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert not run(tasks.can_connect, server.getsockname()[1])


@sandboxed
def test_the_child_reads_only_the_mirror_that_it_was_given(run, data):
    own, other = (Repo(data / "mirrors" / name, {"README": name}).root for name in ("own", "other"))
    files = [own / "README", other / "README"]
    with Repository(own) as git:
        assert run(tasks.readable_beside, git, files) == (files[:1] if landlock.version() else files)


def test_a_key_among_the_python_packages_is_hidden(tmp_path, monkeypatch):
    key, other = tmp_path / "key.pem", tmp_path / "other.py"
    for file in (key, other):
        file.write_text("text")
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Isolator(tmp_path / "mirrors", secret_paths=[key])) as isolator:
        assert isolator.run(Cancel(), tasks.readable, [key, other]) == [other]


def test_a_workdir_works_from_the_child(run, tmp_path):
    machine = Machine(tmp_path)
    with machine.workspace(variables={"NPM_TOKEN": "swordfish"}) as (workspace, sha):
        answer = run(tasks.run_script, workspace, sha, 'echo "$NPM_TOKEN" hunter2')
    assert answer == ("*** ***\n", "*** ***\n", b"Shop\n")
    assert machine.log.endswith("*** ***\n")


def test_a_flood_of_output_reaches_the_listener_whole_and_the_log_to_its_end(run, tmp_path):
    machine = Machine(tmp_path)
    with machine.workspace() as (workspace, sha):
        tail, heard, _ = run(tasks.run_script, workspace, sha, "yes | head -c 3000000; printf end")
    assert (len(tail), len(heard)) == (64 * 1024, 3_000_003)
    assert machine.log.endswith("y\nend\n")


def test_the_child_learns_what_a_command_read(run, tmp_path):
    with Machine(tmp_path).workspace() as (workspace, sha):
        assert run(tasks.files_read, workspace, sha) == {"README"}


def descendants(ancestor):
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = file.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(file.parent.name)] = int(parent)
    found = {ancestor}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {ancestor}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_cancelling_ends_the_child(isolator):
    before, cancel, started = descendants(os.getpid()), Cancel(), set()

    def on_start():
        started.update(descendants(os.getpid()) - before)
        cancel.set()

    with pytest.raises(Cancelled):
        isolator.run(cancel, tasks.wait_for_ever, on_start)
    assert started
    eventually(lambda: not any(map(is_running, started)))


def test_a_fork_server_that_died_is_started_again(tmp_path):
    before = descendants(os.getpid())
    with closing(Isolator(tmp_path / "mirrors", sandboxed=False)) as isolator:
        isolator.start()
        started = descendants(os.getpid()) - before
        [server] = [pid for pid in started if b"fork_server" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        os.kill(server, 9)
        eventually(lambda: not is_running(server))
        assert isolator.run(Cancel(), tasks.text_of, 1) == "x"


SERVER = """
import sys
from pathlib import Path
from mergeward_checks.isolation.isolator import Isolator
from mergeward_checks.process import Cancel
from tests.checks.isolation import tasks
sys.path.append(str(Path.cwd()))
isolator = Isolator(Path(sys.argv[1]), sandboxed=sys.argv[2] == "True")
isolator.run(Cancel(), tasks.wait_for_ever, lambda: print("started", flush=True))
"""


@pytest.mark.parametrize("sandboxed", [True, False])
def test_nothing_outlives_a_killed_server(tmp_path, request, sandboxed):
    argv = [sys.executable, "-c", SERVER, str(tmp_path), str(sandboxed)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, cwd=request.config.rootpath) as server:
        assert server.stdout.readline() == b"started\n"
        started = descendants(server.pid)
        server.kill()
    assert len(started) >= 3
    eventually(lambda: not any(map(is_running, started)))
