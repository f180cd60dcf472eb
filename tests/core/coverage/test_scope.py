"""Tests, examples and stories are told from source by evidence, and never by a name alone."""

import pytest

from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.result import Ratio
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.results.cases import Place, SuiteCases, TestCase
from mergeward_core.results.plan import Suite
from tests.support.changes import change_of, coverage_of, verdict

CODE = "run()\n"
PYTEST = "def test_total(cart):\n    assert cart.total() == 1\n"
GTEST = "TEST(Fee, Adds) {\n  f();\n}\n"
USES_UTIL = '#include "util/testutil.h"\n'
FOR_TESTS = '#[cfg(any(test, feature = "private"))]\n'
RUST_USE = "#[cfg(test)]\nmod tests {\n    use crate::test_helpers::*;\n}\n"
JEST = "it('adds', () => {\n  expect(add(1, 1)).toBe(2);\n});\n"
JUNIT = "import org.junit.Test;\nclass A {\n  @Test\n  void adds() { add(); }\n}\n"
RUST = "fn f() {\n    g();\n}\n"
GO = "package a\n\nfunc F() { run() }\n"


def judged(path, text=CODE, base=None, **policy):
    """The report lists the file, so that only its classification can leave it out."""
    (file,) = verdict(base or {}, {path: text}, {path: " " * text.count("\n")}, **policy).files
    return file


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("shop/ab_test.py", CODE),
        ("shop/test_mode.py", CODE),
        ("shop/ab_test.py", "def test_group(user):\n    return user.id % 2\n"),
        ("shop/ab_test.py", f'"""\nimport pytest\n{PYTEST}"""\nrun()\n'),
        ("shop/db.py", "def test_connection():\n    assert ping()\n"),
        ("shop/cart.py", "import pytest\nrun()\n"),
        ("shop/cart.py", f"import pytest\na()\nb()\nc()\n{PYTEST}"),
        ("shop/latest.py", "import pytest\nrun()\n"),
        ("src/speed-test.js", CODE),
        ("src/ab-test.js", "import { pick } from './ab-test-utils';\n"),
        ("src/spec/parser.js", "function object() {\n  expect('{');\n}\n"),
        ("src/openapi.spec.ts", "/*\nit('a', () => {})\n*/\nexport const ok = pattern.test('a', b);\n"),
        ("src/spec/parser.js", CODE),
        ("src/app/api/tests/route.js", CODE),
        ("src/users.stories.js", "export default function stories() { run() }\n"),
        ("src/examples/list.js", CODE),
        ("src/items/resources/list.py", CODE),
        ("shop/testdata/generator.py", CODE),
        ("app/Models/BloodTest.php", "<?php\nclass BloodTest extends Model {}\n"),
        ("app/models/blood_test.rb", "class BloodTest < ApplicationRecord\nend\n"),
        ("src/self_test.c", "int post(int a) {\n  assert(a);\n  return a;\n}\n"),
        ("src/speed_test.rs", f"{RUST}#[test]\nfn t() {{}}\n"),
        ("Lab/BloodTests/Order.cs", "class Order { void F() { G(); } }\n"),
        ("Sources/Lab/BloodTests.swift", "func f() { g() }\n"),
        ("src/main/java/acme/test/SpeedTest.java", JUNIT),
        ("src/main/java/com/example/A.java", "class A {}\n"),
    ],
)
def test_source_that_is_only_named_like_a_test_or_an_example_counts(path, text):
    assert judged(path, text).status == "measured"


