"""Random changes to projects full of hazards. Each verdict must be that of a full run.

HAZARD_SEEDS=20 tries more seeds than the first.
"""

import os
import random
from dataclasses import dataclass
from pathlib import PurePath

import pytest

from mergeward_core.base.outcome import Outcome
from tests.support.projects import CART, CART_TEST, under
from tests.support.reusing import App, scripted

each_seed = pytest.mark.parametrize("seed", range(int(os.environ.get("HAZARD_SEEDS", 1))))


@dataclass
class Hazard:
    """The check holds with the `usual` files, and not once the `changed` ones are put over them."""

    check: str
    usual: dict
    changed: dict

    def files(self, is_changed):
        return self.changed if is_changed else {path: self.usual.get(path) for path in self.changed}


def edit(check, path, before="1", after="2", **others):
    return Hazard(check, {path: before} | others, {path: after})


SHELL = [
    edit('read -r rate <data/rate || :; test "$rate" = 1', "data/rate"),
    edit("sh -c 'sh -c \"grep -q 1 deep/rate\"'", "deep/rate"),
    edit("test $(stat -c %s sized/a) = 1", "sized/a", after="11"),
    edit("test ! -s empty/a", "empty/a", before=""),
    edit("test -e present/a", "present/a", after=None),
    edit("(cd data && grep -q 1 ../relative/./a)", "relative/a"),
    edit("cp copied/a /tmp/copy; grep -q 1 /tmp/copy", "copied/a"),
    edit("mv moved elsewhere; grep -q 1 elsewhere/in/a", "moved/in/a"),
    edit("ln hard/a twin; grep -q 1 twin", "hard/a"),
    edit('ln -s "$PWD/outside" /tmp/way; grep -q 1 /tmp/way/a', "outside/a"),
    edit("grep -q 1 background/a & wait $!", "background/a"),
    edit("echo 0 >>appended/a; grep -q 10 appended/a", "appended/a"),
    edit("grep -q 1 \"$(printf 'odd/a b\\n\\351')\"", "odd/a b\n\udce9"),
    Hazard("test ! -e absent/a", {"absent/other": ""}, {"absent/a": ""}),
    Hazard("test ! -e no/such/a", {}, {"no/such/a": ""}),
    Hazard("mkdir made/new", {"made/other": ""}, {"made/new/a": ""}),
    Hazard('test "$(echo listed/*)" = listed/a', {"listed/a": ""}, {"listed/b": ""}),
    Hazard("test $(find found -type f | wc -l) = 1", {"found/in/a": ""}, {"found/in/deep/b": ""}),
    Hazard("test -d through/../data", {"through/a": ""}, {"through/a": None}),
    Hazard("test ! -x mode/a", {"mode/a": ""}, {"mode/a": 0o755}),
    Hazard(
        "grep -q 1 link/a",
        {"link/a": PurePath("one"), "link/one": "1", "link/two": "2"},
        {"link/a": PurePath("two")},
    ),
    Hazard("grep -q 1 via/a", {"via": PurePath("target"), "target/a": "1"}, {"target/a": "2"}),
    Hazard("test ! -e dangling/a", {"dangling/a": PurePath("../later/a")}, {"later/a": ""}),
    Hazard("test $(wc -c <ends/a) = 2", {"ends/a": "1\n"}, {"ends/.gitattributes": "a text eol=crlf\n"}),
    edit(
        "chmod +x tools/*; tools/run",
        "tools/shell",
        "#!/bin/true\n",
        "#!/bin/false\n",
        **{"tools/run": "#!tools/shell\n"},
    ),
]
PYTHON = [
    edit("(SHARED / 'rate').read_text() == '1'", "shared/rate"),
    edit("subprocess.check_output(['cat', SHARED / 'child']) == b'1'", "shared/child"),
    edit("os.path.getsize('NOTES.md') == 1", "api/NOTES.md", after="11"),
    edit("SIZE_AT_IMPORT == 1", "api/GUIDE.md", after="11"),
    edit("importlib.import_module('rates').RATE == 1", "billing/rates.py", "RATE = 1\n", "RATE = 2\n"),
    edit(
        "fixture == 1",
        "api/conftest.py",
        *(f"import pytest\n\n\n@pytest.fixture\ndef fixture():\n    return {n}\n" for n in (1, 2)),
    ),
    Hazard("os.listdir(SHARED / 'listed') == ['a']", {"shared/listed/a": ""}, {"shared/listed/b": ""}),
    Hazard("not (SHARED / 'absent').exists()", {}, {"shared/absent": ""}),
    Hazard("not importlib.util.find_spec('plugin')", {}, {"billing/plugin.py": ""}),
    Hazard(
        "(SHARED / 'link').read_text() == '1'",
        {"shared/link": PurePath("target"), "shared/target": "1"},
        {"shared/target": "2"},
    ),
]
TEST_HEAD = """import importlib.util, os, pathlib, subprocess, sys

import pytest

SHARED = pathlib.Path(__file__).parents[2] / "shared"
SIZE_AT_IMPORT = os.path.getsize("GUIDE.md")
sys.path.append(str(SHARED.parent / "billing"))
"""


