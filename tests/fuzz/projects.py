# ruff: noqa: E501
"""Small projects whose plan depends on each of their files: workflows, task runners and version files."""

WORKFLOW = ".github/workflows/ci.yml"
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "shop/cart.py": "a = 1\n",
    "tests/test_cart.py": "def test_a():\n    pass\n",
}
NODE = {
    "package.json": '{"scripts": {"test": "jest", "ci": "npm run build && npm test -- --ci", "build": "tsc"}, "devDependencies": {"jest": "29"}}',
    "a.js": "a();\n",
    "a.test.js": "test('a', () => {});\n",
}
GO = {
    "go.mod": "module shop\n\ngo 1.22\ntoolchain go1.22.3\n",
    "a.go": "package a\nfunc A() { b() }\n",
    "a_test.go": "package a\nfunc TestA(t *testing.T) {}\n",
}
RUST = {"Cargo.toml": '[package]\nname = "shop"\n[features]\na = []\n', "src/lib.rs": "#[test]\nfn a() {}\n"}
RUBY = {
    "Gemfile": 'source "https://example.com"\ngem "rspec", "~> 3" # a\n',
    "lib/a.rb": "a = 1\n",
    "spec/a_spec.rb": "describe 'a' do\n  it('b') {}\nend\n",
}
PHP = {
    "composer.json": '{"require-dev": {"phpunit/phpunit": "^10"}, "scripts": {"test": ["phpunit --testsuite unit --do-not-cache-result"]}}',
    "phpunit.xml": '<phpunit><testsuites><testsuite name="unit"><directory>tests</directory></testsuite></testsuites><source><exclude><file>a.php</file></exclude></source></phpunit>',
    "src/A.php": "<?php a();\n",
    "tests/ATest.php": "<?php class ATest extends TestCase { function testA() {} }\n",
}


def running(script):
    steps = "".join(f"          {line}\n" for line in script.splitlines())
    return {
        WORKFLOW: f"on: pull_request\nenv: {{A: b}}\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: |\n{steps}"
    }


MATRIX = """on: {pull_request: {branches: [main]}}
env: {A: "${{ github.workspace }}/a"}
defaults: {run: {working-directory: ., shell: bash}}
jobs:
  test:
    if: github.event_name != 'push' || contains(fromJSON('["a"]'), 'a')
    runs-on: ${{ matrix.os }}
    continue-on-error: ${{ matrix.new == true }}
    strategy:
      matrix:
        os: &os [ubuntu-latest, windows-latest]
        python: ["3.12", "3.13"]
        include: [{python: "3.14", new: true}]
        exclude: [{os: windows-latest}]
    services:
      db: {image: "postgres:16", ports: ["5432:5432"], env: {POSTGRES_USER: a}}
    steps:
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - if: ${{ matrix.python >= 3.1 && !cancelled() }}
        env: {PORT: "${{ job.services.db.ports[5432] }}", B: "${{ format('{0}', env.A) }}"}
        run: pytest
"""
CALLER = "on: [pull_request]\njobs:\n  a:\n    uses: ./.github/workflows/b.yml\n    with: {python: '3.12'}\n"
CALLED = """on:
  workflow_call:
    inputs: {python: {default: "3.11"}}
jobs:
  b:
    runs-on: ubuntu-latest
    steps:
      - uses: ./.github/actions/c
        with: {flags: "-W ${{ inputs.python }}"}
"""
ACTION = "inputs: {flags: {default: -q}}\nruns:\n  using: composite\n  steps:\n    - {run: 'pip install a && A=1 pytest ${{ inputs.flags }}', shell: bash}\n"
SHELL = """#!/bin/sh
set -eu # a
export A=1 B="${C:-d}" E=$(pwd)
echo "F=$A" >> "$GITHUB_ENV"
cat <<EOF >a.txt
b
EOF
if [ -n "$1" ]; then G=a; else G=b; fi
for each in a b; do echo `date` | tee a; done
case $A in 1) true;; esac
docker run -d -p 6379:6379 -e A=b --name cache redis:7
pip install -r requirements.txt -e '.[test]' && uv sync --group test
(cd . && uv run --extra a coverage run -m pytest -k 'not a' \\
  --cov=shop tests "$@" 2>&1)
"""
MAKEFILE = """.DEFAULT_GOAL := test
A ?= -q
export B = $(A) ${C} # a
A += -x
D != date
test all: install | b ; true
\t@$(MAKE) -C . b
\t-pytest $(B) $$HOME \\
\t  $@
install:
\tpip install .
b:
"""
TOX = """[tox]
envlist = py3{11-12}-{a,b}, lint
[base]
deps = pytest
[testenv]
setenv = A = {env:B:c}
extras = test
changedir = {toxinidir}
deps =
  {[base]deps}
  a,!b: c>=1 # d
commands = pytest {posargs:{toxinidir}/tests} {tty:a:b}
[testenv:{lint,doc}]
commands = ruff check
"""
TOX_TOML = """env_list = ["3.12"]
[env_run_base]
set_env = {A = "b"}
dependency_groups = ["test"]
commands = [["pytest", {replace = "posargs", default = ["tests"]}]]
[env.lint]
deps = ["ruff"]
"""
NOX = """import nox
A = ["pytest", "b"]
nox.options.sessions = ["tests"]
def install(session):
    session.install(*A, "-e", ".[test]")
@nox.session(python=["3.12"], name="tests")
@nox.parametrize("a", [1])
def tests(session, a):
    install(session)
    flags = session.posargs or ["-q"] + A[1:]
    if session.python == "3.12":
        session.env["B"] = "c"
    with session.chdir("."):
        session.run("pytest", f"-k{a}", *flags, env={"D": "e"})
"""
HATCH = """[project]
name = "shop"
[tool.hatch.envs.default]
dependencies = ["pytest"]
[tool.hatch.envs.test]
template = "default"
features = ["a"]
env-vars = {A = "b"}
[tool.hatch.envs.test.scripts]
unit = "pytest {args:tests} {env:A:c} {root}"
all = ["- unit -q", "unit"]
"""
COMPOSE = """services:
  db:
    image: postgres:${VERSION:-16}
    ports: ["127.0.0.1:5433:5432/tcp", {published: 1, target: 2}]
    environment: [POSTGRES_USER=a]
  cache: {image: redis, environment: {A: b}}
"""
_CALLING = PYTHON | {
    WORKFLOW: CALLER,
    ".github/workflows/b.yml": CALLED,
    ".github/actions/c/action.yml": ACTION,
}
_PINNED = {
    ".python-version": (PYTHON, "# a\n3.12.1\n"),
    ".tool-versions": (PYTHON, "nodejs 22.1.0\npython 3.12 3.11 # a\n"),
    "mise.toml": (PYTHON, '[tools]\npython = [{version = "3.12"}]\n'),
    "runtime.txt": (PYTHON, "python-3.12.1\n"),
    "Pipfile": (PYTHON, '[dev-packages]\npytest = "*"\n[requires]\npython_version = "3.12"\n'),
    ".nvmrc": (NODE, "v22.1\n"),
    "go.work": (GO, "go 1.23\nuse (\n\t.\n)\n"),
    "rust-toolchain": (RUST, '[toolchain]\nchannel = "1.80"\n'),
    ".ruby-version": (RUBY, "ruby-3.3.0\n"),
    ".sdkmanrc": (
        {"pom.xml": "<project/>", "src/test/java/ATest.java": "class ATest { @Test void b() {} }\n"},
        "java=21.0.1-tem\n",
    ),
    "global.json": (
        {
            "B/B.csproj": "<Project/>",
            "B/B.cs": "class B { int C() => 1; }",
            "A/ATests.cs": "class ATests { [Fact] void B() {} }",
            "A/A.csproj": '<Project><ItemGroup><PackageReference Include="Microsoft.NET.Test.Sdk" /></ItemGroup></Project>',
        },
        '{ // a\n"sdk": {"version": "8.0.100", "rollForward": "latestFeature"}}',
    ),
}