@pytest.mark.parametrize(
    ("path", "text", "evidence"),
    [
        ("shop/cart_test.py", PYTEST, "defines tests"),
        ("shop/cart_test.py", "\ufeff" + PYTEST.replace("\n", "\r\n"), "defines tests"),
        ("shop/tests.py", "from django.test import TestCase\n", "test framework"),
        ("shop/conftest.py", CODE, "reserves the name"),
        ("checks/cart.py", f"import pytest\n{PYTEST}", "with a test framework"),
        ("shop/support.py", "import pytest\n@pytest.fixture\ndef cart():\n    a()\n    b()\n", "framework"),
        ("checks/tax.js", "describe('tax', () => {\n  it('adds', () => add());\n});\n", "framework"),
        ("src/fee.test.ts", JEST, "defines tests"),
        ("checks/fee.js", JEST, "with a test framework"),
        ("src/testUtils.tsx", "import { render } from '@testing-library/react';\n", "test framework"),
        ("types/fee.tst.ts", "import { expect } from 'tstyche';\nconst a = fee();\n", "test framework"),
        ("src/mocks/handlers.ts", "import { http } from 'msw';\n", "src/mocks/"),
        ("src/__mocks__/api.js", CODE, "src/__mocks__/"),
        ("fee/fee_test.go", GO, "reserves the name"),
        ("internal/testutil/db.go", "package a\n\nfunc Open(t *testing.T) {}\n", "internal/testutil/"),
        ("app/src/androidTest/kotlin/Ui.kt", "fun f() {}\n", "src/androidTest/kotlin/"),
        ("lib/FeeTest.java", JUNIT, "defines tests"),
        ("lib/fee_unittest.cc", "TEST(Fee, Adds) {\n  f();\n}\n", "defines tests"),
        ("lib/fee_test.c", "int main(void) {\n  assert(f());\n}\n", "defines tests"),
        ("app/FeeTest.php", "<?php\nclass FeeTest extends TestCase {}\n", "defines tests"),
        ("lib/fee_spec.rb", "RSpec.describe Fee do\nend\n", "defines tests"),
        ("Shop/FeeTests.cs", "class A {\n  [Fact]\n  void F() {}\n}\n", "defines tests"),
        ("Shop/FeeTests.swift", "import XCTest\n", "test framework"),
        ("lib/fee_test.exs", "defmodule A do\n  use ExUnit.Case\nend\n", "test framework"),
        ("tests/helpers.py", CODE, "test root, tests/"),
    ],
)
def test_a_test_is_left_out_with_its_evidence(path, text, evidence):
    result = judged(path, text)
    assert result.status == "test"
    assert evidence in result.rule


