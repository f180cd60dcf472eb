"""A run of 300 changed files can be read on a phone, and all that it found can be reached."""

import re
import shutil
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.http.test_browser import PATIENCE, QUIET
from tests.support import samples
from tests.support.findings import WORD_LINTER
from tests.support.fleet import check_file
from tests.support.pipeline import COVERAGE, QUALITY, idle
from tests.support.tools import needs
from tests.support.visitors import execute, words
from tests.support.world import World

pytestmark = pytest.mark.server

BODY = "".join(f"    value = step({number})\n" for number in range(40))
WIDE = f"    value = '{'wide ' * 60}'\n"
GAPPED = "def gapped():\n{}" + "\n" * 30 + "def other():\n{}"
CHANGE = {
    **{f"src/part_{number:03}.py": f"def part_{number}():\n{BODY}" for number in range(297)},
    "src/huge.py": "def huge():\n" + BODY * 30,
    "src/gapped.py": GAPPED.format(WIDE, "    pass  # noqa\n"),
    "src/notes.txt": "FIXME\n" * 25,
}
MISSING = {"src/huge.py": list(range(2, 1202)), "src/gapped.py": [2, 34]} | {
    path: list(range(2, 42)) for path in CHANGE if "part_" in path
}


def large_run(world):
    for number in range(6):
        world.write(*check_file(f"quiet-{number}", "true"))
    world.write(*check_file("advice", "seq 500; exit 1", severity="warning"))
    policy = {".mergeward.yml": samples.SHELL_POLICY + WORD_LINTER}
    repo = world.start().repository(samples.SHELL | policy | {"src/gapped.py": GAPPED.format("", "")})
    pull = repo.open_pull(CHANGE)
    return SimpleNamespace(world=world, pull=pull, url=world.finished(pull).details_url)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    with World(tmp_path_factory.mktemp("large")) as world:
        yield large_run(world)


def following(person, url):
    """A page, and those that its "next" links lead to."""
    while url:
        yield (page := person.get(url).raise_for_status())
        found = re.search(r'rel="next" href="([^"]+)"', page.text)
        url = found and found[1].replace("&amp;", "&")


def test_every_file_is_listed_and_its_uncovered_lines_can_be_opened(large, visitor):
    person = visitor(large.world, "token")
    pages = "".join(page.text for page in following(person, large.url))
    assert sorted(map(unquote, re.findall('id="coverage-file-([^"]+)"', pages))) == sorted(CHANGE)
    # The first is stored with the run and has several pages. The last two are past what is stored.
    for path in ("src/huge.py", "src/part_000.py", "src/part_296.py", "src/gapped.py"):
        text = "".join(page.text for page in following(person, f"{large.url}/file?path={path}"))
        shown = re.findall(r'<tr class="missing changed"><th>(?:<a [^>]*>)?(\d+)', text)
        assert list(map(int, shown)) == MISSING[path], path
    assert "25 lines not shown" in text
    assert person.get(f"{large.url}/file?path=tests/run.sh").status_code == 404


def test_every_finding_is_shown_at_its_line(large, visitor):
    person = visitor(large.world, "token")
    assert "All 25 findings, by file" in person.read(large.url)
    assert person.get(f"{large.url}/file?path=src/notes.txt").text.count('<tr class="finding">') == 25


def test_the_cause_comes_before_every_warning_and_each_check_links_to_its_part(large, visitor):
    page = visitor(large.world, "token").get(large.url).text
    sections = re.findall(r'<(?:section|h2) id="([\w-]+)"', page)
    assert sections[0] == "gate-coverage"
    assert {"weakenings", "gate-advice"} <= set(sections)
    for name, run in large.pull.repo.latest_runs(large.pull.sha).items():
        if key := name.partition(" / ")[2]:
            assert run.details_url == f"{large.url}#gate-{key}"
            assert page.count(f'id="gate-{key}"') == 1


def test_without_the_source_the_lines_are_still_named(large, visitor):
    world, person = large.world, visitor(large.world, "token")
    idle(world)
    execute(world, "UPDATE repositories SET active = 0")
    try:
        said = words(person.get(f"{large.url}/file?path=src/gapped.py"))
    finally:
        execute(world, "UPDATE repositories SET active = 1")
    assert re.search("The source cannot be shown.* Missing: 2, 34", said)


@needs("chromium")
def test_on_a_phone_the_page_is_short_and_a_file_opens_in_place(large):
    world = large.world
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        page = browser.new_page(
            viewport={"width": 360, "height": 700},
            extra_http_headers={"Authorization": f"Bearer {world.server.api_token}"},
        )
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.goto(large.url)
        assert page.evaluate("document.documentElement.scrollHeight") < 6000
        expect(page.locator("#gate-coverage h2")).to_be_in_viewport()
        page.goto(world.finished(large.pull, QUALITY).details_url)
        expect(page.locator("#gate-quality h2")).to_be_in_viewport()

        page.goto(world.finished(large.pull, COVERAGE).details_url)
        page.locator("#coverage-q").fill("GAPPED")
        page.keyboard.press("Enter")
        expect(page.locator("#gate-coverage .files > *")).to_have_count(1)
        page.get_by_text("src/gapped.py").first.click()
        numbers = page.locator(".source .missing th")
        expect(numbers).to_have_text(["2", "34"])
        page.locator(".files .scroll").evaluate("box => box.scrollLeft = 900")
        assert 0 <= numbers.first.bounding_box()["x"] < 30
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.evaluate("refresh()")
        expect(numbers.first).to_be_visible()
        page.get_by_text("The whole file").click()
        for name in ("src", "Files"):
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.locator("h1").get_by_text(name).click()
        page.locator(".treemap a").first.click()
        expect(page.locator("h1")).to_contain_text("huge.py")
