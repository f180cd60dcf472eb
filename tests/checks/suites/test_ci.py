"""What a plan takes from the project's own CI, with nothing run."""

import json

import pytest

from mergeward_checks.suites.ecosystems.javascript.scripts import steps_of_command
from mergeward_core.results.plan import Service
from tests.support.projects import CART_TEST, GO, NODE, PYTHON, node_project, package, under
from tests.support.suites import plan_of

pytestmark = pytest.mark.slow

PATH = ".github/workflows/ci.yml"
TWO_FOLDERS = {**PYTHON, "tests/unit/test_a.py": CART_TEST, "tests/slow/test_b.py": CART_TEST}
SETUP_PYTHON = {"uses": "actions/setup-python@v5", "with": {"python-version": "${{ matrix.python }}"}}


def job(*steps, **more):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"runs-on": "ubuntu-latest", "steps": listed, **more}


def workflow(*steps, on="pull_request", others=None, **more):
    return {PATH: json.dumps({"on": on, "jobs": {"test": job(*steps, **more), **(others or {})}})}


def suite_of(files, base=None):
    [suite] = plan_of(files, base).suites
    return suite


def commands_of(files, base=None):
    return [step.text for step in suite_of(files, base).recipe.tests]


def preparing_of(files):
    return [step.text for step in suite_of(files).recipe.preparing]


def notes_of(files, base=None):
    return "\n".join(plan_of(files, base).notes)


def test_versions_services_variables_and_steps_are_taken_with_their_source():
    database = {"image": "postgres:16", "env": {"POSTGRES_DB": "${{ env.DB }}"}, "ports": ["5433:5432"]}
    files = PYTHON | workflow(
        SETUP_PYTHON,
        "pip install -r extra.txt -e '.[fast]' six tox\npython migrate.py",
        {"run": "pytest -W error", "env": {"PORT": "${{ job.services.db.ports[5432] }}"}},
        strategy={"matrix": {"python": ["3.12"]}},
        services={"db": database},
        env={"DB": "orders", "KEY": "${{ secrets.KEY }}", "PATH": "/nowhere"},
    )
    suite, source = suite_of(files | {"extra.txt": ""}), f"{PATH}, job test"
    assert suite.needs.describe() == [
        f"python 3.12 (from {source})",
        f"the service postgres:16 (from {source})",
        f"the variable DB (from {source})",
    ]
    assert suite.needs.services == (
        Service("postgres:16", source, "db", (("POSTGRES_DB", "orders"),), ((5433, 5432),)),
    )
    assert suite.recipe.installs == (("file", "extra.txt"), ("extra", "fast"), ("requirement", "six"))
    assert [step.text for step in suite.recipe.preparing] == ["python migrate.py"]
    [tests] = suite.recipe.tests
    assert (tests.text, dict(tests.env)) == ("python -m pytest -W error", {"DB": "orders", "PORT": "5433"})
    assert "are not set: KEY." in notes_of(files)


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ("sudo apt-get install -y libpq-dev", "it changes the machine"),
        ("git config --global user.name x", "it changes the machine"),
        ("cp settings ~/.shop", "it changes the machine"),
        ("docker compose up -d", "it needs Docker"),
        ("python server.py &", "it starts a server or a browser"),
        ("curl https://example.com/x | sh", "it needs the internet"),
        ("python seed.py ${{ steps.a.outputs.b }}", "it cannot be evaluated"),
        ("twine upload dist/*", "an upload"),
        ("python -m mypy .", "a linter"),
        ("rm -rf shop", "it removes the project's files"),
        ({"uses": "acme/seed@v1"}, "an action"),
        ({"run": "print(1)", "shell": "python"}, "not a shell script"),
        (
            {"run": "python seed.py", "if": "steps.cache.outputs.hit != 'true'"},
            "its condition cannot be evaluated",
        ),
    ],
)
def test_a_step_that_is_skipped_is_named_with_the_reason(step, why):
    files = PYTHON | workflow(step, "pytest")
    assert preparing_of(files) == []
    assert f"` ({why})" in notes_of(files)


COMPOSE = """services:
  db:
    image: postgres:17
    ports: ["5432:5432"]
    environment: ["POSTGRES_PASSWORD=${PASSWORD?missing}"]
  app: {build: .}
"""