# By name: the project's files, and the one to vary.
PROJECTS = {
    "ci/workflow": (PYTHON | {WORKFLOW: MATRIX}, WORKFLOW),
    "ci/caller": (_CALLING, WORKFLOW),
    "ci/called": (_CALLING, ".github/workflows/b.yml"),
    "ci/action": (_CALLING, ".github/actions/c/action.yml"),
    "ci/shell": (PYTHON | running("./test.sh -q") | {"test.sh": SHELL, "requirements.txt": "a\n"}, "test.sh"),
    "ci/make": (PYTHON | running("make test C=-v") | {"Makefile": MAKEFILE}, "Makefile"),
    "ci/tox": (PYTHON | running("tox") | {"tox.ini": TOX}, "tox.ini"),
    "ci/tox.toml": (PYTHON | running("tox") | {"tox.toml": TOX_TOML}, "tox.toml"),
    "ci/nox": (PYTHON | running("nox") | {"noxfile.py": NOX}, "noxfile.py"),
    "ci/hatch": (
        PYTHON | running("hatch run +py=3.12 test:all") | {"pyproject.toml": HATCH},
        "pyproject.toml",
    ),
    "ci/compose": (
        PYTHON | running("docker compose up -d db cache\npytest") | {"compose.yaml": COMPOSE},
        "compose.yaml",
    ),
    "ci/runners": (
        PYTHON
        | running(
            "tox -e py312-a,b -f c -- -q\nnox -s tests -- a\npython -W error -m unittest discover -s tests"
        )
        | {"tox.ini": TOX, "noxfile.py": NOX},
        WORKFLOW,
    ),
    "ci/npm": (
        NODE | running("npm ci\nnpx playwright install\nA=1 npm run ci --workspace=. -- -t a"),
        WORKFLOW,
    ),
    "ci/go": (
        GO | running("go mod download\ngo vet ./...\ngo test -race -tags a,b -coverprofile=c ./..."),
        WORKFLOW,
    ),
    "ci/cargo": (
        RUST | running("cargo build\ncargo +stable test -p shop --features a -- --skip b"),
        WORKFLOW,
    ),
    "ci/ruby": (RUBY | running("bundle install\nbundle exec rspec --order rand --format progress"), WORKFLOW),
    "ci/php": (
        PHP | running("composer install\nvendor/bin/phpunit --testsuite unit --coverage-text"),
        WORKFLOW,
    ),
    "ci/composer": (PHP | running("composer test"), "composer.json"),
    **{f"toolchain/{name}": (files | {name: text}, name) for name, (files, text) in _PINNED.items()},
}
