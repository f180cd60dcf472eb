"""Inputs that once crashed a parser, or took time or memory by the square of their size.

None is timed. Each is so large that the old cost would be hours, so a relapse shows as a test that hangs.
"""

import pytest

from mergeward_checks.linters import semgrep
from mergeward_checks.provision import servers
from mergeward_checks.suites.ecosystems import jvm
from mergeward_checks.suites.ecosystems.javascript import v8
from mergeward_checks.suites.ecosystems.javascript.scripts import steps_of
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.base.masking import mask_credentials
from mergeward_core.coverage.globs import glob_matches
from mergeward_core.project.classify import auxiliary_folder
from mergeward_core.project.manifests import parse_ini, parse_toml
from mergeward_core.render.markdown.escaping import one_line
from mergeward_core.results import gate
from tests.fuzz.growth import Pumped, memory_growth, peak_bytes
from tests.fuzz.projects import PROJECTS
from tests.fuzz.targets import TARGETS, coverage_report

MILLION = 10**6


@pytest.mark.parametrize("name", TARGETS)
def test_each_seed_is_valid_so_that_fuzzing_gets_past_the_first_check(name):
    target = TARGETS[name]
    try:
        target.read(target.seed)
    except CannotEvaluate as error:
        assert "Unreadable" not in error.problem.title  # noqa: PT017 - a sample may be about other files


@pytest.mark.parametrize("name", PROJECTS)
def test_each_projects_plan_depends_on_the_file_that_is_varied(name):
    target = TARGETS[name]
    assert target.read(target.seed) != target.read("")


def test_the_fuzzer_tells_a_square_from_a_line():
    assert memory_growth(lambda text: [text[:end] for end in range(len(text))], Pumped("", "a"), 2000)
    assert not memory_growth(lambda text: text * 1000, Pumped("", "a"), 2000)


def test_a_long_row_in_an_ini_file():
    assert parse_ini(f"[a]\nb{' ' * MILLION}c\n") is None
    assert parse_ini(f"[a]\nb{' ' * MILLION}c = d\n")["a"].popitem()[1] == "d"


def test_many_malformed_rows_in_an_ini_file():
    assert parse_ini("[a]\n" + "b\n" * MILLION) is None


def test_many_defaults_for_many_sections():
    assert (
        parse_ini(Pumped("[DEFAULT]\n", "a{n}=\n").text(MILLION) + Pumped("", "[{n}]\n").text(MILLION))
        is None
    )


def test_a_long_dotted_key():
    assert parse_toml(f"[{'a.' * MILLION}a]") is None


def test_many_lines_of_dots_in_a_suites_output():
    assert not v8._NONE_RAN.search(".\n" * MILLION)
    assert v8._NONE_RAN.search(".\n" * MILLION + "  0 passing (1ms)\n")


def test_a_script_of_launchers_runs_whole():
    steps = steps_of({"test": "yarn " * 1500 + "jest"}, "test")
    assert [str(step) for step in steps] == ["npm run test"]


def test_a_report_that_names_an_endless_path():
    with pytest.raises(CannotEvaluate, match="not about this commit"):
        coverage_report(f"SF:/ci{'/a' * (MILLION // 4)}.js\nDA:1,1\nend_of_record\n")


def test_a_report_whose_source_root_is_endless():
    report = TARGETS["coverage/llvm-cobertura.xml"].seed.replace("<source>", f"<source>{'/ci' * MILLION}")
    with pytest.raises(CannotEvaluate, match="not about this commit"):
        coverage_report(report)


def test_a_glob_of_open_brackets():
    assert not glob_matches("[" * (MILLION // 4), "a")


def test_a_folder_of_braces():
    assert auxiliary_folder("{" * MILLION + "\n") is None


def test_private_keys_that_never_end():
    text = "-----BEGIN PRIVATE KEY-----" * (MILLION // 10)
    assert mask_credentials(text) == text


def test_tox_conditions_that_multiply_for_each_of_many_environments():
    conditions = f"  {'{a,b}' * 12}: a\n" * 200
    ini = f"[tox]\nenvlist = {'{a,b}' * 40}\n[testenv]\ncommands = pytest\nextras =\n{conditions}"
    [suite] = TARGETS["ci/tox"].read(ini).suites
    assert "tox.ini" not in str(suite)


def test_a_failures_message_that_is_one_long_word():
    assert gate._VARYING.sub("", f"{'a' * MILLION} b/c") == f"{'a' * MILLION} "


def test_an_image_named_with_dots():
    assert servers._REGISTRY.sub("", "." * MILLION) == "." * MILLION


def test_a_path_of_test_folders():
    assert jvm.first_test("", ["tests/Spec" * (MILLION // 10)]) is None


def test_a_linters_warning_that_repeats_its_start():
    assert not semgrep._UNPARSED.match("error at line " * (MILLION // 10))


def test_a_long_text_is_cut_before_it_is_split():
    assert peak_bytes(lambda text: one_line(text, 100), "ab " * MILLION) < 4 * MILLION
    assert one_line("a  b\nc" * 9, 5) == "a b …"
