import re

import pytest

from mergeward_app.html.report import write_report
from mergeward_core.base.errors import MergewardError, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.branches import Branches
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.explorer.snapshot import snapshot
from mergeward_core.policy.model import CoveragePolicy
from tests.support.changes import change_of, coverage_of, verdict

ODD = "<b>odd&\udce9.py"
BASE = {"a.py": "a()\n", "same.py": "s()\nt()\n", "tests/test_a.py": "u()\n", "lib/old/unloaded.py": "v()\n"}
EDITS = {"a.py": "a()\n# why\nb('</td><script>')\nc()\n", ODD: "d()\n", "notes.md": "Hi\n"}
REPORT = {"a.py": "+ -+", "same.py": "+-", "tests/test_a.py": "+"}
BROKEN = CoverageResult(Outcome.ERROR, problem=Problem("Tests failed", "<i>Two</i> did."))


def write(folder, outcome=None):
    change, coverage = change_of(BASE, EDITS), coverage_of(REPORT)
    coverage.files["same.py"] = coverage.files["same.py"].with_branches(lambda: {1: Branches(1, 2)})
    project = snapshot(change.head, coverage, CoveragePolicy(), {"lib/old/unloaded.py": 9})
    return write_report(folder, verdict(BASE, EDITS, REPORT), change.head, coverage, change, project, outcome)


def follow(page, name):
    return page.parent / re.search(rf'href="([^"]+)"[^>]*>{name}</a>', page.read_text())[1]


def marks(page):
    return re.findall(r'<tr class="([^"]*)"', page.read_text())


def test_the_change_and_the_project_lead_to_each_file_s_lines(tmp_path):
    index = write(tmp_path / "new" / "report")
    project = follow(index, "Whole project")
    assert marks(follow(index, "a.py")) == ["covered", " changed", "missing changed", "covered changed"]
    assert marks(follow(project, "same.py")) == ["partial", "missing"]
    assert "1 of 2 branches" in follow(project, "same.py").read_text()
    assert 'Not covered: <a href="#L2">2</a>' in follow(project, "same.py").read_text()
    assert "test_a.py" not in project.read_text()
    assert "notes.md" in index.read_text()


def test_a_folder_leads_to_a_file_that_no_test_loaded_and_that_comes_first(tmp_path):
    index = write(tmp_path)
    folder = follow(follow(index, "Whole project"), "lib/<wbr>old/")
    assert marks(follow(folder, "unloaded.py")) == ["missing"]
    assert (
        re.search(r'<td><a href="[^"]+">([^<]+)', follow(index, "All files").read_text())[1]
        == "lib/old/unloaded.py"
    )


def test_the_gate_s_outcome_leads_and_not_the_result_s(tmp_path):
    assert ">Failed<" in write(tmp_path).read_text()
    assert ">Would fail<" in write(tmp_path, Outcome.WOULD_FAIL).read_text()


def test_every_link_stays_in_the_folder_and_no_name_or_source_becomes_markup(tmp_path):
    write(tmp_path)
    pages = list(tmp_path.rglob("*.html"))
    assert len(pages) == 9
    for page in pages:
        text = page.read_text()
        links = re.findall(r'(?:href|src)="([^"#]+)', text)
        assert {(page.parent / link).resolve() for link in links} <= set(pages)
        assert "<b>odd" not in text
        assert "</td><script>" not in text


def test_a_later_report_replaces_our_pages_and_nothing_else(tmp_path):
    mine = follow(write(tmp_path), "Whole project").with_name("mine.html")
    mine.write_text("mine")
    index = write_report(tmp_path, BROKEN, None)
    assert sorted(page.name for page in tmp_path.rglob("*.html")) == [
        "files.html",
        "index.html",
        "mine.html",
        "project.html",
    ]
    assert "&lt;i&gt;Two" in index.read_text()


def test_another_tool_s_index_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("theirs")
    with pytest.raises(MergewardError, match="not Mergeward's"):
        write(tmp_path)
    assert (tmp_path / "index.html").read_text() == "theirs"
