"""The rules of reuse, on traces and trees that are made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergeward_core.project.layout import Layout
from mergeward_core.results.reuse.footprint import Footprint, Places, with_sources
from mergeward_core.results.reuse.observing import ObservedLayout
from mergeward_core.results.reuse.record import Record
from mergeward_core.results.reuse.snapshot import Snapshot
from mergeward_core.results.reuse.trace import LOST, Use, read_trace
from tests.support.trees import MemoryTree

PLACES = Places("/repo", "/cache", "/objects", ["/usr"])
FILES = {"a.py": "1", "docs/a.md": "1", "docs/in/b.md": "1"}


def snapshot(files):
    return Snapshot({path: f"100644 {text}" for path, text in files.items() if text is not None})


def step(*entries, files=FILES, after=None):
    footprint = Footprint(PLACES, snapshot(files), after)
    footprint.add_trace(read_trace("\0".join([*entries, "."]).encode()), ["downloads"])
    return footprint


def record_of(footprint, **more):
    answers = {question: footprint.snapshot.answer(question) for question in sorted(footprint.questions)}
    return Record("a" * 40, "plan", answers, sorted(footprint.machine), "print", b"\0result", **more)


@pytest.mark.parametrize(
    ("entry", "spared", "noticed"),
    [
        ("R/repo/docs/a.md", {"docs/b.md": "1"}, {"docs/a.md": "2"}),
        ("S/repo/docs/a.md", {"a.py": "2"}, {"docs/a.md": "2"}),
        ("N/repo/docs/a.md", {"docs/a.md": "2"}, {"docs/a.md": None}),
        ("L/repo/docs", {"docs/a.md": "2", "docs/in/c.md": "1"}, {"docs/in/b.md": None}),
        ("L/repo/docs", {"b.py": "1"}, {"docs/a.md": None, "docs/a.md/now-a-folder": "1"}),
        ("R/repo/docs/new/c.md", {"docs/newer": "1"}, {"docs/new/c.md": "1"}),
        ("S/repo/a.py/below", {"a.py": "2"}, {"a.py": None, "a.py/below": "1"}),
        ("T/repo/docs", {"docs0": "1", "docs.md": "1"}, {"docs/in/b.md": "2"}),
        ("R/repository/a.py", {"a.py": "2"}, {"docs/.gitattributes": "1"}),
    ],
)
def test_a_use_depends_on_what_it_could_show_and_no_more(entry, spared, noticed):
    record = record_of(step(entry))
    assert not record.change_in(snapshot(FILES | spared))
    assert record.change_in(snapshot(FILES | noticed))


paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
trees = st.dictionaries(paths, st.sampled_from("12"), max_size=4).map(
    lambda files: {
        path: text for path, text in files.items() if not any(path.startswith(f"{each}/") for each in files)
    }
)


def outcome(files, use, path):
    """What the kernel would answer."""
    below = {name[len(path) + 1 :]: text for name, text in files.items() if name.startswith(f"{path}/")}
    if path in files:
        return "file", files[path] if use in (Use.READ, Use.STAT, Use.MOVE) else None
    if below:
        listing = {name.partition("/")[:2] for name in below}
        return "folder", listing if use is Use.LIST else below if use is Use.MOVE else None
    return "ENOTDIR" if any(path.startswith(f"{name}/") for name in files) else "ENOENT"


@given(trees, trees, st.sampled_from(Use), paths)
def test_a_record_holds_only_where_the_call_would_give_the_same(before, after, use, path):
    if not record_of(step(f"{use}/repo/{path}", files=before)).change_in(snapshot(after)):
        assert outcome(before, use, path) == outcome(after, use, path)


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ("R/repo/.git/packed-refs", "history"),
        ("R/repo/lib/.git/index", "history"),
        ("T/repo/.git", "history"),
        ("L/objects/1/pack", "history"),
        ("S/cache/results/passed", "results in the cache"),
        ("?it was too much", "it was too much"),
        ("Q/repo/a.py", "no trace"),
        ("Rrelative", "no trace"),
    ],
)
def test_what_no_tree_decides_is_unknown(entry, why):
    assert why in step(entry).unknown


def test_what_is_the_same_for_every_commit_is_not():
    entries = "S/repo/.git", "L/repo/.git/refs", "R/repo/.git/config", "R/cache/downloads/a", "S/cache"
    assert not step(*entries).unknown


@pytest.mark.parametrize("content", [b"", b"R/repo/a.py\0", b"R/repo/a.py\0.\0R/repo/b"])
def test_a_trace_without_its_end_is_lost(content):
    assert read_trace(content) == LOST


@pytest.mark.parametrize(
    ("first", "second", "depends"),
    [
        ("W/repo/dist", "R/repo/dist/in/a.js", True),
        ("W/repo/docs/made", "L/repo/docs", True),
        ("X/repo/a.py", "N/repo/a.py", True),
        ("W/tmp/built", "R/tmp/built", True),
        ("?lost", "R/repo/a.py", True),
        ("W/repo/dist", "R/repo/a.py", False),
        ("X/repo/docs/brief", "L/repo/docs", False),
        ("W/dev/null", "R/dev/null", False),
        ("W/tmp/runner", "L/tmp/runner", False),
    ],
)
def test_a_step_depends_on_an_earlier_one_whose_work_it_saw(first, second, depends):
    install = step()
    steps = [install, step(first, after=install), step(second)]
    assert with_sources(steps[2], steps) == set(steps if depends else steps[2:])
    assert steps[2] not in with_sources(steps[1], steps)


def test_a_record_notices_only_what_other_suites_newly_leave_where_it_looked():
    record = record_of(step("L/repo/docs", "S/repo/dist/a.js"), left={"docs/own"}, beside={"docs/known"})
    assert not record.would_notice({"docs/own", "docs/known", "docs/in/deeper", "elsewhere"})
    assert record.would_notice({"docs/new"})
    assert record.would_notice({"dist"})


def test_a_record_comes_back_whole_and_a_damaged_one_is_none():
    record = record_of(step("R/repo/a.py", "L/usr/lib", "R/usr/bin/sh"), left={"caf\udce9"})
    assert record.machine == ["/usr/bin/sh", "/usr/lib/"]
    assert Record.loads(record.dumps()) == record
    assert Record.loads(record.dumps()[:20]) is None


@pytest.mark.parametrize(
    ("ask", "spared", "noticed"),
    [
        (lambda layout: layout.text("a.py"), {"b.py": "1"}, {"a.py": "2"}),
        (lambda layout: layout.first("", "b.py"), {"a.py": "2"}, {"b.py": "1"}),
        (lambda layout: layout.below("docs", ".md"), {"c.md": "1", "docs/c.txt": "1"}, {"docs/in/c.md": "1"}),
        (lambda layout: layout.folders_with("setup.py"), {"b.py": "1"}, {"new/setup.py": "1"}),
        (lambda layout: list(layout.tree.paths), {"a.py": "2"}, {"anything": "1"}),
    ],
)
def test_what_mergeward_reads_to_choose_the_commands_counts_too(ask, spared, noticed):
    footprint, plain = step(), Layout(MemoryTree(FILES))
    assert ask(ObservedLayout(plain, footprint.questions.add)) == ask(plain)
    assert not record_of(footprint).change_in(snapshot(FILES | spared))
    assert record_of(footprint).change_in(snapshot(FILES | noticed))
