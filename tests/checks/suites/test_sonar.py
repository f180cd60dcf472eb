"""SonarQube's scanners, as recording stand-ins."""

import re

from mergeward_checks.suites.sonar import Sonar
from mergeward_checks.workspace.host import Host
from tests.checks.suites.test_ci import workflow
from tests.support.projects import DISCOUNT, NODE, PYTHON, UNTESTED, under
from tests.support.stand_ins import DOTNET, TAXED_CS, calls, dotnet_script, install_stand_ins
from tests.support.suites import Bench
from tests.support.tools import needs

pytestmark = needs("bwrap")

TOKEN = "squ_0123456789"
URL = "https://sonar.example.com"
SONAR = Sonar.of_branch(URL, TOKEN, "acme/shop", "main", "main")


def properties(measured):
    [call] = calls(measured.log)
    return dict(word.removeprefix("-D").split("=", 1) for word in call[1:])


@needs("node", "npm")
def test_each_language_gets_its_report_and_only_the_scanner_gets_the_token(bench):
    blind = "import os\n\n\ndef test_blind():\n    assert not any('SONAR' in name for name in os.environ)\n"
    script = (
        'echo "$SONAR_TOKEN"; for word; do case $word in *reportPaths=*) ls "${word#*=}" || exit;; esac; done'
    )
    files = {**PYTHON, **under("web", NODE), "tests/test_blind.py": blind, "tests/sonar-scanner.sh": script}
    measured = bench.run(files, sonar=SONAR)
    given = properties(measured)
    assert given["sonar.python.coverage.reportPaths"].endswith("coverage.xml")
    assert given["sonar.javascript.lcov.reportPaths"].endswith("lcov.info")
    assert "sonar.rust.lcov.reportPaths" not in given
    assert (given["sonar.projectKey"], given["sonar.host.url"]) == ("acme_shop", URL)
    assert "a token of 14 characters" in measured.log
    assert TOKEN not in measured.log
    assert measured.measurement.notes == ("The analysis was sent to SonarQube.",)


def test_a_projects_own_key_holds_and_another_branch_never_overwrites_it(bench):
    own = "sonar.projectKey = shop\nsonar.exclusions=old/**\nsonar.host.url=https://elsewhere.example.com\n"
    release = Sonar.of_branch(URL, TOKEN, "acme/shop", "release/1.x", "main")
    given = properties(bench.run({**PYTHON, "sonar-project.properties": own}, sonar=release))
    assert (given["sonar.projectKey"], given["sonar.host.url"]) == ("shop:release_1.x", URL)
    assert "sonar.exclusions" not in given


def test_the_scanner_has_the_named_toolchain_and_not_the_projects_variables(tmp_path, downloads):
    bench = Bench(tmp_path)
    bench.host = Host(tmp_path / "data", tool_paths=[install_stand_ins(tmp_path / "t")], packages=downloads)
    setup = {"uses": "actions/setup-node@v4", "with": {"node-version": "22"}}
    script = 'echo "sees $(node -v) ${OWN-no variable}"; echo "$PATH" | grep -q scratch && exit 1; true'
    files = NODE | {"tests/sonar-scanner.sh": script} | workflow(setup, "npm test", env={"OWN": "a"})
    measured = bench.run(files, sonar=SONAR)
    assert re.search(r"sees v22\.\S+ no variable", measured.log)
    assert "The analysis was sent to SonarQube." in measured.measurement.notes


def test_a_failed_scan_is_a_note_and_the_measurement_stands(bench):
    files = {**PYTHON, "tests/sonar-scanner.sh": "echo ERROR Not authorized; echo Bye; exit 2"}
    measured = bench.run(files, {"shop/cart.py": DISCOUNT}, sonar=SONAR)
    assert measured.lines == {"shop/cart.py": UNTESTED}
    assert measured.measurement.notes == (
        "SonarQube was not updated: `sonar-scanner` exited with code 2. ERROR Not authorized",
    )


def test_a_broken_run_is_not_sent_as_no_coverage(bench):
    measured = bench.run(PYTHON, {"shop/cart.py": ""}, sonar=SONAR)
    assert (measured.problem.title, calls(measured.log)) == ("Tests failed", [])


def steps(measured):
    return [call[2] if call[1] == "sonarscanner" else call[1] for call in calls(measured.log)]


def test_a_dotnet_build_is_wrapped_and_what_began_ends_though_the_tests_fail(bench):
    measured = bench.run(DOTNET, {"tests/dotnet.sh": dotnet_script("Failed")}, sonar=SONAR)
    assert measured.problem.title == "Tests failed"
    assert steps(measured) == ["restore", "begin", "add", "test", "end"]
    begin = calls(measured.log)[1]
    assert "/k:acme_shop" in begin
    assert any(word.startswith("/d:sonar.cs.opencover.reportsPaths=") for word in begin)
    assert measured.log.count("a token of 14 characters") == 2
    assert TOKEN not in measured.log


def test_a_dotnet_scan_that_cannot_begin_is_not_ended_and_the_tests_run(bench):
    script = 'test "$1" != sonarscanner || exit 1\n' + dotnet_script()
    measured = bench.run(DOTNET, {"tests/dotnet.sh": script, "src/Shop/Fee.cs": TAXED_CS}, sonar=SONAR)
    assert steps(measured) == ["restore", "begin", "add", "test"]
    assert measured.lines == {"src/Shop/Fee.cs": ([], [5])}
    assert "`dotnet sonarscanner begin` exited with code 1" in measured.measurement.notes[0]


def test_the_dotnet_scanner_gets_the_projects_settings_without_the_file_that_it_refuses(bench):
    own = "sonar.projectKey=shop\nsonar.sources=src\nsonar.exclusions=old/**,\\\n  new/**\n"
    measured = bench.run(DOTNET | {"sonar-project.properties": own}, sonar=SONAR)
    assert measured.measurement.notes == ("The analysis was sent to SonarQube.",)
    begin = calls(measured.log)[1]
    assert {"/k:shop", "/d:sonar.exclusions=old/**,new/**"} <= set(begin)
    assert "/d:sonar.sources=src" not in begin