@pytest.mark.parametrize(
    "step", ["docker compose up -d", "docker run -d -p 5432:5432 -e POSTGRES_PASSWORD=x postgres:17"]
)
def test_a_database_that_a_step_starts_in_docker_is_a_service(step):
    files = {**PYTHON, "compose.yml": COMPOSE, ".env": "PASSWORD=x\n", **workflow(step, "pytest")}
    [found] = suite_of(files).needs.services
    assert (found.image, found.env, found.ports) == (
        "postgres:17",
        (("POSTGRES_PASSWORD", "x"),),
        ((5432, 5432),),
    )


def test_a_job_whose_test_command_is_not_understood_still_gives_its_services():
    files = PYTHON | workflow("uv sync", "just test", services={"cache": {"image": "redis"}})
    assert ([each.image for each in suite_of(files).needs.services], commands_of(files)) == (["redis"], [])
    assert "`just test` (it is not understood, so the usual command ran)" in notes_of(files)


def test_nothing_that_follows_the_tests_is_run():
    files = PYTHON | workflow("pytest && python deploy.py", "python announce.py")
    assert (preparing_of(files), commands_of(files)) == ([], ["python -m pytest"])
    assert "`python deploy.py` (it follows the tests), `python announce.py`" in notes_of(files)


@pytest.mark.parametrize(
    ("matrix", "version"),
    [
        ({"python": ["3.10", "3.12", "pypy3.11", "3.14t", "3.15-dev"]}, "3.12"),
        ({"python": ["3.11", "3.12"], "exclude": [{"python": "3.12"}]}, "3.11"),
        ({"include": [{"python": "3.13", "os": "windows-latest"}, {"python": "3.10"}]}, "3.10"),
        ({"python": "${{ fromJSON('[\"3.11\"]') }}", "os": ["macos-14", "ubuntu-24.04"]}, "3.11"),
        ({"python": "${{ fromJSON(needs.list.outputs.all) }}"}, None),
    ],
)
def test_one_ordinary_linux_entry_of_a_matrix_is_taken(matrix, version):
    more = {"strategy": {"matrix": matrix}, "runs-on": "${{ matrix.os || 'ubuntu-latest' }}"}
    suite = suite_of(PYTHON | workflow(SETUP_PYTHON, "pytest -q", **more))
    assert [each.version for each in suite.needs.toolchains] == ([version] if version else [])
    assert [step.text for step in suite.recipe.tests] == ["python -m pytest -q"]


@pytest.mark.parametrize(
    "split",
    [
        workflow("pytest tests/${{ matrix.part }}", strategy={"matrix": {"part": ["unit", "slow"]}}),
        workflow("pytest tests/unit", others={"more": job("pytest tests/slow")}),
        workflow("pytest tests/unit", "pytest tests/slow"),
    ],
)
def test_tests_that_ci_splits_all_run(split):
    assert commands_of(TWO_FOLDERS | split) == ["python -m pytest tests/unit", "python -m pytest tests/slow"]


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ("pytest --splits 4 --group 1 -x --cov shop --cov-report=xml tests", "python -m pytest tests"),
        ("uv run --with six coverage run --source shop -m pytest | tee log", "python -m pytest"),
        (
            "TZ=UTC python3 -W error -m unittest discover -s tests",
            "python -Werror -m unittest discover -s tests",
        ),
        ("poetry run django-admin test --settings=s", "python -m django test --settings=s"),
        ("coverage run runtests.py", "python runtests.py"),
        ('if [ "$X" = 1 ]; then\n  pytest -k a\nelse\n  pytest -q\nfi', "python -m pytest -q"),
        (
            "cat > a.cfg <<EOF\npytest -k never\nEOF\nexport ARGS=-q\npytest $ARGS  # all",
            "python -m pytest -q",
        ),
    ],
)
def test_the_test_command_loses_only_what_measures_or_splits_it(written, run):
    assert commands_of({**PYTHON, "runtests.py": "unittest.main()\n", **workflow(written)}) == [run]


def test_a_job_that_runs_the_suite_in_two_ways_runs_both():
    assert len(commands_of(PYTHON | workflow("pytest", "pytest --run-slow"))) == 2


