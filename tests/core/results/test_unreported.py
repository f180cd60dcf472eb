import pytest

from mergeward_core.results.cases import Place, TestCase
from mergeward_core.results.unreported import unreported
from tests.support.trees import MemoryTree

TWO = "def test_one():\n    pass\n\n\ndef test_two():\n    pass\n"
A, B = "tests/test_a.py", "tests/test_b.py"


def case(name, outcome="passed", path=None):
    return TestCase((name,), outcome, place=path and Place(path))


@pytest.mark.parametrize(
    ("files", "cases", "suspects"),
    [
        ({A: TWO}, [case("test_one", "failed"), case("test_two[3]")], set()),
        ({A: TWO}, [case("test_one", "failed")], {A}),
        ({A: TWO}, [case("test_one")], set()),
        ({A: TWO, B: TWO}, [case("test_one", path=A), case("test_two", "failed", A)], {B}),
        ({A: TWO}, [case("tests.test_a", "failed", A)], set()),
        ({"tests/conftest.py": TWO, "tests/fixtures/test_x.py": TWO}, [], set()),
        ({"a.test.js": 'it("adds up", () => {});\n'}, [case("the cart adds up")], set()),
        ({"a_test.go": "func TestSum(t *testing.T) {}\n"}, [case("TestSum/empty")], set()),
    ],
    ids=["whole", "fail fast", "filtered", "namesakes", "not imported", "no tests", "titles", "subtests"],
)
def test_a_test_is_suspect_where_a_stop_would_explain_its_absence(files, cases, suspects):
    assert {test.path for test in unreported(MemoryTree(files), cases).suspects} == suspects
