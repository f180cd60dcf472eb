import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mergeward_demo.waiting import wait_for
from tests.support import samples
from tests.support.actions import clean_environment
from tests.support.findings import WORD_LINTER
from tests.support.pipeline import Sleeper
from tests.support.repos import Repo
from tests.support.tools import MERGEWARD, needs

pytestmark = pytest.mark.slow

SOURCE = samples.SHELL_SOURCE


class Checkout(Repo):
    def __init__(self, folder, files):
        super().__init__(folder / "my shop", files)
        self.temporary, self._json = folder / "tmp", folder / "result.json"
        self.temporary.mkdir()
        self.variables = clean_environment(folder) | {"TMPDIR": str(self.temporary)}

    def local(self, *arguments, cwd="", **variables):
        argv = [MERGEWARD, "local", "--json-out", self._json, *arguments]
        done = subprocess.run(
            argv, cwd=self.root / cwd, env=self.variables | variables, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr
        print(done.stderr, done.stdout)
        return done

    @property
    def result(self):
        return json.loads(self._json.read_text())

    @property
    def missing(self):
        return {file["path"]: file["missing"] for file in self.result["files"] if file.get("missing")}

    def contents(self):
        """Every file, git's own too, but for the objects that a snapshot leaves for git to prune."""
        paths = (path for path in self.root.rglob("*") if ".git/objects/" not in str(path))
        return {path: path.read_bytes() if path.is_file() else None for path in paths}


@pytest.fixture
def checkout(tmp_path):
    return lambda files=samples.SHELL: Checkout(tmp_path, files)


def test_committed_staged_edited_and_new_files_all_count_and_nothing_is_touched(checkout):
    shop = checkout(samples.SHELL | {".gitignore": "src/ignored.py\nlcov.info\n"})
    code = "def unused():\n    return 1\n"
    shop.change({"src/committed.py": code})
    shop.write({"src/staged.py": code})
    shop.git("add", "src/staged.py")
    shop.write(samples.SHELL_UNTESTED | {"src/new.py": code, "src/ignored.py": code, "lcov.info": "Mine"})
    before = shop.contents()

    done = shop.local(cwd="src")
    assert done.returncode == 1
    assert shop.missing == {SOURCE: [6, 7], "src/committed.py": [2], "src/new.py": [2], "src/staged.py": [2]}
    assert "The suite ran" in done.stderr
    assert done.stdout.splitlines()[-1].startswith("Mergeward FAILED. Coverage: 44.4%")
    assert shop.contents() == before
    assert list(shop.temporary.iterdir()) == []

    assert shop.local("--head", "HEAD", "--quiet").stderr == ""
    assert shop.missing == {"src/committed.py": [2]}


@pytest.mark.registry
def test_a_detected_python_project_is_provisioned_apart_from_the_users_environment(checkout):
    shop = checkout(samples.PYTHON | {".gitignore": ".venv\n"})
    own = shop.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    shop.write(samples.PYTHON_UNTESTED)
    before = shop.contents()
    done = shop.local(VIRTUAL_ENV=str(own), PATH=f"{own}/bin:{os.environ['PATH']}")
    assert (done.returncode, shop.missing) == (1, {samples.PYTHON_SOURCE: samples.PYTHON_MISSING})
    assert shop.contents() == before


@needs("node", "npm")
@pytest.mark.registry
def test_ecosystem_chooses_among_the_suites(checkout):
    shop = checkout(samples.NODE | samples.PYTHON | {"tests/test_total.py": "def test(): assert False\n"})
    shop.write(samples.NODE_UNTESTED)
    assert shop.local("--ecosystem", "JavaScript").returncode == 1
    assert shop.missing == {samples.NODE_SOURCE: samples.NODE_MISSING}


def test_a_test_command_gets_a_copy_of_the_installed_dependencies(checkout):
    shop = checkout(samples.SHELL | {".mergeward.yml": "", ".gitignore": "node_modules\n"})
    shop.write(samples.SHELL_UNTESTED | {"node_modules/run": "sh tests/run.sh\n"})
    before = shop.contents()
    command = ("--test-command", "sh node_modules/run && rm -r node_modules")
    assert (shop.local(*command).returncode, shop.missing) == (1, {SOURCE: [6, 7]})
    assert shop.local(*command, "--coverage-file", "lcov.info", "--threshold", "33").returncode == 0
    assert shop.contents() == before


def test_a_test_command_uses_the_users_python_but_imports_from_the_clone(checkout):
    shop = checkout(samples.SHELL | {".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.root / ".venv"], check=True)
    [packages] = shop.root.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(f"{shop.root}/src\n")
    (packages / "installed.py").write_text("")
    before = shop.contents()
    command = ".venv/bin/python -c 'import installed, cart; print(cart.__file__)' && sh tests/run.sh"
    done = shop.local("--test-command", command, PYTHONDONTWRITEBYTECODE="")
    assert (done.returncode, f"{shop.temporary}/mergeward-" in done.stderr) == (0, True)
    assert shop.contents() == before


def test_a_report_from_an_earlier_run_counts_only_when_no_tests_are_asked_for(checkout):
    shop = checkout()
    shop.write(samples.SHELL_TESTED | samples.SHELL_BROKEN)
    shop.write({"lcov.info": f"SF:{SOURCE}\nDA:5,1\nDA:6,1\nDA:7,1\nend_of_record\n"})
    assert shop.local("--coverage-file", "lcov.info").returncode == 0
    assert shop.local("--coverage-file", "lcov.info", "--test-command", "true").returncode == 2


@pytest.mark.parametrize(
    ("edits", "code", "results"),
    [
        (samples.SHELL_TESTED, 0, ("pass", "pass", "pass")),
        (samples.SHELL_UNTESTED, 1, ("fail", "fail", "pass")),
        ({"src/notes.txt": "FIXME\n"}, 1, ("fail", "pass", "fail")),
        ({"src/notes.txt": "FIXME\n"} | samples.SHELL_BROKEN, 2, ("error", "error", "fail")),
    ],
)
def test_both_gates_run_and_the_worse_code_wins(checkout, edits, code, results):
    shop = checkout(samples.SHELL | {".mergeward.yml": samples.SHELL_POLICY + WORD_LINTER})
    shop.write(edits | {".mergeward.yml": "coverage: {enabled: false}\n"})
    assert shop.local().returncode == code
    result = shop.result
    assert (result["result"], result["coverage_result"], result["quality"]["result"]) == results
    assert shop.local("--no-gate").returncode == (2 if code == 2 else 0)


def test_with_no_suite_it_says_that_nothing_was_measured(checkout):
    shop = checkout(samples.DOCS_ONLY)
    done = shop.local()
    assert (done.returncode, shop.result["result"]) == (0, "nothing")
    assert "Nothing was measured" in done.stdout


def test_what_stops_both_gates_is_an_error_that_replaces_an_earlier_pass(checkout):
    shop = checkout()
    assert shop.local().returncode == 0
    done = shop.local("--base", "nowhere")
    assert (done.returncode, shop.result["result"]) == (2, "error")
    assert "nowhere" in done.stdout


def test_an_interrupt_ends_the_tests_and_removes_the_clone(checkout):
    shop, sleeper = checkout(), Sleeper()
    shop.write(sleeper.files)
    with subprocess.Popen([MERGEWARD, "local"], cwd=shop.root, env=shop.variables) as child:
        try:
            wait_for(sleeper.running, "the suite to start")
            child.terminate()
            assert child.wait(60) == 130
        finally:
            child.kill()
    wait_for(lambda: not sleeper.running(), "the suite to end")
    assert list(shop.temporary.iterdir()) == []


@pytest.mark.registry
def test_as_a_pre_push_hook_it_judges_the_commit_that_is_pushed(checkout, tmp_path):
    project = Path(__file__).parents[3]
    wheel = ["pyproject.toml", "README.md", "app-manifest.yml", ".pre-commit-hooks.yaml"]
    paths = [path for top in ("app", "checks", "core") for path in (project / top).rglob("*")]
    wheel += [path.relative_to(project) for path in paths if path.is_file() and path.suffix != ".pyc"]
    source = Repo(tmp_path / "mergeward", {name: (project / name).read_bytes() for name in wheel})
    hook = {"repo": str(source.root), "rev": source.git("rev-parse", "HEAD"), "hooks": [{"id": "mergeward"}]}
    own_python = "case $(command -v python3) in *py_env*) echo 'The hook is first on PATH'; exit 1 ;; esac"
    config = {".pre-commit-config.yaml": json.dumps({"repos": [hook]})}
    shop = checkout(samples.SHELL | samples.shell_before(own_python) | config)
    shop.git("init", "-q", "--bare", str(tmp_path / "origin"))
    shop.git("remote", "add", "origin", str(tmp_path / "origin"))
    shop.git("push", "-q", "origin", "main")

    def run(*argv):
        variables = shop.variables | {"PIP_CONSTRAINT": str(project / "constraints.txt"), "PIP_COMPILE": "0"}
        done = subprocess.run(argv, cwd=shop.root, env=variables, capture_output=True, text=True, timeout=900)
        return done.returncode, done.stdout + done.stderr

    assert run(sys.executable, "-m", "pre_commit", "install", "--hook-type", "pre-push")[0] == 0
    shop.change(samples.SHELL_UNTESTED)
    shop.write(samples.SHELL_TEST)
    code, said = run("git", "push", "origin", "feature")
    assert (code, "33.3% of changed lines" in said) == (1, True), said

    shop.commit({})
    shop.git("checkout", "-q", "main")
    shop.change(samples.SHELL_BROKEN, "unrelated")
    code, said = run("git", "push", "origin", "feature")
    assert code == 0, said
    assert shop.git("rev-parse", "origin/feature") == shop.git("rev-parse", "feature")


def test_listed_services_last_from_setup_through_the_tests_and_hide_the_users_own(checkout, downloads):
    policy = {
        "tests": {
            "services": ["postgres:16"],
            "env": {"SHOP_TABLE": "orders"},
            "before": 'psql -c "insert into $SHOP_TABLE values (7)"',
        },
        "coverage": {
            "setup": 'psql "$DATABASE_URL" -c "create table $SHOP_TABLE (n int)"',
            "command": 'test "$(psql -Atc "table orders")$PGSERVICE" = 7 && sh tests/run.sh',
            "reports": ["lcov.info"],
        },
    }
    shop = checkout(samples.SHELL | {".mergeward.yml": json.dumps(policy), "db.sh": "echo $DATABASE_URL"})
    shop.change(samples.SHELL_TESTED)
    own = {"DATABASE_URL": "postgresql:///?host=/nonexistent", "PGSERVICE": "mine"}
    done = shop.local(MERGEWARD_TOOLCHAIN_DIR=str(downloads.folder), **own)
    assert (done.returncode, shop.result["result"]) == (0, "pass")
    assert not any(shop.temporary.iterdir())


def test_a_command_that_installs_gets_an_environment_of_the_named_python(checkout, downloads):
    check = "python -c 'import sys; assert sys.version_info[:2] == (3, 14) and sys.prefix != sys.base_prefix'"
    policy = {"coverage": {"command": f"pip install --help && {check} && sh tests/run.sh"}}
    shop = checkout(samples.SHELL | {".mergeward.yml": json.dumps(policy), ".python-version": "3.14"})
    shop.change(samples.SHELL_TESTED)
    assert shop.local(MERGEWARD_TOOLCHAIN_DIR=str(downloads.folder)).returncode == 0


def test_the_policys_python_goes_before_the_projects_pin(checkout, downloads):
    check = "import sys\n\n\ndef test_version():\n    assert sys.version_info[:2] == (3, 14)\n"
    named = {".python-version": "3.11", ".mergeward.yml": "tests: {toolchains: {python: 3.14}}"}
    shop = checkout(samples.PYTHON | named)
    shop.change({"tests/test_version.py": check})
    assert shop.local(MERGEWARD_TOOLCHAIN_DIR=str(downloads.folder)).returncode == 0


@pytest.mark.parametrize(("at_base", "code", "result"), [("a.py b.js", 1, "fail"), ("a.py", 0, "unproven")])
def test_a_language_that_the_change_drops_from_the_reports_is_red(checkout, at_base, code, result):
    command = r"for f in $(cat measured); do printf 'SF:%s\nDA:1,1\nend_of_record\n' $f; done > lcov.info"
    shop = checkout({"a.py": "run()\n", "b.js": "run();\n", "measured": at_base})
    shop.change({"b.js": "run();\nstop();\n", "measured": "a.py\n"})
    done = shop.local("--test-command", command)
    assert (done.returncode, shop.result["coverage_result"]) == (code, result)