TOX = """[tox]
envlist = lint, py3{11,12}-dj{42,52,main}
[base]
deps = six
[testenv]
deps =
    {[base]deps}
    dj42: Django<5
    dj52: Django<6
setenv = MODE = {env:MODE:quick}
commands =
    python prepare.py
    pytest {posargs:tests}
[testenv:lint]
commands = flake8
"""
NOX = """import nox
WANTED = ["six", "Django<6"]
@nox.session
def lint(session):
    session.run("flake8")
@nox.session(name="tests")
def unit(session):
    session.install(*WANTED)
    session.run("python", "prepare.py")
    session.run("pytest", *(session.posargs or ["tests"]), env={"MODE": "quick"})
"""
HATCH = """[tool.hatch.envs.default]
dependencies = ["six", "Django<6"]
env-vars = { MODE = "quick" }
[tool.hatch.envs.test.scripts]
unit = "pytest {args:tests}"
all = ["python prepare.py", "unit"]
"""
TOX_TOML = """[tool.tox.env_run_base]
deps = ["six", "Django<6"]
set_env = { MODE = "quick" }
commands = [["python", "prepare.py"], ["pytest", { replace = "posargs", default = ["tests"] }]]
"""
MAKE = "PY ?= python\nexport MODE = quick\ncheck: prepare\n\t@$(PY) -m pytest \\\n tests\n"
MAKE += "prepare:\n\tpip install six 'Django<6'\n\t$(PY) prepare.py\n"
SCRIPT = "set -e\npip install six 'Django<6'\npython prepare.py\nMODE=quick pytest \"$@\"\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": TOX},
        {"tox.ini": "\ufeff" + TOX.replace("\n", "\r\n"), **workflow("python -m tox")},
        {"tox.ini": TOX, **workflow("tox -e lint", "uvx --with tox-uv tox run -e py311-dj52")},
        {"pyproject.toml": TOX_TOML, **workflow("tox")},
        {"noxfile.py": NOX, **workflow("pipx run nox -s tests-3.12")},
        {"noxfile.py": NOX, **workflow("nox")},
        {"pyproject.toml": HATCH, **workflow("hatch run test:all")},
        {"Makefile": MAKE, **workflow("make check")},
        {"ci/test.sh": SCRIPT, **workflow("bash ci/test.sh tests")},
    ],
)
def test_task_runners_are_followed_to_the_tests(files):
    recipe = suite_of(PYTHON | files).recipe
    assert recipe.installs == (("requirement", "six"), ("requirement", "Django<6"))
    assert [step.text for step in recipe.preparing] == ["python prepare.py"]
    seed = (("PYTHONHASHSEED", "1"),) if "tox" in str(files) else ()
    assert [(step.text, step.env) for step in recipe.tests] == [
        ("python -m pytest tests", (*seed, ("MODE", "quick")))
    ]


def test_reusable_workflows_and_composite_actions_are_followed_with_their_inputs():
    setup = {**SETUP_PYTHON, "with": {"python-version": "${{ inputs.version }}"}}
    action = {"inputs": {"version": {"default": "3.11"}}, "runs": {"steps": [setup]}}
    called = {"on": "workflow_call", "jobs": {"a": job({"uses": "./setup"}, "pytest ${{ inputs.flag }}")}}
    caller = {"on": ["push"], "jobs": {"b": {"uses": "./.github/workflows/c.yaml", "with": {"flag": "-q"}}}}
    written = {"setup/action.yml": action, ".github/workflows/c.yaml": called, PATH: caller}
    suite = suite_of(PYTHON | {path: json.dumps(each) for path, each in written.items()})
    assert (suite.needs.toolchains[0].version, suite.recipe.tests[0].text) == ("3.11", "python -m pytest -q")


def test_pnpms_action_names_the_version_of_node():
    setup = {"uses": "pnpm/setup@v2", "with": {"version": 11, "runtime": "node@22"}}
    assert [each.version for each in suite_of(NODE | workflow(setup, "pnpm test")).needs.toolchains] == ["22"]