@pytest.mark.parametrize(
    ("path", "beside", "status"),
    [
        ("web/test/helper.js", {"web/package.json": "{}"}, "test"),
        ("shop/tests/factories.py", {"shop/tests/test_cart.py": PYTEST}, "test"),
        ("shop/tests/utils.py", {"shop/tests/test_utils.py": PYTEST}, "test"),
        ("spec/support/clock.rb", {"spec/fee_spec.rb": "RSpec.describe Fee do\nend\n"}, "test"),
        ("Shop.Tests/Data.cs", {"Shop.Tests/a.csproj": '<PackageReference Include="xunit" />'}, "test"),
        ("src/support/mod.rs", {"src/lib.rs": "#[cfg(test)]\nmod support;\n"}, "test"),
        ("src/support/mod.rs", {"src/lib.rs": "mod support;\n"}, "measured"),
        ("src/api/tests/route.js", {"src/api/tests/route.test.js": JEST}, "measured"),
        ("src/api/tests/route.js", {"src/api/tests/__tests__/route.js": JEST}, "measured"),
        ("src/spec/parser.js", {"src/spec/all.test.js": JEST, "src/spec/lexer.js": CODE}, "measured"),
        ("internal/spec/a.go", {"internal/spec/b_test.go": "func TestA(t *testing.T) {}\n"}, "measured"),
        ("fixtures/models.py", {"fixtures/tests.py": PYTEST, "fixtures/views.py": CODE}, "measured"),
        ("src/fee.test.js", {}, "measured"),
        ("fee/testdata/a.py", {"go.mod": "module a\n"}, "test"),
        ("src/ab-test/a.js", {f"src/ab-test/{name}.test.js": JEST for name in "abc"}, "measured"),
        ("src/mockUser.js", {"src/a.test.js": f"import './mockUser'\n{JEST}"}, "test"),
        (
            "src/mockUser.js",
            {"src/a.test.js": f"import './mockUser'\n{JEST}", "b.js": "mockUser"},
            "measured",
        ),
        ("src/fixtures/round.js", {"src/round.test.js": f"import './fixtures/round'\n{JEST}"}, "measured"),
        ("pkg/httpmock/registry.go", {"cmd/a_test.go": 'import "acme/pkg/httpmock"'}, "test"),
        ("util/testutil.cc", {"a_test.cc": USES_UTIL + GTEST, "benchmarks/b.cc": USES_UTIL}, "test"),
        ("util/testutil.cc", {"a_test.cc": USES_UTIL + GTEST, "b.cc": "// see testutil\n"}, "test"),
        ("util/testutil.cc", {"a_test.cc": USES_UTIL + GTEST, "b.cc": USES_UTIL}, "measured"),
        (
            "src/fakeClock.js",
            {"a.test.js": f"import './fakeClock'\n{JEST}", "mockMode.js": "fakeClock", "b.js": "mockMode"},
            "measured",
        ),
        ("src/test_helpers/mod.rs", {"src/lib.rs": f"{FOR_TESTS}pub mod test_helpers;\n{RUST_USE}"}, "test"),
        ("src/test_helpers/mod.rs", {"src/lib.rs": f"pub mod test_helpers;\n{RUST_USE}"}, "measured"),
        ("examples/tour.py", {}, "excluded"),
        ("crates/a/benches/speed.rs", {"crates/a/Cargo.toml": ""}, "excluded"),
        ("samples/tour.py", {"shop/cart.py": CODE}, "excluded"),
        ("demo/cart.py", {"setup.py": CODE, "tests/test_cart.py": PYTEST}, "measured"),
        ("features/support/env.rb", {"features/pay.feature": "Feature: Pay\n"}, "test"),
        ("features/pay/form.js", {}, "measured"),
        ("samples/models.py", {"samples/__init__.py": ""}, "measured"),
    ],
)
def test_a_folder_is_judged_by_what_it_holds_and_where_it_lies(path, beside, status):
    assert judged(path, base=beside).status == status


@pytest.mark.parametrize(
    ("path", "beside", "status"),
    [
        ("run/stub.go", {"cmd/a.go": 'package a\nimport "acme/run"\nvar stub = run.Real()\n'}, "test"),
        ("run/stub.go", {"cmd/a.go": 'package a\nimport r "acme/run"\nvar b = r.Stub()\n'}, "measured"),
        ("run/stub.go", {"run/run.go": "package run\nvar b = Stub()\n"}, "measured"),
        ("run/stub.go", {"run/stub_test.go": "package run\nvar b = Stub()\n"}, "test"),
        ("run/test.go", {}, "test"),
        ("run/real.go", {}, "measured"),
    ],
)
def test_a_go_helper_is_used_by_the_names_that_it_declares(path, beside, status):
    base = {"cmd/a_test.go": 'package a\nimport "acme/run"\nvar b = run.Stub()\n'} | beside
    text = "package run\nfunc Stub() int {\n\treturn 1\n}\n"
    assert verdict(base, {path: text}, {path: "  -"}).files[0].status == status


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("src/Button.stories.jsx", "export default { component: Button };\n"),
        ("src/Button.stories.ts", "import type { Meta } from '@storybook/react';\nrun();\n"),
        ("src/Button.story.vue", "<template><Story><Button /></Story></template>\n"),
    ],
)
def test_a_story_is_not_shipped(path, text):
    assert judged(path, text).rule == "it is a component's story, and is not shipped"


