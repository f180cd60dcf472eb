"""Branches, components and the total, through a real server and each command."""

import json
import re

import pytest

from tests.support.actions import Job
from tests.support.pipeline import COVERAGE
from tests.support.uploads import Workflow
from tests.support.visitors import Visitor, links, words
from tests.support.world import World

pytestmark = pytest.mark.server

# Each line of the source says what its tests do: `hit` runs, `miss` does not, and `half` goes one way of two.
RUN = r"""
for file in */*.c; do
  echo "SF:$file"
  awk '{ print "DA:" NR "," (!/^miss/) } /^half/ { print "BRDA:" NR ",0,0,1\nBRDA:" NR ",0,1,0" }' "$file"
  echo end_of_record
done > lcov.info
"""
CONFIG = "repositories:\n  - match: acme/uploading-*\n    policy: {coverage: {uploads: [linux, macos]}}\n"
PAY = "Pay & <b>go"


def project(*keys):
    policy = "".join(f"  {key}\n" for key in ("command: sh tests/run.sh", "threshold: 0", *keys))
    return {
        ".mergeward.yml": f"coverage:\n{policy}",
        ".gitignore": "lcov.info\n",
        "tests/run.sh": RUN,
        "pay/fee.c": "hit(1);\nhit(2);\nhit(3);\n",
        "shop/cart.c": "miss(4);\n",
    }


def lcov(**marks):
    paths = {"fee": "pay/fee.c", "cart": "shop/cart.c"}
    rows = {
        name: "".join(f"DA:{n},{int(m == '+')}\n" for n, m in enumerate(text, 1))
        for name, text in marks.items()
    }
    return "".join(f"SF:{paths[name]}\n{text}end_of_record\n" for name, text in rows.items()).encode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with World(tmp_path_factory.mktemp("limits")) as world:
        world.write("config.yaml", CONFIG)
        yield world.start()


def command(job, *arguments):
    out = job.folder / "out.json"
    done = job.mergeward(*arguments, "--json-out", str(out))
    return done.returncode, done.stdout, json.loads(out.read_text())


def test_a_partial_line_and_its_component_are_shown_everywhere(server):
    parts = f"components: [{{name: '{PAY}', paths: [pay/], branches: 100}}, {{name: shop, paths: [shop/]}}]"
    pull = server.repository(project(parts), "partial").open_pull({"pay/tax.c": "hit(5);\nhalf(6);\n"})
    title = f"{PAY}: 50% of changed branches taken, 100% needed"
    run = server.finished(pull, COVERAGE)
    assert (run.conclusion, run.title) == ("failure", title)
    [note] = run.annotations
    assert (note.path, note.start_line, note.annotation_level) == ("pay/tax.c", 2, "failure")
    assert "1 of 2 branches" in note.message
    comment = server.comment(pull, "1 of 2 branches").body
    assert "| Component |" in comment
    assert ("<b>" in comment.replace("\\<", ""), "| shop" in comment) == (False, False)

    owner = Visitor(server)
    owner.sign_in_with_token()
    [listed] = server.get("/api/runs", repo=pull.repo.full_name, kind="pull_request")
    page = owner.read(f"/runs/{listed['id']}")
    assert re.search(f"Changed branches 50% 1 of 2 taken.*1 component that this change touched.*{PAY}", page)
    gates = {gate["key"]: gate for gate in server.get(f"/api/runs/{listed['id']}")["gates"]}
    assert [each["touched"] for each in gates["coverage"]["coverage"]["components"]] == [True, False]

    job = Job(pull, ref=pull.sha)
    for arguments in (["local", "--base", "origin/main"], ["ci", "--no-comment"]):
        code, printed, result = command(job, *arguments)
        assert (code, title in printed, "pay/tax.c:2: 1 of 2 branches" in printed) == (1, True, True)
        assert result["patch"] == {"covered": 2, "total": 2}
        assert (
            result["patch_branches"]
            == result["components"][0]["patch_branches"]
            == {"covered": 1, "total": 2}
        )
        assert result["files"][0]["branches"] == [{"line": 2, "taken": 1, "total": 2}]


