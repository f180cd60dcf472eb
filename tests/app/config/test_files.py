import os
from pathlib import Path

import pytest

from mergeward_app.cli.main import main
from mergeward_app.config.files import LAST_GOOD, Configuration
from mergeward_core.base.errors import ConfigError

CHECK = "name: Licence\ntargets: {regex: .*}\nscript: test -f LICENSE\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MERGEWARD_DATA_DIR", raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


def test_no_file_is_needed(tmp_path):
    configuration = Configuration(tmp_path / "new")
    assert (configuration.config.timezone, configuration.checks, configuration.error) == ("UTC", {}, None)


def test_both_suffixes_are_read_and_other_files_are_not(write):
    strays = dict.fromkeys(["checks/README.md", "checks/._a.yaml", "checks/a.yaml~"], "?")
    data = write({"checks/a.yaml": CHECK, "checks/B.YML": CHECK, "Config.yml": "accounts: [acme]"} | strays)
    configuration = Configuration(data)
    assert (list(configuration.checks), configuration.config.accounts) == (["a", "b"], ("acme",))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"checks/a.yaml": CHECK, "checks/A.yml": CHECK}, r"a\.yaml: the slug 'a' is repeated; .*A\.yml"),
        ({"config.yaml": "", "config.yml": ""}, "keep one"),
        ({"checks": ""}, "checks: cannot be listed"),
        ({"checks/licence.yml": CHECK, "config.yaml": "waivers: {forbid: [license]}"}, "nearest is licence"),
        (
            {"config.yaml": "a: 1", "checks/b.yml": "", "checks/c.yml": ""},
            r"(?s)config\.yaml.*b\.yml.*c\.yml",
        ),
    ],
)
def test_a_bad_set_is_refused_at_the_first_start(write, files, said):
    with pytest.raises(ConfigError, match=said):
        Configuration(write(files))


@pytest.mark.parametrize("bad", [{"checks/c.yaml": "["}, {"config.yaml": "a: 1"}, {"config.yml": ""}])
def test_a_start_with_a_bad_file_takes_the_last_good_set_and_says_so(write, bad):
    data = write({"checks/a.yaml": CHECK, "config.yaml": "accounts: [acme]"})
    running = Configuration(data)
    running.keep_copy()
    for edit in ({"checks/b.yaml": CHECK}, bad):
        write(edit)
        running.refresh()
    restarted = Configuration(data)
    restarted.keep_copy()
    restarted.refresh()
    assert (list(restarted.checks), restarted.config.accounts) == (["a", "b"], ("acme",))
    assert Path(next(iter(bad))).name in restarted.error
    assert (data / LAST_GOOD).stat().st_mode & 0o777 == 0o600
    (data / next(iter(bad))).unlink()
    restarted.refresh()
    assert restarted.error is None


def test_edits_apply_and_a_bad_one_keeps_the_last_good_set(write):
    data = write({"checks/a.yaml": CHECK})
    configuration = Configuration(data)
    write({"checks/b.yaml": CHECK})
    configuration.refresh()
    assert list(configuration.checks) == ["a", "b"]

    write({"checks/a.yaml": CHECK + "severty: warning", "config.yaml": "accounts: [acme]"})
    for _ in range(2):
        configuration.refresh()
        assert "a.yaml, line 4: severty" in configuration.error
        assert (list(configuration.checks), configuration.config.accounts) == (["a", "b"], ())

    (data / "checks/a.yaml").unlink()
    configuration.refresh()
    assert (list(configuration.checks), configuration.config.accounts) == (["b"], ("acme",))
    assert configuration.error is None


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(write):
    path = write({"config.yaml": "accounts: [one]"}) / "config.yaml"
    configuration, before = Configuration(path.parent), path.stat()
    path.write_text("accounts: [two]")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    configuration.refresh()
    assert configuration.config.accounts == ("two",)


def test_an_unreadable_file_is_reported_until_it_is_gone(write):
    data = write({"checks/a.yaml": CHECK})
    configuration = Configuration(data)
    (data / "checks/b.yaml").symlink_to("nowhere")
    configuration.refresh()
    assert "b.yaml: cannot be read" in configuration.error
    (data / "checks/b.yaml").unlink()
    configuration.refresh()
    assert configuration.error is None


def test_validate_reads_a_checkouts_policy_and_leaves_its_other_files_alone(write, capsys):
    write({".mergeward.yml": "coverage: {threshold: 72.5}", "config.yaml": "another: program"})
    assert main(["validate"]) == 0
    assert capsys.readouterr().out == ".mergeward.yml: valid\n  coverage.threshold: 72.5%\n"


@pytest.mark.parametrize("named", [[], [".github/codecov.yml"]])
def test_validate_prints_a_codecov_file_as_a_policy_that_can_be_saved(write, capsys, named):
    settings = 'ignore: ["**/*.pb.go"]\n"a\\nb": 1\ncoverage: {status: {patch: {default: {target: 0.5}}}}'
    write({".github/codecov.yml": settings})
    assert main(["validate", *named]) == 0
    printed = capsys.readouterr().out
    assert "# Not carried over: a b\n" in printed
    write({".mergeward.yml": printed})
    assert main(["validate"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  coverage.threshold: 0.5%",
        '  coverage.exclude: ["**/*.pb.go"]',
    ]


def test_validate_shows_a_repositorys_policy_under_the_operators(write, capsys, monkeypatch):
    config = "repositories: [{match: acme/*, locked: [coverage], variables: {TOKEN: hunter2}}]"
    write(
        {".mergeward.yml": "coverage: {threshold: 1}", "data/config.yaml": config, "data/checks/a.yml": CHECK}
    )
    monkeypatch.setenv("MERGEWARD_DATA_DIR", "data")
    assert main(["validate", "--repository", "acme/shop"]) == 0
    said = capsys.readouterr().out
    assert "has locked coverage.threshold" in said
    assert "check a: valid" in said
    assert "variables: TOKEN\n" in said


def test_validate_goes_on_after_a_bad_file_and_exits_2(write, capsys):
    write({"config.yaml": "acounts: []", "checks/config.yaml": CHECK})
    assert main(["validate", "config.yaml", "missing.yml", "checks/config.yaml", "checks"]) == 2
    said = capsys.readouterr()
    assert "nearest valid key is accounts" in said.err
    assert "missing.yml: cannot be read" in said.err
    assert said.out.count("check config: valid") == 2


def test_validate_takes_the_kind_of_a_file_with_another_name(write):
    write({"draft.yml": "coverage: {}"})
    assert (main(["validate", "draft.yml"]), main(["validate", "--kind", "policy", "draft.yml"])) == (2, 0)


def test_validate_does_not_pass_when_it_found_nothing(write, capsys):
    assert main(["validate"]) == 2
    assert "found no .mergeward.yml" in capsys.readouterr().err