def test_each_project_of_a_monorepo_gets_the_job_that_tests_it():
    node = {"uses": "actions/setup-node@v4", "with": {"node-version": 22}}
    go = {"uses": "actions/setup-go@v5", "with": {"go-version": "1.22"}}
    others = {
        "web": job(node, "npm ci --prefix web", "npm --prefix web run build", "cd web && npm test"),
        "gateway": job(go, {"run": "go test ./...", "working-directory": "gateway", "env": {"A": "1"}}),
    }
    files = {**under("api", PYTHON | {"pyproject.toml": ""}), **under("web", NODE), **under("gateway", GO)}
    defaults = {"run": {"working-directory": "./api"}}
    api, web, gateway = plan_of(files | workflow("pytest", defaults=defaults, others=others)).suites
    assert [(step.folder, step.text) for step in api.recipe.tests] == [("api", "python -m pytest")]
    assert [step.text for step in web.recipe.preparing] == ["npm --prefix web run build"]
    assert [each.version for suite in (api, web, gateway) for each in suite.needs.toolchains] == [
        "22",
        "1.22",
    ]
    assert [name for step in gateway.recipe.tests for name, _ in step.env] == ["A"]


def test_the_script_that_ci_runs_replaces_one_that_needs_a_browser():
    scripts = {"test:node": "mocha", "lint": "xo", "build": "tsc"}
    files = node_project(package("karma start", scripts=scripts))
    files |= workflow("yarn", "yarn lint", "yarn build", "yarn test:node")
    assert (preparing_of(files), commands_of(files)) == (["yarn build"], ["yarn test:node"])
    assert suite_of(files).runner == "mocha under c8 through npm"


@pytest.mark.parametrize(
    "ci",
    [
        workflow("pytest -q", on={"push": {"tags": ["v*"]}, "schedule": []}),
        workflow("pytest -q", **{"runs-on": "windows-latest"}),
        workflow("pytest -q", **{"if": "github.event_name == 'schedule'"}),
        workflow("pytest -m property"),
        workflow("pytest --doctest-modules shop"),
        workflow("pytest ${{ steps.changed.outputs.files }}"),
    ],
)
def test_the_usual_command_runs_where_no_job_tests_the_whole_suite_for_pull_requests(ci):
    assert commands_of(PYTHON | ci) == []


@pytest.mark.parametrize(
    "narrowed", ["pytest tests/unit", "pytest -k 'not refund'", "pytest --ignore tests/slow"]
)
def test_a_change_cannot_drop_tests_by_editing_the_workflow(narrowed):
    head = TWO_FOLDERS | workflow(narrowed)
    assert commands_of(head, TWO_FOLDERS | workflow("pytest -q")) == ["python -m pytest -q"]
    assert "python -m pytest tests" in commands_of(head, TWO_FOLDERS | workflow("pytest tests"))
    assert commands_of(head, TWO_FOLDERS) == []
    assert "This change alters which tests" in notes_of(head, TWO_FOLDERS)


def test_a_change_cannot_drop_a_package_script_by_editing_the_workflow():
    files = node_project(package("node --test", scripts={"test:one": "node --test test/one.js"}))
    assert commands_of(files | workflow("npm run test:one"), files | workflow("npm test")) == ["npm test"]


def test_a_change_may_move_the_tests_that_the_workflow_names():
    base = {**PYTHON, "tests/old/test_a.py": CART_TEST, **workflow("pytest tests/old")}
    head = {**PYTHON, "tests/new/test_a.py": CART_TEST, **workflow("pytest tests/new")}
    assert commands_of(head, base) == ["python -m pytest tests/new"]


BOMB = "on: push\na0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CALLS_ITSELF = "".join(f"t{n}:\n" + f"\tmake t{n + 1}\n" * 50 for n in range(9))


@pytest.mark.parametrize(
    "ci",
    [
        {PATH: "on: [push"},
        {PATH: "#" * 300_000},
        {PATH: BOMB},
        {"Makefile": CALLS_ITSELF, **workflow("make t0")},
    ],
    ids=["malformed", "too large", "aliases", "endless"],
)
def test_ci_that_cannot_be_read_is_named_and_the_usual_command_runs(ci):
    assert commands_of(PYTHON | ci) == []
    assert "Not all of the project's CI could be read" in notes_of(PYTHON | ci)