def test_a_fall_is_measured_on_every_route_where_the_merge_base_has_no_figure(server):
    repo = server.repository(project("max_drop: 1"), "falling")
    pull = repo.open_pull({"shop/new.c": "miss(5);\n"})
    title = "Total coverage fell 15 points, 1 allowed"
    assert server.finished(pull, COVERAGE).title == title
    assert server.finished(repo.open_pull({"pay/fee.c": None})).conclusion == "success"

    job, base = Job(pull, ref=pull.sha), ("--base", "origin/main")
    for arguments in (["local", *base], ["ci", "--no-comment"]):
        code, printed, result = command(job, *arguments)
        assert (code, title in printed, result["drop"]["points"]) == (1, True, 15)

    (job.folder / "base.info").write_bytes(lcov(fee="+++", cart="-"))
    given = ["coverage", *base, "--coverage-file", "lcov.info"]
    code, printed, result = command(job.shell("sh tests/run.sh"), *given)
    assert (code, result["result"], "--base-coverage-file" in printed) == (0, "unproven", True)
    given += ["--base-coverage-file", str(job.folder / "base.info")]
    assert command(job, *given)[2]["shortfalls"] == [{"kind": "total", "component": None, "text": title}]
    assert command(job, *given, "--max-drop", "15")[2]["result"] == "pass"


def test_a_merge_base_that_cannot_be_measured_leaves_the_fall_unproven(server):
    broken = project("max_drop: 1") | {"tests/run.sh": "true\n"}
    pull = server.repository(broken, "broken").open_pull({"tests/run.sh": RUN})
    run = server.finished(pull, COVERAGE)
    assert (run.conclusion, "could not be measured" in run.summary) == ("neutral", True)


def test_uploads_are_compared_only_with_all_of_the_merge_bases(server):
    repo = server.repository(project("max_drop: 1"), "uploading-total")
    at_base = Workflow(server, repo, "main")
    at_base.send("linux", lcov(fee="+--", cart="-"))
    early = repo.open_pull({"README.md": "One\n"})
    Workflow(server, early).send_both(lcov(fee="+--", cart="-"))
    run = server.finished(early, COVERAGE)
    assert (run.conclusion, "macos" in run.summary) == ("neutral", True)

    at_base.send("macos", lcov(fee="-++", cart="-"))
    pull = repo.open_pull({"README.md": "Two\n"})
    Workflow(server, pull).send_both(lcov(fee="+--", cart="-"))
    assert server.finished(pull, COVERAGE).title == "Total coverage fell 50 points, 1 allowed"


def test_a_component_has_a_trend_and_a_badge_for_as_long_as_it_exists(server):
    repo = server.repository(project(f"components: [{{name: '{PAY}', paths: [pay/]}}]"), "trend")
    api, owner = f"/api/repositories/{repo.full_name}", Visitor(server)
    repo.push({"README.md": "Fees\n"})
    server.finished(repo, "mergeward (branch)")
    repo.push({"pay/fee.c": "hit(1);\nhalf(2);\nmiss(3);\nmiss(4);\n"})
    server.finished(repo, "mergeward (branch)")
    [now] = server.get(f"{api}/components")
    assert (now["name"], now["percent"], now["branches"]["percent"]) == (PAY, 50, 50)
    assert [each["percent"] for each in server.get(f"{api}/coverage", component=PAY)] == [50, 100]

    owner.sign_in_with_token()
    listing = owner.get(f"/repositories/{repo.full_name}")
    assert f"{PAY} 2 of 4 50% 50% ▼ 50" in words(listing)
    [address] = [link for link in links(listing) if "/component?" in link]
    page = owner.get(address.replace("&amp;", "&"))
    assert "2 of 4 lines and 1 of 2 branches" in words(page)
    badge = re.search(r'<img src="(/badges[^"]*)"', page.text)[1].replace("&amp;", "&")
    assert "Pay &amp; &lt;b&gt;go coverage: 50%" in server.http.get(badge).text
    assert server.http.get(str(page.url), follow_redirects=False).status_code != 200
    assert "not found" in server.http.get(badge.partition("&token")[0]).text

    repo.push({".mergeward.yml": project()[".mergeward.yml"]})
    server.finished(repo, "mergeward (branch)")
    assert server.get(f"{api}/components") == []
    assert "unknown" in server.http.get(badge).text
    assert owner.get(str(page.url)).status_code == 404
