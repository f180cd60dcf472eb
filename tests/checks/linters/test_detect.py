import pytest

from mergeward_checks.linters import detect
from mergeward_checks.linters.eslint_toolchain import toolchain_files
from mergeward_checks.linters.python_tools import pinned
from mergeward_core.policy.model import CustomLinter, QualityPolicy
from tests.support.trees import MemoryTree


def names(files, **policy):
    return [linter.name for linter in detect(MemoryTree(files), QualityPolicy(**policy))]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": '[project]\ndependencies = ["ruff"]\n', "package.json": "{}"}, []),
        ({"pyproject.toml": "\ufeff[tool.ruff.lint]\r\n"}, ["ruff"]),
        ({"pyproject.toml": "[tool.ruff]\nbroken"}, ["ruff"]),
        ({"api/.ruff.toml": ""}, ["ruff"]),
        ({"tests/fixtures/ruff.toml": "", "vendor/a/.golangci.yml": "", "vendor/a/go.mod": ""}, []),
        ({"static/.eslintrc": "{}"}, []),
        ({"package.json": "{}", "eslint.config.mjs": ""}, ["eslint"]),
        ({".golangci.yaml": "", "go.mod": "", ".semgrep.yml": "rules: []"}, ["golangci-lint", "semgrep"]),
        ({".github/workflows/semgrep.yml": "rules"}, []),
    ],
)
def test_the_linters_are_those_that_the_base_configures(files, expected):
    assert names(files) == expected


def test_the_policy_replaces_detection_or_turns_it_off():
    assert names({"ruff.toml": ""}, linters=(CustomLinter("own", "true"),)) == ["own"]
    assert names({"ruff.toml": ""}, enabled=False) == []


HOOKS = "repos:\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  # Ruff version.\n  rev: v0.4.1\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "ruff-lsp==1.0\ngruff==2\n"}, "ruff"),
        ({"uv.lock": 'name = "ruff"\nversion = "0.5.2"\n', ".pre-commit-config.yaml": HOOKS}, "ruff==0.5.2"),
        ({"requirements/dev.txt": "\ufeffruff==0.6.9 \\\r\n"}, "ruff==0.6.9"),
        ({"pyproject.toml": 'dev = ["ruff==0.7.0"]'}, "ruff==0.7.0"),
        ({"pyproject.toml": 'dev = ["ruff >=0.7, <0.8"]'}, "ruff>=0.7,<0.8"),
        ({"pyproject.toml": 'dev = ["ruff>=0.1"]', ".pre-commit-config.yaml": HOOKS}, "ruff==0.4.1"),
        ({"Pipfile.lock": '"ruff": {\n"hashes": [],\n"version": "==0.3.0"}'}, "ruff==0.3.0"),
    ],
)
def test_a_pin_is_found_where_projects_keep_it(files, expected):
    assert pinned("ruff", MemoryTree(files), [""]) == expected


def test_a_side_keeps_its_dependencies_unless_they_bring_another_eslint():
    def tree(eslint, other):
        entry = '"node_modules/{}": {{\n  "version": "{}"\n'
        lock = entry.format("eslint", eslint) + entry.format("x", other)
        return MemoryTree(
            {"package.json": f'{{"dependencies": {{"x": "{other}"}}}}', "package-lock.json": lock}
        )

    assert toolchain_files(tree(9, 1), tree(9, 2)) == []
    assert sorted(toolchain_files(tree(9, 1), tree(8, 1))) == ["package-lock.json", "package.json"]


def test_the_bases_yarn_and_patches_come_with_its_manifest():
    needed = {".yarnrc.yml": "yarnPath: .yarn/yarn-4.1.cjs\n", ".yarn/yarn-4.1.cjs": "", ".yarn/x.patch": ""}
    needed["package.json"] = '{"main": "a.js", "dependencies": {"eslint": "patch:eslint@8#~/.yarn/x.patch"}}'
    head = MemoryTree({"package.json": '{"dependencies": {"eslint": "9"}}'})
    assert set(toolchain_files(MemoryTree(needed | {"a.js": ""}), head)) == set(needed)