def test_a_version_that_is_set_up_after_the_tests_is_not_theirs():
    first, later = ({**SETUP_PYTHON, "with": {"python-version": version}} for version in ("3.13", "3.9"))
    [python] = suite_of(PYTHON | workflow(first, "pytest", later, "coverage xml")).needs.toolchains
    assert python.version == "3.13"


def test_of_tox_environments_the_one_with_more_extras_runs():
    tox = "[tox]\nenvlist = py313-{crypto,plain}\n[testenv]\nextras =\n  crypto: crypto\ncommands = pytest\n"
    assert suite_of(PYTHON | {"tox.ini": tox} | workflow("tox")).recipe.installs == (("extra", "crypto"),)


def test_npms_settings_in_the_home_folder_are_not_changed_from_inside_a_condition():
    files = NODE | workflow("if true; then npm config set package-lock false; fi", "npm test")
    assert preparing_of(files) == []
    assert "(it changes the machine)" in notes_of(files)


def test_the_node_that_nvm_installs_is_the_tests_version():
    [node] = suite_of(NODE | workflow("nvm install --default 22.1", "npm test")).needs.toolchains
    assert (node.name, node.version) == ("node", "22.1")


def test_a_verbose_test_command_is_not_taken_for_one_that_prints_its_version():
    files = PYTHON | workflow("node -v", "pytest -v")
    assert (preparing_of(files), commands_of(files)) == ([], ["python -m pytest -v"])


def test_a_script_that_runs_only_its_own_tests_does_not_stand_for_the_suite():
    own = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\nunittest.main()\n"
    files = PYTHON | {"scripts/release_tests.py": own}
    others = {"a": job("python scripts/release_tests.py")}
    assert commands_of(files | workflow("pytest tests", others=others)) == ["python -m pytest tests"]


def test_a_job_with_a_known_image_goes_before_one_with_a_namesake():
    known, other = ({"db": {"image": image}} for image in ("redis:7", "redis/redis-stack"))
    files = PYTHON | workflow("pytest", services=known, others={"a": job("pytest", services=other)})
    assert [each.image for each in suite_of(files).needs.services] == ["redis:7"]


def test_the_shell_may_come_from_the_matrix():
    more = {
        "strategy": {"matrix": {"shell": ["bash"]}},
        "defaults": {"run": {"shell": "${{ matrix.shell }}"}},
    }
    assert commands_of(NODE | workflow("npm test", **more)) == ["npm test"]


def workspace(root_script, **scripts):
    files = {"package.json": package(root_script, workspaces=["packages/*"])}
    for name, script in scripts.items():
        files |= under(f"packages/{name}", node_project(package(script, name=f"@shop/{name}")))
    return files


@pytest.mark.parametrize(
    "command", ["npm test --workspace=@shop/{}", "npm test -w packages/{}", "yarn workspace @shop/{} test"]
)
def test_each_member_gets_the_job_that_names_it(command):
    other = {"b": job(command.format("b"), services={"db": {"image": "postgres"}})}
    files = workspace("", a="mocha", b="mocha") | workflow(command.format("a"), others=other)
    assert [len(suite.needs.services) for suite in plan_of(files).suites] == [0, 1]


@pytest.mark.parametrize(("locked", "folder"), [("vitest", ""), ("jest", "packages/a")])
def test_a_member_whose_runner_is_not_installed_leaves_its_tests_to_the_workspace(locked, folder):
    files = workspace("vitest", a="jest") | {"package-lock.json": f'{{"node_modules/{locked}": {{}}}}'}
    assert suite_of(files).folder == folder


def test_the_jobs_variables_choose_toxs_environment_as_tox_gh_actions_has_it():
    tox = "[tox]\nenvlist = py313-{pg,my}\n[gh-actions:env]\nDB =\n  postgres: pg\n  mysql: my\n"
    files = (
        PYTHON | {"tox.ini": tox + "[testenv]\ncommands = pytest\n"} | workflow("tox", env={"DB": "postgres"})
    )
    assert [step.source for step in suite_of(files).recipe.tests] == ["tox.ini, environment py313-pg"]


def test_ignore_scripts_leaves_out_a_scripts_hooks():
    steps = steps_of_command({"test": "tap", "posttest": "xo"}, "npm test --ignore-scripts")
    assert list(map(str, steps)) == ["tap"]