def test_a_library_of_fakes_is_source_though_only_its_tests_use_it():
    beside = {
        "pyproject.toml": "[project]\nname = 'fakemail'\n",
        "fakemail/__init__.py": "from fakemail.server import send\n",
        "tests/test_sending.py": "import fakemail\n\n\ndef test_it():\n    assert fakemail.send()\n",
    }
    assert judged("fakemail/server.py", CODE, beside).status == "measured"
    as_helper = beside | {"pyproject.toml": "[project]\nname = 'shop'\n"}
    assert judged("fakemail/server.py", CODE, as_helper).status == "test"


def test_a_file_that_runs_shared_tests_is_a_test():
    result = judged("src/a/fee.test.ts", "import { suiteFor } from '../shared';\n", {"src/shared.ts": JEST})
    assert result.rule == "it runs the tests of src/shared.ts"


def test_a_change_cannot_turn_source_into_a_test():
    assert judged("shop/ab_test.py", f"import pytest\n{CODE}", {"shop/ab_test.py": CODE}).status == "measured"
    edits = {"src/a/tests/b.js": "go()\n", "src/a/package.json": "{}"}
    result = verdict({"src/a/tests/b.js": CODE}, edits, {"src/a/tests/b.js": "-"})
    assert result.patch == Ratio(0, 1)


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [
        ("src/fee.test.js", "sharedSuite(fee)\n", "test"),
        ("checks/cart.py", PYTEST, "test"),
        ("shop/ab_test.py", '"""\n>>> 1\n1\n"""\nrun()\n', "unmeasured"),
        ("shop/cart.py", CODE, "unmeasured"),
    ],
)
def test_what_the_runner_ran_is_a_test_unless_it_ran_a_module_s_examples(path, text, status):
    cases = SuiteCases(Suite("command", "", "", ""), (TestCase(("a",), "passed", place=Place(path)),))
    change, coverage = change_of({}, {path: text}), coverage_of({"m.py": "+", "m.js": "+"})
    assert judge(change, Measurement(coverage, suites=(cases,)), CoveragePolicy()).files[0].status == status
    assert judge(change, Measurement(coverage), CoveragePolicy()).files[0].status == "unmeasured"


@pytest.mark.parametrize(("added", "status"), [("shared(b)\n", "test"), (PYTEST, "unmeasured")])
def test_an_edited_file_that_the_runner_ran_is_a_test_unless_the_change_made_it_one(added, status):
    path = "shop/ab_test.py"
    cases = SuiteCases(Suite("command", "", "", ""), (TestCase(("a",), "passed", place=Place(path)),))
    change = change_of({path: CODE}, {path: CODE + added})
    measurement = Measurement(coverage_of({"m.py": "+"}), suites=(cases,))
    assert judge(change, measurement, CoveragePolicy()).files[0].status == status


@pytest.mark.parametrize("path", ["tests/kit.py", "examples/a.py", "vendor/a.py", "setup.py"])
def test_include_makes_a_file_source_whatever_it_looks_like(path):
    result = verdict({path: ""}, {path: CODE}, {"m.py": "+"}, include=(path,))
    assert (result.files[0].status, result.patch) == ("unmeasured", Ratio(0, 1))
    assert judged(path, include=(path,), exclude=(path,)).status == "excluded"


def test_the_total_goes_by_evidence_too_and_reads_only_files_with_a_suggestive_name():
    files = {"shop/ab_test.py": CODE, "shop/cart_test.py": PYTEST, "examples/a.py": CODE, "shop/a.py": CODE}
    change, read = change_of(files, {"README.md": "Hello\n"}), []
    change.head.read = lambda path: read.append(path) or change.head.files[path]
    report = {"shop/ab_test.py": "-", "shop/cart_test.py": "++", "examples/a.py": "-", "shop/a.py": "+"}
    assert judge(change, Measurement(coverage_of(report)), CoveragePolicy()).total == Ratio(1, 2)
    assert set(read) == {"shop/ab_test.py", "shop/cart_test.py"}