def usual_files(hazards):
    return {path: content for hazard in hazards for path, content in hazard.usual.items()}


def explore(app, hazards, harmless, chance):
    """Changes every hazard once, between harmless edits, on pull requests and on main.

    Yields for each commit the hazards that are changed in it, and how it was judged.
    """
    moves = [*range(len(hazards)), *[None] * (len(hazards) // 2)]
    chance.shuffle(moves)
    states, branch = {"main": frozenset()}, "main"
    for number, move in enumerate(moves):
        # From a commit that passed, or there would be no record to be misled by.
        if branch == "main" or states[branch] or chance.random() < 0.5:
            branch = "main" if move is None and chance.random() < 0.4 else f"pr-{number}"
        state = states.get(branch, states["main"])
        files = (
            {chance.choice(harmless): f"# {'edit ' * number}\n"}
            if move is None or chance.random() < 0.5
            else {}
        )
        if move is not None:
            state ^= {move}
            files |= hazards[move].files(move in state)
        states[branch] = state
        app.commit(branch, files)
        judged = app.judge(branch)
        if judged.reused:
            assert judged.verdict == app.judge(branch, in_full=True).verdict, f"{files}\n{judged.log}"
        yield state, judged


@pytest.mark.slow
@each_seed
def test_a_scripts_verdict_is_that_of_a_full_run(tmp_path, seed):
    files = scripted("\n".join(each.check for each in SHELL)) | usual_files(SHELL)
    app = App(tmp_path, files)
    assert app.push().tests.outcome is Outcome.PASSED
    harmless = ["README.md", "docs/new.md", "absent/other", "listed/a", "found/in/a", "link/two"]
    reuses = 0
    for changed, judged in explore(app, SHELL, harmless, random.Random(seed)):
        assert judged.tests.outcome.blocks == bool(changed), [SHELL[each].check for each in changed]
        reuses += len(judged.reused)
    assert reuses >= 5


@pytest.mark.registry
@each_seed
def test_a_python_monorepos_verdict_is_that_of_a_full_run(tmp_path, seed):
    """A hazard that is changed skips its test. That shows in the verdict, and takes no retries."""
    tests = [
        f"\n\ndef test_{number}(fixture):\n    if not ({each.check}):\n        pytest.skip()\n"
        for number, each in enumerate(PYTHON)
    ]
    project = {
        "pytest.ini": "",
        "shop/__init__.py": "",
        "shop/cart.py": CART,
        "tests/test_cart.py": CART_TEST,
    }
    project |= {"README.md": "", "requirements.txt": ""}
    files = under("api", project | {"tests/test_hazards.py": TEST_HEAD + "".join(tests)})
    app = App(tmp_path, files | under("billing", project) | usual_files(PYTHON))
    first = app.push()
    assert (first.tests.passed, first.tests.skipped) == (len(PYTHON) + 2, 0), first.log
    harmless = ["api/README.md", "billing/README.md", "billing/shop/__init__.py", "shared/listed/a", "new.md"]
    reused = []
    for changed, judged in explore(app, PYTHON, harmless, random.Random(seed)):
        assert (judged.tests.outcome, judged.tests.skipped) == (Outcome.PASSED, len(changed)), judged.log
        reused += judged.reused
    assert {"api", "billing"} == set(reused)
