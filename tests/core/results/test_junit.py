from io import BytesIO

import pytest

from mergeward_core.results import junit
from mergeward_core.results.cases import Place, TestCase
from mergeward_core.results.junit import read_junit

FAILED, PASSED = '<testcase name="a"><failure/></testcase>', '<testcase name="a"/>'


def read(text):
    return read_junit(BytesIO(text.encode()))


def attempts(text):
    return [(case.name, case.outcome, case.attempt) for case in read(text)]


def test_each_case_has_its_outcome_time_message_and_place():
    assert read(
        '<testsuites><testsuite name="p.A"><testcase classname="p.A" name="ok" time="1,200.5"/>'
        '<testcase classname="p.A" name="wrong" file="a.rb" line="3"><failure message="no">0 &lt; 1</failure>'
        "<system-out>noise</system-out></testcase></testsuite><testsuite>"
        '<testcase name="broken" time="soon"><error/></testcase><testcase name="later"><skipped/></testcase>'
        "</testsuite></testsuites>"
    ) == [
        TestCase(("p.A", "ok"), "passed", 1200.5, place=Place("p/A")),
        TestCase(("p.A", "wrong"), "failed", 0, 1, "no", "0 < 1", Place("a.rb", 3)),
        TestCase(("broken",), "failed"),
        TestCase(("later",), "skipped"),
    ]


def test_a_retry_that_the_runner_marks_is_a_second_attempt():
    case = '<testcase name="a"><flakyFailure/></testcase>'
    assert attempts(f"<testsuite>{case}</testsuite>") == [("a", "failed", 1), ("a", "passed", 2)]


def test_a_pass_of_the_same_name_is_another_test_and_excuses_no_failure():
    assert attempts(f"<testsuite>{FAILED}{PASSED}</testsuite>") == [("a", "failed", 1), ("a", "passed", 1)]


@pytest.mark.parametrize(("other", "outcome"), [("error", "failed"), ("failure", "skipped")])
def test_a_skipped_test_fails_only_by_an_error(other, outcome):
    case = f'<testcase name="a"><skipped/><{other}/></testcase>'
    assert attempts(f"<testsuite>{case}</testsuite>") == [("a", outcome, 1)]


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_colour_codes_and_control_characters_do_not_hide_a_failure(monkeypatch, escape, encoding):
    red = f"{escape}[1;31mnö{escape}[0m\x07&#0;&#10;"
    text = f'<testsuite><testcase name="a"><failure message="{red}">{red}</failure></testcase></testsuite>'
    for size in range(4, 40):
        monkeypatch.setattr(junit, "_PIECE", size)
        assert read_junit(BytesIO(text.encode(encoding))) == [
            TestCase(("a",), "failed", 0, 1, "nö\n", "nö\n")
        ]


@pytest.mark.parametrize(("declared", "name"), [("UTF-8", "\ufffd"), ("ISO-8859-1", "é")])
def test_bytes_that_are_not_utf_8_do_not_hide_a_failure(declared, name):
    text = f'<?xml version="1.0" encoding="{declared}"?><testsuite>{FAILED}</testsuite>'.replace('"a"', '"é"')
    assert read_junit(BytesIO(text.encode("latin-1"))) == [TestCase((name,), "failed")]


def test_trx_reads_like_junit():
    error = "<Output><ErrorInfo><Message>no</Message><StackTrace>at T</StackTrace></ErrorInfo></Output>"
    assert read(
        '\ufeff<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>'
        '<UnitTestResult testId="1" testName="S.T.Good" outcome="Passed" duration="00:01:02.5"/>'
        f'<UnitTestResult testId="1" testName="Bad" outcome="Failed">{error}</UnitTestResult>'
        '<UnitTestResult testName="Later" outcome="NotExecuted"/></Results><TestDefinitions>'
        '<UnitTest id="1"><TestMethod className="S.T"/></UnitTest></TestDefinitions></TestRun>'
    ) == [
        TestCase(("S.T", "Good"), "passed", 62.5),
        TestCase(("S.T", "Bad"), "failed", message="no", trace="at T"),
        TestCase(("Later",), "skipped"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<testsuite><testcase",
        "<project/>",
        '<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>',
        pytest.param("<testsuite>" * 5000 + "</testsuite>" * 5000, id="too deep"),
    ],
)
def test_anything_but_a_whole_results_file_is_none(text):
    assert read(text) is None


def test_an_error_of_the_suite_itself_is_a_failure():
    [_, crash] = read(
        f'<testsuite name="p.A">{PASSED}<error message="no database">at setUp</error></testsuite>'
    )
    assert crash == TestCase(("p.A", "outside any test"), "failed", message="no database", trace="at setUp")


@pytest.mark.parametrize(
    ("summary", "result", "outcomes"),
    [
        ("Failed", "Passed", ["passed", "failed"]),
        ("Aborted", "Passed", ["passed", "failed"]),
        ("Failed", "Failed", ["failed"]),
        ("Completed", "Passed", ["passed"]),
    ],
)
def test_a_trx_run_that_failed_with_no_failed_test_has_crashed(summary, result, outcomes):
    cases = read(
        f'<TestRun><Results><UnitTestResult testName="a" outcome="{result}"/></Results>'
        f'<ResultSummary outcome="{summary}"><RunInfos><RunInfo><Text>The host crashed.</Text></RunInfo>'
        "</RunInfos></ResultSummary></TestRun>"
    )
    assert [case.outcome for case in cases] == outcomes
